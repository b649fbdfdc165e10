//! Front matter that an engine would misread or pass over.

use super::{MANIFEST, NONE, lint, skill};

const SKILL: &str = ".agents/skills/pdf/SKILL.md";

fn with(fields: &str) -> Vec<String> {
    lint(&[(SKILL, &skill(fields, "Text."))])
}

#[test]
fn a_skill_needs_a_name_that_every_engine_takes() {
    assert_eq!(with("name: pdf\ndescription: Reads."), NONE);
    for name in ["name: PDF_Tools", "name: other", "license: MIT"] {
        let found = with(&format!("{name}\ndescription: Reads."));
        assert!(
            matches!(&found[..], [one] if one.starts_with("dropped-skill")),
            "{name}: {found:?}"
        );
    }
    let named = |name: &str| {
        let text = skill(&format!("name: {name}\ndescription: Reads."), "Text.");
        lint(&[(&format!(".agents/skills/{name}/SKILL.md"), &text)]).len()
    };
    assert_eq!([named(&"a".repeat(64)), named(&"a".repeat(65))], [0, 1]);
}

#[test]
fn a_skill_needs_a_description_within_the_ceiling() {
    let described = |length| with(&format!("name: pdf\ndescription: {}", "字".repeat(length)));
    assert_eq!(described(1024), NONE);
    assert_eq!(described(1025), [format!("dropped-skill {SKILL}:3")]);
    assert_eq!(with("name: pdf"), [format!("dropped-skill {SKILL}:1")]);
}

#[test]
fn a_description_that_yaml_rejects_or_cuts_is_found() {
    assert_eq!(
        with("name: pdf\ndescription: Use when: asked"),
        [format!("dropped-skill {SKILL}:3")]
    );
    assert_eq!(
        with("name: pdf\ndescription: Fixes bug #12"),
        [format!("cut-by-comment {SKILL}:3")]
    );
    assert_eq!(with("name: pdf\ndescription: \"Use when: bug #12\""), NONE);
}

#[test]
fn a_key_of_a_skill_may_nearly_be_one() {
    let keyed = |key| with(&format!("name: pdf\ndescription: Reads.\n{key}: Read"));
    assert_eq!(keyed("allowed_tools"), [format!("near-miss-key {SKILL}:4")]);
    assert_eq!(keyed("allowed-tools"), NONE);
    assert_eq!(keyed("author"), NONE);
}

#[test]
fn a_key_of_a_document_may_nearly_be_one() {
    let keyed = |field| lint(&[(MANIFEST, ""), (".agent/a.md", &skill(field, "Text."))]);
    for field in ["summry: Money", "path: src/**"] {
        assert_eq!(keyed(field), ["near-miss-key .agent/a.md:2"], "{field}");
    }
    assert_eq!(keyed("delivry: never"), ["unknown-key .agent/a.md:2"]);
    assert_eq!(keyed("reviewed: yes"), NONE);
}

#[test]
fn a_subagent_has_tools_and_no_allowed_tools() {
    let keyed = |field| lint(&[(".claude/agents/a.md", &skill(field, "Text."))]);
    assert_eq!(keyed("allowedTools: Read"), ["near-miss-key .claude/agents/a.md:2"]);
    assert_eq!(keyed("tools: Read"), NONE);
}
