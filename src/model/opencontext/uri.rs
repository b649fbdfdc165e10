//! The addresses of content: paths, and URIs of any scheme.

use std::path::Path;

use crate::base::{disk, text::name};

/// The scheme of `uri` in lower case. `None` for a path, a `file:` URI or a Windows drive letter.
pub(crate) fn scheme(uri: &str) -> Option<String> {
    let (scheme, _) = uri.split_once(':')?;
    let is_scheme = scheme.len() > 1
        && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c));
    if !is_scheme || scheme.eq_ignore_ascii_case("file") {
        return None;
    }
    Some(scheme.to_ascii_lowercase())
}

/// Resolves a path or a `file:` URI to a path relative to `root`. `None` if it is outside `root`.
pub(crate) fn path(uri: &str, root: Option<&Path>) -> Option<String> {
    let path = ["file://", "file:"].iter().find_map(|start| uri.strip_prefix(start)).unwrap_or(uri);
    let relative = if Path::new(path).is_absolute() {
        disk::shown(Path::new(path).strip_prefix(root?).ok()?)
    } else {
        path.replace('\\', "/")
    };
    name::resolve("", &name::composed(&relative))
}

/// Guesses a media type from the file extension. The default is Markdown.
pub(crate) fn media_type(path: &str) -> &'static str {
    let types = [
        (["json"].as_slice(), "application/json"),
        (&["yaml", "yml"], "application/yaml"),
        (&["csv"], "text/csv"),
        (&["txt"], "text/plain"),
        (&["html"], "text/html"),
    ];
    let found = types.iter().find(|(endings, _)| name::stem(path, endings).is_some());
    found.map_or("text/markdown", |(_, media_type)| media_type)
}
