//! Several solutions, `subdir`, `compose.exclude`, Markdown subagents, and an org's `packages.yaml`.

use serde_json::json;

use super::{MANIFEST, place_with, plugin, skill};
use crate::support::{Sandbox, page, pinned};

#[test]
fn solutions_add_up_in_order_and_each_brings_its_decisions() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write(
        "agents/_schema.md",
        "## Pattern bindings\n\n```yaml\nbackend: files\ndecision-log: {path: adr}\n```\n",
    );
    for name in ["backend", "security", "web"] {
        org.write(&format!("agents/solutions/{name}/skills/a/SKILL.md"), skill("A.", name));
        let record =
            format!("---\nstatus: accepted\nscope: {name}\ndate: 2026-01-01\n---\n# Of {name}\n");
        org.write(&format!("agents/adr/{name}.md"), record);
    }
    org.commit();
    let manifest = pinned("main").replace("acme]", "acme, solution: backend, solution: security]");
    let place = sandbox.place(&format!("{manifest}    subdir: agents\ndecisions_cache: true\n"));

    place.build();
    assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "security");
    let context = place.read("CLAUDE.md");
    assert!(
        context.contains("Of backend")
            && context.contains("Of security")
            && !context.contains("Of web")
    );

    place
        .append(MANIFEST, "compose: {precedence: [repo, 'solution:backend', solution, org]}\n")
        .build();
    assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "backend");
}

#[test]
fn any_kind_can_be_excluded_and_the_teams_own_item_wins() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "p").write("skills/plan/SKILL.md", skill("Plans.\nlocked: true", "Theirs."));
    let place = place_with(&sandbox, "trust: true");
    place
        .write(".agent/skills/plan/SKILL.md", skill("Plans.", "Ours."))
        .write(".agent/old.md", "Old.");
    place.append(
        MANIFEST,
        "compose: {exclude: [mcp/db, hooks/*, commands/ship, subagents/critic, documents/old]}\n",
    );

    place.run("build --strict").exits(0);

    assert_eq!(page(&place, ".claude/skills/plan/SKILL.md").1, "Ours.");
    assert!(
        [".mcp.json", ".claude/settings.json", ".claude/commands", ".claude/agents"]
            .iter()
            .all(|it| !place.exists(it))
    );
    assert!(!place.read("CLAUDE.md").contains("Old."));
    place.replace(MANIFEST, "critic", "critik").refuses("build").says("`critic`");
}

#[test]
fn a_subagent_may_be_markdown_with_front_matter() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let keys = "name: critic\ndescription: Use when: asked\ntools: Read, Grep\ncolor: red\ntargets: [claude]";
    place
        .write(".agent/subagents/a.md", format!("---\n{keys}\n---\nLook.\n"))
        .run("build --strict")
        .exits(0);

    let fields = json!({ "name": "critic", "description": "Use when: asked", "tools": ["Read", "Grep"], "color": "red" });
    assert_eq!(page(&place, ".claude/agents/critic.md"), (fields, "Look.".to_owned()));
    assert!(!place.exists(".gemini/agents"));
    place.replace(".agent/subagents/a.md", "tools:", "tool:").refuses("build").says("`tools`");
}

#[test]
fn an_org_gives_packages_to_every_place_and_limits_the_others() {
    let sandbox = Sandbox::new();
    let (org, tools) = (sandbox.repository("org"), plugin(&sandbox, "tools"));
    plugin(&sandbox, "approved-a");
    plugin(&sandbox, "other");
    let commit = tools.git(&["rev-parse", "HEAD"]);
    let list = format!(
        "packages: [{{package: tools, repo: ../tools, ref: {commit}}}]\nallow: [../approved-*]"
    );
    org.write("packages.yaml", &list).commit();
    let place = sandbox.place(&pinned("main"));

    place.build();

    assert!(place.exists(".claude/skills/plan"));
    place.run("status").exits(0).prints("package:tools");
    place.refuses("remove tools").says("compose.exclude");
    place.refuses("add ../other").says("error[package-not-allowed]");
    place.run("add ../approved-a --prefix a-").exits(0);
    place
        .replace(MANIFEST, "../approved-a", "../other")
        .refuses("build")
        .says("error[package-not-allowed]");
    org.write("packages.yaml", list.replace(&commit, "main")).commit();
    place.refuses("refresh").says("packages.yaml:1").says("full SHA");
}
