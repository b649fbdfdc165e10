//! Where each section of a memory file lies, and which of its bytes are managed.
//!
//! In doubt, text counts as hand-written: a stale line does less harm than a lost one.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;

use super::topic::Topic;
use crate::base::text::markdown::Outline;

pub(super) const MARKER: &str = "<!-- agent-memory:managed -->";
pub(super) const CLOSER: &str = "<!-- /agent-memory:managed -->";

#[derive(Debug)]
pub(super) struct Section<'a> {
    pub title: &'a str,
    pub topic: Option<Topic>,
    /// The heading level, or 0 for another tool's block, which is never edited or moved across.
    pub level: usize,
    /// From the heading, or a marker above it, to the next heading of the same or a higher level.
    pub range: Range<usize>,
    pub managed: Option<Managed>,
}

/// The part of a section that `memory update` may replace.
#[derive(Debug)]
pub(super) struct Managed {
    /// The managed lines, without the blank lines around them.
    pub range: Range<usize>,
    /// Whether a closing marker follows.
    pub is_closed: bool,
    /// Whether the next section follows with no blank line.
    pub touches_next: bool,
}

/// The start of a section: a heading, or the whole of another tool's block.
struct SectionStart {
    level: usize,
    title: Range<usize>,
    /// The lines of the heading or block, including the last line end.
    lines: Range<usize>,
}

/// The sections of `body`. Their ranges are relative to the file, in which `body` starts at
/// `offset`.
pub(super) fn of<'a>(body: &'a str, outline: &Outline, offset: usize) -> Vec<Section<'a>> {
    let scanner = Scanner { body, outline };
    let heads = scanner.heads();
    let marker_above = |index: usize| scanner.marker_above(heads[..index].last(), &heads[index]);
    let starts: Vec<_> = (0..heads.len())
        .map(|index| marker_above(index).unwrap_or(heads[index].lines.start))
        .chain([body.len()])
        .collect();
    let shifted = |range: Range<usize>| offset + range.start..offset + range.end;
    let section = |(index, head): (usize, &SectionStart)| {
        let ends_it = |other: &SectionStart| other.level <= head.level.max(1);
        let inner = heads[index + 1..].iter().take_while(|other| !ends_it(other)).count();
        let own = head.lines.end..starts[index + 1];
        let is_marked =
            starts[index] < head.lines.start || ends_in(&body[head.lines.clone()], MARKER);
        let from = scanner.find(own.clone(), MARKER).map(|marker| marker.end);
        let from = from.or(is_marked.then_some(own.start));
        let managed = from.map(|from| scanner.managed(from..own.end));
        let title = &body[head.title.clone()];
        Section {
            title,
            topic: Topic::of(title),
            level: head.level,
            range: shifted(starts[index]..starts[index + 1 + inner]),
            managed: managed.map(|managed| Managed { range: shifted(managed.range), ..managed }),
        }
    };
    heads.iter().enumerate().map(section).collect()
}

/// Whether `line` ends in the HTML `comment`, ignoring the spaces around the comment's text.
fn ends_in(line: &str, comment: &str) -> bool {
    fn words(line: &str) -> Option<&str> {
        Some(line.trim_end().strip_suffix("-->")?.rsplit_once("<!--")?.1.trim())
    }
    words(line) == words(comment)
}

/// Finds headings and markers in the body of a memory file.
struct Scanner<'a> {
    body: &'a str,
    outline: &'a Outline,
}

