//! Shortens a long decision to the sentence or two that stand in a context file.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use crate::{
    base::text::{floor_boundary, markdown, pattern},
    model::{Field, Record},
};

/// A text up to this many bytes is given as it is.
const SHORT: usize = 400;
/// A longer one is cut to the sentences that fit into this many.
const CUT: usize = 280;

/// How far into a text the sentence that states the choice is looked for.
const SEARCHED: usize = 20_000;

fn is_short(text: &str) -> bool {
    let is_block =
        |line: &str| ["```", "~~~", "|"].iter().any(|it| line.trim_start().starts_with(it));
    text.len() <= SHORT && !text.lines().any(is_block)
}

/// Whether all of a decision and its rationale can stand on one line.
pub(crate) fn is_brief(record: &Record) -> bool {
    is_short(&record[Field::Decision]) && is_short(&record[Field::Rationale])
}

/// `text`, or a sentence or two of it without code, tables and link targets. They start where it
/// says what was chosen, or else at its start.
pub(super) fn shortened(text: &str) -> Cow<'_, str> {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)chosen option|(?:we|we've|we have|was|has been) (?:decided|chose|chosen|choose|selected|opted)|decision is to",
        )
    });
    if is_short(text) {
        return text.into();
    }
    let mut prose = String::new();
    for (_, words) in markdown::paragraphs(text).iter().filter(|it| !it.1.starts_with('|')) {
        if prose.len() > SEARCHED {
            break;
        }
        let runs_on = prose.is_empty()
            || prose.ends_with(['.', ':', ';', ',', '!', '?', '。'])
            || prose.ends_with("because");
        prose.extend([if runs_on { " " } else { "; " }, words.trim()]);
    }
    let choice = CHOICE.find(&prose).map_or(0, |found| found.start());
    let prose = prose[sentence_ends(&prose).take_while(|&end| end <= choice).last().unwrap_or(0)..]
        .trim_start();
    let start = &prose[..floor_boundary(prose, CUT)];
    let ends = sentence_ends(prose).take_while(|&end| end <= CUT).take(2);
    match ends.last() {
        Some(end) => prose[..end].to_owned(),
        None if start == prose && !prose.ends_with(':') => prose.to_owned(),
        None if start == prose => format!("{start} …"),
        None => format!("{} …", start.rsplit_once(' ').map_or(start, |(words, _)| words)),
    }
    .into()
}

fn sentence_ends(prose: &str) -> impl Iterator<Item = usize> {
    let (marks, mut is_code) = (prose.match_indices(['.', '!', '?', '。', '`']), false);
    let ends = marks.filter_map(move |(at, mark)| {
        is_code ^= mark == "`";
        (mark != "`" && !is_code).then_some(at + mark.len())
    });
    ends.filter(|&end| {
        let (before, after) = prose.split_at(end);
        let is_followed = after.is_empty()
            || before.ends_with('。')
            || after.strip_prefix(' ').is_some_and(|next| !next.starts_with(char::is_lowercase));
        is_followed && !["e.g.", "i.e.", "vs."].iter().any(|it| before.ends_with(it))
    })
}
