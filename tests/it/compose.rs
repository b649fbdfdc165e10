//! How layers become one context: order, precedence, shadowing, skills and their exclusion.

use serde_json::json;

use crate::support::{Folder, LAYERED, Node, Sandbox, diagnostics};

/// The folder of each layer as seen from the place, lowest precedence first.
const LAYERS: [(&str, &str); 3] =
    [("org", "../org"), ("solution", "../org/solutions/billing"), ("repo", ".agent")];

/// A place of three layers, each with a `rules.md` that holds the layer's name.
fn layered<'a>(sandbox: &'a Sandbox, more_manifest: &str) -> Folder<'a> {
    let place = sandbox.place(&format!("{LAYERED}{more_manifest}"));
    for (name, folder) in LAYERS {
        place.write(&format!("{folder}/rules.md"), name);
    }
    place
}

/// The lines of `CLAUDE.md` that come from documents.
fn prose(place: &Folder) -> Vec<String> {
    let text = place.read("CLAUDE.md");
    let lines = text.lines().skip(2).filter(|line| !line.is_empty() && !line.starts_with("<!--"));
    lines.map(str::to_owned).collect()
}

/// The warnings and notes of a build that must succeed.
#[track_caller]
fn findings(place: &Folder) -> Vec<String> {
    diagnostics(&place.run("build --format json").exits(0))
}

/// The paths of the files below `folder`.
fn files(place: &Folder, folder: &str) -> Vec<String> {
    let files = place.tree().into_iter().filter(|(_, node)| *node != Node::Folder);
    files.filter_map(|(path, _)| Some(path.strip_prefix(folder)?.to_owned())).collect()
}

#[test]
fn prose_rises_by_precedence_through_the_layers_that_context_names() {
    let cases: [(_, &[_]); 6] = [
        ("{}", &["org", "solution", "repo"]),
        ("{precedence: [org, repo, solution]}", &["solution", "repo", "org"]),
        ("{context: [repo, org]}", &["org", "repo"]),
        ("{context: [org, repo]}", &["org", "repo"]),
        ("{precedence: [org, solution, repo], context: [repo, org]}", &["repo", "org"]),
        ("{context: []}", &[]),
    ];
    for (compose, expected) in cases {
        let sandbox = Sandbox::new();
        let place = layered(&sandbox, &format!("compose: {compose}\n"));

        place.build();

        assert_eq!(prose(&place), expected, "{compose}");
    }
}

#[test]
fn context_limits_documents_and_never_capabilities() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox, "compose: {context: [repo]}\n");
    place.skill("../org/skills/a", "Do it.\n").write("../org/mcp/a.yaml", "command: serve\n");

    place.build();

    assert_eq!(prose(&place), ["repo"]);
    assert_eq!(files(&place, ".claude/skills/"), ["a/SKILL.md"]);
    assert_eq!(place.json(".mcp.json"), json!({ "mcpServers": { "a": { "command": "serve" } } }));
}

#[test]
fn a_solution_that_is_not_extended_gives_nothing() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox, "");
    place.replace(".agent/manifest.yaml", ", solution: billing", "");
    place.skill("../org/solutions/billing/skills/a", "Do it.\n");

    place.build();

    assert_eq!(prose(&place), ["org", "repo"]);
    assert!(!place.exists(".claude"));
}

#[test]
fn within_a_layer_the_schema_leads_and_the_rest_follow_by_bytes() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let order = ["_schema", "10", "9", "Zebra", "_notes", "a-b", "a", "z", "é"];
    for name in order.iter().rev() {
        place.write(&format!(".agent/{name}.md"), name);
    }

    place.build();

    assert_eq!(prose(&place), order);
}

#[test]
fn for_one_name_the_highest_layer_wins_in_every_kind() {
    for (precedence, winner) in [
        ("repo, solution, org", "repo"),
        ("solution, org, repo", "solution"),
        ("org, repo, solution", "org"),
    ] {
        let sandbox = Sandbox::new();
        let place = layered(&sandbox, &format!("compose: {{precedence: [{precedence}]}}\n"));
        for (name, at) in LAYERS {
            place
                .skill(&format!("{at}/skills/a"), name)
                .write(&format!("{at}/subagents/a.yaml"), format!("description: d\nprompt: {name}"))
                .write(&format!("{at}/mcp/a.yaml"), format!("command: {name}"))
                .write(&format!("{at}/hooks/a.yaml"), format!("event: Stop\ncommand: {name}"));
        }

        place.build().says("note[shadowed]");

        for page in [".claude/skills/a/SKILL.md", ".claude/agents/a.md"] {
            assert_eq!(place.read(page).lines().last(), Some(winner));
        }
        assert_eq!(place.json(".mcp.json")["mcpServers"], json!({ "a": { "command": winner } }));
        assert_eq!(
            place.json(".claude/settings.json")["hooks"]["Stop"],
            json!([{ "hooks": [{ "type": "command", "command": winner }] }])
        );
    }
}

