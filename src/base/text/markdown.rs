//! The structure of a Markdown text, as CommonMark reads it.

use std::{collections::HashMap, ops::Range};

use indexmap::IndexSet;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::front_matter::trim_blank_lines;

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub headings: Vec<Heading>,
    /// Every code span and code block, in order.
    pub code: Vec<CodeRange>,
    /// A fence or raw HTML that is still open at the end, and would swallow any text after it.
    pub unclosed: Option<Unclosed>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    pub level: usize,
    /// The byte range of the heading's text, without the `#` signs or the underline.
    pub text: Range<usize>,
    /// The byte range of the heading's whole lines, without the last newline. `None` inside a list
    /// or a quote, where a heading does not start a section.
    pub lines: Option<Range<usize>>,
}

/// A heading and the text after it, up to the next heading of the same or a higher level.
#[derive(Debug, Clone)]
pub(crate) struct Section {
    pub level: usize,
    /// The byte range of the heading's text.
    pub title: Range<usize>,
    /// The offset at which the heading's lines end.
    pub body_start: usize,
    /// The byte range of the whole section, without trailing blank lines.
    pub range: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct CodeRange {
    pub kind: CodeKind,
    /// The byte range of the code, delimiters included.
    pub range: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CodeKind {
    /// A span or a fence.
    Backticks,
    Tildes,
    Indented,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unclosed {
    pub start: usize,
    /// The line that would close the block, such as `-->`.
    pub closer: String,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let mut heading: Option<Heading> = None;
        let mut depth = 0;
        for (event, range) in Parser::new(text).into_offset_iter() {
            if let Event::End(TagEnd::Heading(_)) = event {
                outline.headings.extend(heading.take().filter(|found| !found.text.is_empty()));
            } else if let Some(Heading { text: span, .. }) = &mut heading {
                // If the first character is escaped, the event's range omits the backslash.
                let escaped = usize::from(text[..range.start].ends_with('\\'));
                let start = if (*span).is_empty() { range.start - escaped } else { span.start };
                *span = start..range.end.max(span.end);
            }

            let ends_the_text = depth == 0 && range.end == text.len();
            match &event {
                Event::Start(Tag::Heading { level, .. }) => {
                    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
                    let end = text[..range.end].trim_end_matches('\n').len();
                    let lines = (depth == 0).then_some(start..end);
                    heading = Some(Heading { level: *level as usize, text: 0..0, lines });
                }
                Event::Code(_) => outline.code.push(CodeRange { kind: CodeKind::Backticks, range }),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => {
                    outline.code.push(CodeRange { kind: CodeKind::Indented, range });
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    let block = &text[range.clone()];
                    let fence = opening_fence(block);
                    if ends_the_text && !is_closed(block, fence) {
                        outline.unclosed =
                            Some(Unclosed { start: range.start, closer: fence.into() });
                    }
                    let tildes = fence.starts_with('~');
                    let kind = if tildes { CodeKind::Tildes } else { CodeKind::Backticks };
                    outline.code.push(CodeRange { kind, range });
                }
                Event::Start(Tag::HtmlBlock) if ends_the_text => {
                    let block = text[range.clone()].trim_start();
                    outline.unclosed = html_closer(block)
                        .filter(|closer| !block.contains(closer))
                        .map(|closer| Unclosed { start: range.start, closer });
                }
                _ => {}
            }
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        outline
    }

    /// The sections of `text`, in the order of their headings. A section includes its subsections.
    pub fn sections(&self, text: &str) -> Vec<Section> {
        let (mut sections, mut open) = (Vec::<Section>::new(), Vec::<usize>::new());
        for Heading { level, text: title, lines } in &self.headings {
            let Some(lines) = lines else { continue };
            while let Some(above) = open.pop_if(|above| sections[*above].level >= *level) {
                let start = sections[above].range.start;
                sections[above].range.end =
                    start + trim_blank_lines(&text[start..lines.start]).len();
            }
            open.push(sections.len());
            let (title, range) = (title.clone(), lines.start..text.len());
            sections.push(Section { level: *level, title, body_start: lines.end, range });
        }
        sections
    }

    /// The code that holds the byte at `offset`.
    pub fn code_at(&self, offset: usize) -> Option<&CodeRange> {
        let index = self.code.partition_point(|code| code.range.end <= offset);
        self.code.get(index).filter(|code| code.range.contains(&offset))
    }
}

/// The delimiter that ends this HTML block. `None` if a blank line ends it.
fn html_closer(block: &str) -> Option<String> {
    const DELIMITERS: [(&str, &str); 4] =
        [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<!", ">"), ("<?", "?>")];
    if let Some((_, closer)) = DELIMITERS.iter().find(|(opener, _)| block.starts_with(opener)) {
        return Some((*closer).to_owned());
    }
    let name = block.strip_prefix('<')?.split(|c: char| c == '>' || c.is_whitespace()).next()?;
    let mut verbatim = ["pre", "script", "style", "textarea"].into_iter();
    verbatim.find(|tag| tag.eq_ignore_ascii_case(name)).map(|tag| format!("</{tag}>"))
}

/// The byte range of each link and image destination in `text`, in order.
pub(crate) fn destinations(text: &str) -> Vec<Range<usize>> {
    let within = |span: Range<usize>, after: &str, destination: &str| {
        let start = span.start + text[span.clone()].rfind(after)?;
        let start = start + text[start..span.end].find(destination)?;
        Some(start..start + destination.len())
    };
    let parser = Parser::new(text).into_offset_iter();
    let definitions = parser.reference_definitions().iter();
    let mut found: Vec<_> = definitions
        .filter_map(|(_, definition)| within(definition.span.clone(), "]:", &definition.dest))
        .collect();
    found.extend(parser.filter_map(|(event, span)| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            within(span, "](", &dest_url)
        }
        _ => None,
    }));
    found.sort_by_key(|range| range.start);
    found.dedup();
    found
}

/// The byte range and plain text of each paragraph and tight list item. The text has no markup,
/// link destinations or images.
pub(crate) fn paragraphs(text: &str) -> Vec<(Range<usize>, String)> {
    let (mut found, mut open, mut skip_depth) = (Vec::new(), None::<(Range<usize>, String)>, 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let words = match &event {
            Event::Start(Tag::Image { .. } | Tag::Heading { .. } | Tag::CodeBlock(_)) => {
                skip_depth += 1;
                continue;
            }
            Event::End(TagEnd::Image | TagEnd::Heading(_) | TagEnd::CodeBlock) => {
                skip_depth -= 1;
                continue;
            }
            Event::Start(Tag::Paragraph | Tag::Item)
            | Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                found.extend(open.take());
                continue;
            }
            Event::Text(words) if skip_depth == 0 => words.to_string(),
            Event::Code(code) if skip_depth == 0 => format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak if open.is_some() => " ".to_owned(),
            _ => continue,
        };
        let (whole, all) = open.get_or_insert_with(|| (range.clone(), String::new()));
        whole.end = range.end;
        all.push_str(&words);
    }
    found.retain(|(_, words)| !words.trim().is_empty());
    found
}

/// The run of backticks or tildes with which a fenced `block` starts.
pub(crate) fn opening_fence(block: &str) -> &str {
    let block = block.trim_start();
    let sign = if block.starts_with('~') { '~' } else { '`' };
    &block[..block.len() - block.trim_start_matches(sign).len()]
}

fn is_closed(block: &str, fence: &str) -> bool {
    block.trim_end().rsplit_once('\n').is_some_and(|(_, last)| {
        let run = last.trim_start_matches(' ');
        last.len() - run.len() < 4 && run.starts_with(fence) && opening_fence(run) == run
    })
}

/// Makes `text` inert inside a one-line comment of Markdown, YAML or TOML.
///
/// Percent-encodes anything that could end the comment or the front matter, start an import or open
/// a code span.
pub(crate) fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let breaks_line = c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        if breaks_line
            || matches!(c, '%' | '<' | '>' | '@' | '`')
            || (c == '-' && safe.ends_with('-'))
        {
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                safe.push('%');
                safe.push_str(&hex::encode_upper([byte]));
            }
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The range of each link definition in a text, by its label in lower case.
#[derive(Debug, Default)]
pub(crate) struct Definitions(HashMap<String, Range<usize>>);

impl Definitions {
    pub fn of(text: &str) -> Self {
        if !text.contains("]:") {
            return Self::default();
        }
        let parser = Parser::new(text);
        let all = parser.reference_definitions().iter();
        Self(all.map(|(label, it)| (label.to_lowercase(), it.span.clone())).collect())
    }

