//! `import`.

use std::fmt::Write;

use serde::Serialize;

use super::{Exit, PlaceOutput, RunOptions, args, console::Console, for_each};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        settings::Settings,
    },
    engines::Target,
    layers::place::Place,
    model::paths::MANIFEST,
    serve::proposals::aegis::{self, Converted},
    upkeep::import::{
        self, Left, Taken,
        run::{Imported, Patch},
    },
};

/// More items of one kind and outcome than this are only counted.
const MAX_LISTED: usize = 12;

/// The most characters to quote from an entry that was not imported.
const MAX_QUOTED: usize = 60;

const OUTCOMES: [import::Outcome; 3] =
    [import::Outcome::Imported, import::Outcome::Merged, import::Outcome::KeptApart];

pub(super) fn import(args: &args::Import, settings: Settings, console: &Console) -> Result<Exit> {
    let place = Place::at(args.place.or_here())?;
    if args.from.is_some() {
        return Ok(for_each(
            &[place],
            RunOptions::default(),
            settings.clone(),
            console,
            |_, place| aegis::convert(place, &settings, args.dry_run),
        ));
    }
    Ok(for_each(&[place], RunOptions::default(), settings, console, |compiler, place| {
        compiler.import(place, args.dry_run)
    }))
}

#[derive(Serialize)]
struct AegisJson<'a> {
    written: bool,
    files: &'a [String],
    documents: usize,
    routes: usize,
    zones: usize,
}

#[derive(Serialize)]
struct ImportJson<'a> {
    written: bool,
    targets: Vec<&'static str>,
    counts: CountsJson,
    items: &'a [Taken],
    left: &'a [Left],
    files: &'a [String],
    patches: &'a [Patch],
}

#[derive(Serialize)]
struct CountsJson {
    imported: usize,
    merged: usize,
    kept_apart: usize,
    left: usize,
}

impl PlaceOutput for Converted {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn text(&self, place: &Place) -> String {
        let taken = [
            count(self.documents, "document"),
            count(self.routes, "route"),
            count(self.zones, "zone glob"),
        ]
        .join(", ");
        let files = count(self.files.len(), "file");
        super::summary_line(
            place,
            &match self.is_written {
                _ if self.files.is_empty() => {
                    format!("nothing to import: the layer has {taken} from Aegis")
                }
                true => format!("imported {taken} into {files}; next, run `agent-ctx build`"),
                false => format!("would import {taken} into {files}"),
            },
        )
    }

    fn json(&self) -> impl Serialize {
        AegisJson {
            written: self.is_written,
            files: &self.files,
            documents: self.documents,
            routes: self.routes,
            zones: self.zones,
        }
    }
}

/// As much of `value` as fits in a line of the report.
fn opening(value: &str) -> String {
    let start: String = value.chars().take_while(|c| !c.is_control()).take(MAX_QUOTED).collect();
    if start.len() < value.len() { start + "…" } else { start }
}

impl Imported {
    fn count(&self, outcome: import::Outcome) -> usize {
        self.taken.iter().filter(|taken| taken.outcome == outcome).count()
    }

    /// The command to run next. `None` if nothing was imported.
    fn next(&self, place: &Place) -> Option<String> {
        let is_blocked = self.diagnostics.iter().any(|found| found.kind() == Code::BuildBlocked);
        let command = if is_blocked || !self.is_written { "import" } else { "build" };
        let place = Some(place.show("")).filter(|shown| !shown.is_empty());
        let place = place.map(|shown| {
            if shown.contains(' ') { format!(" \"{shown}\"") } else { format!(" {shown}") }
        });
        (!self.taken.is_empty() || self.is_first_start)
            .then(|| format!("agent-ctx {command}{}", place.unwrap_or_default()))
    }

