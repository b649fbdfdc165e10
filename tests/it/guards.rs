//! Rules and hooks mean in every engine what they mean in Claude Code.

mod builds;
mod hooks;
mod table;

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Folder, Run};

/// Calls the launcher as `engine` does at `event`.
pub fn ask(place: &Folder, engine: &str, event: &str, input: &Value) -> Run {
    launch(place, engine, event, &input.to_string(), None)
}

fn launch(place: &Folder, engine: &str, event: &str, input: &str, path: Option<&str>) -> Run {
    place.write("../input.json", input);
    let mut sh = place.command("sh");
    sh.args([".agents/guards/run.sh", engine, event]).envs(path.map(|path| ("PATH", path)));
    Run::of(sh.stdin(File::open(place.path.join("../input.json")).unwrap()), &place.path)
}

/// Codex's input for a shell command.
fn shell(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command } })
}
