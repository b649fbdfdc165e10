//! The fuzz target for parsers that take a single text. Every parser gets the same input.

use serde_json::{Map, Value};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            TextFile, diff, front_matter, glob, json, markdown, merge, name, secret, toml, words,
            yaml::{self, Edit, Yaml},
        },
    },
    build::{apply::Lock, emit::header},
    engines::{inert_line, mentions},
    layers::manifest::{Manifest, Reference, Remote},
    model::{
        opencontext::{Day, Moment},
        split_tool_list,
    },
    records::{
        backend::{adr_title, notion},
        decisions::DecisionsCache,
    },
};

/// Parses `bytes` as each format in turn, then writes them as a string value in each format.
pub fn text(bytes: &[u8]) {
    let Ok(file) = TextFile::decode("input".to_owned(), bytes.to_vec()) else { return };
    data(&file);
    prose(&file);
    stored(&file);
    let (first, rest) = file.text.split_once('\n').unwrap_or((&file.text, ""));
    line(first, rest.lines().next().unwrap_or_default());
    stays_text(&file.text);
}

/// Renders an error and discards it. Rendering slices the text at the positions that the parser
/// reported, so a wrong position panics.
fn render<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| error.to_string()).ok()
}

fn data(file: &TextFile) {
    render(json::parse(file));
    render(toml::parse(file));
    toml::comments(&file.text).for_each(|comment| assert!(file.text[comment].starts_with('#')));
    render(yaml::data(file, file.text.len()));
    if let Some(parsed) = render(Yaml::parse(file)) {
        let keys = parsed.to_json().as_object().cloned().unwrap_or_default();
        for key in keys.keys().map(String::as_str).take(2).chain(["new"]) {
            for edit in [Edit::Set("a: b".into()), Edit::Push(vec!["c".into()]), Edit::Remove] {
                edit.apply(&file.text, &[key]);
            }
        }
    }
}

fn prose(file: &TextFile) {
    let text = &file.text;
    render(front_matter::split(file));
    markdown::Outline::of(text).sections(text);
    let spans = markdown::destinations(text)
        .into_iter()
        .chain(markdown::paragraphs(text).into_iter().map(|(span, _)| span))
        .chain(mentions(text).into_iter().map(|(span, _)| span));
    spans.for_each(|span| assert!(text.get(span).is_some()));
    secret::find(text).for_each(drop);
    words::stems(text);
    adr_title(file);
    if let Some([ours, theirs]) = merge::sides(text) {
        assert!(diff::merged(&ours, &ours, &theirs).is_some());
    }
}

fn stored(file: &TextFile) {
    render(Manifest::parse(file));
    header::is_intact(file.text.as_bytes());
    if let Some(block) = DecisionsCache::find(file.text.clone()) {
        block.listed().for_each(drop);
    }
    if let Some(lock) = render(Lock::parse("lock", &file.text)) {
        let written = lock.to_text();
        assert_eq!(render(Lock::parse("lock", &written)).map(|lock| lock.to_text()), Some(written));
    }
}

fn line(line: &str, path: &str) {
    for pattern in glob::split(line).filter(|pattern| glob::check(pattern).is_ok()).take(4) {
        let compiled = glob::Pattern::new(pattern);
        assert!(!(compiled.matches(path) && compiled.nearly_matches(path)));
        glob::base(pattern);
        glob::specificity(pattern);
    }
    for tool in split_tool_list(line) {
        let _ = (tool.misspelled_name(), tool.mcp(), tool.command_words(), tool.overlaps(&tool));
    }
    // Git would read a value that starts with `-` as an option.
    assert!(!line.parse::<Remote>().is_ok_and(|remote| remote.as_str().starts_with('-')));
    assert!(!line.parse::<Reference>().is_ok_and(|name| name.as_str().starts_with('-')));
    assert!(!name::resolve("a", line).is_some_and(|path| path.split('/').any(|part| part == "..")));
    let _ = (name::check(line), name::slug(line), notion::Id::parse(line), inert_line(line));
    let _ = (Day::try_from(line.to_owned()), Moment::try_from(line.to_owned()));
    Diagnostic::new(Code::Limit, line).to_string();
}

/// Asserts that `text` survives a round trip through YAML and TOML, and cannot end an HTML comment.
fn stays_text(text: &str) {
    let fields = Map::from_iter([("key".to_owned(), Value::from(text))]);
    let file = |text| TextFile { name: String::new(), text };
    for written in [yaml::to_string(&fields), yaml::to_source(&fields)].map(file) {
        let read = render(Yaml::parse(&written)).map(|read| read.to_json());
        assert_eq!(read.as_ref().and_then(Value::as_object), Some(&fields), "{}", written.text);
    }
    let read = render(toml::parse(&file(toml::to_string(&fields))));
    assert_eq!(read.map(|(fields, _)| fields), Some(fields));
    let comment = markdown::inert(text);
    assert!(!comment.contains("--") && !comment.contains('\n'));
}
