//! One document as it appears in a context file, with a pointer for each part that is in the store.

use std::{borrow::Cow, fmt::Write, ops::Range, sync::Arc};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            LineCounter, line_breaks,
            markdown::{Outline, inert},
        },
    },
    build::emit::Stored,
    engines::{
        SourceSpan,
        mentions::{self, MentionPolicy},
    },
    model::{Document, Item},
    records::decisions::DecisionsCache,
};

/// A range of a document that has moved to the store.
#[derive(Clone)]
pub(super) struct Cut {
    pub range: Range<usize>,
    /// The heading that stays behind when the whole document moves. A section keeps its own
    /// heading, which comes before `range`.
    pub heading: Option<String>,
    pub stored: Stored,
    /// The parts of `range` that stay below the pointer as well, in order.
    pub kept: Vec<Kept>,
}

/// Whole lines of a document.
#[derive(Clone)]
pub(super) struct Kept {
    pub range: Range<usize>,
    /// Whether they go on with the list or the table before them, and so need no blank line.
    pub is_tight: bool,
}

pub(super) struct InlineDocument<'a> {
    pub document: &'a Arc<Item<Document>>,
    /// Sorted, and not overlapping.
    pub cuts: Vec<Cut>,
    /// The comment that names the document.
    pub label: String,
    pub text: Cow<'a, str>,
    /// The number of lines in `text`.
    pub lines: usize,
    /// The document's lines in `## Contents`.
    pub contents: String,
    /// Maps `text` back to the document. Each pair is the line of `text` at which a run starts, and
    /// the matching line of the document, or `None` if the run is a pointer.
    line_map: Vec<(usize, Option<usize>)>,
    pub warnings: Vec<Diagnostic>,
    /// The first file that the document imports with `@path`.
    pub import: Option<String>,
}

impl<'a> InlineDocument<'a> {
    /// Renders `document` with `cuts` replaced by pointers. `contents` stays empty unless
    /// `may_be_indexed`.
    pub fn new(
        document: &'a Arc<Item<Document>>,
        cuts: Vec<Cut>,
        policy: MentionPolicy,
        may_be_indexed: bool,
    ) -> Self {
        let (mut text, line_map) = with_pointers(&document.body.text, &cuts);
        let locate = |line: usize| {
            let (from, source) = line_map[line_map.partition_point(|&(from, _)| from <= line) - 1];
            document.body.line(source.map_or(0, |source| source + line - from))
        };
        let (bytes, lines) = (text.as_bytes(), line_breaks(&*text) + 1);
        let has_markup = memchr::memchr3(b'`', b'~', b'<', bytes)
            .or_else(|| memchr::memchr(b'@', bytes))
            .is_some();
        let mut outline =
            if may_be_indexed || has_markup { Outline::of(&text) } else { Outline::default() };
        let contents =
            if may_be_indexed { contents(document, &text, &outline) } else { String::new() };

        let mut warnings = Vec::new();
        if let Some(open) = outline.unclosed.take() {
            let message = format!(
                "this block of {document} is never closed, so `{}` was added at the document's end",
                open.closer
            );
            let warning = Diagnostic::new(Code::UnclosedBlock, message)
                .at(locate(line_breaks(&text[..open.start])));
            warnings.push(warning.with_hint("close it where it should end"));
            text = Cow::Owned(format!("{text}\n{}", open.closer));
            outline = Outline::of(&text);
        }
        let may_import = document.origin.layer.id.is_repo();
        let protected = mentions::protect(&text, &outline, policy, may_import);
        warnings.extend(protected.warnings.iter().map(|mention| mention.explain(document, locate)));
        let mut text = protected.text.map_or(text, Cow::Owned);
        if has_markup && !document.is_decisions && text.contains(DecisionsCache::MARKER) {
            text = Cow::Owned(with_markers_indented(&text));
        }
        let label = format!(
            "\n<!-- {}: {} -->\n\n",
            inert(&document.origin.layer.id.label),
            inert(&document.name)
        );
        Self {
            document,
            cuts,
            label,
            text,
            lines,
            contents,
            line_map,
            warnings,
            import: protected.import,
        }
    }

