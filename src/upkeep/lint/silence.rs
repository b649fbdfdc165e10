//! Sorts findings, and drops those that an allow comment silences.

use std::collections::{HashMap, HashSet};

use crate::base::{
    diagnostic::Diagnostic,
    text::{TextFile, allow::allowance, secret},
};

/// Sorts and deduplicates `findings`, and drops those that a comment in `files` silences. Removes
/// the excerpt from any finding on a line with a credential.
pub(crate) fn finalize(mut findings: Vec<Diagnostic>, files: &[&TextFile]) -> Vec<Diagnostic> {
    fn order(found: &Diagnostic) -> impl Ord {
        (found.file(), found.line(), found.code(), found.message(), found.column())
    }
    findings.sort_by(|a, b| order(a).cmp(&order(b)));
    findings.dedup();
    let texts: HashMap<_, _> =
        files.iter().map(|file| (file.name.as_str(), file.text.as_str())).collect();
    let filter_file = |findings: &[Diagnostic]| {
        let text = findings[0].file().and_then(|file| texts.get(file));
        of_file(findings, text.copied().unwrap_or_default())
    };
    findings.chunk_by(|a, b| a.file() == b.file()).flat_map(filter_file).collect()
}

fn of_file(findings: &[Diagnostic], text: &str) -> Vec<Diagnostic> {
    let lines: Vec<_> = text.lines().collect();
    let everywhere: HashSet<_> = lines
        .iter()
        .filter_map(|line| allowance(line))
        .filter(|(is_whole, _)| *is_whole)
        .flat_map(|(_, codes)| codes)
        .collect();
    let mut shown = Vec::new();
    for findings in findings.chunk_by(|a, b| a.line() == b.line()) {
        // Findings count lines from 1.
        let line = |above: usize| lines.get(findings[0].line()?.checked_sub(1 + above)?).copied();
        let (own_line, line_above) = (line(0), line(1));
        let near = [own_line, line_above].into_iter().flatten().filter_map(allowance);
        let here: HashSet<_> = near.flat_map(|(_, codes)| codes).collect();
        let has_secret = own_line.is_some_and(|line| secret::find(line).next().is_some());
        let kept = findings
            .iter()
            .filter(|found| !everywhere.contains(found.code()) && !here.contains(found.code()));
        shown.extend(
            kept.cloned().map(|found| if has_secret { found.without_excerpt() } else { found }),
        );
    }
    shown
}
