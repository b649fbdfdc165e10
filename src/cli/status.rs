//! `status`.

use std::fmt::Write;

use serde::Serialize;

use super::{
    Exit, PlaceOutput,
    args::Places,
    build::{self, ChangeJson},
    console::Console,
    for_each,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, count},
        settings::Settings,
    },
    build::pipeline::{
        Compiler,
        status::{Freshness, SourceState, SourceStatus, Status, WorktreeStatus},
    },
    layers::{place::Place, source::Commit},
};

pub(super) fn status(args: &Places, settings: Settings, console: &Console) -> Result<Exit> {
    Ok(for_each(&args.find()?, args.run_options(), settings, console, Compiler::status))
}

#[derive(Serialize)]
struct StatusJson<'a> {
    sources: &'a [SourceStatus],
    artifacts: Freshness,
    changes: Vec<ChangeJson<'a>>,
    worktrees: &'a [WorktreeStatus],
    #[serde(skip_serializing_if = "Option::is_none")]
    store_installed: Option<bool>,
}

impl PlaceOutput for Status {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn shows_notes(&self) -> bool {
        true
    }

    fn text(&self, place: &Place) -> String {
        let mut text = format!("place      {place}\n");
        for source in &self.sources {
            let _ = writeln!(text, "source     {}", describe(source));
            if let SourceStatus { name, newer: Some(tag), .. } = source {
                let _ = writeln!(
                    text,
                    "newer      {tag}: `agent-ctx refresh --ref {name}={tag}` moves the pin"
                );
            }
        }
        let _ = writeln!(text, "artifacts  {}", self.artifacts);
        if self.artifacts == Freshness::Stale {
            text += &build::causes(place, &self.changes, "  ");
        }
        match self.uninstalled {
            Some(0) => text += "store      installed\n",
            Some(files) => {
                let _ = writeln!(
                    text,
                    "store      not installed: it lacks {}; run `agent-ctx store install`",
                    count(files, "file")
                );
            }
            None => {}
        }
        for worktree in &self.worktrees {
            let _ =
                writeln!(text, "worktree   {}  {}", worktree.path.display(), worktree.artifacts);
        }
        text
    }

    fn json(&self) -> impl Serialize {
        StatusJson {
            sources: &self.sources,
            artifacts: self.artifacts,
            changes: build::changes_json(&self.changes, false),
            worktrees: &self.worktrees,
            store_installed: self.uninstalled.map(|files| files == 0),
        }
    }
}

fn describe(source: &SourceStatus) -> String {
    let SourceStatus { name, state, .. } = source;
    let reference = match &source.reference {
        Some(reference) if *state != SourceState::Local => reference,
        _ => return format!("{name}  {state}"),
    };
    let [built, live] =
        [&source.built, &source.live].map(|commit| commit.as_ref().map_or("-", Commit::short));
    let detail = match (state, &source.reason) {
        (_, Some(reason)) => format!(": {reason}"),
        (SourceState::Behind | SourceState::TagMoved, None) => {
            ": `agent-ctx refresh` moves the pin".to_owned()
        }
        _ => String::new(),
    };
    format!("{name}  {reference}  built {built}  live {live}  {state}{detail}")
}
