//! Reads the decisions block from a place's committed context file, for a build that has no newer
//! records.

use super::Opened;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        disk::{Folder, Found, MAX_TEXT_BYTES},
        text::{TextFile, as_text, markdown::inert, merge, with_lf},
    },
    build::emit::header,
    engines::Target,
    layers::{
        manifest::{Manifest, Org, Source},
        source::{Pin, git::work_tree},
    },
    records::{decisions::DecisionsCache, mirror::repository_identity},
};

/// The decisions block of the place's context file, and that file's name.
pub(super) fn committed_block(
    folder: &Folder,
    manifest: &Manifest,
) -> Option<(DecisionsCache, &'static str)> {
    let (bytes, name) = context_file(manifest, |name| on_disk(folder, name))?;
    Some((DecisionsCache::find(TextFile::decode(name.to_owned(), bytes).ok()?.text)?, name))
}

/// The first context file that a build wrote, as `read` gives it, and its name.
fn context_file(
    manifest: &Manifest,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> Option<(Vec<u8>, &'static str)> {
    // A target that was just added has no file yet, or a hand-written one. A target that was just
    // dropped still has its file.
    let mut names = manifest.targets.iter().copied().chain(Target::all()).map(Target::context_file);
    names.find_map(|name| {
        let bytes = read(name)?;
        let has_block =
            || memchr::memmem::find(&bytes, DecisionsCache::MARKER.as_bytes()).is_some();
        (header::is_present(&bytes) || has_block()).then_some((bytes, name))
    })
}

fn on_disk(folder: &Folder, path: &str) -> Option<Vec<u8>> {
    let Ok(Found::File(blob)) = folder.read(path) else { return None };
    Some(blob.bytes)
}

/// The artifact at `path`. If it has been deleted, as people do before they build again, it is
/// taken from the last commit.
fn artifact(opened: &Opened<'_>, path: &str) -> Option<Vec<u8>> {
    on_disk(&opened.folder, path).or_else(|| {
        opened.ledger.file(path).next()?;
        let path = format!("./{path}");
        work_tree::committed_file(opened.place.root(), "HEAD", &path, MAX_TEXT_BYTES).ok()?
    })
}

/// A committed block that may be carried over.
pub(super) struct CommittedBlock {
    pub block: DecisionsCache,
    file: &'static str,
    is_edited: bool,
}

impl CommittedBlock {
    /// The committed block, unless it was built from another org than `org`.
    pub fn read(opened: &Opened<'_>, org: &Org) -> Option<Self> {
        let (bytes, file) = context_file(&opened.manifest, |name| on_disk(&opened.folder, name))
            .or_else(|| context_file(&opened.manifest, |name| artifact(opened, name)))?;
        let is_edited = !header::is_intact(&bytes)
            && as_text(&with_lf(&bytes)).and_then(merge::sides).is_none();
        let text = TextFile::decode(file.to_owned(), bytes).ok()?.text;
        if names_another_org(&text, org) || pins_another_repository(opened, org) {
            return None;
        }
        let read = |path: &str| as_text(&with_lf(&artifact(opened, path)?)).map(str::to_owned);
        Some(Self { block: DecisionsCache::find(text)?.with_records(read), file, is_edited })
    }

    /// Returns the block for a build that keeps it, with a warning if the file was edited. An edit
    /// inside the block cannot be told from one elsewhere in the file, and `--force` would make it
    /// permanent.
    pub fn carry_over(self, found: &mut Diagnostics) -> DecisionsCache {
        if self.is_edited {
            let message =
                "this file has been edited, and any edit to its decisions is kept with them";
            let hint = "restore the file from git, or run `agent-ctx mirror` and build without `--keep-decisions`";
            let warning = Diagnostic::new(Code::KeptDecisions, message);
            found.push(warning.in_file(self.file).with_hint(hint));
        }
        self.block
    }
}

/// Whether the header of the context file `text` does not name `org`. In a merge conflict, the
/// first header counts, which is that of the current branch.
fn names_another_org(text: &str, org: &Org) -> bool {
    let source = format!("| {}: ", inert(&org.key()));
    let mut headers = text.lines().filter(|line| header::is_present(line.as_bytes()));
    headers.next().is_some_and(|first| !first.contains(&source))
}

/// Whether the last build read `org` from another repository than the manifest names now.
fn pins_another_repository(opened: &Opened<'_>, org: &Org) -> bool {
    let Some(Source::Git { repo, .. }) = &org.source else { return false };
    let identity = |repo| repository_identity(&repo, opened.place);
    let is_other = |pin: &Pin| {
        pin.repo != repo.value.as_str()
            && pin.repo.parse().map(identity) != Ok(identity(repo.value.clone()))
    };
    opened.ledger.pins(&org.key()).any(is_other)
}
