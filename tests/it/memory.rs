//! `memory`: the hand-written AGENTS.md.

mod check;
mod devdocs;
mod diagnosis;
mod facts;
mod front_matter;
mod place;
mod properties;
mod restructure;
mod state;
mod summary;
mod update;

use crate::support::{Folder, Sandbox};

const FILE: &str = "AGENTS.md";
const MARKER: &str = "<!-- agent-memory:managed -->";
const STACK: &str = "## Stack\n<!-- agent-memory:managed -->\n- Go 1.24, module `shop`\n";
const COMMANDS: &str =
    "## Commands\n<!-- agent-memory:managed -->\n- `go test ./...`\n- `go build ./...`\n";

/// A repository whose only facts are [`STACK`] and [`COMMANDS`].
fn shop(sandbox: &Sandbox) -> Folder<'_> {
    let folder = sandbox.repository("shop");
    folder.write("go.mod", "module shop\n\ngo 1.24\n");
    folder
}

/// The memory file after an update that must succeed, and that a second one must leave alone.
#[track_caller]
fn update(folder: &Folder<'_>) -> String {
    folder.run("memory update --add-sections").exits(0);
    let before = folder.times();
    folder.run("memory update --add-sections").exits(0).prints("needs no change");
    assert_eq!(folder.times(), before);
    folder.read(FILE)
}

/// What an update makes of `text` in a [`shop`].
#[track_caller]
fn updated(text: &str) -> String {
    update(shop(&Sandbox::new()).write(FILE, text))
}

/// The lines of the managed section that has this title.
#[track_caller]
fn section<'a>(text: &'a str, title: &str) -> Vec<&'a str> {
    let start = format!("## {title}\n{MARKER}\n");
    let (_, rest) = text.split_once(&start).unwrap_or_else(|| panic!("no {title} in:\n{text}"));
    rest.lines().map_while(|line| line.strip_prefix("- ")).collect()
}
