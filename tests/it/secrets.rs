//! A build copies no credential from a source to an artifact, and quotes none.

use crate::support::{Sandbox, diagnostics, pinned};

const ALL_TARGETS: &str = "targets: [claude, gemini, codex, copilot, cursor, opencode]\n";
const SKILL: &str = "---\ndescription: A skill.\n---\nDo it.\n";

/// Put together here, so that no scanner finds one in this file.
fn token() -> String {
    format!("ghp_{}", "k7Qz".repeat(9))
}

#[test]
fn a_token_in_any_source_stops_the_build_and_is_not_quoted() {
    let key = format!("-----BEGIN {} KEY-----\n{}\n", "PRIVATE", "k7Qz".repeat(16));
    for (path, text, line) in [
        ("mcp/a.yaml", "command: x\nenv: {A: TOKEN}", ""),
        ("mcp/a.yaml", "url: https://a.test\nheaders: {A: Bearer TOKEN}", ""),
        ("mcp/a.yaml", "command: x\ngemini: {cwd: TOKEN}", ""),
        ("hooks/a.yaml", "event: Stop\ncommand: notify TOKEN", ""),
        ("hooks/a.yaml", "event: Stop\ncommand: notify TOKEN\ntargets: [copilot]", ""),
        ("permissions.yaml", "allow: [Bash(login TOKEN)]", ""),
        ("subagents/a.yaml", "description: A.\nprompt: \"Use\\nTOKEN\"", ""),
        ("commands/a.md", "Log in.\nUse TOKEN.", ":2"),
        ("skills/s/SKILL.md", "---\ndescription: Uses TOKEN.\n---\nDo it.", ""),
        ("skills/s/run.sh", "#!/bin/sh\nA=TOKEN", ":2"),
        ("skills/s/id.pem", &key, ":1"),
        ("a.md", "---\ntitle: A\n---\nUse TOKEN.", ":4"),
        ("library/a.md", "# A\n\nUse TOKEN.", ":3"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place(ALL_TARGETS);
        place.write(".agent/skills/s/SKILL.md", SKILL);
        place.write(&format!(".agent/{path}"), text.replace("TOKEN", &token()));

        place.refuses("build --force").says("error[secret]").omits("k7Qz");
        let run = place.run("check --diff --format json").exits(2).omits("k7Qz");
        let mut found = diagnostics(&run);
        found.retain(|found| found.starts_with("secret"));
        assert_eq!(found, [format!("secret .agent/{path}{line}")]);
    }
}

#[test]
fn so_does_one_in_a_pinned_layer_or_in_the_home_store() {
    let sandbox = Sandbox::new();
    let commit = sandbox.repository("org").write("library/a.md", token()).commit();
    let place = sandbox.place(&format!("{}store: home\n", pinned(&commit)));

    place.refuses("build").says("error[secret]").says("library/a.md:1").omits("k7Qz");
}

#[test]
fn a_token_that_is_not_delivered_stops_nothing() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/a.md", format!("---\ndelivery: never\n---\n{}\n", token()))
        .write(".agent/mcp/a.yaml", format!("# {}\ncommand: x\n", token()));

    place.run("build --strict").exits(0);
}

#[test]
fn the_examples_of_documentation_build() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let filler = format!("ghp_{}", "x".repeat(36));
    let examples = [
        filler.clone(),
        format!("AKIAIOSFODNN7{}", "EXAMPLE"),
        format!("ghp_{}", "1234567890abcdefghijklmnopqrstuvwxyz"),
        format!("-----BEGIN {} KEY-----", "PRIVATE"),
        "password = q8w3e9r1q8w3e9r1".to_owned(),
    ];
    place
        .write(".agent/a.md", examples.join("\n"))
        .write(".agent/mcp/a.yaml", format!("command: x\nenv: {{GITHUB_TOKEN: {filler}}}\n"));

    place.run("build --strict").exits(0);
}

#[test]
fn a_comment_allows_the_token_below_it_and_no_other() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", format!("<!-- agent-ctx:allow secret -->\n{}\n", token()));
    place.run("build --strict").exits(0);

    place.append(".agent/a.md", &token()).refuses("build").says(".agent/a.md:3");
}

#[test]
fn a_generated_value_under_the_name_of_a_secret_stops_a_build_and_is_never_shown() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/mcp/a.yaml", "command: x\nenv: {POSTGRES_PASSWORD: postgres}\n");
    place.run("build --strict").exits(0);

    for (file, text) in [
        ("mcp/a.yaml", "command: x\nenv: {API_KEY_PROD: Zk39dLq0Pw7xAb81Qe}\n"),
        ("mcp/a.yaml", "command: x\nenv: {OPENAI_KEY: Zk39dLq0Pw7xAb81Qe}\n"),
        ("mcp/a.yaml", "command: x\nargs: ['postgres://bob:Zk39dLq0Pw7x@db.test/x']\n"),
        ("skills/a/.env", "DB_PW=Zk39dLq0Pw7xAb81Qe\n"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.skill(".agent/skills/a", "Do it.\n");
        let file = format!(".agent/{}", file.replace("a/.env", "a/files/.env"));
        place.write(&file, text).refuses("build").says("error[secret]").omits("Zk39");

        place.write(".agent/manifest.yaml", "allow_warnings: [secret]");
        place.run("check --diff").exits(1).prints("***").omits("Zk39");
        place.run("build --strict").exits(0);
    }
}
