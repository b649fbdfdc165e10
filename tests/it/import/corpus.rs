//! Real repositories, from the folder that `AGENT_CTX_CORPUS` names.
//!
//! What each engine reads is listed here and compared with plain text handling, so that a fault in
//! the importer's own tables and parsers cannot hide a loss.

#![cfg(unix)]

use std::{collections::BTreeMap, env, fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::Value;
use toml_edit::DocumentMut;

use super::adopt;
use crate::support::{Folder, Sandbox};

/// The bytes and the execute bit of each file, as seen through links.
type Files = BTreeMap<String, (Vec<u8>, bool)>;

/// Where prose may have stood, and where its engine may find it afterwards.
const PROSE: [(&[&str], &[&str]); 5] = [
    (&["CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/"], &["CLAUDE.md", ".claude/rules/"]),
    (&["GEMINI.md"], &["GEMINI.md"]),
    (&["AGENTS.md"], &["AGENTS.md"]),
    (&[".cursorrules", ".cursor/rules/"], &["AGENTS.md", ".cursor/rules/"]),
    (
        &[".github/copilot-instructions.md", ".github/instructions/"],
        &["AGENTS.md", ".github/copilot-instructions.md", ".github/instructions/"],
    ),
];

/// The engines that read `.agents/skills/` as well as a folder of their own.
const SHARED_SKILLS: [&str; 4] =
    [".gemini/skills/", ".codex/skills/", ".github/skills/", ".cursor/skills/"];

const SETTINGS: [&str; 7] = [
    ".mcp.json",
    ".claude/settings.json",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".codex/hooks.json",
    ".codex/config.toml",
];

#[test]
#[ignore = "needs the repositories that AGENT_CTX_CORPUS names"]
fn real_repositories_lose_nothing() {
    let corpus = env::var("AGENT_CTX_CORPUS").expect("AGENT_CTX_CORPUS names the corpus");
    let source = fs::read_to_string(Path::new(&corpus).join("SOURCE.md")).unwrap();
    let (repositories, links) = source.split_once("## Symlinks").unwrap();
    let (repositories, links) = (rows(repositories), rows(links));
    assert!(!repositories.is_empty() && !links.is_empty());

    let mut losses = Vec::new();
    for name in repositories.iter().map(|row| row[0]) {
        let sandbox = Sandbox::new();
        let place = sandbox.repository("place");
        let archive = format!("{corpus}/{}/files.tar.gz", name.replace('/', "-"));
        assert!(place.command("tar").args(["-xzf", &archive]).status().unwrap().success());
        for row in links.iter().filter(|row| row[0] == name) {
            place.link(row[1], row[2]);
        }
        add_scripts(&place);
        let before = files(&place);

        assert_eq!(adopt(&place)["written"], true, "{name}");

        // Entries that are already right are not rewritten, so only a build from nothing shows
        // that the sources hold them.
        for after in [files(&place), rebuilt(&place)] {
            for (path, file) in &before {
                let lost = lost(path, file, &after);
                losses.extend(lost.iter().map(|what| format!("{name}: {path}: {what}")));
            }
        }
    }
    assert!(losses.is_empty(), "{}", losses.join("\n"));
}

/// The rows of the tables in `text` that start with `owner/name`. A cell is its first code span.
fn rows(text: &str) -> Vec<Vec<&str>> {
    let cells = text.lines().filter_map(|line| line.strip_prefix('|')).map(|line| {
        line.split('|').map(|cell| cell.split('`').nth(1).unwrap_or(cell).trim()).collect()
    });
    cells.filter(|row: &Vec<_>| row[0].contains('/')).collect()
}

/// The corpus has no executable or binary file, so each skill is given one.
fn add_scripts(place: &Folder<'_>) {
    for folder in place.tree().keys().filter_map(|path| path.strip_suffix("/SKILL.md")) {
        let script = format!("{folder}/added.bin");
        place.write(&script, [0, 159, 255]).chmod(&script, 0o755);
    }
}

fn files(place: &Folder<'_>) -> Files {
    fn add(top: &Path, folder: &Path, files: &mut Files) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(top).unwrap().to_str().unwrap();
            match path.metadata() {
                Ok(found) if found.is_file() => {
                    let is_executable = found.permissions().mode() & 0o100 != 0;
                    files.insert(name.to_owned(), (fs::read(&path).unwrap(), is_executable));
                }
                Ok(_) if name != ".git" && name != ".agent" => add(top, &path, files),
                _ => {}
            }
        }
    }
    let mut files = Files::new();
    add(&place.path, &place.path, &mut files);
    files
}

/// The files after a build that has taken away every artifact and entry, and one that restores them.
fn rebuilt(place: &Folder<'_>) -> Files {
    let (layer, aside) = (place.path.join(".agent"), place.path.join("../layer"));
    let own = [".agent/manifest.yaml", ".agent/build.lock"];
    let kept = own.map(|path| place.read(path));
    fs::rename(&layer, &aside).unwrap();
    place.write(own[0], &kept[0]).write(own[1], &kept[1]).build();
    let lock = place.read(own[1]);
    place.remove(".agent");
    fs::rename(&aside, &layer).unwrap();
    place.write(own[1], lock).build();
    files(place)
}

