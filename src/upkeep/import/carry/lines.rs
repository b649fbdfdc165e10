//! Maps the edits of a text to the lines of the sources that it was copied from.

use std::ops::Range;

use super::Proposal;
use crate::{
    base::text::{as_text, diff},
    build::explain::{self, Author},
    engines::{File, Target},
    model::Origin,
};

/// Lines of the built text, counted from 0, and the text that has taken their place.
type Hunk = (Range<usize>, String);

/// The sources with the edits that turn `built` into `edited`, and the lines that were added to a
/// context file outside any document of the place. `None` if a line that no source has was changed.
pub(super) fn proposals(
    built: &File,
    edited: &str,
    read: impl Fn(&Origin) -> Option<String>,
) -> Option<(Vec<Proposal>, String)> {
    let (text, is_context) = (as_text(&built.content.bytes)?, Target::is_context_file(&built.path));
    let lines: Vec<_> = text.lines().collect();
    let mut sources: Vec<(Origin, Vec<String>, Vec<Hunk>)> = Vec::new();
    // For each built line, its source's position in `sources` and its line there.
    let mut origins = vec![None; lines.len()];
    for trace in explain::of_file(built, None) {
        let (Author::Source(origin), Some(first)) = (trace.author, trace.line) else { continue };
        let at = sources.iter().position(|(known, ..)| *known == origin).unwrap_or_else(|| {
            let own = read(&origin).unwrap_or_default().lines().map(str::to_owned).collect();
            sources.push((origin, own, Vec::new()));
            sources.len() - 1
        });
        for (line, own) in trace.lines.map(|line| line - 1).zip(first - 1..) {
            let is_copy = sources[at].1.get(own).is_some_and(|it| is_alike(it, lines[line]));
            origins[line] = is_copy.then_some((at, own));
        }
    }

    // Another release writes another first line, which is no edit.
    let edited = match edited.split_once('\n') {
        Some((first, rest)) if is_context && first.starts_with("<!--") => {
            format!("{}\n{}\n", lines.first()?, rest.trim_end())
        }
        _ => format!("{}\n", edited.trim_end()),
    };
    let mut added = String::new();
    for (mut old, mut new) in hunks(text, &edited) {
        let is_gap = |line: usize| origins[line].is_none() && lines[line].is_empty();
        // A blank line between two documents is neither's.
        while old.end > old.start && is_gap(old.end - 1) {
            old.end -= 1;
        }
        let place = if old.is_empty() {
            if old.start > 1 && is_gap(old.start - 1) && origins[old.start - 2].is_some() {
                (old.start, new) = (old.start - 1, format!("\n{}\n", new.trim_end()));
            }
            let after = old
                .start
                .checked_sub(1)
                .and_then(|line| origins[line])
                .map(|(at, own)| (at, own + 1));
            let found = after.or_else(|| *origins.get(old.start)?).map(|(at, own)| (at, own..own));
            let is_ours = |at: usize| old.start < lines.len() && sources[at].0.layer.id.is_repo();
            found.filter(|&(at, _)| !is_context || is_ours(at))
        } else {
            let (at, first) = origins[old.start]?;
            let is_one_run =
                old.clone().zip(first..).all(|(line, own)| origins[line] == Some((at, own)));
            Some(is_one_run.then_some((at, first..first + old.len()))?)
        };
        match place {
            Some((at, range)) => sources[at].2.push((range, new)),
            None if is_context => added.extend([new.trim_matches('\n'), "\n\n"]),
            None => return None,
        }
    }

    let proposal = |(origin, mut own, mut hunks): (Origin, Vec<String>, Vec<Hunk>)| {
        hunks.sort_by_key(|(range, _)| range.start);
        for (range, new) in hunks.into_iter().rev() {
            own.splice(
                range.start.min(own.len())..range.end.min(own.len()),
                new.lines().map(str::to_owned),
            );
        }
        (origin, own.join("\n") + "\n")
    };
    Some((sources.into_iter().filter(|it| !it.2.is_empty()).map(proposal).collect(), added))
}

/// Whether two lines differ at most in how a build escapes an `@word`.
fn is_alike(one: &str, other: &str) -> bool {
    let is_kept = |c: &char| !matches!(c, '`' | ' ' | '*');
    one.chars().filter(is_kept).eq(other.chars().filter(is_kept))
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let (mut hunks, mut next, mut inserted) = (Vec::new(), 0, String::new());
    let lines = new.split_inclusive('\n').zip(diff::line_origins(old, new));
    for (line, origin) in lines.chain([("", Some(old.lines().count()))]) {
        let Some(origin) = origin else {
            inserted += line;
            continue;
        };
        if origin > next || !inserted.is_empty() {
            hunks.push((next..origin, std::mem::take(&mut inserted)));
        }
        next = origin + 1;
    }
    hunks
}
