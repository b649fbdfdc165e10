//! `eject`.

use std::fmt::Write;

use serde::Serialize;

use super::{
    Exit, PlaceOutput, RunOptions, args,
    build::{ChangeJson, changes_json},
    console::Console,
    for_each, summary_line,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, count},
        settings::Settings,
    },
    build::pipeline::eject::Ejected,
    layers::place::Place,
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    place: super::args::PlaceArg,
    /// Report what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace edited artifacts, after saving their bytes
    #[arg(long)]
    force: bool,
}

pub(super) fn eject(args: &Args, settings: Settings, console: &Console) -> Result<Exit> {
    let place = args::find(args.place.given())?;
    Ok(for_each(&[place], RunOptions::default(), settings, console, |compiler, place| {
        compiler.eject(place, args.dry_run, args.force)
    }))
}

#[derive(Serialize)]
struct EjectJson<'a> {
    written: bool,
    saved: Option<String>,
    kept: &'a [String],
    changes: Vec<ChangeJson<'a>>,
}

impl PlaceOutput for Ejected {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn text(&self, place: &Place) -> String {
        let mut text = String::new();
        for path in &self.kept {
            let _ = writeln!(text, "kept  {}: the engines' files need it", place.show(path));
        }
        let changed = count(self.changes.len(), "file");
        text + &summary_line(
            place,
            &match &self.saved {
                Some(saved) => format!(
                    "ejected: {changed} changed, and the sources are saved in {}",
                    saved.display()
                ),
                None => {
                    format!("would change {changed}, and move `.agent/` under the state directory")
                }
            },
        )
    }

    fn json(&self) -> impl Serialize {
        EjectJson {
            written: self.saved.is_some(),
            saved: self.saved.as_ref().map(|saved| saved.display().to_string()),
            kept: &self.kept,
            changes: changes_json(&self.changes, false),
        }
    }
}
