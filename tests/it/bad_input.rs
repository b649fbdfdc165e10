//! Bad input: exit 2, a code, the file and line, a hint, and not one byte changed.

use std::fs::File;

use crate::support::{Folder, LAYERED, Sandbox, diagnostics, pinned};

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n";

/// In a table, for an error that is about a file as a whole.
const NO_LINE: usize = 0;

/// The errors of a build that must be refused, with nothing changed.
#[track_caller]
fn errors(place: &Folder) -> Vec<String> {
    diagnostics(&place.refuses("build --format json"))
}

/// Asserts that `content` as `file` of the repo layer, beside a sound skill `a`, is this one error.
#[track_caller]
fn assert_refused(file: &str, content: impl AsRef<[u8]>, code: &str, line: usize) {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write(&format!(".agent/{file}"), &content);

    let line = if line == NO_LINE { String::new() } else { format!(":{line}") };
    let shown: String = String::from_utf8_lossy(content.as_ref()).chars().take(200).collect();
    assert_eq!(errors(&place), [format!("{code} .agent/{file}{line}")], "{shown}");
}

/// Asserts that each row of file, content and line is refused with `code`.
#[track_caller]
fn assert_each_refused(code: &str, rows: &[(&str, &str, usize)]) {
    for &(file, content, line) in rows {
        assert_refused(file, content, code, line);
    }
}

#[test]
fn an_error_shows_what_where_and_what_to_do() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("version: 1\ntragets: [claude]\n");

    insta::assert_snapshot!(place.refuses("build"), @"
    exit 2
    --- stdout
    --- stderr
    error[unknown-key]: unknown key `tragets`
     --> .agent/manifest.yaml:2:1
      |
    2 | tragets: [claude]
      | ^^^^^^^
      |
      = hint: did you mean `targets`?
    ");
}

#[test]
fn broken_yaml_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("syntax", &[
        ("manifest.yaml", "version: 1\ntargets: [claude}\n", 2),
        ("manifest.yaml", "compose:\n\tcontext: [repo]\n", 2),
        ("manifest.yaml", "targets: [claude]\ntargets: [gemini]\n", 2),
        ("manifest.yaml", "version: 1\n---\ntargets: [gemini]\n", 3),
        ("skills/a/skill.yaml", "name: a\ndescription: Use when: x\n", 2),
        ("skills/b/SKILL.md", "---\nname: b\nlicense: Use when: x\n---\n", 3),
        ("mcp/a.yaml", "command: c\nargs: *nowhere\n", 2),
        ("a.md", "---\ndelivery: never\nNever closed.\n", 1),
    ]);
}

#[test]
fn a_value_of_the_wrong_type_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("invalid-value", &[
        ("manifest.yaml", "- claude\n", 1),
        ("manifest.yaml", "version: 1\ntargets: {claude: true}\n", 2),
        ("manifest.yaml", "compose:\n  skills: [a]\n", 2),
        ("a.md", "---\ntitle: [a, b]\n---\n", 2),
        ("skills/a/skill.yaml", "description: [a, b]\n", 1),
        ("skills/a/skill.yaml", "description: d\nbinary_assets: maybe\n", 2),
        ("subagents/a.yaml", "description: d\nprompt: p\ntools: {Read: true}\n", 3),
        ("mcp/a.yaml", "command: [node, a.js]\n", 1),
        ("mcp/a.yaml", "command: c\nenv: [A=1]\n", 2),
        ("hooks/a.yaml", "event: Stop\ncommand: c\ntimeout: 5s\n", 3),
    ]);
}

#[test]
fn a_value_that_is_not_among_the_choices_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("invalid-value", &[
        ("manifest.yaml", "targets:\n  - claude\n  - emacs\n", 3),
        ("manifest.yaml", "targets: []\n", 1),
        ("manifest.yaml", "allow_warnings: [no-such-code]\n", 1),
        ("manifest.yaml", "allow_warnings: [edited]\n", 1),
        ("a.md", "---\ndelivery: sometimes\n---\n", 2),
        ("skills/a/skill.yaml", "description: ' '\n", 1),
        ("mcp/a.yaml", "url: example.com\n", 1),
        ("mcp/a.yaml", "url: https://example.com\ncommand: c\n", 2),
        ("hooks/a.yaml", "command: c\nevent: BeforeTool\n", 2),
        ("hooks/a.yaml", "event: Stop\ncommand: c\ntimeout: 0\n", 3),
    ]);
}

