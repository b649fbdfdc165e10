//! What git ignores, and what editors leave behind, is no source.

use crate::{
    records::org_and_place,
    support::{Folder, LAYERED, Node, Sandbox, diagnostics},
};

const PRIVATE: &str = "Mine alone.";
const SKILL: &str = "---\ndescription: A skill.\n---\nDo it.\n";

/// A place at the top of a repository, with a document and the skill `s`.
fn place(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.repository("place");
    place
        .write(".agent/manifest.yaml", "targets: [claude]\n")
        .write(".agent/rules.md", "Ours.\n")
        .write(".agent/skills/s/SKILL.md", SKILL);
    place
}

/// Whether a file outside `.agent/` holds the private text.
fn is_published(place: &Folder<'_>) -> bool {
    place.tree().iter().any(|(path, node)| match node {
        Node::File(bytes, _) => {
            !path.starts_with(".agent/") && String::from_utf8_lossy(bytes).contains(PRIVATE)
        }
        _ => false,
    })
}

/// Builds strictly, and returns the diagnostics.
#[track_caller]
fn build(place: &Folder<'_>) -> Vec<String> {
    diagnostics(&place.run("build --strict --format json").exits(0))
}

#[test]
fn an_ignored_file_is_named_and_not_compiled_so_a_clone_agrees() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".gitignore", ".env\n*.local.*\nnode_modules/\n");
    let private = [
        ".agent/me.local.md",
        ".agent/commands/a.local.md",
        ".agent/library/deep/a.local.md",
        ".agent/mcp/a.local.yaml",
        ".agent/skills/s/.env",
        ".agent/skills/t.local.d/SKILL.md",
    ];
    for path in private {
        place.write(path, PRIVATE);
    }
    // Too deep to load, if it were entered.
    place.write(&format!(".agent/skills/s/node_modules/{}a.js", "a/".repeat(40)), PRIVATE);

    let mut notes = build(&place);

    let mut expected = private.map(|path| format!("skipped {}", path.replace("/SKILL.md", "")));
    notes.sort();
    expected.sort();
    assert_eq!(notes, expected);
    assert!(!is_published(&place));
    place.run("check").exits(0).says("the same goes for `node_modules`");
    place.commit();
    place.git(&["clone", "--quiet", ".", "../clone"]);
    sandbox.folder("clone").run("check --strict").exits(0).omits("skipped");
}

#[test]
fn every_ignore_file_counts() {
    for (file, pattern) in [
        ("top/.gitignore", "/apps/*/.agent/mine.md"),
        ("top/apps/.gitignore", "\u{feff}m[a-z]ne.md\r\n"),
        ("top/apps/web/.agent/.gitignore", "*.md\n!rules.md"),
        ("top/.git/info/exclude", "[[:lower:]]ine.md"),
        ("home/.config/git/ignore", "mine.md"),
        ("home/my rules", "mine.md"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.repository("top");
        let (all, place) = (sandbox.folder(""), sandbox.folder("top/apps/web"));
        place.write(".agent/manifest.yaml", "").write(".agent/rules.md", "Ours.\n");
        place.write(".agent/mine.md", PRIVATE);
        all.write(file, pattern);
        if file == "home/my rules" {
            all.append("home/.gitconfig", "[include]\npath = more\n");
            all.write("home/more", "[Core]\n\texcludesFile = \"~/my rules\" # mine\n");
        }

        assert_eq!(build(&place), ["skipped .agent/mine.md"], "{file}");
        assert!(!is_published(&place) && place.read("CLAUDE.md").contains("Ours."), "{file}");
    }
}

#[test]
fn a_worktree_has_the_rules_of_its_repository_and_a_nested_repository_its_own() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".git/info/exclude", "mine.md\n").commit();
    place.git(&["worktree", "add", "--quiet", "../other"]);
    let other = sandbox.folder("other");
    other.write(".agent/mine.md", PRIVATE);
    let nested = sandbox.repository("other/.agent/skills/t");
    nested.write("SKILL.md", SKILL).write("mine.md", "Theirs.").write("out.txt", PRIVATE);
    nested.write(".git/info/exclude", "out.txt\n");

    assert_eq!(build(&other), ["skipped .agent/mine.md", "skipped .agent/skills/t/out.txt"]);
    assert!(!is_published(&other) && other.exists(".claude/skills/t/mine.md"));
}

