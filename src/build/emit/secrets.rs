//! Stops a build that would copy a credential into an artifact.
//!
//! The search runs on the artifacts, so it covers every kind of source, and a secret that is not
//! delivered stops nothing. No diagnostic quotes a value.

use std::collections::HashSet;

use rayon::prelude::*;

use super::Stored;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location, Severity},
        text::{
            LineCounter, Named,
            allow::allowance,
            as_text,
            secret::{self, Secret},
        },
    },
    engines::{Entry, File, SourceSpan},
    model::{Content, Origin},
};

const ADVICE: &str =
    "write a reference such as `${TOKEN}` in its place, and revoke it if it was ever committed";

/// An error for each source whose secret reaches an artifact. With `trusts_settings`, which the
/// manifest can ask for, only an unmistakable token counts.
pub(super) fn check(
    files: &[File],
    entries: &[Entry],
    store: &[Stored],
    trusts_settings: bool,
) -> Vec<Diagnostic> {
    // Most texts go to several engines, and need to be searched only once.
    let mut searched = HashSet::new();
    let files: Vec<_> = files.iter().filter(|file| searched.insert(file.content.digest)).collect();
    let mut found: Vec<_> = (files.par_iter().with_min_len(64))
        .flat_map_iter(|file| in_file(&file.content, &file.spans))
        .collect();
    for stored in store.iter().filter(|stored| searched.insert(stored.content.digest)) {
        if let Some((document, skipped)) = &stored.source {
            found.extend(in_file(
                &stored.content,
                &[SourceSpan::copied(0, &document.body, *skipped)],
            ));
        }
    }
    let entries: Vec<_> = entries.iter().filter(|entry| searched.insert(entry.digest)).collect();
    found.extend(entries.iter().copied().filter_map(token_in_entry));
    if !trusts_settings {
        found.extend(entries.iter().copied().filter_map(guess_in_entry));
        found.extend(files.iter().copied().filter_map(guess_in_env_file));
    }

    let mut reported = HashSet::new();
    found.retain(|found| reported.insert(found.file().map(str::to_owned)));
    found
}

fn in_file(content: &Content, spans: &[SourceSpan]) -> Vec<Diagnostic> {
    let Ok(text) = str::from_utf8(&content.bytes) else { return Vec::new() };
    let ends = spans.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let in_span = |(span, end): (&SourceSpan, usize)| {
        let (kind, lines_above) = first_token(text.get(span.start..end)?)?;
        let error = stop(kind).with_hint(format!(
            "{ADVICE}; if it is an example, fill it with `xxxx`, or put the comment `agent-ctx:allow secret` above it"
        ));
        Some(match (&span.origin, span.line) {
            (Some(origin), Some(line)) => error.at(Location::line(origin, line + lines_above)),
            (Some(origin), None) => error.in_file(origin),
            (None, _) => error,
        })
    };
    spans.iter().zip(ends).filter_map(in_span).collect()
}

/// The kind of the first certain token that no comment allows, and the number of lines above it.
fn first_token(text: &str) -> Option<(&'static str, usize)> {
    let mut tokens = secret::tokens(text).filter(Secret::is_certain).peekable();
    tokens.peek()?;

    let mut allowed = HashSet::new();
    for (index, line) in text.lines().enumerate() {
        if let Some((is_whole_file, mut codes)) = allowance(line)
            && codes.any(|code| code == Code::Secret.name())
        {
            if is_whole_file {
                return None;
            }
            allowed.extend([index, index + 1]);
        }
    }
    let mut lines = LineCounter::new(text);
    tokens
        .map(|token| (token.kind, lines.before(token.range.start)))
        .find(|(_, line)| !allowed.contains(line))
}

/// The error for a token in a settings entry. Settings hold no examples, so a likely token counts
/// too, not only a certain one.
fn token_in_entry(Entry { value, origin, .. }: &Entry) -> Option<Diagnostic> {
    let token = secret::tokens(&value.to_string()).next()?;
    Some(stop(token.kind).in_file(origin).with_hint(ADVICE))
}

fn guess_in_entry(Entry { slot, value, origin, .. }: &Entry) -> Option<Diagnostic> {
    let key = slot.keys().last().copied().unwrap_or_default();
    Some(guess(&secret::generated_in_setting(key, value)?, origin))
}

fn guess_in_env_file(file: &File) -> Option<Diagnostic> {
    if !secret::is_env_file(&file.path) {
        return None;
    }
    let text = as_text(&file.content.bytes)?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let what =
        settings.find_map(|(key, value)| secret::generated_in_setting(key, &value.into()))?;
    Some(guess(&what, file.spans.first()?.origin.as_ref()?))
}

fn guess(what: &str, origin: &Origin) -> Diagnostic {
    let hint =
        format!("{ADVICE}; if it is no secret, add `secret` to `allow_warnings` in the manifest");
    stop(&format!("what looks like {what}")).in_file(origin).with_hint(hint)
}

fn stop(kind: &str) -> Diagnostic {
    let message = format!("this holds {kind}, which a build would copy to the engines' files");
    Diagnostic::new(Code::Secret, message).with_severity(Severity::Error)
}
