//! Reports credentials, and characters that a reviewer cannot see.

use std::collections::BTreeMap;

use super::page::{LintPage, MAX_FINDINGS};
use crate::base::{
    diagnostic::{Code, Diagnostic, Location, Severity},
    text::{
        LineCounter,
        invisible::severity_of,
        line_breaks,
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
