//! Edits to a memory file. Each edit preserves every byte outside the managed sections.

use std::{collections::HashSet, ops::Range};

use super::{
    sections::{self, CLOSER, MARKER, Section},
    topic::Topic,
};
use crate::base::text::{
    BOM, EditableText, edited, floor_boundary,
    front_matter::{self, Block},
    markdown::{Outline, Unclosed},
    yaml::Edit,
};

/// How far around a flag its sentence is taken to reach.
const SENTENCE_BYTES: usize = 60;

/// The lines for each topic.
pub(super) type Contents = Vec<(Topic, Vec<String>)>;

/// The text of a memory file, parsed into sections.
#[derive(Debug)]
pub(super) struct MemoryFile<'a> {
    pub text: &'a str,
    pub sections: Vec<Section<'a>>,
    /// The heading level of the topic sections: 2, or 1 if the file has several `#` and no `##`.
    pub level: usize,
    /// A fence or raw HTML that would swallow whatever came after it.
    pub unclosed: Option<Unclosed>,
    /// The words of the code spans and blocks outside the managed sections.
    pub own_code: HashSet<&'a str>,
    newline: &'static str,
}

impl<'a> MemoryFile<'a> {
    pub fn new(text: &'a str) -> Self {
        let bom = text.len() - text.trim_start_matches(BOM).len();
        let start = bom
            + if let Block::Closed(_, end) = front_matter::find(&text[bom..]) { end } else { 0 };
        let outline = Outline::of(&text[start..]);
        let sections = sections::of(&text[start..], &outline, start);
        let at_level = |level| sections.iter().filter(|section| section.level == level).count();
        let level = if at_level(2) == 0 && at_level(1) > 1 { 1 } else { 2 };
        let is_crlf = text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        let managed: Vec<_> =
            sections.iter().filter_map(|it| Some(&it.managed.as_ref()?.range)).collect();
        let code = outline.code.iter().map(|code| start + code.range.start..start + code.range.end);
        let code = code.filter(|code| {
            managed
                .get(managed.partition_point(|it| it.end <= code.start))
                .is_none_or(|it| code.start < it.start)
        });
        // A rule such as "Always pass `--frozen` to uv" names its program outside the code.
        let with_sentence = |code: Range<usize>| {
            if !text[code.clone()].starts_with("`-") {
                return code;
            }
            floor_boundary(text, code.start.saturating_sub(SENTENCE_BYTES))
                ..floor_boundary(text, code.end + SENTENCE_BYTES)
        };
        let words = code.flat_map(|code| {
            text[with_sentence(code)].split(|c: char| c == '`' || c.is_whitespace())
        });
        let own_code = words.map(|word| word.trim_end_matches(['.', ',', ';'])).collect();
        Self {
            text,
            own_code,
            sections,
            level,
            unclosed: outline.unclosed.map(|open| Unclosed { start: start + open.start, ..open }),
            newline: if is_crlf { "\r\n" } else { "\n" },
        }
    }

    pub fn manages(&self, topic: Topic) -> bool {
        self.managed(topic).is_some()
    }

    fn managed(&self, topic: Topic) -> Option<&sections::Managed> {
        let mut about = self.sections.iter().filter(|section| section.topic == Some(topic));
        about.find_map(|section| section.managed.as_ref())
    }

    /// Whether the file has a hand-written section on `topic`, and no managed one.
    pub fn is_hand_written(&self, topic: Topic) -> bool {
        let is_about =
            |section: &Section<'_>| section.topic == Some(topic) && section.level >= self.level;
        self.managed(topic).is_none() && self.sections.iter().any(is_about)
    }

    /// The text with `contents` filled in. Each topic goes into its managed section, or else a new
    /// one.
    pub fn with(&self, contents: &[(Topic, Vec<String>)]) -> String {
        let refilled = self.refilled(contents);
        if contents.iter().all(|(topic, lines)| lines.is_empty() || self.manages(*topic)) {
            refilled
        } else if refilled == self.text {
            self.extended(contents)
        } else {
            MemoryFile::new(&refilled).extended(contents)
        }
    }

    fn joined(&self, lines: &[String]) -> String {
        lines.iter().flat_map(|line| [line, self.newline]).collect()
    }

