//! What `memory update` writes, and what it leaves.

use super::{COMMANDS, FILE, MARKER, STACK, section, shop, update, updated};
use crate::support::{Sandbox, saved};

#[test]
fn it_creates_the_file_and_one_that_imports_it() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    assert_eq!(update(&folder), format!("# shop\n\n{STACK}\n{COMMANDS}"));
    assert_eq!(folder.read("CLAUDE.md"), "@AGENTS.md\n");
    folder.run("memory check").exits(0);
    folder.run("lint --strict").exits(0);
}

#[test]
fn it_never_overwrites_the_importing_file() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder
        .write("CLAUDE.md", "Mine.\n")
        .run("memory update")
        .exits(0)
        .says("add the line `@AGENTS.md`");
    assert_eq!(folder.read("CLAUDE.md"), "Mine.\n");
    folder.remove("CLAUDE.md").write(".claude/CLAUDE.md", "@../AGENTS.md\n");
    update(&folder);
    assert!(!folder.exists("CLAUDE.md"));
}

#[test]
fn a_dry_run_shows_the_diff_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    let before = folder.write(FILE, "## Terms\nA.\n\n## Overview\nB.\n").tree();
    folder
        .run("memory update --add-sections --dry-run")
        .exits(0)
        .prints("+- Go 1.24")
        .prints("would write");
    folder.run("memory restructure --dry-run").exits(0).prints("+++ b/AGENTS.md");
    folder.run("memory check --dry-run").exits(1);
    folder.run("memory --dry-run").exits(0);
    assert_eq!(folder.tree(), before);
    folder.run("memory update --add-sections").prints("+- Go 1.24");
}

#[test]
fn it_refreshes_a_managed_section_and_saves_what_that_held() {
    let sandbox = Sandbox::new();
    let old = format!("## 技术栈\n{MARKER}\nOld.\n\n| a | b |\n\n## Commands\nAsk Ann.\n");
    let new = update(shop(&sandbox).write(FILE, &old));
    assert_eq!(new, old.replace("Old.\n\n| a | b |", "- Go 1.24, module `shop`"));
    assert_eq!(saved(&sandbox, FILE), [old]);
}

#[test]
fn the_marker_may_stand_above_in_or_below_the_heading() {
    for head in [
        format!("{MARKER}\n## Stack\n"),
        format!("## Stack {MARKER}\n"),
        format!("## Stack\n\n{MARKER}\n\n"),
        format!("## Stack\nOurs.\n{MARKER}\n"),
    ] {
        let file = |line| format!("# A\n\n{head}- {line}\n\n{COMMANDS}");
        assert_eq!(updated(&file("Old")), file("Go 1.24, module `shop`"));
    }
}

#[test]
fn what_follows_the_managed_list_is_kept() {
    for added in ["\nNever push to main.\n", "Never push.", "\n- Mine.\n", "\n### Notes\n- Mine.\n"]
    {
        let text = format!("{STACK}\n{COMMANDS}{added}");
        assert_eq!(updated(&text.replace("go build", "make")), text);
    }
}

#[test]
fn a_marker_or_a_heading_in_code_is_only_text() {
    let text = format!("## Notes\n```md\n## Stack\n{MARKER}\n- Old\n```\n");
    assert_eq!(updated(&text), format!("{text}\n{STACK}\n{COMMANDS}"));
}

#[test]
fn the_block_of_another_tool_stays_whole() {
    for (open, close) in [("<!-- BEGIN X -->", "<!-- END X -->"), ("<x-rules>\n", "\n</x-rules>")] {
        let block = format!("{open}\n## X rules\nTheirs.\n{close}\n");
        let new = updated(&format!("## Stack\n{MARKER}\nOld.\n\n{block}"));
        assert_eq!(new, format!("{STACK}\n{block}\n{COMMANDS}"));
    }
}

#[test]
fn a_section_whose_facts_are_gone_is_emptied_and_closed() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write(FILE, format!("{STACK}\nMine.\n")).remove("go.mod");
    assert_eq!(
        update(&folder),
        format!("## Stack\n{MARKER}\n<!-- /agent-memory:managed -->\n\nMine.\n")
    );
}

#[test]
fn over_the_limit_managed_sections_are_shortened_first() {
    let own = format!("## Rules\n{}", "- A rule.\n".repeat(51));
    let new = updated(&own);
    assert_eq!((new.lines().count(), section(&new, "Commands")), (60, vec!["`go test ./...`"]));
    assert!(new.starts_with(&own));
}

#[test]
fn if_that_is_not_enough_the_file_is_kept_and_candidates_are_listed() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    let before = folder.write(FILE, format!("## Rules\n{}", "- A rule.\n".repeat(52))).tree();
    folder.run("memory update --add-sections").exits(1).says("too-long").says("`Rules` (54 lines)");
    assert_eq!(folder.tree(), before);
    folder.run("memory update --add-sections --max-lines 62").exits(0);
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_left() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write(FILE, b"A\ncaf\xe9\n").refuses("memory update").says("AGENTS.md:2");
    folder.write(FILE, "# A\r## B\r").refuses("memory update").says("carriage return");
    folder.write(FILE, "```\n").run("memory update").exits(1).says("never closed");
    assert_eq!(folder.read(FILE), "```\n");
    folder.write(FILE, "# A\n<pre>\n").run("memory update").exits(1).says("the line </pre>");
    folder.remove(FILE).write("agents.md", "A.\n").refuses("memory update").says("name-clash");
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_updated_at_its_target_unless_that_is_outside() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    update(folder.write("CLAUDE.md", "Rules.\n").link(FILE, "CLAUDE.md"));
    assert!(folder.path.join(FILE).is_symlink() && folder.read("CLAUDE.md").contains(STACK));

    sandbox.folder("other").write("notes.md", "Theirs.\n");
    folder.remove(FILE).link(FILE, "../other/notes.md");
    folder.refuses("memory update --add-sections").says("bad-link");
}

#[test]
fn an_existing_file_gets_new_sections_only_when_asked() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder
        .write(FILE, format!("Mine.\n\n## Stack\n{MARKER}\n- Old\n"))
        .run("memory update")
        .exits(0);
    assert_eq!(folder.read(FILE), format!("Mine.\n\n{STACK}"));
}

#[test]
fn no_committed_file_imports_an_ignored_one() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    update(folder.write(".gitignore", "AGENTS.md\n"));
    assert!(!folder.exists("CLAUDE.md"));
}
