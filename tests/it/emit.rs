//! Tests of emit.