#[test]
fn the_winner_takes_no_field_and_no_asset_from_what_it_shadows() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox, "");
    place.skill("../org/skills/a", "Old.\n").write("../org/skills/a/files/old.md", "Old.\n");
    place.write("../org/mcp/a.yaml", "command: old\nargs: [--old]\n");
    place.skill(".agent/skills/a", "New.\n").write(".agent/mcp/a.yaml", "command: new\n");

    place.build();

    assert_eq!(files(&place, ".claude/skills/"), ["a/SKILL.md"]);
    assert_eq!(place.json(".mcp.json")["mcpServers"], json!({ "a": { "command": "new" } }));
}

#[test]
fn an_item_shadows_by_its_name_and_not_by_its_file() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox, "");
    place.write("../org/mcp/a.yaml", "command: old\n").write("../org/mcp/b.yaml", "command: b\n");
    place.write(".agent/mcp/b.yaml", "name: a\ncommand: new\n");

    assert_eq!(findings(&place), ["shadowed .agent/mcp/b.yaml"]);
    assert_eq!(
        place.json(".mcp.json")["mcpServers"],
        json!({ "a": { "command": "new" }, "b": { "command": "b" } })
    );
}

#[test]
fn shadowing_is_a_note_of_status_and_of_a_build_that_writes() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox, "");
    place.skill("../org/skills/a", "Old.\n").skill(".agent/skills/a", "New.\n");

    place.run("build --strict").exits(0).says("note[shadowed]");
    place.build().omits("shadowed");
    place.run("status").exits(0).says("note[shadowed]");
}

#[test]
fn a_document_replaces_a_lower_one_that_declares_the_same_id() {
    let cases: [(_, &[_]); 3] = [
        ("id: style", &["org", "solution", "Spaces.", "repo"]),
        ("id: style\ndelivery: never", &["org", "solution", "repo"]),
        ("id: other", &["Tabs.", "org", "solution", "Spaces.", "repo"]),
    ];
    for (front_matter, expected) in cases {
        let sandbox = Sandbox::new();
        let place = layered(&sandbox, "");
        place.write("../org/indent.md", "---\nid: style\n---\nTabs.\n");
        place.write(".agent/ours.md", format!("---\n{front_matter}\n---\nSpaces.\n"));

        place.build();

        assert_eq!(prose(&place), expected, "{front_matter}");
    }
}

#[test]
fn front_matter_never_reaches_the_context_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/a.md", "---\ntitle: A\ntags: [x]\nsidebar: 3\n---\nAbove.\n\n---\nBelow.\n");

    place.run("build --strict").exits(0);

    assert_eq!(prose(&place), ["Above.", "---", "Below."]);
}

#[test]
fn a_document_that_is_never_delivered_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.build();

    place.write(".agent/notes.md", "---\ndelivery: never\n---\nFor people.\n");

    place.run("check --strict").exits(0);
}

#[test]
fn a_project_document_compiles_with_a_warning_until_it_has_a_delivery() {
    for name in ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"] {
        let sandbox = Sandbox::new();
        let (place, file) = (sandbox.place(""), format!(".agent/{name}"));

        let run = place.write(&file, "Hello.\n").run("build --format json").exits(0);
        assert_eq!(diagnostics(&run.says("delivery: never")), [format!("project-document {file}")]);
        assert_eq!(prose(&place), ["Hello."]);

        for (delivery, expected) in [("always", "Hello."), ("never", "")] {
            place.write(&file, format!("---\ndelivery: {delivery}\n---\nHello.\n"));
            place.run("build --strict").exits(0);
            assert_eq!(prose(&place).concat(), expected);
        }
    }
}

#[test]
fn both_skill_layouts_give_the_same_artifacts_and_lock() {
    let fields = "name: ship\ndescription: Ships.\nallowed-tools: [Read]\nlicense: MIT\n";
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/skills/a/skill.yaml", fields)
        .write(".agent/skills/a/body.md", "# Ship\n\nRead ref/x.md.\n")
        .write(".agent/skills/a/files/ref/x.md", "Steps.\n")
        .build();
    assert_eq!(files(&place, ".claude/skills/"), ["ship/SKILL.md", "ship/ref/x.md"]);

    place
        .remove(".agent/skills/a")
        .write(".agent/skills/a/SKILL.md", format!("---\n{fields}---\n# Ship\n\nRead ref/x.md.\n"))
        .write(".agent/skills/a/ref/x.md", "Steps.\n");

    place.run("check --diff").exits(0);
}

