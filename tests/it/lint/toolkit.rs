//! The layer of skills in `templates/toolkit`.

use std::{fs, path::Path};

use crate::support::Sandbox;

const TOOLKIT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/toolkit");
const SKILLS: [&str; 5] = [
    "agent-memory",
    "decisions-consistency-check",
    "deliver-skill",
    "scaffold-layer",
    "triage-proposals",
];

fn text(skill: &str) -> String {
    fs::read_to_string(Path::new(TOOLKIT).join("skills").join(skill).join("SKILL.md")).unwrap()
}

#[test]
fn it_builds_and_lints_clean_for_every_engine() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    for skill in SKILLS {
        org.write(&format!("skills/{skill}/SKILL.md"), text(skill));
    }
    org.run("lint --strict").exits(0).prints("0 errors, 0 warnings in 5 files");
    for target in
        ["claude", "gemini", "codex", "copilot", "cursor", "opencode", "antigravity", "agents"]
    {
        let place = sandbox.folder(target);
        let source = "extends: [org: kit]\nsources: {\"org:kit\": {path: ../org}}";
        place.write(".agent/manifest.yaml", format!("{source}\ntargets: [{target}]\n"));
        place.run("build --strict").exits(0);
        place.run("lint --strict").exits(0);
        assert_eq!(place.tree().keys().filter(|path| path.ends_with("/SKILL.md")).count(), 5);
    }
}

#[test]
fn every_command_and_flag_that_a_skill_names_exists() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("here");
    for skill in SKILLS {
        let text = text(skill);
        let spans: Vec<_> = text.split('`').skip(1).step_by(2).collect();
        assert!(text.contains("`agent-ctx "), "{skill} calls no command");
        let mut helps = String::new();
        for call in spans.iter().filter_map(|span| span.strip_prefix("agent-ctx ")) {
            let words = call.split(' ').take_while(|word| !word.starts_with(['-', '<']));
            let command = words.collect::<Vec<_>>().join(" ");
            let run = folder.run(&format!("{command} --help")).exits(0);
            let help = run.prints(&format!("agent-ctx {command}")).stdout;
            for flag in call.split(' ').filter(|word| word.starts_with("--")) {
                assert!(help.contains(&format!("{flag} ")), "{skill}: {call}");
            }
            helps += &help;
        }
        for flag in spans.iter().filter(|span| span.starts_with("--")) {
            assert!(helps.contains(flag), "{skill}: {flag}");
        }
    }
}
