//! No output shows a person's settings or an unmistakable token, and exact data stays exact.

use agent_ctx::{Compiler, Place, Settings};
use serde_json::json;

use crate::{
    support::{Folder, Node, Sandbox, pinned},
    targets::place_for,
};

/// A secret that no detector could tell from an ordinary value.
const PLAIN: &str = "opensesame";
const SERVER: &str = ".agent/mcp/docs.yaml";

/// Put together here, so that no scanner finds a token in this file.
fn token() -> String {
    format!("ghp_{}", &"k7Qz9Rb2Xw".repeat(4)[..36])
}

/// A made-up token. A build lets it through, and reports mask it all the same.
fn example() -> String {
    format!("ghp_{}", "1234567890abcdefghijklmnopqrstuvwxyz")
}

/// A target, its file of servers, and a text of that file with the person's server `name`.
fn settings(name: &str) -> [(&'static str, &'static str, String); 4] {
    let server = json!({ "command": "docs", "args": [PLAIN], "env": { "PIN": PLAIN } });
    let servers = json!({ "mcpServers": { name: server } });
    [
        ("claude", ".mcp.json", format!("{servers:#}\n")),
        ("gemini", ".gemini/settings.json", servers.to_string()),
        (
            "opencode",
            "opencode.json",
            format!("{{\n  // {PLAIN}\n  \"mcp\": {{\"{name}\": {server},}},\n}}\n"),
        ),
        (
            "codex",
            ".codex/config.toml",
            format!("# {PLAIN}\n[mcp_servers.{name}]\ncommand = 'docs'\nargs = ['{PLAIN}']\n"),
        ),
    ]
}

/// Runs each command that could show a file, in both formats and then through the library.
/// Returns the text of the first. The place is left as it was.
#[track_caller]
fn assert_never_shown(sandbox: &Sandbox, place: &Folder<'_>, secret: &str) -> String {
    let before = place.tree();
    for format in ["text", "json"] {
        for command in [
            "check --diff",
            "status",
            "explain",
            "lint",
            "import --dry-run",
            "build --diff",
            "refresh",
            "build --diff --force",
            "refresh --force",
        ] {
            place.run(&format!("{command} --format {format}")).omits(secret);
            place.remove("");
            for (path, node) in &before {
                if let Node::File(bytes, _) = node {
                    place.write(path, bytes);
                }
            }
        }
    }
    let [cache, state] = ["cache", "state"].map(|name| sandbox.folder(name).path);
    let mut compiler = Compiler::new(Settings::default().cache_dir(cache).state_dir(state));
    let shown = match compiler.check(&Place::open(&place.path).unwrap()) {
        Ok(report) => {
            let diffs: String = report.changes().iter().map(agent_ctx::Change::diff).collect();
            format!("{diffs}{report:?}")
        }
        Err(error) => format!("{error}{error:?}"),
    };
    assert!(!shown.contains(secret), "{shown}");
    place.run("check --diff").to_string()
}

#[test]
fn a_persons_server_beside_a_new_one_is_not_shown() {
    for (target, path, text) in settings("mine") {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        place.write(path, text).write(SERVER, "command: serve\n");

        let shown = assert_never_shown(&sandbox, &place, PLAIN);

        assert!(shown.contains("serve") && !shown.contains("mine"), "{shown}");
    }
}

#[test]
fn a_persons_server_in_the_way_of_ours_is_masked() {
    for (target, path, text) in settings("docs") {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        place.write(path, text).write(SERVER, "command: serve\n");

        assert_never_shown(&sandbox, &place, PLAIN);

        place.refuses("build").says("error[in-the-way]").says("***");
    }
}

#[test]
fn what_a_person_typed_into_our_entry_is_masked() {
    for (target, path, _) in settings("docs") {
        for drops_source in [false, true] {
            let sandbox = Sandbox::new();
            let place = place_for(&sandbox, target);
            place.write(SERVER, "command: serve\nenv: {PIN: fill-in}\n").build();
            place.replace(path, "fill-in", PLAIN);
            if drops_source {
                place.remove(SERVER);
            }

            assert_never_shown(&sandbox, &place, PLAIN);

            place.refuses("build").says("error[edited]").says("PIN");
        }
    }
}

#[test]
fn the_diff_of_a_shared_file_has_our_entries_and_says_so() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.write(".mcp.json", r#"{"mcpServers": {"mine": {"command": "mine"}}}"#);
    place.write(SERVER, "command: serve\nenv: {PIN: fill-in}\n").build();

    let run = place.replace(".mcp.json", "fill-in", PLAIN).run("check --diff").exits(1);

    run.prints(
        r#"# .mcp.json: only the generated entries that change are shown
--- a/.mcp.json
+++ b/.mcp.json
@@ -3,7 +3,7 @@
     "docs": {
       "command": "serve",
       "env": {
-        "PIN": "***"
+        "PIN": "fill-in"
       }
     }
   }
"#,
    );
}

#[test]
fn the_diff_of_a_file_with_nothing_but_our_entries_is_still_a_patch() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude, codex");
    place.write(SERVER, "command: serve\n").build();

    let patch = place.write(".agent/mcp/more.yaml", "command: more\n").run("check --diff").stdout;
    sandbox.folder("").write("patch", patch);
    place.git(&["apply", "../patch"]);

    place.run("check").exits(0);
}