    /// The part `range` of `text`, followed by the definitions that it uses from other parts.
    pub fn complete(&self, text: &str, range: Range<usize>) -> String {
        let labels = text[range.clone()].split('[').skip(1).filter_map(|rest| rest.split_once(']'));
        let used = labels.filter_map(|(label, _)| self.0.get(&label.to_lowercase()));
        let used: IndexSet<_> = used.filter(|span| !range.contains(&span.start)).collect();
        let definitions = used.into_iter().flat_map(|span| ["\n\n", text[span.clone()].trim_end()]);
        [&text[range]].into_iter().chain(definitions).collect()
    }
}

/// `text` with its relative links rewritten, for a text that moves from the folder `from` to `to`.
pub(crate) fn with_links_moved(text: &str, from: &str, to: &str) -> String {
    if from == to || !text.contains(']') {
        return text.to_owned();
    }
    let moved = |range: Range<usize>| {
        let written = text[range.clone()].split(['#', '?']).next()?;
        if written.is_empty() || written.contains(':') || written.starts_with(['~', '$', '{']) {
            return None;
        }
        let path = super::name::resolve(from, written).filter(|path| !path.is_empty())?;
        let end = if written.ends_with('/') { "/" } else { "" };
        Some((range.start..range.start + written.len(), super::name::relative(to, &path) + end))
    };
    let mut edits: Vec<_> = destinations(text).into_iter().filter_map(moved).collect();
    edits.sort_by_key(|(range, _)| range.start);
    edits.dedup_by(|later, first| later.0.start < first.0.end);
    super::edited(text, &edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_inside_code_are_not_headings() {
        let text = "# One *a* `b` #\n```\n# no\n```\n    # no\n\nTwo\n---\n#\n## \\# x";
        let outline = Outline::of(text);
        let found: Vec<_> =
            outline.headings.iter().map(|h| (h.level, &text[h.text.clone()])).collect();
        assert_eq!(found, [(1, "One *a* `b`"), (2, "Two"), (2, "\\# x")]);
    }

    #[test]
    fn an_open_fence_or_comment_is_found() {
        let closer = |text| Outline::of(text).unclosed.map(|open| open.closer);
        assert_eq!(closer("````\n```").as_deref(), Some("````"));
        assert_eq!(closer("a\n\n~~~").as_deref(), Some("~~~"));
        assert_eq!(closer("<!-- a\n\nb").as_deref(), Some("-->"));
        assert_eq!(closer("```\na\n````"), None);
        assert_eq!(closer("> ```\n> a"), None);
    }

    #[test]
    fn html_is_open_exactly_when_it_swallows_a_later_heading() {
        let open =
            ["<!d", "<![CDATA[a>", "<?php >", "<pre>", " <Script a>", "<style", "<textarea>"];
        let complete = ["<!d>", "<![CDATA[]]>", "<?a?>", "<pre>\n\n</pre>", "<div>", "<preview>"];
        let swallows = |text: &str| Outline::of(&format!("{text}\n\n# A")).headings.is_empty();
        for text in open {
            let closer = Outline::of(text).unclosed.expect(text).closer;
            assert!(swallows(text) && !swallows(&format!("{text}\n{closer}")), "{text}");
        }
        for text in complete {
            assert!(Outline::of(text).unclosed.is_none() && !swallows(text), "{text}");
        }
    }

    #[test]
    fn inert_text_cannot_leave_a_comment() {
        assert_eq!(inert("a --> @b `c`\n---"), "a -%2D%3E %40b %60c%60%0A-%2D-");
    }
}
