//! `explain`, for a place or for an artifact.

use std::{cmp::Reverse, collections::BTreeSet, fmt::Write, path::Path};

use serde::Serialize;

use super::{Exit, PlaceOutput, RunOptions, args, console::Console, for_each};
use crate::{
    base::{
        diagnostic::{Result, count},
        disk,
        settings::Settings,
        text::name,
    },
    build::{
        emit::{Reason, Stored},
        explain::{Author, Costs, EngineCost, ParentContext, Row, Trace},
        pipeline::explain::Traced,
    },
    layers::place::Place,
};

/// The most rows of one list. `--format json` has them all.
const MAX_LISTED: usize = 20;
const BAR_WIDTH: usize = 20;

pub(super) fn explain(args: &args::Explain, settings: Settings, console: &Console) -> Result<Exit> {
    let given = match (&args.place, &args.subject) {
        (Some(place), Some(subject)) => Some(place.join(subject)),
        (place, subject) => place.clone().or_else(|| subject.clone()),
    };
    let Some(subject) = given.as_deref().filter(|subject| !subject.is_dir()) else {
        let (place, member) = place_or_member(given.as_deref())?;
        return Ok(for_each(
            &[place],
            RunOptions::default(),
            settings,
            console,
            |compiler, place| {
                compiler.costs(place, member.as_deref(), args.budget.map(|it| it as usize))
            },
        ));
    };
    let (file, line) = split(subject);
    let (place, path) = locate(file)?;
    Ok(for_each(&[place], RunOptions::default(), settings, console, |compiler, place| {
        compiler.trace(place, &path, line)
    }))
}

/// The place at `directory`, or else the place above it and the folder of `directory` there.
fn place_or_member(directory: Option<&Path>) -> Result<(Place, Option<String>)> {
    args::find(directory).map(|place| (place, None)).or_else(|error| {
        let found = directory.and_then(|directory| {
            let (place, real) = (Place::find(directory).ok()?, disk::real_path(directory).ok()?);
            let folder = disk::shown(real.strip_prefix(place.root()).ok()?);
            let here = Place::find(".").ok().filter(|here| here.root() == place.root());
            Some((here.unwrap_or(place), Some(folder)))
        });
        found.ok_or(error)
    })
}

/// Splits `FILE:LINE`, unless there is a file of that very name.
fn split(subject: &Path) -> (&Path, Option<usize>) {
    if !subject.exists()
        && let Some((file, line)) = subject.to_str().and_then(|text| text.rsplit_once(':'))
        && let Ok(line) = line.parse()
    {
        return (Path::new(file), Some(line));
    }
    (subject, None)
}

/// The place that `file` lies in, and its path there. A file in the home store belongs to the place
/// of the working directory.
fn locate(file: &Path) -> Result<(Place, String)> {
    let is_folder = |folder: &&Path| folder.as_os_str().is_empty() || folder.is_dir();
    let folder = file.ancestors().skip(1).find(is_folder).unwrap_or(file);
    let start = Path::new(".").join(folder);
    let whole =
        disk::real_path(&start).unwrap_or_default().join(file.strip_prefix(folder).unwrap_or(file));
    let home = etcetera::home_dir().ok().and_then(|home| disk::real_path(&home).ok());
    let stored =
        home.and_then(|home| Some(format!("~/{}", disk::shown(whole.strip_prefix(home).ok()?))));
    if let Some(stored) = stored.filter(|path| path.starts_with(Stored::HOME)) {
        return Ok((Place::find(".")?, stored));
    }
    let here = Place::find(".").ok();
    let place = Place::find(&start)?;
    let path = disk::shown(whole.strip_prefix(place.root()).unwrap_or(file));
    // If the working directory is in that place, show its files relative to the working directory.
    Ok((here.filter(|here| here.root() == place.root()).unwrap_or(place), path))
}

fn bar(bytes: usize, full: usize) -> String {
    "█".repeat((bytes * BAR_WIDTH).div_ceil(full.max(1)).min(BAR_WIDTH))
}

/// Writes a bar that shows `bytes` against a `limit`.
fn write_gauge(text: &mut String, what: &str, bytes: usize, limit: usize) {
    let over = if bytes > limit {
        format!(", {} over", count(bytes - limit, "byte"))
    } else {
        String::new()
    };
    let _ = writeln!(
        text,
        "  {what:8} {:░<BAR_WIDTH$}  {bytes} of {limit} bytes ({}%){over}",
        bar(bytes, limit),
        bytes * 100 / limit
    );
}

