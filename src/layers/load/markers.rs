//! `<!-- agent-ctx:on-demand … -->`, which moves one section of a document out of the prompt.

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::markdown::Outline,
    },
    model::{Marked, Prose},
};

// The two words of a marker. There may be spaces between them.
const NAMESPACE: &str = "agent-ctx:";
const DIRECTIVE: &str = "on-demand";

/// The sections that have a marker outside code. One that is nested in another marked section is
/// not listed, since it moves with that one.
pub(super) fn marked_sections(body: &Prose, found: &mut Diagnostics) -> Vec<Marked> {
    let text = &body.text;
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    // For a marker at `at`: that offset, and the text after `on-demand`.
    let read = |at: usize| {
        let rest =
            text[at + NAMESPACE.len()..].trim_start_matches(is_blank).strip_prefix(DIRECTIVE)?;
        text[..at].trim_end_matches(is_blank).ends_with("<!--").then_some((at, rest))
    };
    let mut markers =
        memchr::memmem::find_iter(text.as_bytes(), NAMESPACE).filter_map(read).peekable();
    if markers.peek().is_none() {
        return Vec::new();
    }
    let outline = Outline::of(text);
    let sections = outline.sections(text);

    let mut marked: Vec<Marked> = Vec::new();
    for (at, rest) in markers.filter(|&(at, _)| outline.code_at(at).is_none()) {
        let above = sections.partition_point(|section| section.body_start < at).checked_sub(1);
        let section =
            above.map(|above| &sections[above]).filter(|section| section.range.contains(&at));
        let when = rest.split_once("-->");
        let Some((section, (when, _))) = section.zip(when) else {
            let message = match when {
                Some(_) => "this on-demand marker has no heading above it",
                None => "this on-demand marker is never closed",
            };
            let hint = "write `<!-- agent-ctx:on-demand when you need X -->` on the line below a heading; for a whole document, use `delivery: on-demand`";
            found.push(Diagnostic::new(Code::Syntax, message).at(body.locate(at)).with_hint(hint));
            break;
        };
        if !marked.last().is_some_and(|last| last.section.range.contains(&at)) {
            marked.push(Marked { section: section.clone(), when: when.trim().to_owned() });
        }
    }
    marked
}
