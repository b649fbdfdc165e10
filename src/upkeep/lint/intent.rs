//! Guesses whether a path or a command is real or only an example, from its name and the words
//! around it.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use regex::Regex;

use super::page::LintPage;
use crate::base::text::{floor_boundary, line_breaks, pattern};

/// How many bytes before and after a position are searched for such words.
const CONTEXT_BYTES: usize = 600;

/// Whether the text at `at` is about something that need not exist: an example, a plan, something
/// removed, or part of another repository.
pub(super) fn is_hypothetical(page: &LintPage, at: usize) -> bool {
    static HYPOTHETICAL: LazyLock<Regex> = LazyLock::new(|| {
        let english = [
            r"e\.g|examples?|such as|like|optional(?:ly)?|planned|future|if (?:it |they )?(?:exists?|present|needed)",
            r"creat(?:es?|ed|ing)|generate[sd]?|writes|written|outputs?|save[sd]?|new|(?:git-?)?ignored",
            r"never|no longer|(?:is|are|has|have) no|don't|do not|avoid|instead|removed|deleted|renamed|formerly|legacy",
        ];
        pattern(&format!(r"(?i)\b(?:{})\b|例|创建|生成|不要|作成|❌", english.join("|")))
    });
    static ELSEWHERE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:(?:that|another|other|separate|sibling|their|user's|your) (?:repo(?:sitory)?|project)|upstream|downstream)\b|\brepo(?:sitory)?\s+`[\w.-]+/[\w.-]+`",
        )
    });
    // Such as "there is no `a`", "not in `a`" or "no `a` or `b`", right before the name.
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:no|not(?: in| from| under)?|neither|without|rather than)[\s*_]+(?:`[^`]+`(?:,|,? n?or)\s+)*`?$",
        )
    });
    static STOP: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?]\s+[A-Z*]|。"));

    let body = page.body();
    // Skip words inside code: they belong to the path or command, and do not describe it.
    let starts = |words: &'static Regex, range: Range<usize>| {
        let found =
            words.find_iter(&body[range.clone()]).map(move |found| range.start + found.start());
        found.filter(|&start| page.outline().code_at(start).is_none())
    };
    let block = block_at(body, at);
    if DENIAL.is_match(&body[block.start..at]) {
        return true;
    }
    let mut sentence = block.clone();
    for stop in starts(&STOP, block.clone()) {
        if stop < at {
            sentence.start = stop;
        } else {
            sentence.end = sentence.end.min(stop);
        }
    }
    starts(&HYPOTHETICAL, sentence).chain(starts(&ELSEWHERE, block)).next().is_some()
}

/// Whether the text at `at` is on a line that starts with "Example:".
pub(super) fn is_example(page: &LintPage, at: usize) -> bool {
    let line = &page.body()[block_at(page.body(), at)];
    line.trim_start_matches(['-', '*', ' ']).to_lowercase().starts_with("example:")
}

/// The paragraph, list item or table row that holds `at`, cut to [`CONTEXT_BYTES`] on each side.
fn block_at(body: &str, at: usize) -> Range<usize> {
    static BREAK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\n[ \t>]*(?:[\n|#]|[-*+] |[0-9]+[.)] )|-->\n"));
    let [from, to] = [at.saturating_sub(CONTEXT_BYTES), at + CONTEXT_BYTES]
        .map(|near| floor_boundary(body, near));
    let start = BREAK.find_iter(&body[from..at]).last().map_or(from, |found| from + found.end());
    start..BREAK.find(&body[at..to]).map_or(to, |found| at + found.start())
}

/// Whether `written` is a placeholder, such as `src/<name>.rs` or `foo/bar`.
pub(super) fn is_placeholder(written: &str) -> bool {
    let is_stand_in = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default().to_ascii_lowercase();
        ["foo", "bar", "baz", "x", "xxx", "name", "file", "filename", "path", "example"]
            .contains(&stem.as_str())
            || ["my-", "my_", "your", "some-"].iter().any(|start| stem.starts_with(start))
            || ["XX", "NN", "YYYY", "NameHere"].iter().any(|run| part.contains(run))
    };
    written.contains(['<', '>', '{', '}', '*', '$', '[', ']', '…', '|', '%'])
        || written.contains("...")
        || written.split('/').any(is_stand_in)
}

/// The lines of `page` that record its past, counted from 1: a changelog, or a dated entry.
pub(super) fn changelog_lines(page: &LintPage) -> HashSet<usize> {
    static TITLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)change ?log|release notes|(?:recent|latest) (?:changes|updates)|(?:version|change|update|revision) history|^\W*history\W*$|^\W*v?[0-9]+\.[0-9]+\.[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}|更新日志|変更履歴",
        )
    });
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*[-*+|] \W*(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|v[0-9]+\.[0-9]+)"));
    // Such a section may also say how the changelog is kept.
    static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^\W*(?:always|never|run|use|do not|don't|keep|before|after|when)\b|\b(?:must|should)\b",
        )
    });
    let body = page.body();
    let mut sections = page.outline().sections(body);
    // A title at the very top names the whole file, such as a skill that writes release notes.
    sections.retain(|it| it.level > 1 && TITLE.is_match(&body[it.title.clone()]));
    sections.dedup_by(|inner, outer| inner.range.start < outer.range.end);
    let (first, mut start) = (line_breaks(&page.file.text) - line_breaks(body) + 1, 0);
    let is_past = |(_, line): &(usize, &str)| {
        let section = sections.get(sections.partition_point(|it| it.range.end <= start));
        let is_inside = section.is_some_and(|it| it.range.start <= start);
        start += line.len();
        (is_inside && !INSTRUCTION.is_match(line)) || ENTRY.is_match(line)
    };
    (first..).zip(body.split_inclusive('\n')).filter(is_past).map(|(number, _)| number).collect()
}