#[test]
fn settings_that_are_broken_or_in_conflict_are_located_and_not_quoted() {
    let conflict = |base: &str, theirs: &str| {
        format!("<<<<<<< HEAD\n{{}}\n||||||| base\n{base}\n=======\n{theirs}\n>>>>>>> topic\n")
    };
    let own = format!("{{\"pin\": \"{PLAIN}\"}}");
    let ours = r#""mcpServers": {"docs": {"command": "old"}}"#;
    for (target, path, text, at) in [
        ("claude", ".mcp.json", format!("{{\"pin\": {PLAIN}}}"), ".mcp.json:1:9"),
        ("claude", ".mcp.json", format!("{{\"mcpServers\": \"{PLAIN}\"}}"), ".mcp.json:1:16"),
        ("claude", ".mcp.json", format!("{{}} // {PLAIN}"), ".mcp.json:1:4"),
        (
            "claude",
            ".mcp.json",
            format!("{{\"a\": \"{PLAIN}\", \"a\": 1, {ours}}}"),
            ".mcp.json:1:21",
        ),
        ("claude", ".mcp.json", conflict("{}", &own), "merge conflict"),
        ("claude", ".mcp.json", conflict(&own, "{}"), "+++ b/.mcp.json"),
        ("codex", ".codex/config.toml", format!("pin = {PLAIN}\n"), "config.toml:1:7"),
        ("codex", ".codex/config.toml", format!("mcp_servers = '{PLAIN}'\n"), "config.toml:1:15"),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        place.write(path, text).write(SERVER, "command: serve\n");

        let shown = assert_never_shown(&sandbox, &place, PLAIN);

        assert!(shown.contains(at), "{shown}");
    }
}

#[test]
fn a_persons_hooks_and_rules_are_named_by_their_first_word() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude, opencode");
    let hook = json!({ "type": "prompt", "prompt": format!("Say {PLAIN}.") });
    let claude = json!({
        "hooks": { "Stop": [{ "hooks": [hook] }] },
        "permissions": { "allow": [format!("Bash(login {PLAIN})")] },
    });
    place.write(".agent/permissions.yaml", "deny: [Bash(login *)]\n").build();
    place.write(".claude/settings.json", claude.to_string());
    let rules = json!({ "login *": "deny", format!("login {PLAIN}"): "allow" });
    place.write("opencode.json", json!({ "permission": { "bash": rules } }).to_string());

    assert_never_shown(&sandbox, &place, PLAIN);

    place.run("import --dry-run").prints("`Say ***`").prints("`Bash(***)`");
    place
        .remove(".agent/build.lock")
        .refuses("build")
        .omits(PLAIN)
        .says("permission.bash.login ***");
}

#[test]
fn a_token_is_masked_in_the_diff_and_the_errors_of_any_file() {
    let token = token();
    for (path, text) in [
        ("CLAUDE.md", format!("Use {token}.\n")),
        (".agent/mcp/a.yaml", format!("command: [{token}\n")),
        (".agent/hooks/a.yaml", format!("command: c\nevent: {token}\n")),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "claude");
        place.write(path, text);

        let shown = assert_never_shown(&sandbox, &place, &token);

        assert!(shown.contains(path), "{shown}");
    }
}

#[test]
fn a_change_in_the_middle_of_a_private_key_shows_none_of_it() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    let line = "k7Qz9Rb2".repeat(8) + "\n";
    place.write("CLAUDE.md", format!("{begin}\n{}{end}\n", line.repeat(12)));

    place.refuses("build").omits("k7Qz9Rb2").says("-***\n");
}

#[test]
fn a_proposal_is_printed_masked_and_its_patch_file_is_exact() {
    let (sandbox, token) = (Sandbox::new(), example());
    let org = sandbox.repository("org");
    org.write("library/rules.md", format!("Use {token}.\n")).commit();
    let place = sandbox.place(&pinned("main"));
    place.build();
    let change =
        json!({ "proposal_type": "update_doc", "doc_id": "rules", "content": "Use none." });
    let note = json!({ "content": format!("{} {token}", "Seen. ".repeat(47)), "proposal": change });
    let mut server = place.serve("--surface admin");
    server.call("observe", json!({ "event_type": "manual_note", "payload": note }));
    let report = place.run("proposals process --format json").exits(0).json();
    let id = report["proposal_ids"][0].as_str().unwrap();

    place.run(&format!("proposals show {id}")).exits(0).omits("ghp_").prints("-Use ***.");
    place.run(&format!("proposals show {id} --format json")).exits(0).omits("ghp_");
    let run = place.run(&format!("proposals approve {id} --format json")).exits(0).omits("ghp_");

    let applied = run.json();
    assert!(applied["patch"].as_str().unwrap().contains("-Use ***."), "{applied}");
    org.git(&["apply", &applied["patch_file"].as_str().unwrap().replace("<sandbox>", "..")]);
    assert!(org.read("library/rules.md").ends_with("Use none.\n"));
}

#[test]
fn route_serves_a_document_as_it_is_written() {
    let sandbox = Sandbox::new();
    let text = format!("A token looks like {}.", example());
    let place = sandbox.place("");
    place.shelve("tokens", "paths: [src/**]", &text);

    for format in ["text", "json"] {
        place.run(&format!("route src/a.rs --format {format}")).exits(0).prints(&text);
    }
}
