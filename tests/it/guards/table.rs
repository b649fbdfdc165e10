//! The table of `tests/guards/`, which the real engines run too.

use std::{collections::BTreeMap, fmt::Write, path::Path};

use serde::Deserialize;
use serde_json::Value;

use super::launch;
use crate::support::{Folder, Run, Sandbox};

/// The engines in which the runner decides.
const ENGINES: [&str; 6] = ["gemini", "codex", "copilot", "opencode", "cursor", "antigravity"];

#[derive(Deserialize)]
struct Case {
    group: String,
    name: String,
    call: Vec<String>,
    verdict: String,
    #[serde(default)]
    except: Vec<String>,
    why: Option<String>,
    start: Option<String>,
    /// Whether an engine's own rule can ask, so that the runner stays out of it.
    #[serde(default)]
    asks: bool,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("../../guards/cases.json")).unwrap()
}

fn built(sandbox: &Sandbox) -> Folder<'_> {
    let (top, table) =
        (sandbox.folder(""), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guards"));
    assert!(top.command("cp").arg("-R").arg(table.join(".")).arg(".").status().unwrap().success());
    let place = sandbox.folder("place");
    for (path, text) in top.json("files.json").as_object().unwrap() {
        place.write(path, text.as_str().unwrap());
    }
    place.append(".agent/manifest.yaml", &format!("targets: [claude, {}]\n", ENGINES.join(", ")));
    place.build();
    place
}

/// What `engine` sends to a hook for the call of `case`.
fn input(place: &Folder, engine: &str, case: &Case) -> String {
    let mut inputs: Value = serde_json::from_str(include_str!("../../guards/inputs.json")).unwrap();
    let [tool, first, second] = [0, 1, 2].map(|at| case.call.get(at).map_or("", String::as_str));
    let mut input = inputs[engine]["common"].take();
    input.as_object_mut().unwrap().append(inputs[engine][tool].as_object_mut().unwrap());

    let root = place.path.to_str().unwrap();
    let relative = if tool == "Grep" { second } else { first };
    let folder = if tool == "Bash" { case.start.as_deref().unwrap_or(second) } else { "" };
    let values = BTreeMap::from([
        ("{root}", root.to_owned()),
        ("{folder}", format!("{root}/{folder}")),
        ("{path}", format!("{root}/{relative}")),
        ("{relative}", relative.to_owned()),
        ("{server}", first.to_owned()),
        ("{server_}", first.replace('-', "_")),
        ("{tool}", second.to_owned()),
        ("{text}", first.to_owned()),
    ]);
    values.into_iter().fold(input.to_string(), |input, (name, value)| {
        let quoted = Value::from(value).to_string();
        input.replace(name, &quoted[1..quoted.len() - 1])
    })
}

/// Whether `engine` would keep the call from running as it was made.
fn is_blocked(engine: &str, run: &Run) -> bool {
    let printed: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let (decision, rewrite) = match engine {
        "copilot" => ("/permissionDecision", "/modifiedArgs"),
        "cursor" => ("/permission", "/updated_input"),
        "antigravity" => ("/decision", "/none"),
        "gemini" => ("/decision", "/hookSpecificOutput/tool_input"),
        _ => ("/none", "/hookSpecificOutput/updatedInput"),
    };
    // Gemini and Codex run the tool if a refusal has no reason.
    (run.code == Some(2) && !run.stderr.is_empty() && engine != "antigravity")
        || printed.pointer(decision).is_some_and(|it| it == "deny" || it == "ask")
        || printed.pointer(rewrite).is_some()
}

#[test]
fn the_runner_gives_each_case_its_verdict_in_every_engine() {
    let sandbox = Sandbox::new();
    let (place, cases) = (built(&sandbox), cases());
    assert!(cases.len() >= 40);
    for engine in ENGINES {
        for case in &cases {
            let is_excepted = case.start.is_none() && case.except.iter().any(|it| it == engine);
            let is_left_to_engine = case.asks && matches!(engine, "codex" | "opencode");
            // Cursor does not name a tool's server, so the guard of `prod-db` sees every tool.
            let is_mistaken = engine == "cursor" && case.call[0] == "Mcp";
            let blocks =
                is_mistaken || (case.verdict == "blocks" && !is_excepted && !is_left_to_engine);

            let run = launch(&place, engine, "PreToolUse", &input(&place, engine, case), None);

            assert_eq!(is_blocked(engine, &run), blocks, "{engine}: {}\n{run}", case.name);
        }
    }
}

#[test]
fn without_the_binary_what_could_concern_a_guard_is_blocked_and_the_rest_runs() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let ask = |engine, case: &Case| {
        launch(&place, engine, "PreToolUse", &input(&place, engine, case), Some("/usr/bin:/bin"))
    };
    for engine in ENGINES {
        for case in cases().iter().filter(|case| case.verdict == "blocks") {
            let run = ask(engine, case);
            let has_advice = run.to_string().contains("which is not installed");
            assert!(is_blocked(engine, &run) && has_advice, "{engine}: {}\n{run}", case.name);
        }
        for command in ["cargo test", "git status", "ls ahead", "git log --format=grepped"] {
            let call = vec!["Bash".to_owned(), command.to_owned()];
            let run = ask(engine, &Case { call, ..cases().remove(0) });
            assert!(!is_blocked(engine, &run) && run.code == Some(0), "{engine}: {command}\n{run}");
        }
    }
}

#[test]
fn the_docs_have_the_results_of_the_table() {
    const REAL: [&str; 5] = ["claude", "gemini", "codex", "copilot", "opencode"];
    let cases = cases();
    let mut text = format!("| Cases | {} |\n|{}\n", REAL.join(" | "), " --- |".repeat(6));
    for group in cases.chunk_by(|a, b| a.group == b.group) {
        let agree =
            |engine| group.iter().filter(move |case| !case.except.iter().any(|it| it == engine));
        let cells = REAL.map(|engine| format!("{} of {}", agree(engine).count(), group.len()));
        writeln!(text, "| {} | {} |", group[0].group, cells.join(" | ")).unwrap();
    }
    text += "\n| What still differs | Runs in | Why |\n| --- | --- | --- |\n";
    for case in cases.iter().filter(|case| !case.except.is_empty()) {
        let why = case.why.as_ref().unwrap();
        writeln!(text, "| {} | {} | {why} |", case.name, case.except.join(", ")).unwrap();
    }
    assert!(
        include_str!("../../../docs/engines.md").contains(&text),
        "docs/engines.md should hold:\n{text}"
    );
}
