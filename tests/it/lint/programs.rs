//! What an item needs in order to run: scripts, tools, and paths that others have too.

use super::{MANIFEST, NONE, assert_rule, lint, skill};

#[test]
fn the_script_of_a_hook_or_a_server_must_exist() {
    let hook = |command: &str| {
        let hooks = serde_json::json!([{"hooks": [{"type": "command", "command": command}]}]);
        let settings = serde_json::json!({"hooks": {"Stop": hooks}}).to_string();
        lint(&[(".claude/settings.json", &settings), ("tools/there.sh", "")])
    };
    for command in ["\"$CLAUDE_PROJECT_DIR\"/tools/gone.sh", "bash tools/gone.sh", "./gone"] {
        assert_eq!(hook(command), ["dead-script .claude/settings.json:1"], "{command}");
    }
    for command in ["./tools/there.sh", "cd x && bash gone.sh", "test -x ./a.sh && ./a.sh"] {
        assert_eq!(hook(command), NONE, "{command}");
    }
    let server = (".agent/mcp/a.yaml", "command: node\nargs: [tools/server.js]\n");
    assert_eq!(lint(&[(MANIFEST, ""), server]), ["dead-script .agent/mcp/a.yaml:2"]);
}

#[test]
fn a_skill_anywhere_must_have_the_scripts_and_tools_that_it_names() {
    let fields = "name: pdf\ndescription: Fills forms.\nallowed-tools: Read, Bassh, mcp__a__b";
    let text = skill(fields, "Run `python scripts/fill.py`, then `python scripts/sign.py`.");
    let found = lint(&[("extras/pdf/SKILL.md", &text), ("extras/pdf/scripts/fill.py", "")]);
    assert_eq!(found, ["unknown-tool extras/pdf/SKILL.md:4", "dead-script extras/pdf/SKILL.md:6"]);
}

#[test]
fn a_persons_home_directory_is_found() {
    assert_rule(
        "home-path",
        &[],
        &["See `/Users/maria/notes/a.md`.", "cd /home/tomas/shop", r"Open C:\Users\ines\shop."],
        &["See `/home/user/shop`.", "See `~/shop`.", "CI uses /home/runner/work."],
    );
}
