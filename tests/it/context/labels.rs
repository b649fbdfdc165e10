//! A restriction holds in a build, or what it restricts is left out, or the build stops.

use serde_json::json;

use super::project;
use crate::support::{Folder, LAYERED, Node, Sandbox};

/// The words of `all` that any artifact holds after a strict build.
fn committed(place: &Folder, all: &str) -> String {
    place.run("build --strict").exits(0);
    let is_artifact = |path: &str| path.starts_with('.') || path.ends_with("DE.md");
    let artifacts = place
        .tree()
        .into_iter()
        .filter(|(path, _)| is_artifact(path) && !path.starts_with(".agent/"));
    let texts: Vec<_> = artifacts
        .filter_map(|(_, node)| match node {
            Node::File(bytes, _) => String::from_utf8(bytes).ok(),
            _ => None,
        })
        .collect();
    let found = all.split(' ').filter(|word| texts.iter().any(|text| text.contains(word)));
    found.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_label_of_a_named_file_wins_if_it_is_stricter() {
    for (document, file) in [
        ("source: docs/a.md", "docs/a.md"),
        ("source: docs/a.md#Plan", "docs/a.md"),
        ("source: docs/a.md:6", "docs/a.md"),
        ("content_uri: texts/a.md", ".agent/texts/a.md"),
    ] {
        for (label, expected) in [
            ("classification: restricted", ""),
            ("Classification: Confidential", ""),
            ("permissions: {read: [lead]}", ""),
            ("classification: public", "PLAN"),
            ("permissions: [network]", "PLAN"),
        ] {
            let sandbox = Sandbox::new();
            let place = sandbox.place("");
            place.page(".agent/a.md", &format!("classification: public\n{document}"), "");
            place.page(file, label, "# Plan\nPLAN");
            assert_eq!(committed(&place, "PLAN"), expected, "{document} with {label}");
        }

        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.page(".agent/a.md", document, "").page(file, "trust: untrusted", "# Plan\nPLAN");
        place.build();
        let context = place.read("CLAUDE.md");
        assert!(context.split_once("<untrusted-content>").unwrap().1.contains("PLAN"), "{context}");

        for unreadable in ["classification: secret", "clasification: restricted", "trust: a: b"] {
            place
                .page(file, unreadable, "# Plan\nPLAN")
                .refuses("build")
                .says("a.md:2")
                .omits("PLAN");
        }
    }
}

#[test]
fn a_named_file_keeps_the_restrictions_of_its_collection_and_its_id() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    let policy = "collections: {hr: {source: hr/*.md, classification: restricted}}
roles: {dev: {include: ['*'], exclude: [pricing]}}";
    org.write("opencontext.yaml", policy)
        .write("hr/pay.md", "PAY")
        .write("library/pricing.md", "PRICE");
    org.page("solutions/billing/a.md", "source: hr/pay.md", "");
    org.page("b.md", "content_uri: library/pricing.md", "").write("c.md", "OPEN");
    let place = sandbox.place(&format!("{LAYERED}compose: {{role: dev}}"));
    assert_eq!(committed(&place, "PAY PRICE OPEN"), "OPEN");
}

#[test]
fn a_plain_project_keeps_the_label_behind_a_content_uri() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*']}}");
    project.page("texts/a.md", "classification: restricted", "PLAN");
    project.write("docs/a.yaml", "content_uri: texts/a.md");
    project.context("resolve --role r").exits(0).omits("PLAN");
    assert_eq!(project.answer("get docs.a")["classification"], "restricted");
}

#[test]
fn every_kind_of_item_is_governed() {
    let all = "SKILL-TEXT ASSET COMMAND PROMPT SERVER HOOK";
    let roles = "roles: {dev: {include: [a]}, lead: {max_classification: restricted}}";
    for (label, role, expected) in [
        ("classification: restricted", "", ""),
        ("classification: restricted", "dev", ""),
        ("classification: restricted", "lead", all),
        ("classification: internal", "dev", all),
        ("permissions: {read: [lead]}", "dev", ""),
        ("permissions: {deny: dev}", "dev", ""),
        ("permissions: {deny: dev}", "lead", all),
        ("trust: untrusted", "lead", ""),
        ("status: draft", "", ""),
        ("status: active", "", all),
    ] {
        let sandbox = Sandbox::new();
        let compose =
            if role.is_empty() { String::new() } else { format!("compose: {{role: {role}}}") };
        let place = sandbox.place(&format!("targets: [claude]\n{compose}"));
        place
            .write(".agent/opencontext.yaml", roles)
            .page(".agent/skills/a/SKILL.md", &format!("description: A.\n{label}"), "SKILL-TEXT")
            .write(".agent/skills/a/b.txt", "ASSET")
            .page(".agent/commands/c.md", label, "COMMAND")
            .write(".agent/subagents/s.yaml", format!("description: S.\nprompt: PROMPT\n{label}"))
            .write(".agent/mcp/m.yaml", format!("command: SERVER\n{label}"))
            .write(".agent/hooks/h.yaml", format!("event: Stop\ncommand: HOOK\n{label}"));
        assert_eq!(committed(&place, all), expected, "{label} for `{role}`");
    }
}