#[test]
fn layers_and_sources_that_do_not_add_up_are_refused() {
    let with_org = |rest: &str| format!("extends: [org: acme]\n{rest}\n");
    #[rustfmt::skip]
    assert_each_refused("invalid-value", &[
        ("manifest.yaml", "extends:\n  - org: a\n  - org: b\n", 3),
        ("manifest.yaml", "extends:\n  - org: a\n  - solution: a\n  - solution: a\n", 4),
        ("manifest.yaml", "compose:\n  context: [org]\n", 2),
        ("manifest.yaml", "compose:\n  precedence: [repo, repo]\n", 2),
        ("manifest.yaml", &with_org("compose: {precedence: [repo]}"), 2),
        ("manifest.yaml", &with_org("sources:\n  org:acme:\n    path: a\n    ref: v1"), 5),
    ]);
}

#[test]
fn an_unknown_key_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("unknown-key", &[
        ("manifest.yaml", "compose:\n  precedance: [repo]\n", 2),
        ("manifest.yaml", "compose:\n  skills:\n    exlude: [a]\n", 3),
        ("manifest.yaml", "extends:\n  - org: acme\n  - project: billing\n", 3),
        ("manifest.yaml", "sources:\n  org:acme: {path: .}\n", 2),
        ("subagents/a.yaml", "description: d\nprompt: p\ntool: Read\n", 3),
        ("mcp/a.yaml", "command: c\narguments: [a]\n", 2),
        ("hooks/a.yaml", "event: Stop\ncommand: c\nmatch: Bash\n", 3),
    ]);
}

#[test]
fn a_missing_key_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("missing-key", &[
        ("manifest.yaml", "extends:\n  - solution: billing\n", 2),
        ("manifest.yaml", "extends: [org: acme]\nsources:\n  org:acme: {repo: ../org}\n", 3),
        ("skills/a/skill.yaml", "name: a\n", 1),
        ("skills/b/SKILL.md", "No front matter.\n", 1),
        ("subagents/a.yaml", "description: d\n", 1),
        ("subagents/a.yaml", "prompt: p\n", 1),
        ("mcp/a.yaml", "args: [a]\n", 1),
        ("hooks/a.yaml", "event: Stop\n", 1),
        ("hooks/a.yaml", "command: c\n", 1),
    ]);
}

#[test]
fn personal_context_and_a_list_of_included_skills_are_refused_by_name() {
    #[rustfmt::skip]
    assert_each_refused("refused", &[
        ("manifest.yaml", "extends:\n  - personal\n", 2),
        ("manifest.yaml", "extends:\n  - personal: me\n", 2),
        ("manifest.yaml", "sources:\n  personal:me: {path: .}\n", 2),
        ("manifest.yaml", "compose:\n  personal: true\n", 2),
        ("manifest.yaml", "compose:\n  precedence: [personal, repo]\n", 2),
        ("manifest.yaml", "compose:\n  context: [personal]\n", 2),
        ("manifest.yaml", "compose:\n  skills:\n    include: [a]\n", 3),
    ]);
}

#[test]
fn a_newer_format_is_refused_as_such() {
    #[rustfmt::skip]
    assert_each_refused("unsupported", &[
        ("manifest.yaml", "version: 2\nnew_key: 1\n", 1),
        ("routes.yaml", "version: 2\nnew_key: 1\n", 1),
    ]);
}

#[test]
fn a_key_may_spell_out_its_default() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("decisions_cache: false\nstore: repo\nserve: false\n");

    place.run("build --strict").exits(0);
}

#[test]
fn a_missing_org_or_solution_is_refused_where_the_manifest_names_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("version: 1\nextends: [org: acme]\n");
    assert_eq!(errors(&place), ["no-source .agent/manifest.yaml:2"]);

    sandbox.place(LAYERED);
    assert_eq!(errors(&place), ["no-source .agent/manifest.yaml:3"]);

    sandbox.folder("org").write("solutions/biling/a.md", "Text.\n");
    assert_eq!(errors(&place), ["missing-file .agent/manifest.yaml:1"]);
    place.refuses("build").says("`biling`");
}

#[test]
fn a_skill_must_be_whole_in_exactly_one_layout() {
    let cases: [(&[_], _); 3] = [
        (&["skill.yaml"], "missing-file .agent/skills/a/body.md"),
        (&["body.md"], "missing-file .agent/skills/a"),
        (&["skill.yaml", "body.md", "SKILL.md"], "name-clash .agent/skills/a"),
    ];
    for (files, expected) in cases {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        for file in files {
            place.write(&format!(".agent/skills/a/{file}"), "description: d\n");
        }

        assert_eq!(errors(&place), [expected]);
    }
}