#[test]
fn a_tracked_file_always_counts() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".gitignore", "/.agent/skills/s/dist/\n");
    place.write(".agent/skills/s/dist/a.js", "a").write(".agent/skills/s/dist/b.js", PRIVATE);
    place.git(&["add", "--force", ".agent/skills/s/dist/a.js"]);

    assert_eq!(build(&place), ["skipped .agent/skills/s/dist/b.js"]);
    assert!(place.exists(".claude/skills/s/dist/a.js") && !is_published(&place));
}

#[test]
fn all_counts_if_the_manifest_is_ignored_or_there_is_no_repository() {
    for has_repository in [true, false] {
        let sandbox = Sandbox::new();
        let place = place(&sandbox);
        place.write(".gitignore", ".agent/\n").write(".agent/mine.md", PRIVATE);
        if !has_repository {
            place.remove(".git");
        }

        assert_eq!(build(&place), [""; 0]);
        assert!(is_published(&place));
    }
}

#[test]
fn git_is_needed_only_once_a_source_matches() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".gitignore", "target\n*.log\n*.lock\nscratch/\n*.md\n!/.agent/**/*.md\n!docs/*\n");
    place.write("target/a", "").write("docs/a.md", "A.").write(".agent/scratch/a.md", "");
    place.write(".agent/hooks/run.log", "").shelve("a", "source: docs/a.md", "");
    place.write(".agent/notes/run.log", "").write(".agent/notes/README.md", "");
    assert_eq!(build(&place), [""; 0]);

    place.run_with("check --strict", &[("PATH", "")]).exits(0);

    place.write(".agent/skills/s/run.log", "");
    place.run_with("check", &[("PATH", "")]).exits(2).says("cannot tell whether git ignores");
}

#[test]
fn naming_an_ignored_file_is_an_error() {
    for (path, text) in [
        (".agent/a.md", "---\nsource: docs/mine.md\n---\n"),
        (".agent/a.md", "---\ncontent_uri: notes/mine.md\n---\n"),
        (".agent/opencontext.yaml", "context: {mission: notes/mine.md}"),
        (".agent/opencontext.yaml", "collections: {notes: notes/**}"),
    ] {
        let sandbox = Sandbox::new();
        let place = place(&sandbox);
        place.write(".gitignore", "docs/\nnotes/\n").write(path, text);
        place.write("docs/mine.md", PRIVATE).write(".agent/notes/mine.md", PRIVATE);

        place.refuses("build").says("git ignores it").omits(PRIVATE);
    }
}

#[cfg(unix)]
#[test]
fn so_is_a_link_that_leads_to_one_or_through_one() {
    for target in ["notes/mine.md", "notes/ours.md"] {
        let sandbox = Sandbox::new();
        let place = place(&sandbox);
        place.write(".gitignore", "notes/\n").write(".agent/notes/mine.md", PRIVATE);
        place.link(".agent/notes/ours.md", "../rules.md").link(".agent/a.md", target);

        place.refuses("build").says("error[bad-link]").says("which git ignores");
    }
}

#[test]
fn a_collection_leaves_out_its_ignored_members() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".gitignore", "mine.*\n").write(".agent/mine.txt", PRIVATE);
    place.write(".agent/opencontext.yaml", "collections: {notes: '**/*.txt'}");
    place.write(".agent/notes/ours.txt", "Ours.").write(".agent/notes/mine.txt", PRIVATE);

    assert_eq!(build(&place), ["skipped .agent/mine.txt", "skipped .agent/notes/mine.txt"]);
    assert!(!is_published(&place));
}

