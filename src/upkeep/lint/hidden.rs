//! Reports credentials, and characters that a reviewer cannot see.

use std::collections::BTreeMap;

use super::page::{LintPage, MAX_FINDINGS};
use crate::base::{
    diagnostic::{Code, Diagnostic, Location, Severity},
    text::{
        LineCounter, line_breaks,
        secret::{self, Certainty},
    },
};

/// Reports likely credentials, at most one per line. No finding quotes its line.
pub(super) fn secrets(page: &LintPage) -> Vec<Diagnostic> {
    let text = &page.file.text;
    let mut by_line = BTreeMap::new();
    let mut likely: Vec<_> =
        secret::find(text).filter(|found| found.certainty >= Certainty::Likely).collect();
    likely.sort_by_key(|found| !found.is_certain());
    for found in likely.into_iter().take(MAX_FINDINGS) {
        by_line.entry(line_breaks(&text[..found.range.start]) + 1).or_insert(found);
    }
    let finding = |(line, found): (usize, secret::Secret)| {
        Diagnostic::new(Code::Secret, format!("this looks like {}", found.kind))
            .with_severity(if found.is_certain() { Severity::Error } else { Severity::Warning })
            .at(Location::line(&page.file.name, line))
            .with_hint("revoke it, and name an environment variable in its place")
    };
    by_line.into_iter().map(finding).collect()
}

fn is_tag(c: char) -> bool {
    matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// The severity of the invisible character `c` at offset `at`. Returns `None` if it is visible, or
/// if a script or an emoji needs it there.
fn severity_of(line: &str, at: usize, c: char) -> Option<Severity> {
    let (before, after) =
        (line[..at].chars().next_back(), line[at + c.len_utf8()..].chars().next());
    let is_amid_ascii = [before, after].iter().all(|near| near.is_none_or(|near| near.is_ascii()));
    let has_right_to_left = || line.contains(|c| matches!(c, '\u{0590}'..='\u{08ff}'));
    let spells_flag =
        || line[..at].chars().rev().take(8).find(|&c| !is_tag(c)) == Some('\u{1f3f4}');
    match c {
        '\u{202d}' | '\u{202e}' => Some(Severity::Error),
        '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => {
            (!has_right_to_left()).then_some(Severity::Error)
        }
        _ if is_tag(c) => (!spells_flag()).then_some(Severity::Error),
        '\u{200e}' | '\u{200f}' => (!has_right_to_left()).then_some(Severity::Warning),
        // A zero-width space before a fence keeps an example from closing the block around it.
        '\u{200b}' if after == Some('`') => None,
        '\u{200b}'..='\u{200d}' => {
            (is_amid_ascii || before == Some(c)).then_some(Severity::Warning)
        }
        '\u{e0100}'..='\u{e01ef}' => before
            .is_none_or(|before| !before.is_alphabetic() || before.is_ascii())
            .then_some(Severity::Warning),
        '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{3164}' | '\u{180e}' => Some(Severity::Warning),
        _ => None,
    }
}

/// Reports the most severe invisible character of each line.
pub(super) fn hidden_characters(page: &LintPage) -> Vec<Diagnostic> {
    let text = &page.file.text;
    let (mut found, mut lines, mut start) = (Vec::new(), LineCounter::new(text), 0);
    for line in text.split_inclusive('\n') {
        let marks = line
            .char_indices()
            .filter(|(_, c)| !c.is_ascii())
            .take(10_000)
            .filter_map(|(at, c)| Some((severity_of(line, at, c)?, std::cmp::Reverse(at), c)));
        if let Some((severity, std::cmp::Reverse(at), c)) = marks.max() {
            let message = format!(
                "the invisible character U+{:04X} is in column {}",
                u32::from(c),
                line[..at].chars().count() + 1
            );
            let finding = Diagnostic::new(Code::HiddenCharacter, message)
                .with_severity(severity)
                .at(Location::line(&page.file.name, lines.before(start) + 1));
            found.push(finding.with_hint("remove it: an agent reads what a reviewer does not see"));
        }
        start += line.len();
    }
    found
}
