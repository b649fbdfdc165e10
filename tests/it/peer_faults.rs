//! Tests of peer_faults.
