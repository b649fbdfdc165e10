//! `memory` alone, and `memory check`.

use super::{FILE, shop, update};
use crate::support::Sandbox;

#[test]
fn alone_it_says_what_the_file_needs_and_which_command_helps() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    let says = |text| folder.run("memory").exits(0).prints(text);
    says("is missing: run `agent-ctx memory update`");
    update(&folder);
    says("is fine");
    folder.replace("go.mod", "1.24", "1.25");
    says("is out of date: run `agent-ctx memory update`");
    update(&folder);
    folder.append(FILE, "\n## Overview\nA shop.\n");
    says("is badly structured: run `agent-ctx memory restructure`");
    folder.run("memory restructure").exits(0);
    folder.remove("CLAUDE.md");
    says("fails its checks: run `agent-ctx memory check`");
}

#[test]
fn the_limit_is_60_lines_unless_another_is_given() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write("CLAUDE.md", "@AGENTS.md\n").write(FILE, "- A\n".repeat(60));
    folder.run("memory check").exits(0);
    folder.append(FILE, "- B").run("memory check").exits(1).says("61 lines");
    folder.run("memory check --max-lines 61").exits(0);
}

#[test]
fn each_failed_check_exits_1() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.run("memory check").exits(1).says("missing-file");
    folder.write("CLAUDE.md", "@AGENTS.md\n");
    for (text, code) in [
        ("Fix $ARGUMENTS.", "engine-syntax"),
        ("---\na: [\n---\n", "syntax"),
        ("---\na: 1\n", "syntax"),
        ("\n---\na: 1\n---\n", "syntax"),
        ("@docs/gone.md", "dead-import"),
        ("[a](gone.md)", "dead-link"),
    ] {
        folder.write(FILE, text).run("memory check").exits(1).says(&format!("error[{code}]"));
    }
    folder.write(FILE, "---\na: 1\n---\n[a](go.mod), `$ARGUMENTS`").run("memory check").exits(0);
    folder.append("CLAUDE.md", "@gone.md\n").run("memory check").exits(1).says("CLAUDE.md:2");
    folder
        .write("CLAUDE.md", "`@AGENTS.md`\n")
        .run("memory check")
        .exits(1)
        .says("does not import");
}
