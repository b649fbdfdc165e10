//! `add` and `remove`.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use indexmap::IndexSet;
use serde::Serialize;

use super::{Exit, PlaceOutput, RunOptions, args, build::Built, console::Console, for_each};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk,
        settings::Settings,
        text::{name, printable},
    },
    build::pipeline::packages::NewPackage,
    layers::{
        load::package::is_grant,
        manifest::{Reference, Remote},
        place::Place,
    },
    model::{Delivery, Item, ItemPattern, Items, Kind, Verdict, inline_shell},
};

#[derive(Debug, clap::Args)]
pub(super) struct Add {
    /// A git URL, the path of a repository, or owner/repo on GitHub
    #[arg(id = "package", value_name = "SOURCE")]
    source: String,
    /// The folder that holds .agent/manifest.yaml, or is to [default: the nearest at or above here]
    #[arg(long)]
    place: Option<PathBuf>,
    /// Its name in the manifest [default: its own]
    #[arg(long)]
    name: Option<String>,
    /// A tag, a branch or a commit [default: the newest release tag, else the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<Reference>,
    /// The folder of the repository that holds the package
    #[arg(long, value_name = "DIR")]
    subdir: Option<String>,
    /// The entry of a marketplace
    #[arg(long)]
    plugin: Option<String>,
    /// Take only these items, such as skills/review and commands/*
    #[arg(long, value_name = "ITEM", num_args = 1.., value_parser = item_pattern)]
    only: Vec<ItemPattern>,
    /// Put this before the name of each item
    #[arg(long)]
    prefix: Option<String>,
    /// Let its hooks and servers run, and its allow rules hold
    #[arg(long)]
    trust: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Remove {
    /// The name of the package
    name: String,
    #[command(flatten)]
    place: super::args::PlaceArg,
}

fn item_pattern(text: &str) -> Result<ItemPattern, &'static str> {
    text.parse().map_err(|_| "expected KIND/NAME, as in skills/review; the kinds are skills, commands, subagents, mcp, hooks and documents")
}

pub(super) fn add(args: &Add, settings: Settings, console: &Console) -> Result<Exit> {
    let place = args::find_or_start(args.place.as_deref())?;
    let new = NewPackage {
        repo: remote(&args.source, &place)?,
        reference: args.reference.clone(),
        subdir: name::resolve("", &args.subdir.as_deref().unwrap_or_default().replace('\\', "/"))
            .ok_or_else(|| {
            Diagnostic::new(Code::InvalidValue, "`--subdir` leads out of the repository")
                .with_hint("name a folder from its top")
        })?,
        name: args.name.clone(),
        plugin: args.plugin.clone(),
        only: args.only.clone(),
        prefix: args.prefix.clone(),
        is_trusted: args.trust,
    };
    Ok(for_each(&[place], RunOptions::default(), settings, console, |compiler, place| {
        let (id, report) = compiler.add(place, new.clone())?;
        let layer = report.layers.iter().find(|layer| layer.id == id);
        let pin = report
            .sources
            .iter()
            .find(|source| source.key == id.label)
            .and_then(|it| it.pin.as_ref());
        let package = PackageJson {
            name: id.name().to_owned(),
            reference: pin.map(|pin| pin.reference.clone()),
            commit: pin.map(|pin| pin.commit.to_string()),
            ..layer.map(|layer| PackageJson::of(&layer.items)).unwrap_or_default()
        };
        Ok(Added { package, built: Built { report, diff: false } })
    }))
}

pub(super) fn remove(args: &Remove, settings: Settings, console: &Console) -> Result<Exit> {
    let place = args::find(args.place.given())?;
    Ok(for_each(&[place], RunOptions::default(), settings, console, |compiler, place| {
        Ok(Built { report: compiler.remove(place, &args.name)?, diff: false })
    }))
}

