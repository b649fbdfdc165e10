//! The files in `templates/`, put to use with real git.

use std::fs::File;

use serde_json::Value;

use crate::support::{Run, Sandbox, listen};

const ATTRIBUTES: &str = include_str!("../../templates/gitattributes.sample");
const WORKFLOW: &str = include_str!("../../templates/ci-snippet.yaml");

#[test]
fn the_attributes_mark_generated_prose_and_nothing_that_runs() {
    let prose = [
        ".agents/skills/a/SKILL.md",
        ".agents/skills/a/ref/notes.md",
        ".claude/agents/reviewer.md",
        ".claude/skills/a/SKILL.md",
        ".claude/skills/a/ref/notes.md",
        ".gemini/agents/reviewer.md",
        ".gemini/commands/a.toml",
        "CLAUDE.md",
        "GEMINI.md",
    ];
    for folder in ["root", "root/services/api"] {
        let sandbox = Sandbox::new();
        let (root, place) = (sandbox.repository("root"), sandbox.folder(folder));
        root.write(".gitattributes", ATTRIBUTES);
        place
            .write(".agent/manifest.yaml", "")
            .write(".agent/rules.md", "Rule.\n")
            .skill(".agent/skills/a", "Body.\n")
            .write(".agent/skills/a/files/ref/notes.md", "Notes.\n")
            .write(".agent/skills/a/files/scripts/run.sh", "echo\n")
            .write(".agent/subagents/reviewer.yaml", "description: Reviews.\nprompt: Review.\n")
            .write(".agent/mcp/docs.yaml", "command: serve\n")
            .write(".agent/hooks/guard.yaml", "event: PreToolUse\ncommand: guard\n")
            .build();

        let files = place.git(&["ls-files", "--others"]);
        let mut query = vec!["check-attr", "linguist-generated", "--"];
        query.extend(files.lines());
        let answers = place.git(&query);

        let marked =
            answers.lines().filter_map(|line| line.strip_suffix(": linguist-generated: set"));
        assert_eq!(marked.collect::<Vec<_>>(), prose, "in {folder}");
    }
}

/// The workflow, and its last step.
fn workflow() -> (Value, Value) {
    let workflow: Value = serde_saphyr::from_str(WORKFLOW).unwrap();
    let step = workflow["jobs"]["check"]["steps"].as_array().unwrap().last().unwrap().clone();
    (workflow, step)
}

