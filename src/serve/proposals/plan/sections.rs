//! Splits a text at its `##` headings, and guesses the kind, the tags and the routes of each part.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::MAX_UNITS;
use crate::{
    base::text::{front_matter::trim_blank_lines, glob, markdown::Outline, name, pattern, words},
    select::route::DEFAULT_PRIORITY,
    serve::proposals::{change::EdgeHint, payload::DocumentKind},
};

const MAX_TAGS: usize = 8;

/// A part of a text that is to become a document.
pub(super) struct Part<'a> {
    heading: &'a str,
    pub content: String,
    pub extent: Extent,
}

/// How much of its text a part is. That decides whether a `source` can name it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    WholeText,
    /// Exactly the section under a heading that occurs once.
    Section,
    /// Anything else, such as the first section together with the introduction above it.
    Other,
}

/// One part for each `##` section that is not empty. If there is none, the whole text is one part,
/// titled by its first heading or else by `label`.
pub(super) fn split<'a>(text: &'a str, label: &'a str) -> Vec<Part<'a>> {
    let sections = Outline::of(text).sections(text);
    let starts: Vec<_> = sections.iter().filter(|section| section.level == 2).collect();
    let mut parts = Vec::new();
    for (index, section) in starts.iter().enumerate() {
        let heading = &text[section.title.clone()];
        let end = starts.get(index + 1).map_or(text.len(), |next| next.range.start);
        let before = if index == 0 { introduction(&text[..section.range.start]) } else { "" };
        let content = format!("{before}\n\n{}", trim_blank_lines(&text[section.body_start..end]));
        let content = trim_blank_lines(&content);
        if content.is_empty() {
            continue;
        }
        let is_unique =
            || sections.iter().filter(|it| text[it.title.clone()] == *heading).count() == 1;
        let is_section = before.is_empty()
            && !heading.is_empty()
            && text[section.range.end..end].trim().is_empty()
            && starts.len() <= MAX_UNITS
            && is_unique();
        let extent = if is_section { Extent::Section } else { Extent::Other };
        parts.push(Part { heading, content: content.to_owned(), extent });
    }
    if parts.is_empty() {
        let heading = sections.first().map_or(label, |section| &text[section.title.clone()]);
        parts.push(Part { heading, content: text.to_owned(), extent: Extent::WholeText });
    }
    parts
}

/// What the first part takes from the text `above` its heading: all of it, unless that is only the
/// title of the whole text.
fn introduction(above: &str) -> &str {
    let above = trim_blank_lines(above);
    let is_title = above.starts_with("# ") && !above.contains('\n');
    if is_title { "" } else { above }
}

impl<'a> Part<'a> {
    pub fn title(&self) -> &'a str {
        if self.heading.trim().is_empty() { "Untitled" } else { self.heading }
    }

    /// Guesses the kind from keywords in the title. Without one, a prohibition in the content makes
    /// a constraint.
    pub fn kind(&self) -> DocumentKind {
        const KEYWORDS: [(DocumentKind, &[&str]); 4] = [
            (DocumentKind::Template, &["template", "boilerplate", "テンプレート"]),
            (DocumentKind::Constraint, &["constraint", "invariant", "must not", "制約", "禁止"]),
            (DocumentKind::Pattern, &["pattern", "recipe", "パターン"]),
            (DocumentKind::Reference, &["reference", "リファレンス", "参照"]),
        ];
        let title = self.title().to_lowercase();
        for (kind, keywords) in KEYWORDS {
            if keywords.iter().any(|keyword| title.contains(keyword)) {
                return kind;
            }
        }
        let content = self.content.to_lowercase();
        if ["must not", "禁止"].iter().any(|words| content.contains(words)) {
            DocumentKind::Constraint
        } else {
            DocumentKind::Guideline
        }
    }

    /// The words of the title, without very short ones and numbers.
    pub fn tags(&self) -> Vec<String> {
        let tags: BTreeSet<_> = words::words(self.title())
            .into_iter()
            .filter(|word| word.len() > 2 && !word.starts_with(|c: char| c.is_ascii_digit()))
            .collect();
        tags.into_iter().take(MAX_TAGS).collect()
    }

    /// A route for each folder of code that the content names: `src/pay/tax.rs` gives `src/pay/**`.
    pub fn edge_hints(&self) -> Vec<EdgeHint> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?:^|[^\w/.-])(?:\./)?((?:src|tests?|docs|lib|app|crates|packages)/[\w./-]*)")
        });
        let globs = PATH.captures_iter(&self.content).filter_map(|captures| {
            let (_, [written]) = captures.extract();
            let written = written.trim_end_matches('.');
            let path = name::resolve("", written)?;
            let is_file = name::leaf(written).contains('.');
            Some(if is_file { glob::beside(&path) } else { format!("{path}/**") })
        });
        let globs: BTreeSet<_> = globs.collect();
        globs.into_iter().map(|glob| EdgeHint::path(glob, Some(DEFAULT_PRIORITY))).collect()
    }
}
