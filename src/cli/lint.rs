//! `lint`.

use std::{fmt::Write, path::Path};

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
        diagnostic::{Code, Diagnostic, Location, Result, Severity, count},
        disk,
        settings::Settings,
        text::{printable, spelling::nearest},
    },
    layers::{place::Place, source::git::history::Depth},
    model::paths::MANIFEST,
    upkeep::lint::{self, Fix, Linted, Options},
};

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
#[command(mut_arg("place", |it| it.help("A place, the source of an org, or any repository [default: here]")))]
pub(super) struct Args {
    #[command(flatten)]
    place: super::args::PlaceArg,
    /// Also take every place below PLACE, honouring .gitignore
    #[arg(long)]
    all: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Replace each dead path that git has certainly renamed
    #[arg(long)]
    fix: bool,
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
struct LintJson<'a> {
    /// How many files were linted.
    files: usize,
    history: Depth,
    fixed: Vec<FixJson<'a>>,
}

#[derive(Serialize)]
struct FixJson<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
    old: &'a str,
    new: &'a str,
}

impl<'a> FixJson<'a> {
    fn of(Fix { finding, old, new, .. }: &'a Fix) -> Self {
        Self { file: finding.file(), line: finding.line(), old, new }
    }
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
    let directory = args.place.or_here();
    let top = Place::at(directory)?;
    let mut places = if args.all { Place::below(directory)? } else { Vec::new() };
    places.retain(|place| place.root() != top.root());

    let mut has_said = false;
    let (mut is_fine, mut reports, mut everything) = (true, PlacesJson::default(), Vec::new());
    for (place, is_org) in [(&top, args.org)].into_iter().chain(places.iter().map(|it| (it, false)))
    {
        let options = Options {
            is_org,
            max_lines: args.max_lines,
            allowed: args.allow.clone(),
            fixes: args.fix,
        };
        let Linted { files, findings, fixed, history } =
            lint::lint(place, settings, &options, Timestamp::now())?;
        let [errors, warnings] = [Severity::Error, Severity::Warning]
            .map(|severity| findings.iter().filter(|found| found.severity() == severity).count());
        let passes = errors == 0 && !(args.strict && warnings > 0);
        if files == 0 && findings.is_empty() && !places.is_empty() && !place.has_manifest() {
            continue;
        }
        if files > 0 && !console.is_json() && !std::mem::replace(&mut has_said, true) {
            console.diagnostics(lack_of(history).as_slice());
        }
        if format.is_none_or(|format| format == Format::Text) {
            console.text(|| fixes_made(&fixed, place));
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
            fields: Some(LintJson {
                files,
                history,
                fixed: fixed.iter().map(FixJson::of).collect(),
            }),
            diagnostics: &findings,
        });
        everything.extend(findings.into_iter().map(|found| in_repository(found, place)));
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

/// The note that says why `lint` finds less than it could.
fn lack_of(history: Depth) -> Option<Diagnostic> {
    let (why, hint) = match history {
        Depth::Full => return None,
        Depth::Shallow => (
            "this is a shallow or partial clone",
            "run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`",
        ),
        Depth::None => (
            "there is no git history here",
            "commit the files, so that later runs can tell what has gone",
        ),
    };
    let message = format!("{why}, so only names that clearly mean this repository were checked");
    Some(Diagnostic::new(Code::NoHistory, message).with_hint(hint))
}

fn fixes_made(fixed: &[Fix], place: &Place) -> String {
    let mut text = String::new();
    for FixJson { file, line, old, new } in fixed.iter().map(FixJson::of) {
        let _ = writeln!(
            text,
            "fixed  {}:{}  {old} -> {new}",
            file.unwrap_or_default(),
            line.unwrap_or(1)
        );
    }
    if !fixed.is_empty() && place.has_manifest() {
        text += "run `agent-ctx build` to compile the fixed sources\n";
    }
    text
}

/// `found` as a code host needs it: in a file that the repository has, named from its top. A
/// finding in another repository's layer stands at the manifest that pins it.
fn in_repository(found: Diagnostic, place: &Place) -> Diagnostic {
    let here = disk::real_path(".".as_ref()).unwrap_or_default();
    let top = place.root().ancestors().find(|it| disk::is_git_root(it));
    let top = top.unwrap_or(if place.root().starts_with(&here) { &here } else { place.root() });
    let from_top = |file: &Path| {
        file.symlink_metadata().ok()?;
        let real = disk::real_path(file.parent()?).ok()?.join(file.file_name()?);
        Some(disk::shown(real.strip_prefix(top).ok()?))
    };
    let Some(file) = found.file() else { return found };
    if let Some(path) = from_top(&here.join(file)).or_else(|| from_top(&place.root().join(file))) {
        return found.with_file(|_| path);
    }
    match from_top(&place.root().join(MANIFEST)) {
        Some(manifest) => found.moved_to(Location::line(manifest, 1)),
        None => found,
    }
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
