//! A memory file as it is saved: its sections, and which of their bytes are ours to replace.

use std::ops::Range;

use crate::text::{
    BOM, diff, edited,
    front_matter::{self, Block},
    markdown::{Heading, Outline},
    yaml::Edit,
};

const MARKER: &str = "agent-memory:managed";

/// What a section is about, in the order of a well-structured file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Overview,
    Stack,
    Commands,
    Folders,
    Conventions,
    Release,
    Decisions,
    Terms,
    Tasks,
    Routing,
    /// Of the state file.
    Numbering,
}

#[rustfmt::skip]
const TOPICS: [(Topic, &str, &[&str]); 11] = [
    (Topic::Routing, "Workflow Routing", &["workflow routing", "工作流路由", "路由"]),
    (Topic::Release, "Release Status", &["release status", "发布状态"]),
    (Topic::Overview, "Overview", &["overview", "about", "概述", "概览", "简介", "概要"]),
    (Topic::Stack, "Stack", &["stack", "技术栈", "技術スタック"]),
    (Topic::Commands, "Commands", &["commands", "命令", "コマンド"]),
    (Topic::Folders, "Key Folders", &["folders", "directories", "structure", "layout", "目录"]),
    (Topic::Conventions, "Conventions", &["conventions", "convention", "约定", "规范", "規約"]),
    (Topic::Decisions, "Decisions", &["decisions", "adr", "adrs", "决策"]),
    (Topic::Terms, "Terms", &["terms", "glossary", "terminology", "术语", "用語"]),
    (Topic::Tasks, "Tasks", &["tasks", "任务"]),
    (Topic::Numbering, "Numbering", &["numbering", "编号"]),
];

impl Topic {
    /// The topic of a heading that ends in one of its words, or in a script with no spaces holds one.
    pub fn of(title: &str) -> Option<Self> {
        let title = title.split("<!--").next()?.to_lowercase();
        let english =
            title.split('(').next()?.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let names = |word: &&str| {
            if word.is_ascii() {
                english
                    .strip_suffix(word)
                    .is_some_and(|before| !before.ends_with(char::is_alphanumeric))
            } else {
                title.contains(word)
            }
        };
        TOPICS.iter().find(|(.., words)| words.iter().any(names)).map(|&(topic, ..)| topic)
    }

    pub fn title(self) -> &'static str {
        TOPICS.iter().find(|(topic, ..)| *topic == self).map_or("", |(_, title, _)| title)
    }
}

#[derive(Debug)]
pub(super) struct Section<'a> {
    pub title: &'a str,
    pub topic: Option<Topic>,
    pub level: usize,
    /// From its heading, or from a marker above that, to the next heading that is not below it.
    pub range: Range<usize>,
    /// What lies between its marker and the next heading, or a marker that closes it.
    pub managed: Option<Range<usize>>,
}

#[derive(Debug)]
pub(super) struct Memo<'a> {
    pub text: &'a str,
    pub sections: Vec<Section<'a>>,
    /// The level of the sections that have topics.
    pub level: usize,
    /// Where a fence or a comment opens that would swallow whatever came after it.
    pub unclosed: Option<usize>,
    newline: &'static str,
}

fn marker(line: &str, sign: &str) -> bool {
    let comment = line.trim_end().strip_suffix("-->").and_then(|line| line.rsplit_once("<!--"));
    comment.is_some_and(|(_, words)| words.trim().strip_prefix(sign) == Some(MARKER))
}