#[test]
fn assets_are_copied_byte_for_byte_to_every_engine() {
    let assets: [(_, &[u8]); 5] = [
        ("a/b/deep.md", b"---\npaths: [x]\n---\n@alice {{engine}} ${HOME}"),
        ("windows.csv", b"\xef\xbb\xbfa,b\r\n"),
        (".env.example", b"KEY=\n"),
        ("empty", b""),
        ("logo.png", b"\x89PNG\r\n\x1a\n\0\xff"),
    ];
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n");
    place.append(".agent/skills/a/skill.yaml", "binary_assets: true\n");
    for (path, bytes) in assets {
        place.write(&format!(".agent/skills/a/files/{path}"), bytes);
    }

    place.build();

    let tree = place.tree();
    for folder in [".claude/skills/a", ".agents/skills/a"] {
        for (path, bytes) in assets {
            assert_eq!(
                tree[&format!("{folder}/{path}")],
                Node::File(bytes.into(), false),
                "{path}"
            );
        }
    }
    assert!(!place.read(".claude/skills/a/SKILL.md").contains("binary_assets"));
}

#[test]
fn what_systems_and_tools_leave_lying_around_is_no_asset() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n");
    for litter in [".DS_Store", "._run.py", "Thumbs.db", "desktop.ini", "__pycache__/a.pyc"] {
        place.write(&format!(".agent/skills/a/files/{litter}"), b"\xff");
    }

    place.run("build --strict").exits(0);

    assert_eq!(files(&place, ".claude/skills/"), ["a/SKILL.md"]);
}

#[cfg(unix)]
#[test]
fn a_link_that_stays_inside_its_layer_is_compiled_as_a_copy() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write(".agent/shared/x.md", "Shared.\n");
    place.link(".agent/x.md", "shared/x.md").link(".agent/skills/a/files/ref", "../../../shared");

    place.build();

    assert_eq!(prose(&place), ["Shared."]);
    assert_eq!(place.tree()[".claude/skills/a/ref/x.md"], Node::File("Shared.\n".into(), false));
}

#[test]
fn source_text_that_would_go_missing_is_a_warning() {
    #[rustfmt::skip]
    let cases = [
        ("subagents/b.md", "Review.", "ignored-file .agent/subagents/b.md"),
        ("mcp/b.json", "{}", "ignored-file .agent/mcp/b.json"),
        ("hooks/team/b.yaml", "event: Stop", "ignored-file .agent/hooks/team"),
        ("skills/b.md", "Do it.", "ignored-file .agent/skills/b.md"),
        ("skills/a/run.sh", "true", "ignored-file .agent/skills/a/run.sh"),
        ("b.md", "Text.\n\n```\ncode", "unclosed-block .agent/b.md:3"),
        ("b.md", "Text.\n\n<!-- draft", "unclosed-block .agent/b.md:3"),
        ("b.md", "Text.\n\n<pre>\ncode", "unclosed-block .agent/b.md:3"),
    ];
    for (file, text, expected) in cases {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.skill(".agent/skills/a", "Do it.\n").write(&format!(".agent/{file}"), text);

        assert_eq!(findings(&place), [expected]);
    }
}

/// A place that excludes `deploy`, the only skill of its org.
fn excluding_deploy(sandbox: &Sandbox) -> Folder<'_> {
    let place = layered(sandbox, "compose: {skills: {exclude: [deploy]}}\n");
    place.skill("../org/skills/deploy", "Run .claude/skills/deploy/run.sh.\n");
    place
}

#[test]
fn an_excluded_skill_reaches_no_engine_from_any_layer() {
    let sandbox = Sandbox::new();
    let place = excluding_deploy(&sandbox);
    place.skill(".agent/skills/deploy", "Ours.\n").skill("../org/skills/review", "Review.\n");

    place.run("build --strict").exits(0);

    assert_eq!(files(&place, ".claude/skills/"), ["review/SKILL.md"]);
    assert_eq!(files(&place, ".agents/skills/"), ["review/SKILL.md"]);
    assert_eq!(files(&place, ".gemini/commands/"), ["review.toml"]);
}

