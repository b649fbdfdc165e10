//! Checks the values that name paths in the place: `members`, `decisions` and `links`.

use indexmap::IndexMap;

use crate::{
    base::{
        diagnostic::Code,
        text::{
            data::{Spanned, Text},
            glob, name,
            yaml::Yaml,
        },
    },
    engines::Links,
};

/// The globs of `members`, with no `./` before them and no `/` after. A `!` stays.
pub(super) fn members(yaml: &Yaml<'_>, written: &[Spanned<Text>]) -> Vec<Spanned<String>> {
    let checked = |written: &Spanned<Text>| {
        let text = name::composed(written.value.trim());
        let (sign, pattern) = text.split_at(usize::from(text.starts_with('!')));
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let problem = match glob::check(pattern) {
            Err(why) => why,
            Ok(()) if matches!(pattern, "" | ".") => "it is the place itself".to_owned(),
            Ok(()) if sign.is_empty() && pattern.contains("**") => {
                "`**` would search the whole repository".to_owned()
            }
            Ok(()) => return Some(written.with(format!("{sign}{pattern}"))),
        };
        let hint = "name folders from the top of the place, as in `packages/*` or `apps/*/*`";
        yaml.reject(written, Code::InvalidValue, format!("this names no member: {problem}"), hint)
    };
    written.iter().filter_map(checked).collect()
}

/// `text` as a path from the top of the place, unless it leads outside.
fn path(text: &str) -> Option<String> {
    let path = name::resolve("", &name::composed(text.trim()))?;
    path.split('/').all(|part| name::check(part).is_ok()).then_some(path)
}

pub(super) fn decisions(yaml: &Yaml<'_>, written: &Spanned<Text>) -> Option<String> {
    let text = written.value.replace('\\', "/");
    let inside = if text.starts_with('/') { None } else { path(&text) };
    inside.or_else(|| {
        let message = "`decisions` must be a folder inside the place";
        yaml.reject(written, Code::InvalidValue, message, "write it as in `decisions: docs/adr`")
    })
}

pub(super) fn links(yaml: &Yaml<'_>, written: &IndexMap<String, Spanned<Text>>) -> Links {
    let checked = |(at, to): (&String, &Spanned<Text>)| {
        // A link may be in a member, whose folder comes before the engine's path.
        let is_supported = |(at, to): &(String, String)| {
            let inside = |folder| name::below(at, folder).zip(name::below(to, folder));
            let mut pairs = [""].into_iter().chain(name::ancestors(at)).filter_map(inside);
            pairs.any(|(at, to)| Links::is_supported(at, to))
        };
        path(at).zip(path(&to.value)).filter(is_supported).or_else(|| {
            let hint = "give a path that an engine reads, and where it leads from the top of the place, as `agent-ctx import` does";
            yaml.reject(to, Code::InvalidValue, format!("a build cannot keep the link `{at}`"), hint)
        })
    };
    Links(written.iter().filter_map(checked).collect())
}
