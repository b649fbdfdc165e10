//! `refresh`.

use std::{collections::HashSet, fmt::Write};

use serde::Serialize;
use serde_json::Value;

use super::{Exit, PlaceOutput, args, build::Built, console::Console, for_each};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, suggest},
        settings::Settings,
    },
    build::{
        apply::{Change, EntryChange},
        pipeline::{DecisionOptions, Request, WriteOptions, read_manifest},
    },
    layers::{
        manifest::{Dependency, Reference},
        place::Place,
    },
};

pub(super) fn refresh(args: &args::Refresh, settings: Settings, console: &Console) -> Result<Exit> {
    let places = args.places.find()?;
    check_refs(&args.refs, &places, &settings)?;
    let write = Some(WriteOptions { force: args.force, strict: args.places.strict, stage: false });
    let request = Request {
        write,
        refresh: true,
        takes_latest: args.latest,
        new_refs: args.refs.clone(),
        decisions: DecisionOptions { wanted: args.decisions_cache, keep: args.keep_decisions },
    };
    Ok(for_each(&places, args.places.run_options(), settings, console, |compiler, place| {
        Ok(Refreshed(Built { report: compiler.run(place, &request)?, diff: true }))
    }))
}

/// Refuses a `--ref` that would move nothing.
fn check_refs(refs: &[(String, Reference)], places: &[Place], settings: &Settings) -> Result<()> {
    if refs.is_empty() {
        return Ok(());
    } else if settings.registry.is_some() && refs.iter().any(|(key, _)| key.starts_with("org:")) {
        let error = Diagnostic::new(
            Code::Refused,
            "`--ref` cannot move a pin while a registry stands in for the sources",
        );
        return Err(error.with_hint("leave out `--registry` and `AGENT_REGISTRY`").into());
    }
    let mut seen = HashSet::new();
    if let Some((key, _)) = refs.iter().find(|(key, _)| !seen.insert(key)) {
        return Err(Diagnostic::new(Code::InvalidValue, format!("`--ref` names `{key}` twice"))
            .with_hint("keep one of the two")
            .into());
    }
    let (keys, broken): (Vec<_>, Vec<_>) =
        places.iter().map(git_source_keys).partition(Result::is_ok);
    let mut keys: Vec<_> = keys.iter().flatten().flatten().map(String::as_str).collect();
    keys.sort_unstable();
    keys.dedup();
    let Some((key, _)) = refs.iter().find(|(key, _)| !keys.contains(&key.as_str())) else {
        return Ok(());
    };
    broken.into_iter().collect::<Result<Vec<_>>>()?;
    let hint = if keys.is_empty() {
        "only a source with `repo` and `ref` has a pin".to_owned()
    } else {
        suggest(key, &keys)
    };
    Err(Diagnostic::new(
        Code::NoSource,
        format!("`--ref` names `{key}`, which is not a git source here"),
    )
    .with_hint(hint)
    .into())
}

fn git_source_keys(place: &Place) -> Result<Vec<String>> {
    Ok(read_manifest(place)?
        .dependencies()
        .filter(|it| it.git().is_some())
        .map(Dependency::key)
        .collect())
}

struct Refreshed(Built);

#[derive(Serialize)]
struct RefreshJson<'a, Build> {
    #[serde(flatten)]
    build: Build,
    commands: Vec<EntryJson<'a>>,
    scripts: Vec<&'a str>,
    grants: Vec<Grant<'a>>,
}

/// A hook or a server that changed, with its entry in the engine's settings before and after.
#[derive(Serialize)]
struct EntryJson<'a> {
    path: &'a str,
    entry: String,
    old: Option<&'a Value>,
    new: Option<&'a Value>,
}

/// A tool that agents may now use without asking.
#[derive(Serialize)]
struct Grant<'a> {
    path: &'a str,
    tools: String,
}

