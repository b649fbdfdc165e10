//! Names that mean the same file on Linux, macOS and Windows.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// File systems allow 255 bytes, and an extension may yet be added.
const MAX_BYTES: usize = 240;

/// The hint for a name that is [`Unportable`].
pub(crate) const ADVICE: &str =
    "use letters, digits and hyphens, so that it names one file on Linux, macOS and Windows";

/// Why a name is not a valid path component on every system.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unportable {
    #[error("it is empty")]
    Empty,
    #[error("it is longer than {MAX_BYTES} bytes")]
    Long,
    #[error("it holds {0:?}")]
    Character(char),
    #[error("it ends in a dot or a space")]
    Ending,
    #[error("Windows or git reserves it")]
    Reserved,
    #[error("it starts with a dot")]
    Hidden,
}

pub(crate) fn check(name: &str) -> Result<(), Unportable> {
    let forbidden = |c: &char| {
        c.is_control() || matches!(c, '/' | '\\' | ':' | '*' | '?' | '"' | '<' | '>' | '|')
    };
    if name.is_empty() {
        Err(Unportable::Empty)
    } else if name.len() > MAX_BYTES {
        Err(Unportable::Long)
    } else if let Some(c) = name.chars().find(forbidden) {
        Err(Unportable::Character(c))
    } else if name.ends_with(['.', ' ']) {
        Err(Unportable::Ending)
    } else if is_reserved(name) {
        Err(Unportable::Reserved)
    } else {
        Ok(())
    }
}

/// Like [`check`], for the name of an item or a layer, which must not be hidden either.
pub(crate) fn check_visible(name: &str) -> Result<(), Unportable> {
    check(name)?;
    if name.starts_with('.') { Err(Unportable::Hidden) } else { Ok(()) }
}

fn is_reserved(name: &str) -> bool {
    let any_of =
        |word: &[u8], all: &[&str]| all.iter().any(|w| word.eq_ignore_ascii_case(w.as_bytes()));
    match name.split('.').next().unwrap_or_default().as_bytes() {
        [port @ .., b'1'..=b'9'] if any_of(port, &["com", "lpt"]) => true,
        stem => any_of(stem, &["con", "prn", "aux", "nul"]) || name.eq_ignore_ascii_case(".git"),
    }
}

/// Normalises `name` to Unicode NFC, because macOS tools may store accents decomposed.
pub(crate) fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfc().collect::<String>().into() }
}

/// Folds case and normalises, so that names which some file system treats as one file are equal.
pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        name.into()
    } else {
        composed(name).to_lowercase().into()
    }
}

/// Makes an ASCII slug, dropping accents: `Café Review!` becomes `cafe-review`.
pub(crate) fn slug(name: &str) -> String {
    let plain: String =
        name.nfd().filter(|&c| !unicode_normalization::char::is_combining_mark(c)).collect();
    hyphenated(&plain)
}

/// The ASCII words of `text` in lower case, joined by hyphens.
pub(crate) fn hyphenated(text: &str) -> String {
    let words = text.split(|c: char| !super::is_word_char(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// The name before its extension, if that is one of `extensions` in any letter case.
pub(crate) fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.rsplit_once('.')?;
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)).then_some(stem)
}

/// Joins two relative paths, either of which may be empty. Such paths always use `/`.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let separator = if folder.is_empty() || path.is_empty() { "" } else { "/" };
    [folder, separator, path].concat()
}

/// The folder of a relative path, which is empty at the top.
pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders above a relative path, outermost first.
pub(crate) fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// The part of `path` below `folder`.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match folder {
        "" => Some(path),
        _ => path.strip_prefix(folder)?.strip_prefix('/'),
    }
}

/// Joins `path` to `folder` and resolves `.` and `..`. `None` if `path` is absolute or climbs above
/// the root.
pub(crate) fn resolve(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

/// The relative path from `folder` to `path`, by way of the root: from `a/b` to `c` is `../../c`.
pub(crate) fn from_folder(folder: &str, path: &str) -> String {
    "../".repeat(folder.split('/').filter(|part| !part.is_empty()).count()) + path
}

/// The part of `path` below `folder`, which is empty if they are the same.
pub(crate) fn at_or_below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if path == folder { Some("") } else { below(path, folder) }
}

/// The shortest relative path from `folder` to `path`: from `a/b` to `a/c` is `../c`.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let mut shared = [folder].into_iter().chain(ancestors(folder).rev());
    let top = shared.find(|top| !top.is_empty() && below(path, top).is_some()).unwrap_or_default();
    from_folder(at_or_below(folder, top).unwrap_or(folder), below(path, top).unwrap_or(path))
}

/// The last part of a relative path.
pub(crate) fn leaf(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, leaf)| leaf)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_portable_names_pass() {
        for name in ["a", "Café au lait.md", ".env.example", "console", "com", "規約"] {
            assert_eq!(check(name), Ok(()), "{name}");
        }
        for name in ["", ".", "..", "../x", "a\\b", "a\nb", "C:", "NUL.txt", "com1", ".GIT", "a "] {
            assert!(check(name).is_err(), "{name}");
        }
    }

    #[test]
    fn folding_joins_case_and_accent_forms() {
        assert_eq!(folded("CAFE\u{301}"), folded("café"));
        assert_eq!(slug("Café  Review_2!"), "cafe-review_2");
    }
}
