//! The first line of a context file: the version that wrote it, its sources, and the hash of its
//! text.
//!
//! ```text
//! <!-- agent-ctx 1.2.3 | source-hash: <12 hex> | org:acme: <sha> | text-hash: <12 hex> -->
//! ```
//!
//! The version is outside every hash, so that a new release alone makes nothing stale.

use std::fmt::Write;

use crate::{
    base::text::{
        as_text,
        digest::{Digest, Hasher},
        markdown, with_lf,
    },
    engines::Target,
    layers::source::{Commit, ResolvedSource},
};

const OPENING: &str = "<!-- agent-ctx ";
const TEXT_HASH: &str = " | text-hash: ";
const CLOSING: &str = " -->\n";

/// The header of a context file whose remaining text is `body`.
pub(super) fn render(source_hash: Digest, sources: &[ResolvedSource], body: &str) -> String {
    let mut facts = format!("| source-hash: {}", source_hash.short());
    for source in sources {
        let _ = write!(
            facts,
            " | {}: {}",
            markdown::inert(source.name()),
            source.commit().unwrap_or("local")
        );
    }
    let hash = text_hash(&facts, body).short();
    format!("{OPENING}{} {facts}{TEXT_HASH}{hash}{CLOSING}", env!("CARGO_PKG_VERSION"))
}

fn text_hash(facts: &str, body: &str) -> Digest {
    let mut hasher = Hasher::default();
    hasher.field(facts).field(body);
    hasher.finish()
}

/// The bytes of a context file after its version, or `None` if it has no header.
fn unversioned(bytes: &[u8]) -> Option<&[u8]> {
    let rest = bytes.strip_prefix(OPENING.as_bytes())?;
    let version =
        rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(byte));
    rest[version.count()..].strip_prefix(b" ")
}

/// The digest under which the lock records the artifact at `path`.
pub(crate) fn digest(path: &str, bytes: &[u8]) -> Digest {
    match unversioned(bytes) {
        Some(rest) if Target::is_context_file(path) => Digest::of(rest),
        _ => Digest::of(bytes),
    }
}

/// The text that was appended to a context file, if `text` starts with the file that had `digest`.
pub(crate) fn appended(text: &str, digest: Digest) -> Option<&str> {
    let hashed = unversioned(text.as_bytes()).unwrap_or(text.as_bytes());
    text.get(text.len() - hashed.len() + digest.prefix_of(hashed)?..)
}

/// The release that wrote the context file which starts with `line`.
pub(crate) fn version(line: &str) -> Option<&str> {
    line.strip_prefix(OPENING)?.split(' ').next()
}

/// The commit of the source `name` from which the context file that starts with `line` was built.
pub(crate) fn commit(line: &str, name: &str) -> Option<Commit> {
    let label = format!("{}: ", markdown::inert(name));
    line.split(" | ").find_map(|fact| Commit::parse(fact.strip_prefix(&label)?))
}

/// Whether `bytes` start as a context file that some build wrote.
pub(crate) fn is_present(bytes: &[u8]) -> bool {
    unversioned(bytes).is_some()
}

/// Whether `bytes` are a context file exactly as some build wrote it.
pub(crate) fn is_intact(bytes: &[u8]) -> bool {
    let bytes = with_lf(bytes);
    let parts = || {
        let (header, body) = as_text(unversioned(&bytes)?)?.split_once(CLOSING)?;
        Some((header.rsplit_once(TEXT_HASH)?, body))
    };
    parts().is_some_and(|((facts, hash), body)| text_hash(facts, body).short() == hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_hash_ignores_the_version_and_line_ends_and_nothing_else() {
        let file = render(Digest::of(""), &[], "text\n") + "text\n";
        let elsewhere =
            file.replace(env!("CARGO_PKG_VERSION"), "99.0.0-rc.1").replace('\n', "\r\n");
        let path = Target::defaults()[0].context_file();
        assert!(is_intact(elsewhere.as_bytes()));
        assert_eq!(digest(path, elsewhere.as_bytes()), digest(path, file.as_bytes()));
        assert!(!is_intact(format!("{file}more\n").as_bytes()));
        assert!(!is_intact(file.replace("source-hash", "sauce-hash").as_bytes()));
    }
}