impl Refreshed {
    fn grants(&self) -> impl Iterator<Item = Grant<'_>> {
        let changes = self.0.report.changes.iter();
        changes.flat_map(|change| {
            change.new_grants().map(|tools| Grant { path: change.path(), tools })
        })
    }

    /// The changed settings entries that run a command or call a server, each with its file.
    fn commands(&self) -> impl Iterator<Item = (&str, &EntryChange)> {
        let entries = self
            .0
            .report
            .changes
            .iter()
            .flat_map(|change| change.entries.iter().map(|entry| (change.path(), entry)));
        let mut commands: Vec<_> = entries
            .filter(|(_, entry)| entry.old.iter().chain(&entry.new).any(Value::is_object))
            .collect();
        commands.sort_by_key(|&(path, entry)| (path, &entry.slot));
        commands.into_iter()
    }

    /// The scripts that were added or changed. A hook whose entry is unchanged may run one.
    fn scripts(&self) -> impl Iterator<Item = &Change> {
        self.0.report.changes.iter().filter(|change| change.writes_script())
    }
}

/// Describes a hook or a server in one line: what it runs or calls, then its other settings.
/// `value` is an entry of any engine's settings, so it has no fixed type.
fn describe(value: &Value) -> String {
    if let Some([handler]) = value["hooks"].as_array().map(Vec::as_slice) {
        return format!("{}  (matcher: {})", describe(handler), value["matcher"]);
    }
    let word = |value: &Value| match value.as_str() {
        Some(text) => text.replace('\n', "\\n"),
        None => value.to_string(),
    };
    let mut words: Vec<_> =
        ["command", "url"].iter().filter_map(|key| value.get(key)).map(word).collect();
    words.extend(value["args"].as_array().into_iter().flatten().map(word));
    let others = value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["command", "url", "args", "type"].contains(&key.as_str()));
    words.extend(others.map(|(key, value)| format!(" ({key}: {value})")));
    words.join(" ")
}

impl PlaceOutput for Refreshed {
    fn diagnostics(&self) -> &[Diagnostic] {
        self.0.diagnostics()
    }

    fn shows_notes(&self) -> bool {
        self.0.shows_notes()
    }

    fn text(&self, place: &Place) -> String {
        let report = &self.0.report;
        let mut text = String::new();
        for (file, entry) in self.commands() {
            for (sign, value) in [('-', &entry.old), ('+', &entry.new)] {
                if let Some(value) = value {
                    let _ = writeln!(
                        text,
                        "  {sign} {}  {}: {}",
                        place.show(file),
                        entry.slot,
                        describe(value)
                    );
                }
            }
        }
        for script in self.scripts() {
            let runs =
                script.runs.as_ref().map(|command| format!(": {}", command.replace('\n', "\\n")));
            let _ = writeln!(text, "  ~ {}{}", place.show(script.path()), runs.unwrap_or_default());
        }
        for Grant { path, tools } in self.grants() {
            let _ = writeln!(text, "  + {}  allows {tools}", place.show(path));
        }
        if !text.is_empty() {
            text = format!(
                "These hooks, servers, scripts and grants changed. They act on people's machines, so read \
                 them first:\n{text}\n"
            );
        }
        for source in report.sources.iter().filter(|source| !source.overridden) {
            let Some(pin) = &source.pin else { continue };
            let (key, name, commit) = (source.name(), &pin.reference, pin.commit.short());
            let _ = match report.previous.iter().find(|(other, old)| other == key && old != pin) {
                Some((_, old)) => writeln!(
                    text,
                    "{key}: {} ({}) -> {name} ({commit})",
                    old.reference,
                    old.commit.short()
                ),
                None => writeln!(text, "{key}: {name} ({commit})"),
            };
        }
        text + &self.0.text(place)
    }

    fn json(&self) -> impl Serialize {
        let commands = self.commands().map(|(path, entry)| EntryJson {
            path,
            entry: entry.slot.to_string(),
            old: entry.old.as_ref(),
            new: entry.new.as_ref(),
        });
        RefreshJson {
            build: self.0.json(),
            commands: commands.collect(),
            scripts: self.scripts().map(Change::path).collect(),
            grants: self.grants().collect(),
        }
    }
}
