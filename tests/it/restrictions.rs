//! A restriction holds in each form in which people write it, or the build stops.

use crate::{
    records::org_and_place,
    support::{Folder, Sandbox},
};

const SKILL: &str = "---\ndescription: Pays.\n---\nPay.\n";
const RESTRICTED: &str = "---\nclassification: restricted\n---\nPRIVATE\n";

fn with_role<'a>(sandbox: &'a Sandbox, role: &str) -> Folder<'a> {
    let place = sandbox.place("targets: [claude]\ncompose: {role: dev}\n");
    place.write(".agent/opencontext.yaml", format!("roles: {{dev: {{include: ['*'], {role}}}}}"));
    place
}

#[test]
fn a_draft_does_not_take_the_place_of_what_is_in_force() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    org.write("tls.md", "---\nid: tls\n---\nUse TLS.\n").write("skills/pay/SKILL.md", SKILL);
    place.write(".agent/tls.md", "---\nid: tls\nstatus: rejected\n---\nUse nothing.\n");
    place.write(".agent/skills/pay/SKILL.md", "---\ndescription: New.\nstatus: draft\n---\nNew.\n");
    place.build();

    let context = place.read("CLAUDE.md");
    assert!(context.contains("Use TLS.") && !context.contains("Use nothing."), "{context}");
    assert!(place.read(".claude/skills/pay/SKILL.md").contains("Pay."));
}

#[test]
fn a_skill_is_left_out_for_a_restriction_in_any_of_its_files() {
    let cases = [
        ("SKILL.md", "---\ndescription: Pays.\ndelivery: never\n---\nPay.\n"),
        ("SKILL.md", "---\ndescription: Pays.\ndraft: true\n---\nPay.\n"),
        ("rates.md", RESTRICTED),
        ("rates.json", r#"{"classification": "confidential"}"#),
    ];
    for (file, text) in cases {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]\n");
        place.write(".agent/skills/pay/SKILL.md", SKILL).build();
        assert!(place.exists(".claude/skills/pay/SKILL.md"));

        place.write(&format!(".agent/skills/pay/{file}"), text).build();
        assert!(!place.exists(".claude/skills/pay"), "{text}");
    }
}

#[cfg(unix)]
#[test]
fn a_skill_that_links_to_a_document_is_excluded_with_it() {
    let sandbox = Sandbox::new();
    let place = with_role(&sandbox, "exclude: [rates]");
    place.write(".agent/rates.md", "PRIVATE\n").write(".agent/skills/pay/SKILL.md", SKILL);
    place.link(".agent/skills/pay/rates.md", "../../rates.md").build();
    assert!(!place.exists(".claude/skills/pay"));
}

#[test]
fn a_document_is_withheld_or_refused_however_its_restriction_is_written() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    place.write(".agent/open.md", "Open.\n");
    for fields in ["metadata: {classification: restricted}", "draft: true"] {
        place.write(".agent/a.md", format!("---\n{fields}\n---\nPRIVATE\n")).build();
        assert!(!place.read("CLAUDE.md").contains("PRIVATE"), "{fields}");
    }
    for (text, error) in [
        ("---\ndeny: [sales]\n---\nPRIVATE\n", "no effect outside `permissions`"),
        (&format!("<!-- lint-disable -->\n{RESTRICTED}"), "not in YAML front matter"),
        ("+++\nclassification = \"restricted\"\n+++\nPRIVATE\n", "not in YAML front matter"),
    ] {
        place.write(".agent/a.md", text).refuses("build").says(error).omits("PRIVATE");
    }
}

#[test]
fn an_exclusion_that_names_a_skill_in_another_way_is_refused() {
    let sandbox = Sandbox::new();
    let place = with_role(&sandbox, "exclude: [pay]");
    place.write(".agent/skills/pay/SKILL.md", SKILL);
    place.refuses("build").says("did you mean `skills.pay`?");

    place.remove(".agent/opencontext.yaml");
    place.write(".agent/manifest.yaml", "compose: {skills: {exclude: [skills/pay]}}");
    place.refuses("build").says("did you mean `pay`?");
}

#[test]
fn a_redaction_that_cannot_reach_into_a_format_stops_the_build() {
    for (file, text) in
        [("a.toml", "[card]\npin = '4821'"), ("a.jsonl", r#"{"card":{"pin":4821}}"#)]
    {
        let sandbox = Sandbox::new();
        let place = with_role(&sandbox, "redact: [{path: card.pin}]");
        place.write(file, text).write(".agent/a.md", format!("---\nsource: {file}\n---\n"));
        place.refuses("build").says("the redaction of `card.pin` cannot apply").omits("4821");
    }
}

#[test]
fn a_decision_is_withheld_for_a_label_in_its_header_lines_or_for_delivery_never() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    let record = |header: &str, text: &str| {
        format!(
            "# {text}\n\nDate: 2026-01-05\n{header}\n## Status\n\nAccepted\n\n## Decision\n\n{text}\n"
        )
    };
    org.write("adr/0001-a.md", record("", "Open rule"));
    org.write("adr/0002-b.md", record("Classification: restricted\n", "PRIVATE"));
    org.write("adr/0003-c.md", format!("---\ndelivery: never\n---\n{}", record("", "PRIVATE")));
    place.build();

    let context = place.read("CLAUDE.md");
    assert!(context.contains("Open rule") && !context.contains("PRIVATE"), "{context}");
}