impl<'a> Memo<'a> {
    pub fn new(text: &'a str) -> Self {
        let bom = text.len() - text.trim_start_matches(BOM).len();
        let start = bom
            + if let Block::Closed(_, end) = front_matter::find(&text[bom..]) { end } else { 0 };
        let (body, outline) = (&text[start..], Outline::of(&text[start..]));
        let headings: Vec<_> = outline
            .headings
            .iter()
            .filter_map(|heading| Some((heading, heading.lines.clone()?)))
            .collect();
        let line_end =
            |at: usize| body[at..].find('\n').map_or(body.len(), |length| at + length + 1);
        let lines = |range: Range<usize>| {
            let from = range.start;
            body[range]
                .split_inclusive('\n')
                .scan(from, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
        };

        // Each section's start, and where what is managed of it starts.
        let mut starts = Vec::<(usize, Option<usize>)>::new();
        for (index, (_, own)) in headings.iter().enumerate() {
            let above = lines(
                index.checked_sub(1).map_or(0, |before| line_end(headings[before].1.end))
                    ..own.start,
            )
            .last();
            let above = above.filter(|(at, line)| {
                marker(line, "") && line.starts_with("<!--") && outline.code_at(*at).is_none()
            });
            // A marker between two headings is the first one's, unless that is the title of the file.
            let is_taken = |at: usize| {
                starts
                    .last()
                    .is_some_and(|&(_, managed)| managed.is_some_and(|managed| managed > at))
                    && headings[index - 1].0.level > 1
            };
            let above = above.map(|(at, _)| at).filter(|&at| !is_taken(at));
            if let (Some(at), Some((_, managed))) = (above, starts.last_mut()) {
                *managed = managed.filter(|&managed| managed <= at);
            }
            let (after, next) = (
                line_end(own.end.min(body.len())),
                headings.get(index + 1).map_or(body.len(), |(_, next)| next.start),
            );
            let below = lines(after.min(next)..next).find(|(at, line)| {
                marker(line, "")
                    && line.trim_start().starts_with("<!--")
                    && outline.code_at(*at).is_none()
            });
            let is_first = below.is_some_and(|(at, _)| body[after..at].trim().is_empty());
            let is_next_ones = below.is_some_and(|(at, line)| {
                at + line.len() == next && next < body.len() && !is_first
            });
            let managed = below.filter(|_| !is_next_ones).map(|(at, line)| at + line.len());
            starts.push((
                above.unwrap_or(own.start),
                managed.or((above.is_some() || marker(&body[own.clone()], "")).then_some(after)),
            ));
        }

        let section = |(index, (heading, _)): (usize, &(&Heading, Range<usize>))| {
            let later = || headings.iter().zip(&starts).skip(index + 1);
            let end = later()
                .find(|((other, _), _)| other.level <= heading.level)
                .map_or(body.len(), |(_, next)| next.0);
            let managed = starts[index].1.map(|from| {
                let next = later().next().map_or(body.len(), |(_, next)| next.0).max(from);
                start + from
                    ..start
                        + lines(from..next)
                            .find(|(_, line)| marker(line, "/"))
                            .map_or(next, |(at, _)| at)
            });
            let title = &body[heading.text.clone()];
            Section {
                title,
                topic: Topic::of(title),
                level: heading.level,
                range: start + starts[index].0..start + end,
                managed,
            }
        };
        let sections: Vec<_> = headings.iter().enumerate().map(section).collect();
        let at_level = |level| sections.iter().filter(move |section| section.level == level);
        let level = if at_level(2).next().is_none() && at_level(1).count() > 1 { 1 } else { 2 };
        let newline =
            if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) {
                "\r\n"
            } else {
                "\n"
            };
        Self {
            text,
            sections,
            level,
            unclosed: outline.unclosed.map(|unclosed| start + unclosed.start),
            newline,
        }
    }

    pub fn has(&self, topic: Topic) -> bool {
        self.sections.iter().any(|section| {
            section.topic == Some(topic)
                && (section.level == self.level || section.managed.is_some())
        })
    }

