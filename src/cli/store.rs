//! `store install`, `store verify` and `store export`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{
    Exit, Outcome,
    args::{self, StoreCommand},
    console::Console,
    for_each, verdict,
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
            for_each(&places.find()?, places.policy(), settings, console, |compiler, place| {
                compiler.install_store(place, *link)
            })
        }
        StoreCommand::Verify(places) => {
            for_each(&places.find()?, places.policy(), settings, console, Compiler::verify_store)
        }
        StoreCommand::Export { place, .. } => {
            let (_, files) = Compiler::new(settings).stored(&args::find(place.as_deref())?)?;
            console.print(&format!("{:#}\n", files.iter().map(Stored::drawer).collect::<Value>()));
            Exit::Fine
        }
    })
}

impl Outcome for Installed {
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
        verdict(place, &summary)
    }

    fn json(&self) -> Value {
        let files = self
            .files
            .iter()
            .map(|(path, is_written)| json!({ "path": path, "written": is_written }));
        json!({ "store": self.store, "files": files.collect::<Value>() })
    }
}

impl Verified {
    fn faults(&self) -> impl Iterator<Item = &(String, State)> {
        self.files.iter().filter(|(_, state)| *state != State::Intact)
    }
}

impl Outcome for Verified {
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
        text + &verdict(place, &summary)
    }

    fn json(&self) -> Value {
        let files =
            self.files.iter().map(|(path, state)| json!({ "path": path, "state": state.name() }));
        json!({ "store": self.store, "files": files.collect::<Value>() })
    }
}
