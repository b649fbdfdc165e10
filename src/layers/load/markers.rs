//! `<!-- agent-ctx:on-demand … -->`, which moves one section of a document out of the prompt.

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::markdown::Outline,
    },
    model::{Marked, Prose},
};

/// The two words of a marker, between which there may be blanks.
const SECTION_MARKER: [&str; 2] = ["agent-ctx:", "on-demand"];

/// The section that each marker outside code stands in. A section within another moves with it.
pub(super) fn marked_sections(body: &Prose, found: &mut Diagnostics) -> Vec<Marked> {
    let text = &body.text;
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    // Each marker's start, and what follows its words.
    let read = |at: usize| {
        let rest = text[at + SECTION_MARKER[0].len()..]
            .trim_start_matches(is_blank)
            .strip_prefix(SECTION_MARKER[1])?;
        text[..at].trim_end_matches(is_blank).ends_with("<!--").then_some((at, rest))
    };
    let mut markers =
        memchr::memmem::find_iter(text.as_bytes(), SECTION_MARKER[0]).filter_map(read).peekable();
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