    /// The text with these lines for each topic: in its managed section, or in a new one if it has none at all.
    pub fn with(&self, contents: &[(Topic, Vec<String>)]) -> String {
        let (newline, mut edits) = (self.newline, Vec::new());
        let joined =
            |lines: &[String]| lines.iter().flat_map(|line| [line, newline]).collect::<String>();
        let mut is_ending = false;
        for (topic, lines) in contents {
            if let Some(range) = self
                .sections
                .iter()
                .find(|section| section.topic == Some(*topic) && section.managed.is_some())
                .and_then(|section| section.managed.clone())
            {
                let opening = if self.text[..range.start].ends_with('\n') { "" } else { newline };
                let is_closed =
                    self.text[range.end..].lines().next().is_none_or(|line| marker(line, "/"));
                edits.push((
                    range,
                    [opening, &joined(lines), if is_closed { "" } else { newline }].concat(),
                ));
            }
        }
        for (topic, lines) in
            contents.iter().filter(|(topic, lines)| !self.has(*topic) && !lines.is_empty())
        {
            let section = format!(
                "{} {}{newline}<!-- {MARKER} -->{newline}{}",
                "#".repeat(self.level),
                topic.title(),
                joined(lines)
            );
            let is_later = |other: &&Section<'_>| {
                other.level == self.level && other.topic.is_none_or(|other| other > *topic)
            };
            if let Some(later) = self.sections.iter().find(is_later) {
                edits.push((later.range.start..later.range.start, section + newline));
                continue;
            }
            let is_replaced = edits.iter().any(|(range, _)| range.end == self.text.len());
            let ending = &self.text[self.text.trim_end().len()..];
            let gap = if is_ending || is_replaced {
                1
            } else if self.text.trim_start_matches(BOM).is_empty() {
                0
            } else {
                2_usize.saturating_sub(ending.matches('\n').count())
            };
            edits.push((self.text.len()..self.text.len(), newline.repeat(gap) + &section));
            is_ending = true;
        }
        // A stable sort keeps a section's own lines before the new sections that follow it.
        edits.sort_by_key(|(range, _)| range.start);
        edited(self.text, &edits)
    }

    /// The text with its sections in the order of their topics, and all others after those.
    pub fn reordered(&self) -> String {
        let top: Vec<_> =
            self.sections.iter().filter(|section| section.level == self.level).collect();
        let core = |section: &Section<'_>| {
            section.range.start
                ..section.range.start
                    + self.text[section.range.clone()].trim_end_matches(['\r', '\n']).len()
        };
        let mut edits = Vec::new();
        // A higher heading between two sections parts the file, and nothing crosses it.
        for run in top.chunk_by(|a, b| a.range.end == b.range.start) {
            let mut sorted = run.to_vec();
            sorted.sort_by_key(|section| (section.topic.is_none(), section.topic));
            edits.extend(run.iter().zip(sorted).map(|(old, new)| {
                // With no blank line before it, a heading could be taken for part of what it follows.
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

    /// The text with one more field in its front matter, of which every other byte stays.
    pub fn with_field(&self, path: &[&str], value: &str) -> Option<String> {
        let bom = self.text.len() - self.text.trim_start_matches(BOM).len();
        let edit = Edit::Set(value.into());
        let inside = match front_matter::find(&self.text[bom..]) {
            Block::Closed(inside, _) => bom + inside.start..bom + inside.end,
            Block::Unclosed(_) => return None,
            Block::Absent => {
                return Some(edited(
                    self.text,
                    &[(
                        bom..bom,
                        format!("---\n{}---\n\n", edit.apply("", path)?)
                            .replace('\n', self.newline),
                    )],
                ));
            }
        };
        let saved: Vec<_> = self.text[inside.clone()].split_inclusive('\n').collect();
        let old = self.text[inside.clone()].replace("\r\n", "\n");
        let new = edit.apply(&old, path)?;
        let lines = new.lines().zip(diff::line_origins(&old, &new));
        let block = lines
            .map(|(line, origin)| {
                origin.map_or_else(|| [line, self.newline].concat(), |at| saved[at].to_owned())
            })
            .collect();
        Some(edited(self.text, &[(inside, block)]))
    }
}