#[test]
fn a_name_that_is_not_one_file_on_every_system_is_refused() {
    for name in ["../x", "/x", r"a\b", "..", ".hidden", "", "a:b", "a.", "NUL", &"a".repeat(241)] {
        let source = format!("description: d\nname: '{name}'\n");
        assert_refused("skills/a/skill.yaml", source, "invalid-name", 2);
    }
    #[rustfmt::skip]
    assert_each_refused("invalid-name", &[
        ("manifest.yaml", "extends:\n  - org: ../x\n", 2),
        ("manifest.yaml", "extends:\n  - org: a\n  - solution: ../x\n", 3),
        ("subagents/a.yaml", "name: ../x\ndescription: d\nprompt: p\n", 1),
        ("mcp/a.yaml", "name: ../x\ncommand: c\n", 1),
        ("hooks/a.yaml", "name: ../x\nevent: Stop\ncommand: c\n", 1),
    ]);
}

#[test]
fn two_things_that_would_be_one_are_refused() {
    #[rustfmt::skip]
    let pairs = [
        [(".agent/mcp/a.yaml", "command: c"), (".agent/mcp/a.yml", "command: c")],
        [(".agent/mcp/a.yaml", "command: c"), (".agent/mcp/b.yaml", "name: A\ncommand: c")],
        [("../org/mcp/a.yaml", "command: c"), (".agent/mcp/b.yaml", "name: A\ncommand: c")],
        [(".agent/a.md", "---\nid: x\n---"), (".agent/b.md", "---\nid: x\n---")],
        [(".agent/skills/a/SKILL.md", "---\ndescription: d\n---"), (".agent/skills/b/SKILL.md", "---\nname: A\ndescription: d\n---")],
        // Gemini would call both `a-b`.
        [(".agent/subagents/a b.yaml", "description: d\nprompt: p"), (".agent/subagents/a-b.yaml", "description: d\nprompt: p")],
    ];
    for [(first, first_text), (second, second_text)] in pairs {
        let sandbox = Sandbox::new();
        let place = sandbox.place(LAYERED);
        sandbox.folder("org/solutions/billing");
        place.write(first, first_text).write(second, second_text);

        // A warning about the name may come with the error.
        let errors: Vec<_> =
            errors(&place).into_iter().filter(|found| found.starts_with("name-clash")).collect();
        let line = if second_text.contains("id:") { ":2" } else { "" };
        assert_eq!(errors, [format!("name-clash {second}{line}")]);
    }
    assert_refused("skills/a/files/skill.md", "", "name-clash", NO_LINE);
}

