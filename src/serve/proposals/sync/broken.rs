//! Loads a place in which some `source` is broken, so that its other documents can be served, and
//! `sync_docs` can report on it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::bytes;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{Access, Blob, Folder},
        settings::Settings,
        text::{
            TextFile, data,
            front_matter::{self, Block},
            name,
            yaml::Edit,
        },
    },
    build::pipeline::{Compiler, LoadedPlace},
    layers::{
        load::anchor::{self, AnchorError},
        place::Place,
    },
    model::paths::LAYER,
};

/// A document of the repo layer whose `source` gives no text.
#[derive(Debug)]
pub(crate) struct Broken {
    pub id: String,
    /// The document's own file.
    path: String,
    pub(super) anchor: String,
    pub(super) kind: AnchorError,
}

impl Broken {
    pub fn error(&self) -> Diagnostic {
        let message =
            format!("`{}` is missing, as its source `{}` gives no text", self.id, self.anchor);
        Diagnostic::new(Code::MissingFile, message)
            .in_file(&self.path)
            .with_hint("correct its `source`")
    }

    /// The `kind` of the finding for this document.
    pub(super) fn finding_kind(&self) -> &'static str {
        self.kind.into()
    }
}

/// Loads `place` even if the `source` of a repo document is broken, which stops a
/// build. Each such document gets a placeholder text, and is listed in the result.
pub(crate) fn load_place(place: &Place, settings: &Settings) -> Result<(LoadedPlace, Vec<Broken>)> {
    #[derive(Deserialize)]
    struct SourceKey {
        source: String,
    }

    let lock = place.lock(Access::Read, settings)?;
    let error =
        match Compiler::new(settings.clone()).load_with_overlay(place, &lock, BTreeMap::new()) {
            Ok(loaded) => return Ok((loaded, Vec::new())),
            Err(error) => error,
        };
    let folder = Folder::open(place.root());
    let examine = |path: &str| {
        let file = TextFile::decode(path.to_owned(), bytes(&folder, path)?).ok()?;
        let Block::Closed(fields, _) = front_matter::find(&file.text) else { return None };
        let keys = front_matter::split(&file).ok()?.front_matter.to_json();
        let anchor = data::read::<SourceKey>(&keys).ok()?.source.trim().to_owned();
        let kind = anchor::text_of(&folder, &anchor).err()?;
        // The placeholder keeps the other fields, which give the document's id and who may read it.
        let fields = Edit::Remove.apply(&file.text[fields], &["source"])?;
        let stand_in =
            Blob { bytes: (front_matter::enclose(&fields) + "-\n").into(), executable: None };
        Some(((path.to_owned(), stand_in), (path.to_owned(), (anchor, kind))))
    };
    let files: BTreeSet<_> = error.diagnostics().iter().filter_map(|found| found.file()).collect();
    let own = files.into_iter().filter(|path| name::below(path, LAYER).is_some());
    let (stand_ins, mut breaks): (_, BTreeMap<_, _>) = own.filter_map(examine).unzip();
    let loaded = Compiler::new(settings.clone()).load_with_overlay(place, &lock, stand_ins)?;
    let documents = loaded.corpus.documents.iter();
    let broken = documents.filter(|it| it.origin.layer.id.is_repo()).filter_map(|it| {
        let (path, (anchor, kind)) = breaks.remove_entry(&name::join(LAYER, &it.origin.path))?;
        Some(Broken { id: it.id.clone(), path, anchor, kind })
    });
    let broken = broken.collect();
    Ok((loaded, broken))
}