#[test]
fn a_skill_is_left_out_by_its_metadata_its_layers_default_or_a_role() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\ncompose: {role: dev}");
    let dev = "roles: {dev: {exclude: [skills.b]}}\n";
    place.write(".agent/opencontext.yaml", dev).skill(".agent/skills/b", "ROLE");
    place.page(
        ".agent/skills/a/SKILL.md",
        "description: A.\nmetadata: {classification: confidential}",
        "META",
    );
    place.page(
        ".agent/skills/c/SKILL.md",
        "description: C.\npermissions: [network]\nstatus: beta",
        "PLAIN",
    );
    place.write(".agent/hooks/h.yaml", "event: Stop\ncommand: GUARD");
    place.build().says("left out 2 skills: 1 classification-denied, 1 scope-exclusion");
    assert_eq!(committed(&place, "META ROLE PLAIN GUARD"), "PLAIN GUARD");
    place.append(".agent/opencontext.yaml", "defaults: {classification: confidential}");
    assert_eq!(committed(&place, "META ROLE PLAIN GUARD"), "GUARD");
}

#[test]
fn a_place_whose_documents_differ_by_role_must_name_one() {
    for (role, fields) in [
        ("exclude: [a]", "content: {pin: SECRET}"),
        ("redact: [path: pin]", "content: {pin: SECRET}"),
        ("", "content: {pin: SECRET}\npermissions: {deny: [dev]}"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(
            ".agent/opencontext.yaml",
            format!("roles: {{dev: {{include: ['*'], {role}}}}}"),
        );
        place.page(".agent/a.md", &format!("{fields}\npaths: [src/**]"), "");
        place.refuses("build").says("`a.md`").says("compose.role: NAME").says("role: \"*\"");
        place.run("route src/a.rs").exits(0).omits("SECRET");

        place.write(".agent/manifest.yaml", "compose: {role: dev}");
        assert_eq!(committed(&place, "SECRET"), "");
        place.write(".agent/manifest.yaml", "compose: {role: '*'}");
        assert_eq!(committed(&place, "SECRET"), "SECRET");
        place.run("route src/a.rs").exits(0).prints("SECRET");
    }
}

#[test]
fn a_role_that_touches_nothing_compiled_needs_no_naming() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(
        ".agent/opencontext.yaml",
        "roles: {dev: {exclude: [pay, elsewhere], redact: [path: pin]}}",
    );
    place.page(".agent/pay.md", "classification: restricted", "PAY").write(".agent/a.md", "OPEN");
    assert_eq!(committed(&place, "PAY OPEN"), "OPEN");
}

#[test]
fn a_redaction_reaches_into_a_data_file() {
    let yaml = "# The PIN is 1234.\ncard: {name: Ada, pin: 1234}\n";
    let json = r#"{"card": {"name": "Ada", "pin": 1234}}"#;
    let object = r#"{"content": {"card": {"name": "Ada", "pin": 1234}}}"#;
    for (field, file, text) in [
        ("content_uri: a.yaml", ".agent/a.yaml", yaml),
        ("content_uri: a.json", ".agent/a.json", json),
        ("source: data/a.json", "data/a.json", json),
        ("source: data/a.json", "data/a.json", object),
        ("source: data/a.yml", "data/a.yml", yaml),
    ] {
        for (own, shared) in [("redact: [path: card.pin]", ""), ("", "redact: [path: card.pin]")] {
            let sandbox = Sandbox::new();
            let place = sandbox.place("");
            place.write(file, text).write(".agent/opencontext.yaml", shared);
            place.page(".agent/a.md", &format!("{field}\n{own}"), "");
            assert_eq!(committed(&place, "Ada 1234"), "Ada", "{field}");
            assert_eq!(place.answer("resolve")["objects"][0]["redacted"], json!(["card.pin"]));
        }
    }
}

#[test]
fn a_data_file_that_no_rule_touches_stays_as_it_is_written() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write("a.yaml", "# Kept.\nk:   1.10\n")
        .write(".agent/opencontext.yaml", "redact: [path: pin]");
    place.page(".agent/library/a.md", "source: a.yaml", "").build();
    assert_eq!(place.read(".agents/context/a.md"), "# Kept.\nk:   1.10\n");
}

#[test]
fn a_redaction_that_cannot_apply_is_an_error() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write("a.yaml", "card:\n  pin:\n  - 1234\n")
        .write("b.yaml", "pin: 1234\n---\npin: 1234\n");
    for (fields, text, message) in [
        ("redact: [path: pin]", "pin: 1234", "matches nothing"),
        ("redact: [path: emial]\ncontent: {email: 1234}", "", "did you mean `email`?"),
        ("redact: [path: card.pin]\nsource: a.yaml:3", "", "cannot apply"),
        ("redact: [path: pin]\nsource: b.yaml", "", "cannot apply"),
    ] {
        place.page(".agent/a.md", fields, text).refuses("build").says(message).omits("1234");
    }
    place.write(".agent/opencontext.yaml", "redact: [path: card.pin]");
    place.page(".agent/a.md", "source: a.yaml:3", "").refuses("build").says("cannot apply");
}