/// The `repo` of a manifest for the `source` that was typed in the working directory.
fn remote(source: &str, place: &Place) -> Result<Remote, Diagnostic> {
    let is_name = |part: &str| {
        !part.starts_with('.')
            && !part.is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let path = Path::new(source);
    let written = match source.trim_start_matches("github.com/").split_once('/') {
        _ if path.is_relative() && path.is_dir() => {
            let here = disk::real_path(Path::new(".")).unwrap_or_default();
            let shared =
                place.root().ancestors().find(|above| here.starts_with(above)).unwrap_or(&here);
            let below = |folder: &Path| disk::shown(folder.strip_prefix(shared).unwrap_or(folder));
            let up = "../".repeat(
                place.root().components().count().saturating_sub(shared.components().count()),
            );
            up + &name::join(&below(&here), &disk::shown(path))
        }
        Some((owner, repo)) if is_name(owner) && is_name(repo) => {
            format!("https://github.com/{owner}/{}.git", repo.trim_end_matches(".git"))
        }
        _ => source.to_owned(),
    };
    Remote::from_str(&written).map_err(|error| {
        Diagnostic::new(Code::InvalidValue, error.to_string()).with_hint(error.hint())
    })
}

struct Added {
    package: PackageJson,
    built: Built,
}

#[derive(Default, Serialize)]
struct PackageJson {
    name: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
    commit: Option<String>,
    /// Such as `skills/review`.
    items: Vec<String>,
    /// What it adds to every prompt: prose that is always loaded, names and descriptions.
    start_bytes: usize,
    /// The commands of its hooks, servers, skills and commands, and the addresses of its remote servers.
    runs: Vec<String>,
    allows: Vec<String>,
}

impl PackageJson {
    fn of(items: &Items) -> Self {
        fn names<T: Kind>(items: &[Arc<Item<T>>]) -> impl Iterator<Item = String> {
            items.iter().map(|item| format!("{}/{}", ItemPattern::kind_of::<T>(), item.name))
        }
        let Items { documents, skills, commands, subagents, servers, hooks, permissions } = items;
        let listed = names(skills)
            .chain(names(commands))
            .chain(names(subagents))
            .chain(names(servers))
            .chain(names(hooks));
        let prose = documents
            .iter()
            .filter(|it| it.delivery == Delivery::Always)
            .map(|it| it.body.text.len());
        let sizes = prose
            .chain(skills.iter().map(|it| it.name.len() + it.description.len()))
            .chain(commands.iter().map(|it| it.name.len() + it.summary().len()))
            .chain(subagents.iter().map(|it| it.name.len() + it.description.len()));
        let rules = permissions
            .iter()
            .flat_map(|it| &it.rules)
            .filter(|(verdict, ..)| *verdict == Verdict::Allow);
        let grants = skills
            .iter()
            .map(|it| &it.allowed_tools)
            .chain(commands.iter().map(|it| &it.allowed_tools));
        let allows: IndexSet<_> =
            rules.map(|(_, tool, _)| tool).chain(grants.flatten().flatten()).collect();
        let runs = hooks.iter().map(|it| format!("{}: {}", it.event, it.command));
        let pages = skills.iter().map(|it| (&it.name, &it.body, &it.extra));
        let pages = pages.chain(commands.iter().map(|it| (&it.name, &it.body, &it.extra)));
        let runs = runs.chain(pages.flat_map(|(name, body, extra)| {
            let keys = extra
                .iter()
                .filter(|(key, _)| is_grant(key))
                .map(|(key, value)| format!("{key}: {value}"));
            let inline = inline_shell::all_commands(&body.text).map(str::to_owned);
            inline.chain(keys).map(move |command| format!("{name}: {command}"))
        }));
        Self {
            items: documents
                .iter()
                .map(|it| format!("documents/{}", it.id))
                .chain(listed)
                .collect(),
            start_bytes: sizes.sum(),
            runs: runs.chain(servers.iter().map(|it| it.target())).collect(),
            allows: allows.into_iter().map(ToString::to_string).collect(),
            ..Self::default()
        }
    }
}

#[derive(Serialize)]
struct AddJson<'a, Build> {
    package: &'a PackageJson,
    #[serde(flatten)]
    build: Build,
}

impl PlaceOutput for Added {
    fn diagnostics(&self) -> &[Diagnostic] {
        self.built.diagnostics()
    }

    fn shows_notes(&self) -> bool {
        true
    }

    fn text(&self, place: &Place) -> String {
        let PackageJson { name, reference, commit, items, start_bytes, runs, allows } =
            &self.package;
        let (reference, commit) =
            (reference.as_deref().unwrap_or_default(), commit.as_deref().unwrap_or_default());
        let mut text = format!("added package:{name} at {reference} ({commit:.12})\n");
        let rows = [("holds", items), ("runs", runs), ("allows", allows)];
        for (label, value) in
            rows.into_iter().flat_map(|(label, values)| values.iter().map(move |it| (label, it)))
        {
            let _ = writeln!(text, "  {label:7}{}", printable(&value.replace('\n', "\\n")));
        }
        let _ = writeln!(
            text,
            "  costs  {start_bytes} bytes at start, about {} tokens",
            start_bytes.div_ceil(4)
        );
        text + &self.built.text(place)
    }

    fn json(&self) -> impl Serialize {
        AddJson { package: &self.package, build: self.built.json() }
    }
}