#[test]
fn an_exclusion_that_matches_no_skill_is_a_warning_with_the_nearest_name() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("compose:\n  skills:\n    exclude:\n      - a\n      - deployed\n");
    place.skill(".agent/skills/a", "Do it.\n").skill(".agent/skills/deploy", "Deploy.\n");

    let run = place.run("build --format json").exits(0).says("did you mean `deploy`?");

    assert_eq!(diagnostics(&run), ["exclude-unmatched .agent/manifest.yaml:5"]);
    assert_eq!(files(&place, ".claude/skills/"), ["deploy/SKILL.md"]);
}

#[test]
fn whatever_names_the_folder_of_an_excluded_skill_is_named_in_a_warning() {
    #[rustfmt::skip]
    let referrers = [
        ("hook `a`", "hooks/a.yaml", "", "event: Stop\ncommand: sh FOLDER/run.sh"),
        ("server `a`", "mcp/a.yaml", "", "command: FOLDER/serve"),
        ("server `a`", "mcp/a.yaml", "", "command: node\nargs: [FOLDER/serve.js]"),
        ("subagent `a`", "subagents/a.yaml", "", "description: d\nprompt: Read FOLDER/x.md."),
        ("skill `a`", "skills/a/SKILL.md", ":5", "---\ndescription: d\n---\nFirst.\nRead FOLDER/x.md."),
        ("document `a.md`", "a.md", ":2", "First.\nLook in FOLDER."),
    ];
    for (item, file, line, text) in referrers {
        for folder in [".claude/skills/deploy", ".agents/skills/deploy"] {
            let sandbox = Sandbox::new();
            let place = excluding_deploy(&sandbox);
            place.write(&format!(".agent/{file}"), text.replace("FOLDER", folder));

            let run = place.run("build --format json").exits(0).says(item).says(folder);

            assert_eq!(diagnostics(&run), [format!("exclude-referenced .agent/{file}{line}")]);
        }
    }
}

#[test]
fn a_longer_name_a_bare_name_and_text_that_is_not_compiled_are_no_reference() {
    let sandbox = Sandbox::new();
    let place = excluding_deploy(&sandbox);
    place
        .write(".agent/a.md", "We deploy with .claude/skills/deploy-fast/run.sh.\n")
        .write(".agent/b.md", "---\ndelivery: never\n---\nSee .claude/skills/deploy/.\n")
        .write("../org/hooks/a.yaml", "event: Stop\ncommand: .claude/skills/deploy/run.sh\n")
        .write(".agent/hooks/a.yaml", "event: Stop\ncommand: make deploy\n");

    assert_eq!(findings(&place), ["shadowed .agent/hooks/a.yaml"]);
}

#[test]
fn a_hook_that_names_an_excluded_skill_through_the_engines_name_is_a_warning() {
    let sandbox = Sandbox::new();
    let place = excluding_deploy(&sandbox);
    place.write(".agent/hooks/a.yaml", "event: Stop\ncommand: .{{engine}}/skills/deploy/run.sh\n");

    assert_eq!(findings(&place), ["exclude-referenced .agent/hooks/a.yaml"]);
}

#[test]
fn what_was_surely_meant_for_the_repo_layer_is_not_skipped_in_silence() {
    for (file, entry) in
        [("CLAUDE.md", "CLAUDE.md"), ("agents/a.md", "agents"), ("hooks.yaml", "hooks.yaml")]
    {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");

        let run = place.write(&format!(".agent/{file}"), "Text.\n").run("build --format json");

        assert_eq!(diagnostics(&run), [format!("ignored-file .agent/{entry}")]);
    }
}

#[test]
fn a_misspelled_grant_on_a_skill_is_a_warning() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .skill(".agent/skills/a", "Body.")
        .append(".agent/skills/a/skill.yaml", "allowedTools: Bash\n");

    place.build().says("warning[unsupported-key]").says("did you mean `allowed-tools`?");
}

#[test]
fn a_hash_sign_before_a_word_cuts_no_text() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    let subagent = "description: Fixes bugs # a comment\nprompt: Fix #12 and never push\n";
    place.write(".agent/subagents/a.yaml", subagent).run("build --strict").exits(0);
    let page = place.read(".claude/agents/a.md");
    assert!(page.ends_with("Fix #12 and never push\n") && !page.contains("a comment"), "{page}");
}

#[test]
fn front_matter_of_other_tools_builds() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    let fields = "globs: *.ts,**/*.tsx\nexpires: never\nsource: Confluence\nstatus: beta";
    place.write(".agent/a.md", format!("---\n{fields}\n---\nTyped.\n")).build();
    let rule = place.read(".claude/rules/a.md");
    assert!(
        rule.contains("*.ts") && rule.contains("**/*.tsx") && rule.contains("Typed."),
        "{rule}"
    );
}
