//! What a place reads from elsewhere: its org and its packages.

use std::{ops::Deref, sync::Arc};

use super::{Reference, Remote};
use crate::{
    base::{
        diagnostic::Location,
        text::{TextFile, data::Spanned, name},
    },
    model::{ItemPattern, LayerId, LayerKind},
};

/// An org or a package, and where it comes from.
#[derive(Debug, Clone)]
pub(crate) struct Dependency {
    pub kind: LayerKind,
    pub name: Spanned<String>,
    /// `None` if none is given, so that only a flag can supply the files.
    pub source: Option<Source>,
    /// The folder of the source that holds the layer. Empty for its top.
    pub subdir: String,
    /// The file that declares it: a manifest, or an org's `packages.yaml`.
    pub(super) file: Arc<TextFile>,
}

impl Dependency {
    /// Its key under `sources`, such as `org:acme`. That is also the label of its layer.
    pub fn key(&self) -> String {
        self.id().label
    }

    pub fn id(&self) -> LayerId {
        LayerId::named(self.kind, &self.name.value)
    }

    pub fn git(&self) -> Option<(&Remote, &Reference)> {
        match self.source.as_ref()? {
            Source::Git { repo, reference } => Some((&repo.value, &reference.value)),
            Source::Path(_) => None,
        }
    }

    /// Where one of its values is written.
    pub fn locate<T>(&self, written: &Spanned<T>) -> Location {
        self.file.locate(written.span.clone())
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Git {
        repo: Spanned<Remote>,
        reference: Spanned<Reference>,
    },
    /// Relative to the place.
    Path(Spanned<String>),
}

#[derive(Debug)]
pub(crate) struct Org {
    pub dependency: Dependency,
    /// Lowest precedence first.
    pub solutions: Vec<Spanned<String>>,
}

impl Org {
    pub fn solution_id(solution: &str) -> LayerId {
        LayerId::named(LayerKind::Solution, &name::composed(solution))
    }
}

impl Deref for Org {
    type Target = Dependency;

    fn deref(&self) -> &Dependency {
        &self.dependency
    }
}

/// Somebody else's repository, read as a layer below the org.
#[derive(Debug, Clone)]
pub(crate) struct Package {
    pub dependency: Dependency,
    pub options: PackageOptions,
}

/// What a place takes of a package.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct PackageOptions {
    /// `None` takes every item.
    pub only: Option<Vec<ItemPattern>>,
    pub prefix: String,
    pub is_trusted: bool,
    /// The name of a package format. `None` takes the first that fits.
    pub format: Option<&'static str>,
    /// The entry of a marketplace.
    pub plugin: Option<String>,
}