    /// The text with the lines of its existing managed sections replaced.
    fn refilled(&self, contents: &[(Topic, Vec<String>)]) -> String {
        let edit = |(topic, lines): &(Topic, Vec<String>)| {
            let managed = self.managed(*topic)?;
            let range = managed.range.clone();
            if self.text[range.clone()].lines().eq(lines) {
                return None;
            }
            let newline_if = |is_needed| if is_needed { self.newline } else { "" };
            // An empty section needs a closing marker, or it would claim what people add below it.
            let filling = if lines.is_empty() && !managed.is_closed {
                [CLOSER, self.newline].concat()
            } else {
                self.joined(lines)
            };
            let opening = newline_if(!self.text[..range.start].ends_with('\n'));
            Some((range, [opening, &filling, newline_if(managed.touches_next)].concat()))
        };
        let mut edits: Vec<_> = contents.iter().filter_map(edit).collect();
        edits.sort_by_key(|(range, _)| range.start);
        edited(self.text, &edits)
    }

    /// The text with a new managed section for each topic that has lines and no such section yet.
    fn extended(&self, contents: &[(Topic, Vec<String>)]) -> String {
        let (newline, mut edits, mut last) = (self.newline, Vec::new(), Vec::new());
        let opening = self.sections.iter().find(|it| it.level == self.level).map(|it| &it.range);
        for (topic, lines) in contents {
            if lines.is_empty() || self.managed(*topic).is_some() {
                continue;
            }
            let (signs, title) = ("#".repeat(self.level), topic.title());
            let section =
                format!("{signs} {title}{newline}{MARKER}{newline}{}", self.joined(lines));
            // Never insert above an indented heading: it would become part of the new list.
            let is_later = |other: &&Section<'_>| {
                other.level == self.level
                    && other.topic.map_or(Some(&other.range) != opening, |other| other > *topic)
                    && !self.text[other.range.clone()].starts_with(' ')
            };
            match self.sections.iter().find(is_later).map(|later| later.range.start) {
                Some(at) => edits.push((at..at, section + newline)),
                None => last.push(section),
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        let mut text = edited(self.text, &edits);
        for section in last {
            text += &newline.repeat(gap_after(&text));
            text += &section;
        }
        text
    }

    /// The text with its sections in the order of their topics, and all others after those. A
    /// section on no topic that opens the file stays first, as it may say how to read the rest.
    pub fn reordered(&self) -> String {
        let top: Vec<_> =
            self.sections.iter().filter(|section| section.level == self.level).collect();
        let core = |section: &Section<'_>| {
            section.range.start
                ..section.range.start
                    + self.text[section.range.clone()].trim_end_matches(['\r', '\n']).len()
        };
        let mut edits = Vec::new();
        // A higher-level heading divides the file, and no section moves across it.
        for run in top.chunk_by(|a, b| a.range.end == b.range.start) {
            let mut sorted = run.to_vec();
            let opening = usize::from(run[0].topic.is_none() && run[0].range == top[0].range);
            sorted[opening..].sort_by_key(|section| (section.topic.is_none(), section.topic));
            edits.extend(run.iter().zip(sorted).map(|(old, new)| {
                // Without a blank line above it, a heading could be parsed as part of the block
                // before.
                let is_tight = old.range.start != new.range.start
                    && old.range.end < self.text.len()
                    && self.text[core(old).end..old.range.end].matches('\n').count() < 2;
                (
                    core(old),
                    self.text[core(new)].to_owned() + if is_tight { self.newline } else { "" },
                )
            }));
        }
        edited(self.text, &edits)
    }

    /// The text with a field set in its front matter, and every other byte preserved. Returns
    /// `None` if the front matter cannot be edited.
    pub fn with_field(&self, path: &[&str], value: &str) -> Option<String> {
        let (file, edit) = (EditableText::new(self.text), Edit::Set(value.into()));
        let text = file.text();
        let replacement = match front_matter::find(text) {
            Block::Closed(inside, _) => (inside.clone(), edit.apply(&text[inside], path)?),
            Block::Unclosed(_) => return None,
            Block::Absent => (0..0, front_matter::enclose(&edit.apply("", path)?) + "\n"),
        };
        Some(file.saved_as(&edited(text, &[replacement])))
    }
}

/// How many line ends must be appended to `text` so that it ends in a blank line.
fn gap_after(text: &str) -> usize {
    let text = text.trim_start_matches(BOM);
    if text.is_empty() {
        return 0;
    }
    let ends = text[text.trim_ascii_end().len()..].matches('\n').count();
    2_usize.saturating_sub(ends).max(usize::from(!text.ends_with('\n')))
}