#[test]
fn an_org_in_a_folder_follows_its_own_repository() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    org.git(&["init", "--quiet"]);
    org.write(".gitignore", "*mine*\n").write("mine.md", PRIVATE);
    org.write("solutions/billing/mine.md", PRIVATE);
    org.write("adr/0001-mine.md", format!("---\nstatus: accepted\n---\n# {PRIVATE}\n"));

    place.build().says("../org/mine.md").says("billing/mine.md").says("0001-mine.md");
    assert!(!is_published(&place));

    place.write(".agent/manifest.yaml", "extends: [org: org]\n");
    place.run("build --registry ..").exits(0).says("note[skipped]");
    assert!(!is_published(&place));

    org.write(".gitignore", "billing/\n");
    place.write(".agent/manifest.yaml", LAYERED).refuses("build").says("git ignores");
}

#[test]
fn an_ignored_folder_may_be_a_registry_but_not_a_path() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".gitignore", "vendor/\n").write("vendor/acme/a.md", "Theirs.");
    place.write(
        ".agent/manifest.yaml",
        "extends: [org: acme]\nsources: {org:acme: {path: vendor/acme}}",
    );

    place.refuses("build").says("git ignores the source `vendor/acme`");

    place.run("build --registry vendor").exits(0);
    assert!(place.read("CLAUDE.md").contains("Theirs."));
}

#[cfg(unix)]
#[test]
fn in_a_hook_the_index_of_the_commit_decides_and_no_other_repository_sees_it() {
    let sandbox = Sandbox::new();
    let (place, org) = (place(&sandbox), sandbox.repository("org"));
    org.write("solutions/billing/a.md", "Theirs.").commit();
    org.write(".gitignore", "*.md\n");
    place.write(".agent/manifest.yaml", LAYERED).write(".gitignore", "mine.md\n").commit();
    place.write(".git/hooks/pre-commit", "#!/bin/sh\nagent-ctx build\n");
    place.chmod(".git/hooks/pre-commit", 0o755).write(".agent/mine.md", PRIVATE);
    place.git(&["add", "--force", ".agent/mine.md"]);

    place.write(".agent/rules.md", "New.").git(&["commit", "-m", "Part", ".agent/rules.md"]);
    assert!(!is_published(&place) && place.read("CLAUDE.md").contains("Theirs."));

    place.git(&["commit", "--all", "-m", "All"]);
    assert!(is_published(&place));
}

#[test]
fn litter_is_skipped_in_silence() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    for folder in ["", "skills/", "skills/s/", "library/", "commands/", "mcp/"] {
        for file in ["SKILL.md~", ".SKILL.md.swp", ".a.md.swo", "~$a.md", "#a.md#", ".#a.md"] {
            place.write(&format!(".agent/{folder}{file}"), [PRIVATE.as_bytes(), b"\xff"].concat());
        }
    }
    #[cfg(unix)]
    place.write(".agent/skills/s/SKILL.md:Zone.Identifier", PRIVATE).link(".agent/.#b.md", "me@pc");

    assert_eq!(build(&place), [""; 0]);
    assert!(!is_published(&place));
    place.write(".claude/commands/~$a.md", b"\xff").run("lint --strict").exits(0);
}

#[test]
fn a_backup_is_skipped_with_a_note_as_it_could_be_an_asset() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    for file in ["SKILL.md.old", "SKILL.md.orig", "a.rej", "db.BAK"] {
        place.write(&format!(".agent/skills/s/{file}"), PRIVATE);
    }
    place.write(".agent/rules_BACKUP_123.md", PRIVATE).write(".agent/rules.md.orig", PRIVATE);
    place.write(".agent/DB_BACKUP_2024.md", "Real.").write(".agent/skills/s/data.old", "Real.");

    let notes = ["skipped .agent/rules_BACKUP_123.md", "skipped .agent/skills/s/SKILL.md.old"];
    assert_eq!(build(&place), notes);
    place.run("check").exits(0).says("`SKILL.md.orig`, `a.rej`, `db.BAK`");
    assert!(!is_published(&place));
    assert!(place.read("CLAUDE.md").contains("Real.") && place.exists(".claude/skills/s/data.old"));
}
