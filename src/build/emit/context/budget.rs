//! Makes the context files fit the manifest's `budget`, by moving text to the store.
//!
//! Documents move in a fixed order: the layer of lowest precedence first, and there the largest
//! first. If some of a document's sections are enough, only those move, the largest first.

use std::{cmp::Reverse, fmt::Write};

use super::{
    draft::{ContextDraft, StoreDetail},
    inline::InlineDocument,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::markdown::{Outline, Section},
    },
    build::emit::Reason,
    layers::manifest::Budget,
    model::{Document, Item, SCHEMA},
};

/// How many sections an error lists.
const LISTED: usize = 10;
/// The approximate size of a pointer, without its id. Moving less than that would save nothing.
const POINTER: usize = 64;

/// Moves text to the store until `draft` fits `budget`. Returns a note for each text that moved.
pub(super) fn fit(
    draft: &mut ContextDraft<'_>,
    budget: Budget,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let excess = |draft: &ContextDraft<'_>, document: Option<&Item<Document>>| {
        draft.largest(document).map_or(0, |(_, bytes)| bytes.saturating_sub(budget.bytes))
    };
    if budget.overflows && excess(draft, None) > 0 {
        let order = order(&draft.parts);
        for &index in &order {
            loop {
                let part = &draft.parts[index];
                let excess = excess(draft, Some(part.document));
                let summary = part.document.summary.as_deref().unwrap_or_default();
                if excess == 0
                    || part.whole_cut().is_some()
                    || part.text.len() <= cost(part.document, summary)
                {
                    break;
                }
                draft.move_out(index, sections_that_save(part, excess).as_deref());
            }
        }
        for detail in [StoreDetail::Pointers, StoreDetail::IndexOnly] {
            if excess(draft, None) > 0 {
                draft.shorten(detail);
            }
        }
        // At this point a moved document leaves no pointer, so even the smallest one saves
        // something.
        for index in order {
            let part = &draft.parts[index];
            if excess(draft, Some(part.document)) > 0 && part.whole_cut().is_none() {
                draft.move_out(index, None);
            }
        }
    }
    match draft.largest(None).filter(|&(_, bytes)| bytes > budget.bytes) {
        Some((file, bytes)) => Err(over(draft, budget, file, bytes)),
        None => Ok(notes(draft)),
    }
}

fn may_move(document: &Item<Document>) -> bool {
    !document.declares_delivery
        && document.kind != "constraint"
        && !document.name.eq_ignore_ascii_case(SCHEMA)
}

/// The indexes of the parts that may move: the lowest layer first, and within it the largest first.
fn order(parts: &[InlineDocument<'_>]) -> Vec<usize> {
    let mut order: Vec<_> =
        (0..parts.len()).filter(|&index| may_move(parts[index].document)).collect();
    let layer = |index: usize| &parts[index].document.origin.layer.id;
    for run in order.chunk_by_mut(|&a, &b| layer(a) == layer(b)) {
        run.sort_by_key(|&index| Reverse(parts[index].bytes()));
    }
    order
}

/// The approximate size of a pointer into `document`. `words` is its summary, or a section's title.
fn cost(document: &Document, words: &str) -> usize {
    POINTER + document.id.len() + words.len()
}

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

/// The fewest sections that save `wanted` bytes, taking the largest first. `None` if the whole
/// document has to move.
fn sections_that_save(part: &InlineDocument<'_>, wanted: usize) -> Option<Vec<Section>> {
    let text = &part.document.body.text;
    let saving = |section: &Section| {
        inline_bytes(part, section)
            .saturating_sub(cost(part.document, &text[section.title.clone()]))
    };
    let mut sections = main_sections(part.document);
    sections.retain(|section| section.range.len() < text.len());
    sections.sort_by_cached_key(|section| Reverse(saving(section)));
    let mut saved = 0;
    let last = sections.iter().position(|section| {
        saved += saving(section);
        saved >= wanted
    })?;
    sections.truncate(last + 1);
    sections.sort_by_key(|section| section.range.start);
    Some(sections)
}

fn notes(draft: &ContextDraft<'_>) -> Vec<Diagnostic> {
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
            Diagnostic::new(
                Code::Moved,
                format!("{what} ({bytes} bytes) moved to `{path}` to fit the budget"),
            )
            .in_file(&document.origin)
        })
        .collect()
}

fn over(draft: &ContextDraft<'_>, budget: Budget, file: &str, bytes: usize) -> Diagnostic {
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