    /// The bytes that the document adds to a context file, not counting its `contents`.
    pub fn bytes(&self) -> usize {
        self.label.len() + self.text.len() + 1
    }

    /// The only cut, if nothing of the document stays but its heading.
    pub fn whole_cut(&self) -> Option<&Cut> {
        self.cuts.first().filter(|cut| cut.heading.is_some() && cut.kept.is_empty())
    }

    /// Appends the document to `body`, and the sources of its lines to `spans`.
    pub fn append_to(&self, body: &mut String, spans: &mut Vec<SourceSpan>) {
        let Item { origin, spec, .. } = &**self.document;
        spans.push(SourceSpan::made(body.len(), origin));
        body.push_str(&self.label);
        let line_ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
        let mut starts = [0].into_iter().chain(line_ends.map(|end| end + 1)).enumerate();
        for &(line, source) in &self.line_map {
            let Some((_, start)) = starts.find(|&(number, _)| number == line) else { break };
            spans.push(match source {
                Some(above) if !spec.is_decisions => {
                    SourceSpan::copied(body.len() + start, &spec.body, above)
                }
                _ => SourceSpan::made(body.len() + start, origin),
            });
        }
        body.push_str(&self.text);
        body.push('\n');
    }
}

/// Indents each line that starts with the decisions marker, so that only the real block has one.
fn with_markers_indented(text: &str) -> String {
    let indent = |line: &str| if line.starts_with(DecisionsCache::MARKER) { " " } else { "" };
    text.split_inclusive('\n').flat_map(|line| [indent(line), line]).collect()
}

fn with_pointers<'t>(source: &'t str, cuts: &[Cut]) -> (Cow<'t, str>, Vec<(usize, Option<usize>)>) {
    let mut line_map = vec![(0, Some(0))];
    if cuts.is_empty() {
        return (Cow::Borrowed(source), line_map);
    }
    let (mut text, mut copied, mut lines) = (String::new(), 0, 0);
    let mut source_lines = LineCounter::new(source);
    for Cut { range, heading, stored, kept } in cuts {
        let before = heading.as_deref().unwrap_or(&source[copied..range.start]);
        let gap = if before.is_empty() { "" } else { "\n\n" };
        let _ = write!(text, "{before}{gap}{}", stored.pointer());
        lines += line_breaks(before) + gap.len();
        if heading.is_some() || before.is_empty() {
            line_map = vec![(0, None)];
        } else {
            line_map.push((lines - 1, None));
        }
        for Kept { range, is_tight } in kept {
            let gap = if *is_tight { "\n" } else { "\n\n" };
            text.extend([gap, &source[range.clone()]]);
            line_map.push((lines + gap.len(), Some(source_lines.before(range.start))));
            lines += gap.len() + line_breaks(&source[range.clone()]);
        }
        // Add a blank line, or an underlined heading right after the pointer would absorb it.
        let rest = &source[range.end..];
        if rest.lines().nth(1).is_some_and(|next| !next.trim().is_empty()) {
            text.push('\n');
            lines += 1;
        }
        line_map.push((lines + 1, Some(source_lines.before(range.end) + 1)));
        copied = range.end;
    }
    (Cow::Owned(text + &source[copied..]), line_map)
}

/// The table of contents for one document: each `#` and `##` heading. A heading that is not nested
/// under a `#` also names its file and layer.
fn contents(document: &Item<Document>, text: &str, outline: &Outline) -> String {
    let (mut lines, mut nested) = (String::new(), false);
    for heading in outline.headings.iter().filter(|heading| heading.level <= 2) {
        let title = mentions::inert_line(&text[heading.text.clone()]);
        let _ = if nested && heading.level == 2 {
            writeln!(lines, "  - {title}")
        } else {
            writeln!(
                lines,
                "- {title} ({}, {})",
                inert(&document.name),
                inert(&document.origin.layer.id.label)
            )
        };
        nested |= heading.level == 1;
    }
    lines
}
