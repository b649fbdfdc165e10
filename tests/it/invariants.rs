//! The six invariants of `CONTRACTS.md`, one test each.

use crate::support::{Folder, Node, Sandbox, diagnostics, pinned};

/// The paths of the files below `folder` that hold `text`.
fn files_holding(folder: &Folder, text: &str) -> Vec<String> {
    let holds = |node: &Node| match node {
        Node::File(bytes, _) => String::from_utf8_lossy(bytes).contains(text),
        Node::Link(_) | Node::Folder => false,
    };
    folder.tree().into_iter().filter(|(_, node)| holds(node)).map(|(path, _)| path).collect()
}

#[test]
fn sources_and_artifacts_stay_apart() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write("rules.md", "A source.\n");
    for name in ["CLAUDE", "GEMINI", "AGENTS"] {
        for form in ["md", "local.md", "override.md"] {
            org.write(&format!("{name}.{form}"), "No source.\n");
        }
    }
    for other in ["research/a.md", "notes.txt", ".hidden.md", ".agent/a.md", ".claude/agents/a.md"]
    {
        org.write(other, "No source.\n");
    }
    org.skill(".claude/skills/a", "No source.\n").commit();
    let place = sandbox.place(&pinned("main"));

    place.run("build --strict").exits(0);

    assert_eq!(files_holding(&place, "A source."), ["CLAUDE.md", "GEMINI.md"]);
    assert_eq!(files_holding(&place, "No source."), [""; 0]);
}

#[test]
fn a_build_fails_closed() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write("rules.md", "Be kind.\n").commit();
    let place = sandbox.place(&pinned("main"));
    place.build();
    // A sound change, which must not be written on its own.
    place.write(".agent/local.md", "Run make.\n");

    let invalid = org.write("mcp/a.yaml", "command: a: b\n").commit();
    sandbox.place(&pinned(&invalid)).refuses("build").says("error[syntax]");

    let unreachable = pinned("main").replace("../org", "../gone");
    sandbox.place(&unreachable).refuses("build").says("error[git]");
}

#[test]
fn a_build_is_deterministic() {
    let machines = [
        ("one", [("TZ", "UTC"), ("LC_ALL", "C"), ("RAYON_NUM_THREADS", "1")]),
        (
            "two/deeper",
            [("TZ", "Asia/Tokyo"), ("LC_ALL", "tr_TR.UTF-8"), ("RAYON_NUM_THREADS", "7")],
        ),
    ];
    let [first, second] = machines.map(|(folder, variables)| {
        let sandbox = Sandbox::new();
        let place = sandbox.folder(folder);
        place.write(".agent/manifest.yaml", "");
        for n in 0..20 {
            place
                .write(&format!(".agent/{n}.md"), format!("Rule {n}.\n"))
                .skill(&format!(".agent/skills/s{n}"), "Do it.\n")
                .write(&format!(".agent/mcp/s{n}.yaml"), "command: c\nenv: {B: b, A: a}\n")
                .write(&format!(".agent/hooks/{n}.yaml"), format!("event: Stop\ncommand: c{n}\n"));
        }
        place.run_with("build", &variables).exits(0);
        place.tree()
    });

    assert_eq!(first, second);
}

#[test]
fn any_directory_with_a_manifest_compiles() {
    let sandbox = Sandbox::new();
    let bare = sandbox.folder("no-git");
    bare.write(".agent/manifest.yaml", "").build();
    assert!(bare.exists("CLAUDE.md") && bare.exists("GEMINI.md"));

    let org = sandbox.repository("org");
    org.write(".agent/manifest.yaml", "extends: [org: acme]\nsources: {org:acme: {path: .}}\n");
    org.write("rules.md", "For everyone.\n").write(".agent/local.md", "For maintainers.\n").build();
    org.commit();
    let place = sandbox.place(&pinned("main"));
    place.build();

    let rules = |folder: &Folder| {
        ["For everyone.", "For maintainers."]
            .map(|rule| folder.read("CLAUDE.md").matches(rule).count())
    };
    assert_eq!([rules(&org), rules(&place)], [[1, 1], [1, 0]]);
}

#[test]
fn nothing_is_dropped_in_silence() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/hooks/a.yaml", "name: tidy\nevent: SubagentStop\ncommand: sweep\n");

    let run = place.run("build --format json").exits(0).says("hook `tidy`").says("Gemini CLI");

    assert_eq!(diagnostics(&run), ["unsupported-event .agent/hooks/a.yaml"]);
    assert_eq!(files_holding(&place, "sweep"), [".agent/hooks/a.yaml", ".claude/settings.json"]);
}

#[test]
fn authentication_is_gits() {
    let secret = "canary-7f3a";
    let sandbox = Sandbox::new();
    let server = "url: https://example.com\nheaders: {Key: '${TOKEN}'}\n";
    sandbox.repository("org").write("mcp/a.yaml", server).commit();
    let place = sandbox.place(&pinned("main"));

    place.run_with("build --diff", &[("TOKEN", secret)]).exits(0).omits(secret);
    assert_eq!(files_holding(&place, "${TOKEN}"), [".gemini/settings.json", ".mcp.json"]);

    place.replace(".agent/manifest.yaml", "../org", &format!("https://me:{secret}@git.invalid/a"));
    place.refuses("build --format json").says("error[credentials]").omits(secret);

    assert_eq!(files_holding(&sandbox.folder(""), secret), ["place/.agent/manifest.yaml"]);
}
