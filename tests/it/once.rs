//! For every set of targets, each item reaches each engine exactly once, or the build says so.

use agent_ctx::{Compiler, Place, Settings};

use crate::{
    support::{Folder, Node, Sandbox},
    targets::{ENGINES, aim, write_every_kind},
};

/// Who reads what, as the engines were seen or are documented to do. It is kept apart from the
/// registry on purpose. Paths joined by `+` count once together: one wins, or equal copies merge.
/// A path that ends in `*` is that level of a folder alone.
#[rustfmt::skip]
const READS: [(&str, &str); 8] = [
    ("claude", "CLAUDE.md .claude/skills/ .claude/commands/ .claude/agents/ .mcp.json .claude/settings.json"),
    ("gemini", "GEMINI.md .agents/skills/+.gemini/skills/+.gemini/commands/ .gemini/agents/ .gemini/settings.json"),
    ("antigravity", "AGENTS.md GEMINI.md .agents/skills/ .agents/rules/ .agents/agents/ .agents/mcp_config.json .agents/hooks.json"),
    ("agents", "AGENTS.md .agents/skills/"),
    ("codex", "AGENTS.md .agents/skills/ .codex/skills/ .codex/agents/ .codex/config.toml .codex/hooks.json"),
    ("copilot", "AGENTS.md+CLAUDE.md+GEMINI.md .github/skills/+.agents/skills/+.claude/skills/+.claude/commands/* .github/agents/+.claude/agents/ .mcp.json .github/hooks/ .claude/settings.json"),
    ("opencode", "AGENTS.md .opencode/skills/+.agents/skills/+.claude/skills/ .opencode/commands/ .opencode/agents/ opencode.json .opencode/plugins/"),
    ("cursor", "AGENTS.md CLAUDE.md .cursor/skills/ .agents/skills/ .claude/skills/ .codex/skills/ .cursor/commands/ .cursor/agents/+.claude/agents/ .cursor/mcp.json .cursor/hooks.json .claude/settings.json"),
];

/// The text that only one item holds, and that item's file.
const CANARIES: [(&str, &str); 7] = [
    ("canary-prose", "notes.md"),
    ("canary-skill", "SKILL.md"),
    ("canary-flat", "flat.md"),
    ("canary-nested", "nested.md"),
    ("canary-subagent", "critic.yaml"),
    ("canary-server", "docs.yaml"),
    ("canary-hook", "vet.yaml"),
];

fn is_at(path: &str, place: &str) -> bool {
    match place.strip_suffix('*') {
        Some(folder) => path.strip_prefix(folder).is_some_and(|rest| !rest.contains('/')),
        None => path.starts_with(place),
    }
}

fn members(set: usize) -> Vec<&'static str> {
    (0..8).filter(|bit| set >> bit & 1 == 1).map(|bit| ENGINES[bit]).collect()
}

/// Builds for `targets`, and compares what each of them reads with what is `meant` for it.
fn assert_once(place: &Folder, targets: &[&str], meant: &[&str]) {
    aim(place, &targets.join(", "));
    let opened = Place::open(&place.path).unwrap();
    let report = Compiler::new(Settings::default()).build(&opened).unwrap();
    let files = place.tree().into_iter().filter_map(|(path, node)| match node {
        Node::File(bytes, _) => Some((path, String::from_utf8(bytes).unwrap())),
        _ => None,
    });
    let files: Vec<_> = files.collect();

    let has_canary = |engine: &str, path: &str, text: &str, canary: &str| {
        if canary != "canary-hook" {
            return text.contains(canary);
        }
        let runs_it = || {
            let guards = place.json(".agents/guards/guards.json");
            guards["hooks"][0]["targets"].as_array().is_some_and(|it| it.contains(&engine.into()))
        };
        // A borrowed hook may end at once in this engine.
        let skip = format!("${}_PROJECT_DIR", engine.to_uppercase());
        let is_skipped = engine != "claude" && path.starts_with(".claude/") && text.contains(&skip);
        (text.contains(canary) && !is_skipped)
            || (text.contains(&format!("run.sh {engine} ")) && runs_it())
    };

    for (engine, reads) in READS.into_iter().filter(|(engine, _)| targets.contains(engine)) {
        for (canary, source) in CANARIES {
            let holds = |group: &&str| {
                let is_read = |path: &str| group.split('+').any(|place| is_at(path, place));
                files
                    .iter()
                    .any(|(path, text)| is_read(path) && has_canary(engine, path, text, canary))
            };
            let copies = reads.split(' ').filter(holds).count();
            let is_warned = |code: &str| {
                report.diagnostics().iter().any(|found| {
                    let is_about = found.file().is_some_and(|file| file.ends_with(source))
                        || (source == "notes.md"
                            && found.file().is_some_and(|file| !file.contains('/')));
                    found.code() == code
                        && is_about
                        && found.message().contains(&format!("({engine})"))
                })
            };
            let is_sound = match (meant.contains(&engine), copies) {
                (true, 0) if engine == "agents" && source == "vet.yaml" => report
                    .diagnostics()
                    .iter()
                    .any(|it| it.message().contains("no rule and no hook")),
                (true, 0) => is_warned("unsupported-kind"),
                (true, 1) => true,
                (true, _) => is_warned("duplicated") && !source.ends_with("yaml"),
                (false, _) => is_warned("leaked") == (copies > 0),
            };
            assert!(
                is_sound,
                "{engine} of {targets:?} has {copies} of {canary}, which is for {meant:?}"
            );
        }
    }
}

#[test]
fn every_set_of_targets_gets_each_item_once_or_a_warning() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    write_every_kind(&place, "");
    // In this order each set differs from the last by one target, so pruning is under test too.
    for set in (1..256).map(|step| step ^ (step >> 1)) {
        assert_once(&place, &members(set), &ENGINES);
    }
}

#[test]
fn an_item_for_some_targets_reaches_no_other_without_a_warning() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let alone = (0..8).map(|bit| (255, 1 << bit));
    let mixed = (1..64).map(|step| (step * 37 % 255 + 1, step * 101 % 255 + 1));
    for (targets, meant) in alone.chain(mixed) {
        let meant = members(meant);
        write_every_kind(&place, &format!("targets: [{}]\n", meant.join(", ")));
        assert_once(&place, &members(targets), &meant);
    }
}
