//! Keeps a place loaded for the life of a process. The MCP server, `route` and `proposals` all use
//! it.

mod compile;
mod document;
mod fit;
pub(crate) mod mcp;
mod stdio;
mod tagger;
mod tools;
mod watch;

use std::{cell::OnceCell, path::PathBuf, sync::Arc, time::SystemTime};

pub(crate) use tagger::Tagger;
use watch::Watch;

use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        settings::Settings,
    },
    build::pipeline::LoadedPlace,
    layers::place::Place,
    select::{access::Scope, route::Graph},
    serve::proposals::{
        self, State, Workspace,
        sync::{self, Broken},
    },
};

/// Whom a service answers, which decides the documents that it may show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reader {
    /// This role. With `None`, the manifest's role if it has one.
    Role(Option<String>),
    /// A person at a terminal, who can open the files anyway and so sees everything.
    Owner,
}

/// The knowledge of a place at one moment, as one reader gets it.
#[derive(Debug)]
pub(crate) struct ReaderView {
    loaded: LoadedPlace,
    scope: Scope,
    pub graph: Graph,
    /// A notice that says how many documents the reader does not get.
    withheld: Option<String>,
    dead_routes: Vec<Diagnostic>,
    /// The documents whose `source` gives no text. The graph has a placeholder for each, which is
    /// never served.
    broken: Vec<Broken>,
}

impl ReaderView {
    fn breakage(&self, id: &str) -> Option<&Broken> {
        self.broken.iter().find(|broken| broken.id == id)
    }

    /// The loaded place, unless it has placeholders.
    fn whole(&self) -> Result<&LoadedPlace> {
        self.broken.first().map_or(Ok(&self.loaded), |broken| Err(broken.error().into()))
    }

    /// Whether the place has a document `id` that the reader does not get.
    fn withholds(&self, id: &str) -> bool {
        self.graph.node(id).is_none()
            && self.loaded.corpus.documents.iter().any(|document| document.id == id)
    }
}

#[derive(Debug)]
pub(crate) struct Service {
    place: Place,
    settings: Settings,
    reader: Reader,
    pub tagger: Option<Tagger>,
    pub template_dirs: Vec<PathBuf>,
    /// The most bytes in a reply that the calling engine passes on whole.
    max_reply: usize,
    current: Option<(Arc<ReaderView>, Watch)>,
    state: OnceCell<State>,
}

impl Service {
    /// `place` may have no manifest yet.
    pub fn new(place: Place, settings: Settings, reader: Reader) -> Self {
        Self {
            place: place.seen_from_inside(),
            settings,
            reader,
            tagger: None,
            template_dirs: Vec::new(),
            max_reply: usize::MAX,
            current: None,
            state: OnceCell::new(),
        }
    }

    /// The knowledge as the files have it now, loaded again if one has changed. While a layer is
    /// broken by more than a `source`, this fails, and never returns an older state.
    pub fn current(&mut self) -> Result<Arc<ReaderView>> {
        if let Some((current, watch)) = &mut self.current
            && !watch.has_changed()
        {
            return Ok(Arc::clone(current));
        }
        self.current = None;
        let started = SystemTime::now();
        let (mut loaded, broken) = sync::load_place(&self.place, &self.settings)?;
        if !self.place.has_manifest() && self.reader != Reader::Owner {
            // Only the manifest says who may read what, so without one no document is served.
            loaded.corpus.documents.clear();
            loaded.corpus.knowledge.objects.clear();
        }
        let reader = &self.reader;
        let (watch, graph) = rayon::join(
            || Watch::new(&loaded, started),
            || -> Result<_> {
                let scope = reader.scope(&loaded)?;
                let readable = loaded.corpus.readable(&scope)?;
                Ok((
                    Graph::new(&readable.documents, &loaded.layers_by_precedence())?,
                    readable.notice(),
                    scope,
                ))
            },
        );
        let (graph, withheld, scope) = graph?;
        let dead_routes =
            graph.dead_routes(&loaded.corpus.documents, &loaded.layers_by_precedence());
        // Nothing watches for a missing file to come back, so such a view is not kept.
        let may_keep = self.place.has_manifest() && broken.is_empty();
        let current = Arc::new(ReaderView { loaded, scope, graph, withheld, dead_routes, broken });
        self.current = may_keep.then(|| (Arc::clone(&current), watch));
        Ok(current)
    }

    /// Closes the state database if it was deleted or replaced, so that the next use opens the one
    /// that other processes see.
    fn close_state_if_moved(&mut self) {
        if self.state.get().is_some_and(State::has_moved) {
            self.state.take();
        }
    }

    fn state(&self) -> Result<&State> {
        match self.state.get() {
            Some(state) => Ok(state),
            None => State::open(&self.settings, &self.place)
                .map(|state| self.state.get_or_init(|| state)),
        }
    }

    /// Runs `work`, which may write, after recovering from any approval that was killed.
    pub fn with_workspace<T>(
        &mut self,
        work: impl FnOnce(&Workspace<'_>) -> Result<T>,
    ) -> Result<T> {
        proposals::recover(&self.place, &self.settings, self.state()?)?;
        let current = self.current()?;
        work(&self.workspace(current.whole()?)?)
    }

    fn workspace<'a>(&'a self, loaded: &'a LoadedPlace) -> Result<Workspace<'a>> {
        let scope =
            (self.reader != Reader::Owner).then(|| self.reader.scope(loaded)).transpose()?;
        Workspace::new(&self.place, &self.settings, self.state()?, loaded, scope.as_ref())
    }
}

impl Reader {
    fn scope(&self, loaded: &LoadedPlace) -> Result<Scope> {
        match self {
            Self::Role(role) => Ok(loaded.corpus.scope(&loaded.manifest, role.as_deref())?),
            Self::Owner => Ok(Scope::local()),
        }
    }
}