#[test]
fn the_workflow_installs_exactly_this_version() {
    let (workflow, _) = workflow();

    assert_eq!(workflow["env"]["AGENT_CTX_VERSION"], env!("CARGO_PKG_VERSION"));
    let install = workflow["jobs"]["check"]["steps"][1]["run"].as_str().unwrap();
    assert!(install.contains("--locked"), "{install}");
    assert!(install.contains(r#"--tag "v$AGENT_CTX_VERSION""#), "{install}");
}

#[test]
fn the_workflows_command_fails_until_the_context_is_built() {
    let (_, step) = workflow();
    let arguments = step["run"].as_str().unwrap().strip_prefix("agent-ctx ").unwrap();
    let sandbox = Sandbox::new();
    let (root, place) = (sandbox.repository("root"), sandbox.folder("root/api"));
    place.write(".agent/manifest.yaml", "").write(".agent/rules.md", "Rule.\n");

    root.run(arguments).exits(1).prints("+Rule.");
    place.build();
    root.run(arguments).exits(0);
}

#[test]
fn the_workflow_gives_its_token_to_git_for_the_org_repository_alone() {
    let (_, step) = workflow();
    let (_server, address) = listen();
    let org = format!("https://{address}/acme/context.git");
    let expand = |value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.replace("${{ env.CONTEXT_REPO }}", &org)
            .replace("${{ secrets.AGENT_CONTEXT_READ_TOKEN }}", "t0ken")
    };
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("runner");
    let fill = |url: &str| {
        folder.write("request", format!("url={url}\n"));
        let mut git = folder.command("git");
        git.args(["credential", "fill"]).env("GIT_TERMINAL_PROMPT", "0");
        git.envs(step["env"].as_object().unwrap().iter().map(|(key, value)| (key, expand(value))));
        Run::of(git.stdin(File::open(folder.path.join("request")).unwrap()), &folder.path)
    };

    fill(&org).exits(0).prints("username=x-access-token\npassword=t0ken\n");
    fill(&format!("https://{address}/acme/other.git")).exits(128).omits("t0ken");
}

#[cfg(unix)]
mod pre_commit {
    use crate::support::{Folder, Run, Sandbox, pinned, publish};

    const HOOK: &str = include_str!("../../templates/pre-commit.sample");
    const SETTINGS: &str = ".claude/settings.json";
    const GUARD: &str = "event: PreToolUse\ncommand: guard\n";
    const RULES_AND_OUTPUT: &str = "M\t.agent/build.lock\nM\t.agent/rules.md\nM\tCLAUDE.md";

    /// The repository `root`, with the hook installed.
    fn hooked(sandbox: &Sandbox) -> Folder<'_> {
        let root = sandbox.repository("root");
        root.write(".git/hooks/pre-commit", HOOK).chmod(".git/hooks/pre-commit", 0o755);
        root
    }

    /// The same, with a first commit of a place that has a document and a skill.
    fn committed(sandbox: &Sandbox) -> Folder<'_> {
        let root = hooked(sandbox);
        root.write(".agent/manifest.yaml", "targets: [claude]\n");
        root.write(".agent/rules.md", "Old.\n").skill(".agent/skills/a", "Body.\n");
        root.write(SETTINGS, "{\n  \"model\": \"opus\"\n}\n").commit();
        root
    }

    /// Runs `git commit` with `arguments`, on what is staged unless they say otherwise.
    fn commit(root: &Folder<'_>, arguments: &[&str]) -> Run {
        root.try_git(&[&["commit", "--message", "Change"], arguments].concat())
    }

    fn last_commit(root: &Folder<'_>) -> String {
        root.git(&["show", "--name-status", "--no-renames", "--format="])
    }

    /// Asserts that the last commit made exactly these changes, and left nothing behind.
    #[track_caller]
    fn assert_committed(root: &Folder<'_>, changes: &str) {
        assert_eq!(last_commit(root), changes);
        assert_eq!(root.git(&["status", "--porcelain"]), "");
        root.run("check --all").exits(0);
    }

    #[test]
    fn an_unrelated_commit_takes_in_no_source_that_git_status_hides() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.git(&["update-index", "--skip-worktree", ".agent/rules.md"]);
        root.write(".agent/rules.md", "Local.\n").write("code", "").git(&["add", "code"]);
        root.write("scratch/.agent/manifest.yaml", "broken: [");

        commit(&root, &[]).exits(0).says("note[not-staged]");

        assert_eq!(last_commit(&root), "A\tcode");
    }

    #[test]
    fn an_unrelated_commit_takes_in_nothing_from_a_submodule_or_a_registry() {
        let sandbox = Sandbox::new();
        let (root, org) = (committed(&sandbox), sandbox.repository("root/orgs/acme"));
        publish(&org, "Published.");
        root.append(
            ".agent/manifest.yaml",
            "extends: [org: acme]\nsources: {org:acme: {path: orgs/acme}}\n",
        )
        .commit();

        root.run("build --stage --registry orgs").exits(0).says("note[not-staged]");
        org.write("draft.md", "Draft.\n");
        root.write("code", "").git(&["add", "code"]);
        commit(&root, &[]).exits(0).says("note[not-staged]");

        assert_eq!(last_commit(&root), "A\tcode");
    }

    #[test]
    fn a_lock_that_git_ignores_is_a_warning() {
        let sandbox = Sandbox::new();
        let root = hooked(&sandbox);
        root.write(".gitignore", "*.lock\n").write(".agent/manifest.yaml", "").git(&["add", "."]);

        commit(&root, &[]).exits(0).says("warning[ignored-artifact]").says("build.lock");
    }

    #[test]
    fn a_staged_source_and_its_output_land_in_one_commit() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);

        root.write(".agent/rules.md", "New.\n").commit();

        assert_committed(&root, RULES_AND_OUTPUT);
    }

    #[test]
    fn commit_all_takes_the_output_too() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);

        commit(root.write(".agent/rules.md", "New.\n"), &["--all"]).exits(0);

        assert_committed(&root, RULES_AND_OUTPUT);
    }

    #[test]
    fn a_commit_of_one_path_takes_the_output_too() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);

        commit(root.write(".agent/rules.md", "New.\n"), &[".agent/rules.md"]).exits(0);

        root.git(&["restore", "--staged", "."]);
        assert_committed(&root, RULES_AND_OUTPUT);
    }

    #[test]
    fn deletions_are_staged_whether_the_hook_or_an_earlier_build_made_them() {
        for builds_first in [false, true] {
            let sandbox = Sandbox::new();
            let root = committed(&sandbox);
            root.git(&["rm", "-r", ".agent/skills"]);
            if builds_first {
                root.build();
            }

            commit(&root, &[]).exits(0);

            assert_committed(
                &root,
                "M\t.agent/build.lock\n\
                 D\t.agent/skills/a/body.md\n\
                 D\t.agent/skills/a/skill.yaml\n\
                 D\t.claude/skills/a/SKILL.md",
            );
        }
    }

    #[test]
    fn a_linked_worktree_commits_its_own_output_and_leaves_the_main_one_alone() {
        let sandbox = Sandbox::new();
        let (root, linked) = (committed(&sandbox), sandbox.folder("linked"));
        root.git(&["worktree", "add", "../linked"]);
        let before = root.tree();

        linked.write(".agent/rules.md", "New.\n").commit();

        assert_committed(&linked, RULES_AND_OUTPUT);
        assert_eq!(root.tree(), before);
        assert_eq!(root.git(&["status", "--porcelain"]), "");
    }

    #[test]
    fn a_nested_place_is_fetched_and_built_in_its_first_commit() {
        let sandbox = Sandbox::new();
        publish(&sandbox.repository("org"), "Rules.");
        let root = hooked(&sandbox);
        let manifest = pinned("main").replace("../org", "../../org") + "targets: [claude]\n";

        root.write("my api/.agent/manifest.yaml", manifest).commit();

        assert_committed(
            &root,
            "A\tmy api/.agent/build.lock\nA\tmy api/.agent/manifest.yaml\nA\tmy api/CLAUDE.md",
        );
    }

    #[test]
    fn a_repository_without_a_place_commits_as_usual() {
        let sandbox = Sandbox::new();
        let root = hooked(&sandbox);

        root.write("main.c", "").commit();

        assert_eq!(last_commit(&root), "A\tmain.c");
    }

    #[test]
    fn a_commit_with_only_some_of_the_sources_is_refused() {
        for unstaged in [".agent/rules.md", ".agent/skills/a/body.md", ".agent/untracked.md"] {
            let sandbox = Sandbox::new();
            let root = committed(&sandbox);
            root.write(".agent/rules.md", "Staged.\n").git(&["add", "."]);
            let before = root.write(unstaged, "Draft.\n").tree();

            commit(&root, &[]).exits(1).says("error[unstaged]").says(unstaged);

            assert_eq!(root.tree(), before);
            assert_eq!(root.git(&["diff", "--cached", "--name-only"]), ".agent/rules.md");
        }
    }

    #[test]
    fn without_the_binary_only_a_commit_that_touches_no_context_passes() {
        for (path, code) in [("src/a.rs", 0), (".agent/a.md", 1), ("CLAUDE.md", 1)] {
            let sandbox = Sandbox::new();
            let root = committed(&sandbox);
            root.write(path, "New.\n").git(&["add", path]);

            let mut git = root.command("git");
            git.args(["commit", "-m", "New"]).env("PATH", "/usr/local/bin:/usr/bin:/bin");
            crate::support::Run::of(&mut git, &root.path).exits(code);
        }
    }

    #[test]
    fn output_that_is_staged_without_its_source_is_refused() {
        for output in [".agent/build.lock", SETTINGS] {
            let sandbox = Sandbox::new();
            let root = committed(&sandbox);
            root.write(".agent/hooks/guard.yaml", GUARD).build();
            root.git(&["add", output]);

            commit(&root, &[]).exits(1).says("error[unstaged]").says(".agent/hooks/guard.yaml");
        }
    }

    #[test]
    fn an_unrelated_commit_goes_through_without_the_output_of_a_draft() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.write(".agent/rules.md", "Draft.\n").build();
        root.write("main.c", "").git(&["add", "main.c"]);

        commit(&root, &[]).exits(0).says("note[not-staged]");

        assert_eq!(last_commit(&root), "A\tmain.c");
    }

    #[test]
    fn the_output_of_an_ignored_source_is_never_committed() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.write(".git/info/exclude", "private.md\n").write(".agent/private.md", "Private.\n");
        root.write(".agent/rules.md", "New.\n").git(&["add", "."]);

        commit(&root, &[]).exits(0).says("note[skipped]").says(".agent/private.md");

        assert_eq!(last_commit(&root), RULES_AND_OUTPUT);
        assert!(!root.git(&["show", "HEAD"]).contains("Private."));
    }

    #[test]
    fn a_persons_unstaged_files_and_settings_stay_out_of_the_commit() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.write(".agent/rules.md", "New.\n").git(&["add", "."]);
        root.replace(SETTINGS, "opus", "haiku").write(".claude/skills/mine/SKILL.md", "Mine.\n");

        commit(&root, &[]).exits(0);

        assert_eq!(last_commit(&root), RULES_AND_OUTPUT);
        assert_eq!(root.json(SETTINGS)["model"], "haiku");
    }

    #[test]
    fn settings_that_need_an_entry_are_committed_only_once_a_persons_changes_are_staged() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.write(".agent/hooks/guard.yaml", GUARD).git(&["add", "."]);
        root.replace(SETTINGS, "opus", "haiku");

        commit(&root, &[]).exits(1).says("error[unstaged]").says(SETTINGS);
        root.git(&["add", SETTINGS]);
        commit(&root, &[]).exits(0);

        assert_committed(
            &root,
            "M\t.agent/build.lock\nA\t.agent/hooks/guard.yaml\nM\t.claude/settings.json",
        );
    }

    #[test]
    fn a_refusal_over_unstaged_settings_changes_nothing() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);
        root.write(".agent/hooks/guard.yaml", GUARD).git(&["add", "."]);

        root.replace(SETTINGS, "opus", "haiku").refuses("build --stage").says("error[unstaged]");
    }

    #[test]
    fn a_hand_edit_stops_the_commit_and_is_kept() {
        let sandbox = Sandbox::new();
        let root = committed(&sandbox);

        commit(root.append("CLAUDE.md", "Mine.\n"), &["--all"]).exits(1).says("error[edited]");

        assert!(root.read("CLAUDE.md").ends_with("Mine.\n"));
    }
}
