//! Finds a place, reads its manifest, fetches its sources, and loads each layer into the model.

pub(crate) mod load;
pub(crate) mod manifest;
pub(crate) mod members;
pub(crate) mod place;
pub(crate) mod schema;
pub(crate) mod source;
mod version;
