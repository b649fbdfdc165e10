//! `store install`, `store verify` and `store export`.

use std::fmt::Write;

use serde::Serialize;

use super::{
    Exit, PlaceOutput,
    args::{self, StoreCommand},
    console::Console,
    for_each, json, summary_line,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, count},
        settings::Settings,
        text::Named,
    },
    build::{
        apply::store::State,
        emit::Stored,
        pipeline::{
            Compiler,
            store::{Installed, Verified},
        },
    },
    layers::{manifest::Store, place::Place},
};

pub(super) fn store(command: &StoreCommand, settings: Settings, console: &Console) -> Result<Exit> {
    Ok(match command {
        StoreCommand::Install { places, link } => {
            for_each(&places.find()?, places.run_options(), settings, console, |compiler, place| {
                compiler.install_store(place, *link)
            })
        }
        StoreCommand::Verify(places) => for_each(
            &places.find()?,
            places.run_options(),
            settings,
            console,
            Compiler::verify_store,
        ),
        StoreCommand::Export { place, .. } => {
            let (_, files) = Compiler::new(settings).stored(&args::find(place.given())?)?;
            let drawers: Vec<_> = files.iter().map(Stored::drawer).collect();
            console.print(&json::pretty(&drawers));
            Exit::Fine
        }
    })
}

#[derive(Serialize)]
struct StoreJson<File> {
    store: Store,
    files: Vec<File>,
}

#[derive(Serialize)]
struct InstalledFileJson<'a> {
    path: &'a str,
    written: bool,
}

#[derive(Serialize)]
struct VerifiedFileJson<'a> {
    path: &'a str,
    state: &'static str,
}

impl PlaceOutput for Installed {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.notes
    }

    fn text(&self, place: &Place) -> String {
        let written = self.files.iter().filter(|(_, is_written)| *is_written).count();
        let summary = match self.store {
            Store::Repo => {
                "nothing to install: with `store: repo`, `agent-ctx build` writes the store"
                    .to_owned()
            }
            Store::Home => format!(
                "installed {}; {} already there",
                count(written, "file"),
                self.files.len() - written
            ),
        };
        summary_line(place, &summary)
    }

    fn json(&self) -> impl Serialize {
        let files =
            self.files.iter().map(|(path, written)| InstalledFileJson { path, written: *written });
        StoreJson { store: self.store, files: files.collect() }
    }
}

impl Verified {
    fn faults(&self) -> impl Iterator<Item = &(String, State)> {
        self.files.iter().filter(|(_, state)| *state != State::Intact)
    }
}

impl PlaceOutput for Verified {
    fn exit(&self) -> Exit {
        if self.faults().next().is_some() { Exit::Findings } else { Exit::Fine }
    }

    fn text(&self, place: &Place) -> String {
        let mut text = String::new();
        for (path, state) in self.faults() {
            let path = if path.starts_with(Stored::HOME) { path.clone() } else { place.show(path) };
            let _ = writeln!(text, "{:7}  {path}", state.name());
        }
        let remedy = if self.store == Store::Repo { "build" } else { "store install" };
        let summary = match self.faults().count() {
            0 => format!("the store is whole: {}", count(self.files.len(), "file")),
            _ if self.faults().any(|(_, state)| *state == State::Stale) => {
                "the place points to an older store: run `agent-ctx build`, then verify again"
                    .to_owned()
            }
            faults => format!(
                "the store is not whole, in {faults} of {}: run `agent-ctx {remedy}`",
                count(self.files.len(), "file")
            ),
        };
        text + &summary_line(place, &summary)
    }

    fn json(&self) -> impl Serialize {
        let files =
            self.files.iter().map(|(path, state)| VerifiedFileJson { path, state: state.name() });
        StoreJson { store: self.store, files: files.collect() }
    }
}
