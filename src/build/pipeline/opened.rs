//! A place whose manifest and lock have been read, and which no other command can change meanwhile.

use std::collections::BTreeMap;

use super::layers::Mount;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        disk::{Access, Blob, Folder, FolderLock},
        settings::Settings,
        text::{EditableText, TextFile, yaml::Edit},
    },
    build::apply::{Ledger, Site},
    layers::{
        manifest::{Manifest, Reference},
        place::Place,
    },
    model::paths::MANIFEST,
};

pub(crate) struct Opened<'a> {
    pub place: &'a Place,
    pub folder: Folder,
    pub manifest: Manifest,
    /// The manifest as it is on disk.
    pub manifest_bytes: Vec<u8>,
    /// The manifest as it must be saved, if a command has changed it.
    pub edited_manifest: Option<Vec<u8>>,
    pub ledger: Ledger,
    /// Files that are treated as if they were in the place, for a trial build.
    pub overlay: BTreeMap<String, Blob>,
    pub lock: FolderLock,
}

impl<'a> Opened<'a> {
    pub fn new(place: &'a Place, access: Access, settings: &Settings) -> Result<Self> {
        Self::under(place, place.lock(access, settings)?)
    }

    /// Opens a place whose `lock` the caller has taken.
    pub fn under(place: &'a Place, lock: FolderLock) -> Result<Self> {
        let folder = Folder::open(place.root());
        let mut found = Diagnostics::default();
        let manifest_bytes = saved_manifest(place, &folder)?;
        let manifest = found.keep(parse_manifest(place, &manifest_bytes));
        let ledger = found.keep(Ledger::read(place, &folder));
        if manifest.is_none() {
            // The repo layer does not depend on the manifest, so report its errors in the same run.
            found.keep(Mount::repo(place, &BTreeMap::new()).load());
        }
        let (manifest, ledger) = found.finish(manifest.zip(ledger))?;
        Ok(Self {
            place,
            folder,
            manifest,
            manifest_bytes,
            edited_manifest: None,
            ledger,
            overlay: BTreeMap::new(),
            lock,
        })
    }

    /// Opens a place that has no manifest yet, as if it had `manifest`.
    pub fn with_manifest(place: &'a Place, lock: FolderLock, manifest: &[u8]) -> Result<Self> {
        Ok(Self {
            place,
            folder: Folder::open(place.root()),
            manifest: parse_manifest(place, manifest)?,
            manifest_bytes: manifest.to_vec(),
            edited_manifest: None,
            ledger: Ledger::default(),
            overlay: BTreeMap::from([(
                MANIFEST.to_owned(),
                Blob { bytes: manifest.to_vec(), executable: None },
            )]),
            lock,
        })
    }

    pub fn site(&self) -> Site<'_> {
        Site {
            place: self.place,
            folder: &self.folder,
            ledger: &self.ledger,
            links: &self.manifest.links,
        }
    }

    /// Sets the `ref` of the source `key` in memory, if the place has that source.
    pub fn move_ref(&mut self, key: &str, reference: &Reference) -> Result<()> {
        let edited = self.manifest.with_ref(self.current_manifest(), key, reference)?;
        edited.map_or(Ok(()), |bytes| self.replace_manifest(bytes))
    }

    /// Makes `edits` to the manifest in memory, and keeps its comments and layout.
    pub fn edit_manifest(&mut self, edits: &[(Edit, &[&str])]) -> Result<()> {
        let file = EditableText::decode(self.manifest.file_name(), self.current_manifest())?;
        let edited = edits
            .iter()
            .try_fold(file.text().to_owned(), |text, (edit, path)| edit.apply(&text, path));
        let edited = edited.ok_or_else(|| {
            Diagnostic::new(
                Code::Refused,
                "the manifest cannot be edited without changing its layout",
            )
            .in_file(self.manifest.file_name())
            .with_hint("change `extends` and `sources` by hand, then run `agent-ctx build`")
        })?;
        self.replace_manifest(file.saved_as(&edited).into_bytes())
    }

    pub fn current_manifest(&self) -> &[u8] {
        self.edited_manifest.as_ref().unwrap_or(&self.manifest_bytes)
    }

    fn replace_manifest(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.manifest = parse_manifest(self.place, &bytes)?;
        self.edited_manifest = Some(bytes).filter(|bytes| *bytes != self.manifest_bytes);
        Ok(())
    }
}

/// Reads only the manifest of `place`, without locking it or reading its lock file.
pub(crate) fn read_manifest(place: &Place) -> Result<Manifest> {
    parse_manifest(place, &saved_manifest(place, &Folder::open(place.root()))?)
}

fn saved_manifest(place: &Place, folder: &Folder) -> Result<Vec<u8>, Diagnostic> {
    let shown = place.show(MANIFEST);
    match folder.read_bytes(MANIFEST, &shown) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Diagnostic::io("read", shown, &std::io::ErrorKind::NotFound.into())),
        Err(error) if error.kind() == Code::BadLink => Err(error.with_hint(
            "a place needs a `.agent/` folder and a manifest of its own; share context through `extends`",
        )),
        Err(error) => Err(error),
    }
}

fn parse_manifest(place: &Place, bytes: &[u8]) -> Result<Manifest> {
    Manifest::parse(&TextFile::decode(place.show(MANIFEST), bytes.to_vec())?)
}
