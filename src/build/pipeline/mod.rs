//! Runs the stages in order for a place: manifest, source, load, compose, emit, apply.

mod adopt;
mod clearance;
mod decisions;
pub(crate) mod eject;
pub(crate) mod explain;
mod gate;
mod kept;
mod layers;
mod loaded;
mod mirror;
mod moved;
mod opened;
mod own_log;
pub(crate) mod packages;
pub(crate) mod recall;
mod run;
pub(crate) mod seen;
mod stage;
pub(crate) mod status;
pub(crate) mod store;

pub(crate) use decisions::DecisionOptions;
pub(crate) use layers::Compiled;
pub(crate) use loaded::LoadedPlace;
pub(crate) use opened::{Opened, read_manifest};
pub use run::Report;
pub(crate) use run::{Request, WriteOptions, has_warnings};

pub(crate) use stage::committed_places;

use crate::{
    base::{
        diagnostic::{Diagnostics, Error},
        disk::Access,
        settings::Settings,
    },
    build::compose::Composition,
    layers::{
        place::Place,
        source::{ResolvedSource, Resolver},
    },
};

/// Compiles places. Each source is fetched and loaded once, however many places extend it, so
/// make a new one to see a source's later changes.
#[derive(Debug)]
pub struct Compiler {
    pub(crate) settings: Settings,
    resolver: Resolver,
    layers: layers::Memo,
    snapshots: decisions::Memo,
}

impl Compiler {
    /// A compiler that has loaded nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self {
            resolver: Resolver::new(settings.clone()),
            settings,
            layers: layers::Memo::new(),
            snapshots: decisions::Memo::new(),
        }
    }

    /// The sources of `place`, at their locked commits. Those that the cache lacks are fetched.
    ///
    /// # Errors
    ///
    /// If the manifest or the lock is invalid, or a source cannot be reached.
    pub fn resolve(&mut self, place: &Place) -> Result<Vec<ResolvedSource>, Error> {
        let opened = Opened::new(place, Access::Read, &self.settings)?;
        let mut found = Diagnostics::default();
        let (sources, _) = self.mounts(&opened, false, &mut found);
        found.finish(Some(sources))
    }

    /// Composes the layers of `place`. Writes nothing in the place.
    ///
    /// # Errors
    ///
    /// As [`resolve`](Self::resolve), and if a layer is invalid.
    pub fn compose(&mut self, place: &Place) -> Result<Composition, Error> {
        let opened = Opened::new(place, Access::Read, &self.settings)?;
        Ok(self.compile(&opened, &Request::default())?.composition)
    }

    /// Compares `place` with what a build would write, by content. Writes nothing in the place.
    ///
    /// # Errors
    ///
    /// As [`compose`](Self::compose), and if a settings file cannot be parsed.
    pub fn check(&mut self, place: &Place) -> Result<Report, Error> {
        self.run(place, &Request::default())
    }

    /// Writes the artifacts of `place` and its lock, and prunes what is no longer compiled.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check), and if a person's work would be lost. Nothing has then changed.
    pub fn build(&mut self, place: &Place) -> Result<Report, Error> {
        self.run(place, &Request { write: Some(WriteOptions::default()), ..Request::default() })
    }
}
