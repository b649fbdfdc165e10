//! `lint`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Exit,
    args::{Format, formats},
    console::Console,
    json::{self, CommandJson, PlaceJson, PlacesJson},
    sarif, summary_line,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, Severity, count},
        settings::Settings,
        text::{printable, spelling::nearest},
    },
    layers::place::Place,
    upkeep::lint::{self, Linted, Options},
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A place, the source of an org, or any repository [default: here]
    place: Option<PathBuf>,
    /// Also take every place below PLACE, honouring .gitignore
    #[arg(long)]
    all: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Silence the findings of these codes
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code)]
    allow: Vec<String>,
    /// Warn of standing context that has more lines
    #[arg(long, value_name = "N")]
    max_lines: Option<usize>,
    /// Take PLACE for the source of an org, whatever it looks like
    #[arg(long)]
    org: bool,
    /// How to print findings [default: text]
    #[arg(long, value_parser = formats(&[Format::Text, Format::Json, Format::Github, Format::Sarif]))]
    format: Option<Format>,
}

#[derive(Serialize)]
struct LintJson {
    /// How many files were linted.
    files: usize,
}

fn code(text: &str) -> Result<String, String> {
    match nearest(text, lint::codes()) {
        Some(code) if code == text => Ok(text.to_owned()),
        Some(code) => Err(format!("did you mean `{code}`?")),
        None => Err("no finding has this code".to_owned()),
    }
}

pub(super) fn lint(
    args: &Args,
    format: Option<Format>,
    settings: &Settings,
    console: &Console,
) -> Result<Exit> {
    super::start_threads();
    let directory = args.place.as_deref().unwrap_or(".".as_ref());
    let top = Place::at(directory)?;
    let mut places = if args.all { Place::below(directory)? } else { Vec::new() };
    places.retain(|place| place.root() != top.root());

    let (mut is_fine, mut reports, mut everything) = (true, PlacesJson::default(), Vec::new());
    for (place, is_org) in [(&top, args.org)].into_iter().chain(places.iter().map(|it| (it, false)))
    {
        let options = Options { is_org, max_lines: args.max_lines, allowed: args.allow.clone() };
        let Linted { files, findings } = lint::lint(place, settings, &options, Timestamp::now())?;
        let [errors, warnings] = [Severity::Error, Severity::Warning]
            .map(|severity| findings.iter().filter(|found| found.severity() == severity).count());
        let passes = errors == 0 && !(args.strict && warnings > 0);
        if files == 0 && findings.is_empty() && !places.is_empty() && !place.has_manifest() {
            continue;
        }
        if format.is_none_or(|format| format == Format::Text) {
            console.findings(&findings);
            let summary = match (errors, warnings, files) {
                (0, 0, 0) => "there is no agent context here to lint".to_owned(),
                _ => format!(
                    "{}, {} in {}",
                    count(errors, "error"),
                    count(warnings, "warning"),
                    count(files, "file")
                ),
            };
            console.text(|| summary_line(place, &summary));
        }
        is_fine &= passes;
        reports.push(&PlaceJson {
            place: place.to_string(),
            ok: passes,
            fields: Some(LintJson { files }),
            diagnostics: &findings,
        });
        everything.extend(findings);
    }
    match format {
        Some(Format::Github) => {
            console.print(&everything.iter().map(annotation).collect::<String>());
        }
        Some(Format::Sarif) => console.print(&json::pretty(&sarif::log(&everything))),
        _ => console.json(|| CommandJson { ok: is_fine, fields: reports, diagnostics: &[] }),
    }
    Ok(if is_fine { Exit::Fine } else { Exit::Findings })
}

/// The message of a finding, with its hint on a second line.
pub(super) fn with_hint(found: &Diagnostic) -> String {
    found
        .hint()
        .map_or_else(|| found.message().to_owned(), |hint| format!("{}\n{hint}", found.message()))
}

/// Formats a finding as a workflow command, which GitHub Actions shows as an annotation.
fn annotation(found: &Diagnostic) -> String {
    let data = |text: &str| {
        printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let level = match found.severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let numbers = [("line", found.line()), ("col", found.column())]
        .map(|(key, number)| (key, number.map(|number| number.to_string())));
    let properties = [("file", found.file().map(str::to_owned))]
        .into_iter()
        .chain(numbers)
        .chain([("title", Some(found.code().to_owned()))]);
    let properties: Vec<_> = properties
        .filter_map(|(key, value)| {
            Some(format!("{key}={}", data(&value?).replace(':', "%3A").replace(',', "%2C")))
        })
        .collect();
    format!("::{level} {}::{}\n", properties.join(","), data(&with_hint(found)))
}
