//! Commands in the text of a skill or a command, which some engines run as they load it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::text::pattern;

/// `` !`command` `` at the start of a word, or a block whose fence ends in `!`.
static MARKED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<lead>^|\s)!`(?<span>[^`]*)|```!(?<block>[^`]*)"));
/// `!{command}`, the form of commands that are written in TOML.
static BRACED: LazyLock<Regex> = LazyLock::new(|| pattern(r"!\{([^}]*)"));

/// The commands in `text` that are marked with a backtick.
pub(crate) fn commands(text: &str) -> impl Iterator<Item = &str> {
    let found = text.contains("!`") || text.contains("`!");
    let found = found.then(|| MARKED.captures_iter(text)).into_iter().flatten();
    found.filter_map(|it| Some(it.name("span").or(it.name("block"))?.as_str().trim()))
}

/// The commands in `text`, in any form.
pub(crate) fn all_commands(text: &str) -> impl Iterator<Item = &str> {
    let braced = text.contains("!{").then(|| BRACED.captures_iter(text)).into_iter().flatten();
    commands(text).chain(braced.filter_map(|it| Some(it.get(1)?.as_str().trim())))
}

/// `text` with each command only named, so that an agent must ask to run it like any other.
pub(crate) fn defused(text: &str) -> String {
    let marked = |found: &Captures<'_>| match found.name("span") {
        Some(span) => format!("{}the output of `{}", &found["lead"], span.as_str()),
        None => format!("```sh{}", &found["block"]),
    };
    let mut text = text.replace("!{", "the output of {");
    // One command may hold the mark of another.
    while commands(&text).next().is_some() {
        text = MARKED.replace_all(&text, marked).into_owned();
    }
    text
}
