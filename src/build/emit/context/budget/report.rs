//! The notes on what the budget moved, and the error for a file that does not fit.

use std::{cmp::Reverse, fmt::Write};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, count},
        text::markdown::{Outline, Section},
    },
    build::emit::{
        Reason,
        context::{draft::ContextDraft, inline::InlineDocument},
    },
    layers::manifest::Budget,
    model::{Document, Item},
};

/// How many sections an error lists.
const LISTED: usize = 10;

/// The sections at the highest level that has more than one.
fn main_sections(document: &Document) -> Vec<Section> {
    let text = &document.body.text;
    let mut sections = Outline::of(text).sections(text);
    let is_title = |section: &Section| section.range.end == text.len();
    let titles = sections.iter().take_while(|section| is_title(section)).count();
    sections.drain(..titles.min(sections.len().saturating_sub(1)));
    sections.dedup_by(|inner, outer| inner.range.start < outer.range.end);
    sections
}

/// How many bytes of `section` are still in the context file, without its heading.
fn inline_bytes(part: &InlineDocument<'_>, section: &Section) -> usize {
    let first = part.cuts.partition_point(|cut| cut.range.end <= section.body_start);
    let cuts = part.cuts[first..].iter().take_while(|cut| cut.range.start < section.range.end);
    (section.range.end - section.body_start).saturating_sub(cuts.map(|cut| cut.range.len()).sum())
}

pub(super) fn notes(draft: &ContextDraft<'_>) -> Vec<Diagnostic> {
    let cuts =
        draft.parts.iter().flat_map(|part| part.cuts.iter().map(move |cut| (part.document, cut)));
    let moved = cuts.filter(|(_, cut)| cut.stored.reason == Reason::Budget);
    moved
        .map(|(document, cut)| {
            let what = match cut.heading {
                Some(_) => document.to_string(),
                None => format!("the section `{}` of {document}", cut.stored.when),
            };
            let (bytes, path) = (cut.stored.content.bytes.len(), &cut.stored.path);
            let rules = match cut.stored.rule_lines {
                0 => String::new(),
                lines => format!(", and with it {}", count(lines, "rule line")),
            };
            Diagnostic::new(
                Code::Moved,
                format!("{what} ({bytes} bytes) moved to `{path}` to fit the budget{rules}"),
            )
            .in_file(&document.origin)
        })
        .collect()
}

pub(super) fn over(
    draft: &ContextDraft<'_>,
    budget: Budget,
    file: &str,
    bytes: usize,
) -> Diagnostic {
    let mut sizes = Vec::new();
    for part in draft.parts.iter().filter(|part| part.whole_cut().is_none()) {
        let Item { origin, spec, .. } = &**part.document;
        let mut rest = part.text.len();
        for section in main_sections(spec) {
            let size = inline_bytes(part, &section) + section.body_start - section.range.start;
            rest = rest.saturating_sub(size);
            sizes.push((size, format!("{origin}: {}", &spec.body.text[section.title])));
        }
        sizes.push((rest, origin.to_string()));
    }
    sizes.sort_by_key(|&(size, _)| Reverse(size));

    let (state, hint) = if budget.overflows {
        (
            "still has",
            "raise `bytes`, or shorten what never moves: `_schema.md`, decisions, and documents with `type: constraint` or `delivery: always`",
        )
    } else {
        (
            "would have",
            "give documents `delivery: on-demand` or `paths`, mark sections with `<!-- agent-ctx:on-demand when … -->`, or let `overflow: store` choose",
        )
    };
    let mut message = format!(
        "`{file}` {state} {bytes} bytes, and the budget is {}. The largest sections:",
        budget.bytes
    );
    for (size, name) in sizes.iter().take(LISTED).filter(|(size, _)| *size > 0) {
        let _ = write!(message, "\n{size:>8}  {name}");
    }
    Diagnostic::new(Code::OverBudget, message).with_hint(hint)
}