impl Scanner<'_> {
    fn lines(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.body[range.clone()].split_inclusive('\n').scan(range.start, |at, line| {
            *at += line.len();
            Some((*at - line.len()..*at, line))
        })
    }

    fn is_code(&self, line: &Range<usize>) -> bool {
        self.outline.code_at(line.start + line.len() / 2).is_some()
    }

    /// The first line in `range` that is the HTML `comment`, outside code.
    fn find(&self, range: Range<usize>, comment: &str) -> Option<Range<usize>> {
        let is_it = |(at, line): &(Range<usize>, &str)| {
            line.trim_start().starts_with("<!--") && ends_in(line, comment) && !self.is_code(at)
        };
        self.lines(range).find(is_it).map(|(at, _)| at)
    }

    /// The start of each section. All headings inside another tool's block count as one.
    fn heads(&self) -> Vec<SectionStart> {
        let line_end =
            |at: usize| self.body[at..].find('\n').map_or(self.body.len(), |end| at + end + 1);
        let (blocks, mut heads) = (self.foreign_blocks(), Vec::<SectionStart>::new());
        for heading in &self.outline.headings {
            let Some(lines) = &heading.lines else { continue };
            let block = blocks.get(blocks.partition_point(|block| block.end <= lines.start));
            match block.filter(|block| block.contains(&lines.start)) {
                Some(block) if heads.last().is_some_and(|last| last.lines == *block) => {}
                Some(block) if heading.level <= 2 => {
                    heads.push(SectionStart { level: 0, title: 0..0, lines: block.clone() });
                }
                Some(_) => {}
                None => heads.push(SectionStart {
                    level: heading.level,
                    title: heading.text.clone(),
                    lines: lines.start..line_end(lines.end),
                }),
            }
        }
        // A block may close on the first line of an underlined heading.
        heads.dedup_by(|head, before| head.lines.start < before.lines.end);
        heads
    }

    /// The blocks that other tools manage, such as `<!-- BEGIN X -->` to `<!-- END X -->`, or
    /// `<x-rules>` to `</x-rules>`. Only the outermost count, and none that holds our marker.
    fn foreign_blocks(&self) -> Vec<Range<usize>> {
        static EDGE: LazyLock<Regex> = LazyLock::new(|| {
            let comment = r"<!--(?:.*?[^a-z])??(?:begin|start|(?<end>end))(?:[^a-z].*)?-->";
            let tag = r"<(?<slash>/)?(?<tag>[a-z]+[-_][a-z_-]+|details)(?: [^>]*)?>";
            crate::base::text::pattern(&format!(r"(?i)^(?:{comment}|{tag})\s*$"))
        });
        let (mut open, mut blocks) = (HashMap::<_, Vec<_>>::new(), Vec::<Range<usize>>::new());
        for (at, line) in self.lines(0..self.body.len()) {
            if !line.starts_with('<') && !ends_in(line, MARKER) || self.is_code(&at) {
                continue;
            }
            if ends_in(line, MARKER) {
                open = HashMap::new();
            }
            let Some(edge) = EDGE.captures(line) else { continue };
            let starts = open.entry(edge.name("tag").map(|tag| tag.as_str())).or_default();
            if edge.name("end").or(edge.name("slash")).is_none() {
                starts.push(at.start);
            } else if let Some(mut start) = starts.pop() {
                while let Some(inner) = blocks.pop_if(|inner| inner.end > start) {
                    start = start.min(inner.start);
                }
                blocks.push(start..at.end);
            }
        }
        blocks
    }

    /// The offset of the marker on the line above `head`, if that marker belongs to `head`.
    ///
    /// A marker directly below the previous heading belongs to that heading instead, unless that
    /// heading is the file's title.
    fn marker_above(&self, before: Option<&SectionStart>, head: &SectionStart) -> Option<usize> {
        let between = before.map_or(0, |before| before.lines.end)..head.lines.start;
        let marker = self.find(self.lines(between).last()?.0, MARKER)?;
        let is_taken = before.is_some_and(|before| {
            before.lines.end == marker.start && (before.level > 1 || before.level == head.level)
        });
        (!is_taken && head.level > 0).then_some(marker.start)
    }

    /// The managed part of `text`, which runs from a marker to the next section.
    ///
    /// It ends at the closing marker if there is one. Otherwise it is the list that `text` starts
    /// with, or failing that everything up to HTML, an import or a `---` rule.
    fn managed(&self, text: Range<usize>) -> Managed {
        let closer = self.find(text.clone(), CLOSER);
        let lines = self.lines(text.start..closer.as_ref().map_or(text.end, |closer| closer.start));
        let is_blank = |line: &str| line.trim().is_empty();
        let mut lines = lines.skip_while(|(_, line)| is_blank(line)).peekable();
        let is_list = lines.peek().is_some_and(|(_, line)| line.starts_with("- "));
        let belongs = |(at, line): &(Range<usize>, &str)| match closer {
            Some(_) => true,
            None if is_list => {
                line.starts_with("- ") || (line.starts_with([' ', '\t']) && !is_blank(line))
            }
            None => !(line.starts_with(['<', '@']) || line.trim_end() == "---") || self.is_code(at),
        };
        let filled = lines.take_while(belongs).filter(|(_, line)| !is_blank(line));
        let range = filled.map(|(at, _)| at).reduce(|first, last| first.start..last.end);
        let range = range.unwrap_or(text.start..text.start);
        Managed {
            touches_next: range.end == text.end && text.end < self.body.len(),
            is_closed: closer.is_some(),
            range,
        }
    }
}