fn is_among(path: &str, places: &[&str]) -> bool {
    places.iter().any(|at| path == *at || (at.ends_with('/') && path.starts_with(at)))
}

/// Where else the same engine would find the file at `path`.
fn other_path(path: &str) -> Option<String> {
    if let Some(command) = path.strip_prefix(".cursor/commands/") {
        return Some(format!(".cursor/commands/{}", command.replace('/', "-")));
    }
    let skill = SHARED_SKILLS.iter().find_map(|folder| path.strip_prefix(folder))?;
    Some(format!(".agents/skills/{skill}"))
}

/// What the file that was at `path` held, and its engine no longer finds in `after`.
fn lost(path: &str, file: &(Vec<u8>, bool), after: &Files) -> Vec<String> {
    let now = after.get(path).or_else(|| after.get(&other_path(path)?));
    if now == Some(file) {
        return Vec::new();
    }
    let text = |(bytes, _): &(Vec<u8>, bool)| String::from_utf8_lossy(bytes).into_owned();
    if let Some((_, homes)) = PROSE.iter().find(|(places, _)| is_among(path, places)) {
        let read = after.iter().filter(|(path, _)| is_among(path, homes));
        return missing_lines(&text(file), &read.map(|(_, file)| text(file)).collect::<String>());
    }
    let Some(now) = now else { return vec!["the whole file".to_owned()] };
    let (old, new) = (text(file), text(now));
    let is_page = path.ends_with("/SKILL.md")
        || ["commands", "agents"].contains(&path.split('/').nth(1).unwrap_or_default());
    match Path::new(path).extension().and_then(|ending| ending.to_str()) {
        // A nested context file became a member's, and so got a header.
        Some("md")
            if ["/CLAUDE.md", "/GEMINI.md", "/AGENTS.md"].iter().any(|it| path.ends_with(it)) =>
        {
            missing_lines(&old, &new)
        }
        // Cursor's commands have no front matter, and a build says their arguments in words.
        Some("md") if path.starts_with(".cursor/commands/") => {
            missing_lines(&old.replace("\n$ARGUMENTS\n", "\n"), &new)
        }
        Some("md") if is_page => {
            let keys = split(&old).0.lines().filter_map(|line| line.split_once(": "));
            let keys = keys.map(|(key, _)| key).filter(|key| !key.contains([' ', '#', '<']));
            let gone = keys.filter(|key| !split(&new).0.contains(key)).map(str::to_owned);
            gone.chain(missing_lines(&old, &new)).collect()
        }
        Some("toml") if is_page || SETTINGS.contains(&path) => missing(&toml(&old), &toml(&new)),
        Some("json") if SETTINGS.contains(&path) => {
            missing(&serde_json::from_str(&old).unwrap(), &serde_json::from_str(&new).unwrap())
        }
        _ => vec!["its bytes or its execute bit".to_owned()],
    }
}

/// The front matter and the body.
fn split(text: &str) -> (&str, &str) {
    text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")).unwrap_or(("", text))
}

fn missing_lines(old: &str, new: &str) -> Vec<String> {
    // A build may put a mention in a code span, and a link follows the file that it names.
    let plain = |line: &str| {
        let mut parts = line.trim_end().split("](");
        let start = parts.next().unwrap_or_default().to_owned();
        let rests = parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest));
        rests.fold(start, |line, rest| line + rest).replace('`', "")
    };
    let kept: Vec<_> = new.lines().map(plain).collect();
    split(old).1.lines().filter(|line| !kept.contains(&plain(line))).map(str::to_owned).collect()
}

fn toml(text: &str) -> Value {
    fn convert(value: &toml_edit::Value) -> Value {
        match value {
            toml_edit::Value::String(text) => text.value().trim().into(),
            toml_edit::Value::Array(values) => values.iter().map(convert).collect(),
            toml_edit::Value::InlineTable(table) => {
                table.iter().map(|(key, value)| (key, convert(value))).collect()
            }
            other => other.clone().decorated("", "").to_string().into(),
        }
    }
    convert(&text.parse::<DocumentMut>().unwrap().into_table().into_inline_table().into())
}

/// The values of `old` that are not at the same keys in `new`.
fn missing(old: &Value, new: &Value) -> Vec<String> {
    fn leaves(at: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Object(keys) => {
                // A hook belongs to its matcher, and a setting of it to its command.
                let owner = ["matcher", "command"].iter().find_map(|key| keys.get(*key)?.as_str());
                let at = format!("{at}{}", owner.unwrap_or_default());
                let said = keys.iter().filter(|(key, value)| *key != "matcher" || *value != "");
                said.flat_map(|(key, value)| leaves(&format!("{at}.{key}"), value)).collect()
            }
            Value::Array(values) => values.iter().flat_map(|value| leaves(at, value)).collect(),
            leaf => vec![format!("{at} = {leaf}")],
        }
    }
    let kept = leaves("", new);
    leaves("", old).into_iter().filter(|leaf| !kept.contains(leaf)).collect()
}
