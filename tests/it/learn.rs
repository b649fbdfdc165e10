//! Observations, proposals and their approval.