    /// Lists what was imported, grouped by kind and outcome.
    fn items(&self, place: &Place) -> String {
        let mut groups = Vec::<Vec<_>>::new();
        for kind in self.taken.chunk_by(|a, b| a.kind == b.kind) {
            let of = |outcome| kind.iter().filter(|taken| taken.outcome == outcome).collect();
            groups.extend(OUTCOMES.map(of));
        }
        let mut text = String::new();
        for group in groups {
            let is_one_file = group.len() > 1
                && group.iter().all(|taken| taken.to.is_some() && taken.to == group[0].to);
            let listed = if is_one_file { 1 } else { MAX_LISTED };
            for taken in group.iter().take(listed) {
                let verb = match taken.outcome {
                    _ if taken.kind == "link" => "linked",
                    import::Outcome::Imported => "imported",
                    import::Outcome::Merged => "merged",
                    import::Outcome::KeptApart => "kept apart",
                };
                let from: Vec<_> = taken.from.iter().map(|path| place.show(path)).collect();
                let to = taken
                    .to
                    .as_ref()
                    .map_or("(no text of its own)".to_owned(), |path| place.show(path));
                let _ = write!(text, "{verb:10}  {} -> {to}", from.join(", "));
                if is_one_file {
                    let _ = write!(text, " ({})", count(group.len(), taken.kind));
                }
                if taken.outcome == import::Outcome::KeptApart
                    && let Some(targets) = &taken.targets
                {
                    let _ = write!(text, ", with `targets: [{}]`", targets.join(", "));
                }
                text.push('\n');
            }
            if group.len() > listed && !is_one_file {
                let _ = writeln!(
                    text,
                    "{:10}  and {}",
                    "",
                    count(group.len() - listed, &format!("more {}", group[0].kind))
                );
            }
        }
        text
    }
}

impl PlaceOutput for Imported {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn text(&self, place: &Place) -> String {
        let mut text = self.items(place);
        for left in &self.left {
            let entry = match (&left.entry, &left.value) {
                (Some(entry), Some(value)) => format!(" ({entry}: `{}`)", opening(value)),
                (Some(entry), None) => format!(" ({entry})"),
                (None, _) => String::new(),
            };
            let _ =
                writeln!(text, "{:10}  {}{entry}: {}", "left", place.show(&left.path), left.reason);
        }
        for Patch { layer, file } in &self.patches {
            let _ = match file {
                Some(file) => writeln!(
                    text,
                    "{:10}  {file}: `git apply` it in the repository of {layer}",
                    "patch"
                ),
                None => writeln!(text, "{:10}  for {layer}, not written", "patch"),
            };
        }
        let gap = if text.is_empty() { "" } else { "\n" };
        let Some(next) = self.next(place) else {
            return if self.was_place {
                format!("{text}{gap}Nothing new to import.\n")
            } else {
                format!(
                    "{text}{gap}Nothing here can be imported, so nothing was written. To start anyway, \
                 create an empty `{MANIFEST}`.\n"
                )
            };
        };
        if self.is_first_start {
            let names = |targets: &[Target]| {
                targets.iter().map(|it| it.name).collect::<Vec<_>>().join(", ")
            };
            let files: Vec<_> = self.files.iter().map(|file| place.show(file)).collect();
            return format!(
                "{text}{gap}There are no agent files to import, so {} {}.\nTargets: {}. The manifest can name any of {}.\n\
                 Next: {}{next}\n",
                if self.is_written { "these are a start:" } else { "an import would write" },
                files.join(", "),
                names(&self.targets),
                names(&Target::all().collect::<Vec<_>>()),
                if self.is_written { "write your rules there, then run " } else { "" },
            );
        }
        let [imported, merged, apart] = OUTCOMES.map(|outcome| self.count(outcome));
        let targets: Vec<_> = self.targets.iter().map(|target| target.name).collect();
        let written = if self.is_written { "" } else { " Nothing was written." };
        format!(
            "{text}\n{imported} imported, {merged} merged, {apart} kept apart, {} left. Targets: \
             {}.{written}\nNext: {next}\n",
            self.left.len(),
            targets.join(", ")
        )
    }

    fn json(&self) -> impl Serialize {
        let [imported, merged, kept_apart] = OUTCOMES.map(|outcome| self.count(outcome));
        ImportJson {
            written: self.is_written,
            targets: self.targets.iter().map(|target| target.name).collect(),
            counts: CountsJson { imported, merged, kept_apart, left: self.left.len() },
            items: &self.taken,
            left: &self.left,
            patches: &self.patches,
            files: &self.files,
        }
    }
}
