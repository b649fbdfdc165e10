//! Recognises the files that operating systems, editors and merge tools leave behind.
//!
//! They are rarely committed, so compiling them would make two clones disagree.

use std::path::Path;

use crate::base::text::name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Litter {
    /// No person gives a file such a name, so it is skipped silently.
    Certain,
    /// Named like a backup. It could be a real asset, so skipping it gets a note.
    Backup,
}

#[rustfmt::skip]
const NAMES: [&str; 10] = [
    ".git", ".DS_Store", ".AppleDouble", "__MACOSX", "Icon\r", "Thumbs.db", "ehthumbs.db",
    "desktop.ini", "__pycache__", ".netrwhist",
];
/// Prefixes used by macOS, Emacs, office suites, GNOME, and file systems that keep a deleted file
/// while it is open.
const STARTS: [&str; 7] = ["._", ".#", "~$", ".~lock.", ".goutputstream-", ".nfs0", ".fuse_hidden"];
/// Suffixes of editors' backups and temporary saves, and of Windows' marker for a download.
const ENDINGS: [&str; 6] =
    ["~", "Zone.Identifier", "___jb_tmp___", "___jb_old___", ".kate-swp", ".crswap"];

const BACKUP_EXTENSIONS: [&str; 4] = ["orig", "rej", "bak", "swp"];
/// What Syncthing, Dropbox and Nextcloud put in the name of a conflicting copy.
const CONFLICT_MARKS: [&str; 2] = [".sync-conflict-", "conflicted copy "];
/// These extensions mean a backup only if the original is in the same folder.
const COPY_EXTENSIONS: [&str; 4] = ["old", "save", "tmp", "backup"];
/// `git mergetool` writes the sides of `a.md` to `a_BASE_123.md` and the like.
const MERGE_SIDES: [&str; 4] = ["_BACKUP", "_BASE", "_LOCAL", "_REMOTE"];

impl Litter {
    /// Classifies the file or folder `name`. `has` says whether its folder also holds a given name.
    pub fn of(name: &str, has: impl Fn(&str) -> bool) -> Option<Self> {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let is_among = |all: &[&str]| all.iter().any(|one| one.eq_ignore_ascii_case(extension));
        if is_litter(name) {
            Some(Self::Certain)
        } else if is_among(&BACKUP_EXTENSIONS)
            || CONFLICT_MARKS.iter().any(|mark| name.contains(mark))
            || (is_among(&COPY_EXTENSIONS) && has(stem))
            || merged_stem(stem).is_some_and(|merged| has(&[merged, &name[stem.len()..]].concat()))
        {
            Some(Self::Backup)
        } else {
            None
        }
    }
}

/// Whether `name` is [`Litter::Certain`].
pub(crate) fn is_litter(name: &str) -> bool {
    // Vim counts down from `.a.md.swp`.
    let is_swap = matches!(name.as_bytes(), [b'.', .., b'.', b's', b'w', b'g'..=b'p']);
    let is_autosave = matches!(name.as_bytes(), [b'#', _, .., b'#']);
    is_swap
        || is_autosave
        || NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the file at `path` below `root`, or a folder between the two, is litter of either kind.
pub(crate) fn is_in_litter(root: &Path, path: &str) -> bool {
    name::ancestors(path).chain([path]).any(|part| {
        let has = |other: &str| root.join(name::parent(part)).join(other).exists();
        Litter::of(name::leaf(part), has).is_some()
    })
}

/// The original stem of a file that `git mergetool` wrote: `a` for `a_BASE_123`.
fn merged_stem(stem: &str) -> Option<&str> {
    let (start, number) = stem.rsplit_once('_')?;
    let merged = MERGE_SIDES.iter().find_map(|side| start.strip_suffix(side))?;
    number.parse::<u32>().is_ok().then_some(merged)
}