fn and_more(text: &mut String, total: usize, indent: &str) {
    if total > MAX_LISTED {
        let _ =
            writeln!(text, "{indent}and {} more, which `--format json` lists", total - MAX_LISTED);
    }
}

fn table(text: &mut String, engine: &EngineCost) {
    let label = |row: &Row| {
        if matches!(row.kind, "document" | "generated") {
            row.name.clone()
        } else {
            format!("{} {}", row.kind, row.name)
        }
    };
    let width = engine
        .items
        .iter()
        .map(|row| label(row).chars().count() + 2)
        .chain(engine.layers.iter().map(|row| row.name.chars().count()))
        .max()
        .unwrap_or(0)
        .min(60);
    let _ = writeln!(text, "  {:width$}  {:>8}  {:>8}", "", "bytes", "~tokens");
    let line = |text: &mut String, name: &str, row: &Row| {
        let _ = writeln!(
            text,
            "  {name:width$}  {:>8}  {:>8}  {}",
            row.bytes,
            row.tokens,
            bar(row.bytes, engine.bytes)
        );
    };
    for layer in &engine.layers {
        line(text, &layer.name, layer);
        let mut rows: Vec<_> = engine.items.iter().filter(|row| row.layer == layer.layer).collect();
        rows.sort_by_key(|row| Reverse(row.bytes));
        for row in rows.iter().take(MAX_LISTED) {
            line(text, &format!("  {}", label(row)), row);
        }
        and_more(text, rows.len(), "    ");
    }
}

impl Costs {
    /// Writes what each engine loads at start. Engines that load the same share one table.
    fn at_start(&self, text: &mut String) {
        let is_alike =
            |a: &EngineCost, b: &EngineCost| a.items == b.items && a.ceiling == b.ceiling;
        for (index, engine) in self.engines.iter().enumerate() {
            if self.engines[..index].iter().any(|earlier| is_alike(earlier, engine)) {
                continue;
            }
            let alike = self.engines.iter().filter(|other| is_alike(other, engine));
            let names: Vec<_> = alike
                .map(|other| format!("{} ({})", other.target, other.files.join(", ")))
                .collect();
            let _ = writeln!(
                text,
                "At start, {}: {} bytes, about {} tokens",
                names.join(", "),
                engine.bytes,
                engine.tokens
            );
            for (what, limit) in [("budget", self.budget), ("ceiling", engine.ceiling)] {
                if let Some(limit) = limit {
                    write_gauge(text, what, engine.file_bytes, limit);
                }
            }
            table(text, engine);
            text.push('\n');
        }
    }

    /// Writes the files that agents read on demand, the largest first.
    fn in_store(&self, text: &mut String) {
        let mut files: Vec<_> = self.on_demand.iter().collect();
        files.sort_by_key(|file| Reverse(file.bytes));
        let bytes: usize = files.iter().map(|file| file.bytes).sum();
        let mut heading = format!("On demand: {}, {bytes} bytes", count(files.len(), "file"));
        let moved: Vec<_> = files.iter().filter(|file| file.reason == Reason::Budget).collect();
        if !moved.is_empty() {
            let rules = count(moved.iter().map(|file| file.rule_lines).sum(), "rule line");
            let _ =
                write!(heading, ". The budget moved {}, with {rules}", count(moved.len(), "file"));
        }
        list(text, &heading, &files, |file| {
            let why = match file.reason {
                Reason::OnDemand => "on demand".to_owned(),
                Reason::Scoped => "by `paths`".to_owned(),
                Reason::Marked => "a marked section".to_owned(),
                Reason::Budget => {
                    format!("moved by the budget with {}", count(file.rule_lines, "rule line"))
                }
                Reason::Index => "the index".to_owned(),
            };
            let source = file.source.as_ref().map(|source| format!(", from {source}"));
            format!("{:>8}  {}  {why}{}", file.bytes, file.path, source.unwrap_or_default())
        });
    }
}

/// Writes `heading` and a line for each item, up to [`MAX_LISTED`]. Writes nothing for no items.
fn list<T>(text: &mut String, heading: &str, items: &[T], line: impl Fn(&T) -> String) {
    if !items.is_empty() {
        let _ = writeln!(text, "{heading}");
        for item in items.iter().take(MAX_LISTED) {
            let _ = writeln!(text, "  {}", line(item));
        }
        and_more(text, items.len(), "  ");
        text.push('\n');
    }
}