#[test]
fn a_committed_file_holds_a_mask_in_place_of_a_hash() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.page(".agent/a.md", "content: {pin: '1234'}\nredact: [{path: pin, mode: hash}]", "");
    assert_eq!(committed(&place, "1234 sha256: [REDACTED]"), "[REDACTED]");
    place.context("resolve --format json").exits(0).prints("\"pin\": \"sha256:03ac6742");
}

#[test]
fn only_a_successor_that_is_delivered_retires_a_document() {
    for (fields, text, expected) in [
        ("status: draft", "NEW", "OLD"),
        ("status: rejected", "NEW", "OLD"),
        ("classification: restricted", "NEW", "OLD"),
        ("approval: {required: true}", "NEW", "OLD"),
        ("targets: [codex]", "NEW", "OLD"),
        ("status: approved", "", "OLD"),
        ("status: approved", "NEW", "NEW"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        place.page(".agent/tls.md", "paths: [src/**]", "OLD");
        place.page(".agent/new.md", &format!("supersedes: [tls]\n{fields}"), text);
        assert_eq!(committed(&place, "OLD NEW"), expected, "{fields}");
        assert_eq!(place.run("route src/a.rs").exits(0).stdout.contains("OLD"), expected == "OLD");
    }
}

#[test]
fn a_successor_retires_a_whole_chain_in_its_own_engines() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, gemini]");
    place.write(".agent/a.md", "FIRST").page(
        ".agent/b.md",
        "supersedes: a\nstatus: retired",
        "SECOND",
    );
    place.page(".agent/c.md", "supersedes: b\ntargets: [claude]", "THIRD").build();
    let words = |file| ["FIRST", "SECOND", "THIRD"].map(|word| place.read(file).contains(word));
    assert_eq!(
        [words("CLAUDE.md"), words("GEMINI.md")],
        [[false, false, true], [true, false, false]]
    );
}

#[test]
fn a_near_miss_of_a_restriction_is_an_error() {
    let skill = |field: &str| format!("---\ndescription: A.\n{field}\n---\nText.");
    let page = |field: &str| format!("---\n{field}\n---\nText.");
    for (file, text, meant) in [
        ("a.md", page("permisions: {read: [dev]}"), "permissions"),
        ("a.md", page("permission: {read: [dev]}"), "permissions"),
        ("a.md", page("trsut: untrusted"), "trust"),
        ("a.md", page("stauts: draft"), "status"),
        ("a.md", page("delivry: never"), "delivery"),
        ("a.md", page("classifcation: secret"), "classification"),
        ("a.md", page("target: claude"), "targets"),
        ("a.md", page("supercedes: [pricing]"), "supersedes"),
        ("a.md", page("supersedes: [pricng]"), "pricing"),
        ("a.md", page("redcat: [path: a]"), "redact"),
        ("a.md", page("permissions: {deny: [contracter]}"), "contractor"),
        ("skills/a/SKILL.md", skill("clasification: restricted"), "classification"),
        ("skills/a/SKILL.md", skill("disallowedTools: Bash"), "disallowed-tools"),
        ("skills/a/SKILL.md", skill("disable_model_invocation: true"), "disable-model-invocation"),
        ("commands/a.md", page("trsut: untrusted"), "trust"),
        ("permission.yaml", "deny: [WebFetch]".into(), "permissions.yaml"),
        ("permissions.json", "{}".into(), "permissions.yaml"),
        ("permissions.yaml.txt", "deny: [WebFetch]".into(), "permissions.yaml"),
        ("open-context.yml", "roles: {}".into(), "opencontext.yaml"),
        ("opencontext.yaml", "roles: {dev: {exclude: [priceing]}}".into(), "pricing"),
        ("opencontext.yaml", "roles: {dev: {exclude: [pricing.md]}}".into(), "pricing"),
        ("opencontext.yaml", "roles: {dev: {exclude: [sales]}}".into(), "sales.*"),
        ("opencontext.yaml", "roles: {dev: {exclude: [slaes.*]}}".into(), "sales.*"),
        ("opencontext.yaml", "redact: [path: contact.emial]".into(), "email"),
        ("manifest.yaml", "compose: {skills: {exclude: [relaese]}}".into(), "release"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("compose: {role: '*'}");
        place
            .write(".agent/opencontext.yaml", "roles: {contractor: {}}")
            .write(".agent/pricing.md", "P.");
        place
            .shelve("sales/leads", "content: {contact: {email: a}}", "")
            .skill(".agent/skills/release", "R.");
        place.write(&format!(".agent/{file}"), text);
        place.refuses("build").says(&format!("did you mean `{meant}`?"));
    }
}

#[test]
fn another_word_is_no_near_miss() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("compose: {role: dev}");
    place.write(
        ".agent/opencontext.yaml",
        "roles: {dev: {include: ['*'], exclude: [api-v1, other.*]}}",
    );
    place.page(
        ".agent/api-v2.md",
        "rust: 1.89\nreact: 19\nstats: none\ntarget: vscode\npath: a",
        "TEXT",
    );
    assert_eq!(committed(&place, "TEXT"), "TEXT");
}
