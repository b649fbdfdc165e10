//! The files that systems, editors and merge tools leave beside people's own.
//!
//! They are rarely committed, so compiling them would make two clones disagree.

use std::path::Path;

use crate::base::text::name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Litter {
    /// No person names a file so, and it is skipped in silence.
    Certain,
    /// A backup by its name. It could be a real asset, so whoever skips it says so.
    Backup,
}

#[rustfmt::skip]
const NAMES: [&str; 10] = [
    ".git", ".DS_Store", ".AppleDouble", "__MACOSX", "Icon\r", "Thumbs.db", "ehthumbs.db",
    "desktop.ini", "__pycache__", ".netrwhist",
];
/// Of macOS, Emacs, office suites, GNOME and file systems that keep an open file.
const STARTS: [&str; 7] = ["._", ".#", "~$", ".~lock.", ".goutputstream-", ".nfs0", ".fuse_hidden"];
/// Of most editors, of Windows for a download, and of editors while they save.
const ENDINGS: [&str; 6] =
    ["~", "Zone.Identifier", "___jb_tmp___", "___jb_old___", ".kate-swp", ".crswap"];

const BACKUP_EXTENSIONS: [&str; 4] = ["orig", "rej", "bak", "swp"];
/// What Syncthing, Dropbox and Nextcloud put in the name of the copy that lost.
const CONFLICT_MARKS: [&str; 2] = [".sync-conflict-", "conflicted copy "];
/// These are a backup only beside the file that they copy.
const COPY_EXTENSIONS: [&str; 4] = ["old", "save", "tmp", "backup"];
/// `git mergetool` writes the sides of `a.md` to `a_BASE_123.md` and the like.
const MERGE_SIDES: [&str; 4] = ["_BACKUP", "_BASE", "_LOCAL", "_REMOTE"];

impl Litter {
    /// What the file or folder `name` is, in a folder that `has` some other names.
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

/// `a` of `a_BASE_123`.
fn merged_stem(stem: &str) -> Option<&str> {
    let (start, number) = stem.rsplit_once('_')?;
    let merged = MERGE_SIDES.iter().find_map(|side| start.strip_suffix(side))?;
    number.parse::<u32>().is_ok().then_some(merged)
}