/// Writes what a context file in a parent folder adds, and how to shrink that.
fn write_parent_context(
    text: &mut String,
    ParentContext { file, targets, bytes, tokens, repeated, context }: &ParentContext,
) {
    let remedy = match context {
        Some(context) => format!(
            "The prose of {} is sent twice. Set `compose.context` to `[{}]` in this manifest.",
            repeated.join(" and "),
            context.join(", ")
        ),
        None => {
            "No layer is sent twice. To shrink it, use `compose.context` in the parent's manifest."
                .to_owned()
        }
    };
    let targets = targets.join(", ");
    let _ = writeln!(
        text,
        "Also loaded from a parent folder: {file} adds {bytes} bytes, about {tokens} tokens, \
         for {targets}\n  {remedy}\n"
    );
}

impl PlaceOutput for Costs {
    fn text(&self, _: &Place) -> String {
        let mut text = String::new();
        self.at_start(&mut text);
        list(
            &mut text,
            "Added by each member, once an agent works there:",
            &self.members,
            |member| {
                let engines = member.engines.iter().zip(&self.engines);
                let (own, place) = engines.max_by_key(|(own, _)| own.bytes).unzip();
                let [own, place] = [own, place].map(|engine| engine.map_or(0, |it| it.bytes));
                let files: BTreeSet<_> = member
                    .engines
                    .iter()
                    .flat_map(|it| &it.files)
                    .map(|it| name::join(&member.folder, it))
                    .collect();
                let files = if files.is_empty() {
                    member.folder.clone()
                } else {
                    Vec::from_iter(files).join(", ")
                };
                format!("{own:>8}  {files}  ({} bytes with the place's)", own + place)
            },
        );
        self.in_store(&mut text);
        list(&mut text, "Left out:", &self.left_out, |item| {
            format!(
                "{} `{}` of {}: {} by `{}`",
                item.kind, item.name, item.layer, item.reason, item.by
            )
        });
        for parent in &self.parent_contexts {
            write_parent_context(&mut text, parent);
        }
        text + "Tokens are an estimate: a quarter of the bytes.\n"
    }

    fn json(&self) -> impl Serialize {
        self
    }
}

#[derive(Serialize)]
struct TraceJson<'a> {
    file: &'a str,
    origins: Vec<OriginJson<'a>>,
}

/// Where the lines `from` to `to` of an artifact come from.
#[derive(Serialize)]
struct OriginJson<'a> {
    from: usize,
    to: usize,
    entry: Option<&'a str>,
    author: &'static str,
    layer: Option<&'a str>,
    source: Option<&'a str>,
    line: Option<usize>,
    commit: Option<&'a str>,
}

impl PlaceOutput for Traced {
    fn text(&self, place: &Place) -> String {
        let mut text = String::new();
        for (Trace { lines, author, line, entry }, commit) in &self.traces {
            let span = |first: usize| match lines.end() - lines.start() {
                0 => format!(":{first}"),
                more => format!(":{first}-{}", first + more),
            };
            let _ = write!(text, "{}{}  ", place.show(&self.path), span(*lines.start()));
            text.extend(entry.as_ref().map(|entry| format!("{entry}  ")));
            let _ = match author {
                Author::Source(origin) => {
                    let commit = commit
                        .as_ref()
                        .map_or("not committed".to_owned(), |commit| format!("commit {commit}"));
                    writeln!(
                        text,
                        "{}  {origin}{}  {commit}",
                        origin.layer.id.label,
                        line.map(span).unwrap_or_default()
                    )
                }
                Author::Decisions(org) => writeln!(text, "{org}  its decision log"),
                Author::Build => writeln!(text, "written by agent-ctx itself"),
                Author::Nobody => writeln!(text, "from no source: written by hand, or out of date"),
            };
        }
        text
    }

    fn json(&self) -> impl Serialize {
        let origins = self.traces.iter().map(|(trace, commit)| {
            let (author, layer, source) = match &trace.author {
                Author::Source(origin) => {
                    ("source", Some(&*origin.layer.id.label), Some(&*origin.path))
                }
                Author::Decisions(org) => ("decisions", Some(&**org), None),
                Author::Build => ("agent-ctx", None, None),
                Author::Nobody => ("none", None, None),
            };
            OriginJson {
                from: *trace.lines.start(),
                to: *trace.lines.end(),
                entry: trace.entry.as_deref(),
                author,
                layer,
                source,
                line: trace.line,
                commit: commit.as_deref(),
            }
        });
        TraceJson { file: &self.path, origins: origins.collect() }
    }
}