#[cfg(target_os = "linux")]
#[test]
fn files_whose_names_differ_only_by_case_are_refused() {
    for [first, second] in [
        [".agent/Rules.md", ".agent/rules.md"],
        [".agent/skills/a/files/X.md", ".agent/skills/a/files/x.md"],
        [".agent/skills/a/files/Ref/x.md", ".agent/skills/a/files/ref/y.md"],
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.skill(".agent/skills/a", "Do it.\n").write(first, "One.\n").write(second, "Two.\n");

        assert_eq!(errors(&place), [format!("name-clash {second}")]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leaves_its_layer_dangles_or_loops_is_refused() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write("docs/outside.md", "Outside.\n");
    let absolute = place.path.join("docs/outside.md");

    for (link, target) in [
        (".agent/a.md", "../docs/outside.md"),
        (".agent/a.md", absolute.to_str().unwrap()),
        (".agent/a.md", "nowhere.md"),
        (".agent/a.md", "a.md"),
        (".agent/mcp", "../docs"),
        (".agent/skills/a/files/docs", "../../../../docs"),
        (".agent/skills/a/files/up", ".."),
    ] {
        assert_eq!(errors(place.link(link, target)), [format!("bad-link {link}")], "{target}");
        place.remove(link);
    }
}

#[test]
fn an_lfs_pointer_is_refused_in_place_of_any_content() {
    for file in ["a.md", "skills/a/body.md", "skills/a/files/logo.png"] {
        assert_refused(file, LFS_POINTER, "not-content", 1);
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_at_their_line() {
    let latin_1 = b"# Menu\n# caf\xe9\n";
    for file in ["manifest.yaml", "a.md", "skills/a/body.md", "mcp/a.yaml"] {
        assert_refused(file, latin_1, "encoding", 2);
    }
    assert_refused("skills/a/files/menu.txt", latin_1, "binary-asset", 2);
}

#[test]
fn a_settings_file_that_does_not_parse_is_refused_even_with_force() {
    for file in [".mcp.json", ".claude/settings.json", ".gemini/settings.json"] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(".agent/mcp/a.yaml", "command: c\n");
        place.write(".agent/hooks/a.yaml", "event: Stop\ncommand: c\n");
        place.write(file, "{\n  \"a\": 1,\n  \"b\": oops\n}\n");

        let run = place.refuses("build --force --format json");

        assert_eq!(diagnostics(&run), [format!("syntax {file}:3")]);
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_refused_before_any_other_is_written() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Old.\n").build();
    place.skill(".agent/skills/a", "New.\n").chmod(".gemini/commands", 0o555);

    assert_eq!(errors(&place), ["read-only .gemini/commands"]);

    place.chmod(".gemini/commands", 0o755).build();
}

#[test]
fn a_document_or_yaml_past_a_limit_is_refused() {
    assert_refused("a.md", "a".repeat((8 << 20) + 1), "limit", NO_LINE);

    let nested = format!("description: d\nx: {}{}\n", "[".repeat(33), "]".repeat(33));
    assert_refused("skills/a/skill.yaml", nested, "limit", 2);

    let [thousand, aliases] = ["x,".repeat(1000), "*a,".repeat(101)];
    let expanding = format!("description: d\nx: [&a [{thousand}], {aliases}]\n");
    assert_refused("skills/a/skill.yaml", expanding, "limit", 2);
}

#[test]
fn assets_nested_past_the_limit_are_refused() {
    let asset = |levels: usize| format!("skills/a/files/{}x", "d/".repeat(levels - 1));
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write(&format!(".agent/{}", asset(32)), "").build();

    assert_refused(&asset(33), "", "limit", NO_LINE);
}

#[test]
fn an_asset_past_the_size_limit_is_refused() {
    let asset = ".agent/skills/a/files/big";
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write(asset, "");
    File::create(place.path.join(asset)).unwrap().set_len((128 << 20) + 1).unwrap();

    let run = place.run("build --format json").exits(2);

    assert_eq!(diagnostics(&run), [format!("limit {asset}")]);
}

#[test]
fn an_error_in_a_pinned_source_names_the_source_the_file_and_the_line() {
    let sandbox = Sandbox::new();
    sandbox.repository("org").write("mcp/a.yaml", "command: c\nagrs: [a]\n").commit();

    sandbox.place(&pinned("main")).refuses("build").says("org:acme").says("mcp/a.yaml:2");
}

#[test]
fn independent_errors_in_the_manifest_are_reported_together() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [personal]\ntargets: [emacs]\nserve: maybe\ncolour: red\n");

    assert_eq!(
        errors(&place),
        [
            "refused .agent/manifest.yaml:1",
            "invalid-value .agent/manifest.yaml:2",
            "invalid-value .agent/manifest.yaml:3",
            "unknown-key .agent/manifest.yaml:4",
        ]
    );
}

#[test]
fn independent_errors_across_keys_files_and_layers_are_reported_together() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(LAYERED);
    place
        .write("../org/a.md", LFS_POINTER)
        .write("../org/solutions/billing/skills/a/skill.yaml", "description: d\n")
        .write(".agent/hooks/a.yaml", "event: Never\ncommand: c\ntimeout: soon\n")
        .write(".agent/mcp/a.yaml", "command: a: b\n");

    let mut errors = errors(&place);

    errors.sort();
    assert_eq!(
        errors,
        [
            "invalid-value .agent/hooks/a.yaml:1",
            "invalid-value .agent/hooks/a.yaml:3",
            "missing-file ../org/solutions/billing/skills/a/body.md",
            "not-content ../org/a.md:1",
            "syntax .agent/mcp/a.yaml:1",
        ]
    );
}

#[test]
fn an_error_in_the_manifest_does_not_hide_one_in_the_repo_layer() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [emacs]\n");
    place.write(".agent/mcp/a.yaml", "command: a: b\n");

    assert_eq!(
        errors(&place),
        ["invalid-value .agent/manifest.yaml:1", "syntax .agent/mcp/a.yaml:1"]
    );
}

#[test]
fn a_value_that_would_quietly_do_something_else_is_refused() {
    #[rustfmt::skip]
    assert_each_refused("invalid-value", &[
        ("subagents/a.yaml", "description: d\nprompt: p\ntools:\n", 3),
        ("hooks/a.yaml", "event: PreToolUse\nmatcher: (Bash\ncommand: c\n", 2),
    ]);
}

#[test]
fn a_broken_layer_and_broken_settings_are_reported_together() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/mcp/a.yaml", "args: []\n").write(".mcp.json", "{");

    assert_eq!(errors(&place), ["missing-key .agent/mcp/a.yaml:1", "syntax .mcp.json:1"]);
}

#[test]
fn an_unresolved_merge_is_refused_unless_it_is_an_example_in_code() {
    let conflict = "# Ours\n<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> topic\n";
    let sandbox = Sandbox::new();
    for file in ["manifest.yaml", "mcp/a.yaml", "a.md", "commands/a.md", "skills/a/body.md"] {
        assert_refused(file, conflict, "syntax", 2);
    }
    sandbox.place(conflict).refuses("refresh").says("unresolved merge conflict");
    sandbox.place("").write(".agent/a.md", format!("```\n{conflict}```\n")).build();
}

#[test]
fn a_glob_with_the_separator_of_windows_is_refused() {
    assert_refused("a.md", "---\npaths: ['src\\**']\n---\nText.", "invalid-value", 2);
}
