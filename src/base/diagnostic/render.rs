//! Diagnostics as text for a terminal.

use std::{collections::HashMap, fmt::Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Severity, count};
use crate::base::text::printable;

/// The most diagnostics that one group lists for each engine.
const MAX_LISTED: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Coloured,
}

/// Renders notes, then warnings, then errors, so that what matters most is nearest the prompt.
///
/// Warnings and notes with the same code and hint are printed as one group, with a line for each.
pub(crate) fn render(diagnostics: &[Diagnostic], style: Style) -> String {
    let renderer = match style {
        Style::Plain => Renderer::plain(),
        Style::Coloured => Renderer::styled(),
    };

    let mut groups: Vec<Vec<&Diagnostic>> = Vec::new();
    let mut positions = HashMap::new();
    for diagnostic in diagnostics {
        let position = match diagnostic.severity {
            Severity::Error => groups.len(),
            _ => *positions.entry((diagnostic.name, &diagnostic.hint)).or_insert(groups.len()),
        };
        match groups.get_mut(position) {
            Some(group) => group.push(diagnostic),
            None => groups.push(vec![diagnostic]),
        }
    }
    groups.sort_by_key(|group| group[0].severity);

    let mut out = String::new();
    for group in groups {
        let first = group[0];
        let mut shown = if group.len() == 1 { single(first) } else { several(&group) };
        if let Some(hint) = &first.hint {
            shown = shown.element(Level::HELP.with_name("hint").message(printable(hint)));
        }
        let _ = writeln!(out, "{}", renderer.render(&[shown]));
        if let Some(diff) = &first.diff {
            out.push_str(&printable(diff));
        }
        out.push('\n');
    }
    out
}

fn titled(diagnostic: &Diagnostic, title: String) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    Group::with_title(level.primary_title(title).id(diagnostic.name))
}

fn single(diagnostic: &Diagnostic) -> Group<'_> {
    let group = titled(diagnostic, diagnostic.message.clone());
    let Some(at) = diagnostic.location.as_deref() else {
        return group;
    };
    let file = printable(&at.file);
    match (at.line, at.column, &at.excerpt) {
        (Some(line), _, Some(excerpt)) if !excerpt.is_empty() => group.element(
            Snippet::source(excerpt.as_str())
                .path(file)
                .line_start(line)
                .annotation(AnnotationKind::Primary.span(at.marked.clone())),
        ),
        (Some(line), Some(column), None) => {
            group.element(Origin::path(file).line(line).char_column(column))
        }
        (Some(line), ..) => group.element(Origin::path(file).line(line)),
        (None, ..) => group.element(Origin::path(file)),
    }
}

fn several<'a>(group: &[&'a Diagnostic]) -> Group<'a> {
    let noun = if group[0].severity == Severity::Note { "note" } else { "warning" };
    let mut seen = HashMap::<_, usize>::new();
    let (listed, more): (Vec<&&Diagnostic>, Vec<_>) = group.iter().partition(|diagnostic| {
        let number = seen.entry(diagnostic.target).or_default();
        *number += 1;
        *number <= MAX_LISTED
    });
    let more =
        (!more.is_empty()).then(|| format!("and {} more, which `--format json` lists", more.len()));
    let lines = listed.into_iter().map(|diagnostic| {
        let line = match (diagnostic.file(), diagnostic.line()) {
            (Some(file), Some(line)) => format!("{file}:{line}: {}", diagnostic.message),
            (Some(file), None) => format!("{file}: {}", diagnostic.message),
            (None, _) => diagnostic.message.clone(),
        };
        Level::NOTE.no_name().message(printable(&line).into_owned())
    });
    titled(group[0], format!("{} of this kind", count(group.len(), noun)))
        .elements(lines)
        .elements(more.map(|more| Level::NOTE.no_name().message(more)))
}
