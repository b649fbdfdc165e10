//! Chooses documents for a reader: `access` decides who may read what, and `route` decides what a
//! task needs.

pub(crate) mod access;
pub(crate) mod route;
