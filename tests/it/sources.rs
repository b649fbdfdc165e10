//! Where an org's files come from: a git ref, a registry or a path.

use std::{
    fs,
    io::{BufRead, BufReader, ErrorKind, Write},
    thread,
};

use serde_json::json;

use crate::support::{Folder, Node, Sandbox, listen, pinned, publish};

/// The manifest of a place that extends `acme` from the branch `main` of `repo`.
fn from_repo(repo: &str) -> String {
    pinned("main").replace("../org", &format!("'{repo}'"))
}

/// Builds `place`, which must come out with `text` from `commit`.
#[track_caller]
fn assert_builds(place: &Folder<'_>, commit: &str, text: &str) {
    let report = place.run("build --format json").exits(0).json();
    assert_eq!(
        report["places"][0]["sources"],
        json!([{ "name": "org:acme", "commit": commit, "overridden": false }])
    );
    let context = place.read("CLAUDE.md");
    assert!(context.contains(&format!("org:acme: {commit}")), "{context}");
    assert!(context.ends_with(&format!("\n{text}\n")), "{context}");
    assert!(place.read(".agent/build.lock").contains(&format!("source\torg:acme\t{commit}\t")));
}

/// Commits an entry with a mode that the file system need not be able to hold.
fn commit_entry(org: &Folder<'_>, mode: &str, path: &str, content: &str) {
    org.write(".git/blob", content);
    let id = org.git(&["hash-object", "-w", ".git/blob"]);
    org.git(&["update-index", "--add", "--cacheinfo", &format!("{mode},{id},{path}")]);
    org.git(&["commit", "--quiet", "--message", "Add an entry"]);
}

#[test]
fn every_kind_of_ref_resolves_to_its_commit() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let old = publish(&org, "Old.");
    org.git(&["branch", "release/1"]);
    org.git(&["tag", "lightweight"]);
    org.git(&["tag", "--message", "Release", "annotated"]);
    org.git(&["tag", "--message", "A tag of a tag", "nested", "annotated"]);
    let new = publish(&org, "New.");

    for (reference, commit, text) in [
        ("main", &new, "New."),
        ("release/1", &old, "Old."),
        ("lightweight", &old, "Old."),
        ("annotated", &old, "Old."),
        ("nested", &old, "Old."),
        (&new, &new, "New."),
    ] {
        assert_builds(&sandbox.place(&pinned(reference)), commit, text);
        sandbox.folder("").remove("cache").remove("place");
    }
}

#[test]
fn a_commit_at_the_tip_of_no_ref_is_fetched_over_either_protocol() {
    for version in ["2", "0"] {
        let sandbox = Sandbox::new();
        let org = sandbox.repository("org");
        org.git(&["config", "--global", "protocol.version", version]);
        let old = publish(&org, "Old.");
        publish(&org, "New.");

        assert_builds(&sandbox.place(&pinned(&old)), &old, "Old.");
    }
}

#[test]
fn a_sha256_repository_is_pinned_by_branch_or_by_commit() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.git(&["init", "--quiet", "--object-format=sha256"]);
    let (old, new) = (publish(&org, "Old."), publish(&org, "New."));
    assert_eq!(new.len(), 64);

    assert_builds(&sandbox.place(&pinned("main")), &new, "New.");
    assert_builds(&sandbox.place(&pinned(&old)), &old, "Old.");
}

#[test]
fn a_name_that_is_both_a_tag_and_a_branch_must_be_written_in_full() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let tagged = publish(&org, "Tagged.");
    org.git(&["tag", "v1"]);
    let branched = publish(&org, "Branched.");
    org.git(&["branch", "v1"]);

    sandbox.place(&pinned("v1")).refuses("build").says("refs/tags/v1").says("refs/heads/v1");
    assert_builds(&sandbox.place(&pinned("refs/tags/v1")), &tagged, "Tagged.");
    assert_builds(&sandbox.place(&pinned("refs/heads/v1")), &branched, "Branched.");
}

#[test]
fn a_ref_that_names_no_commit_exactly_is_refused_at_its_line() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let commit = publish(&org, "Rules.");
    // `git ls-remote` matches the tail of a name, and so lists these for `v1`.
    org.git(&["branch", "feature/v1"]);
    org.git(&["branch", "mirror/refs/tags/v1"]);

    for (reference, explanation) in [
        ("v1", "no tag or branch `v1`"),
        (&commit[..10], "full SHA"),
        (&"a".repeat(40), "no commit"),
    ] {
        let run = sandbox.place(&pinned(reference)).refuses("build");
        run.says("error[git]").says("manifest.yaml:5").says(explanation);
    }
}

#[test]
fn a_value_that_git_could_take_for_an_option_or_a_pattern_never_reaches_it() {
    let sandbox = Sandbox::new();
    let refs = ["--upload-pack=false", "-q", "+main", "main:other", "v*", "main^", "a..b"];
    let repos = ["--upload-pack=false", "ext::false"];
    let refs = refs.map(|reference| pinned(&format!("'{reference}'")));

    for manifest in refs.into_iter().chain(repos.map(from_repo)) {
        // With no `PATH`, an attempt to start git would be another error.
        let run = sandbox.place(&manifest).run_with("build", &[("PATH", "")]);
        run.exits(2).says("error[invalid-value]").omits("error[git]");
    }
}

#[test]
fn a_locked_branch_stays_put_until_the_manifest_names_another_ref() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let old = publish(&org, "Old.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    let new = publish(&org, "New.");
    org.git(&["tag", "v2"]);

    assert_builds(&place, &old, "Old.");
    sandbox.folder("").remove("cache");
    assert_builds(&place, &old, "Old.");
    assert_builds(&sandbox.place(&pinned("v2")), &new, "New.");
}

#[test]
fn a_cached_commit_builds_with_no_git_on_the_path() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Rules.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    let built = place.tree();

    place.remove("CLAUDE.md").run_with("build", &[("PATH", "")]).exits(0);
    assert_eq!(place.tree(), built);

    sandbox.folder("").remove("cache");
    place.run_with("build", &[("PATH", "")]).exits(2).says("install git");
}

#[test]
fn a_cached_commit_builds_while_its_repository_is_out_of_reach() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let commit = publish(&org, "Rules.");
    let place = sandbox.place(&pinned("main"));
    place.build();

    fs::rename(&org.path, org.path.with_file_name("unmounted")).unwrap();

    assert_builds(place.remove("CLAUDE.md"), &commit, "Rules.");
}

#[test]
fn an_unreachable_repository_stops_the_build() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&pinned("main"));

    place.refuses("build").says("error[git]").says("org:acme").says("manifest.yaml:4");
}

#[test]
fn assets_arrive_as_git_stores_them_whatever_a_checkout_or_an_archive_would_do() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let text = "$Id$\n$Format:%H$\n";
    org.skill("skills/a", "Body.").write("skills/a/files/größe 1.txt", text);
    org.write(".gitattributes", "*.txt ident export-subst export-ignore eol=crlf\n").commit();
    org.git(&["config", "--global", "core.autocrlf", "true"]);
    let place = sandbox.place(&pinned("main"));

    place.build();

    assert_eq!(place.read(".claude/skills/a/größe 1.txt"), text);
}

#[test]
fn the_execute_bit_comes_from_git() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.skill("skills/a", "Body.").commit();
    commit_entry(&org, "100755", "skills/a/files/run.sh", "echo\n");
    let place = sandbox.place(&(pinned("main") + "targets: [claude]\n"));

    place.build();

    let lock = place.read(".agent/build.lock");
    let marked = lock.lines().filter(|line| line.ends_with("\texecutable"));
    let marked: Vec<_> = marked.filter_map(|line| line.split('\t').nth(1)).collect();
    assert_eq!(marked, [".claude/skills/a/run.sh"]);
    let script = Node::File("echo\n".into(), cfg!(unix));
    assert_eq!(place.tree()[".claude/skills/a/run.sh"], script);
}

#[test]
fn a_committed_link_that_stays_in_its_layer_is_followed() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.skill("skills/a", "Body.").write("shared/notes.txt", "Shared.\n").commit();
    commit_entry(&org, "120000", "skills/a/files/notes.txt", "../../../shared/notes.txt");
    let place = sandbox.place(&pinned("main"));

    place.build();

    assert_eq!(place.read(".claude/skills/a/notes.txt"), "Shared.\n");
}

#[test]
fn a_committed_entry_without_content_of_its_own_is_refused_only_where_it_is_read() {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n",
        "0".repeat(64)
    );
    for (mode, content, code) in [
        ("120000", "../../../../outside.txt", "error[bad-link]"),
        ("160000", "Any object id will do for a submodule.", "error[not-content]"),
        ("100644", &pointer, "error[not-content]"),
    ] {
        let sandbox = Sandbox::new();
        let org = sandbox.repository("org");
        org.skill("skills/a", "Body.").commit();
        commit_entry(&org, mode, "research/entry", content);
        org.git(&["tag", "unread"]);
        commit_entry(&org, mode, "skills/a/files/entry", content);

        sandbox.place(&pinned("unread")).build();
        sandbox.place(&pinned("main")).refuses("build").says(code).says("skills/a/files/entry");
    }
}

#[test]
fn a_url_with_credentials_is_neither_echoed_nor_used() {
    let (server, address) = listen();
    let sandbox = Sandbox::new();
    for url in [
        format!("https://me:hunter2@{address}/org.git"),
        format!("https://hunter2hunter2hunter2@{address}/org.git"),
        format!("https://{address}/org.git?token=hunter2"),
        format!("http://me:hunter2@{address}/org.git"),
        format!("ssh://me:hunter2@{address}/org.git"),
    ] {
        let place = sandbox.place(&from_repo(&url));
        for command in ["build", "check", "status", "refresh"] {
            place.refuses(command).says("error[credentials]").omits("hunter2");
        }
        place.run("build --format json").exits(2).prints("credentials").omits("hunter2");

        // An error about a neighbouring line may quote this one.
        place.append(".agent/manifest.yaml", "   broken: [\n").refuses("build").omits("hunter2");
    }

    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_server_that_demands_a_password_fails_the_build_without_a_prompt() {
    let (server, address) = listen();
    thread::spawn(move || {
        for mut stream in server.incoming().map_while(Result::ok) {
            let request = BufReader::new(&stream).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = stream.write_all(
                b"HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"org\"\r\n\
                  Content-Length: 0\r\nConnection: close\r\n\r\n",
            );
        }
    });
    let sandbox = Sandbox::new();
    let place = sandbox.place(&from_repo(&format!("http://{address}/org.git")));

    place.refuses("build").says("error[git]").says("terminal prompts disabled");
}

#[test]
fn a_server_that_stays_silent_is_given_up_on() {
    let (_server, address) = listen();
    let sandbox = Sandbox::new();
    let place = sandbox.place(&from_repo(&format!("http://{address}/org.git")));
    let before = place.tree();

    let run = place.run_with("build", &[("AGENT_GIT_TIMEOUT", "1")]);

    run.exits(2).says("error[git]").says("AGENT_GIT_TIMEOUT");
    assert_eq!(place.tree(), before);
}

#[test]
fn a_fetch_from_inside_a_hook_leaves_the_hooks_repository_alone() {
    let sandbox = Sandbox::new();
    let commit = publish(&sandbox.repository("org"), "Rules.");
    sandbox.repository("place");
    let place = sandbox.place(&pinned("main"));
    place.commit();
    let git_dir = sandbox.folder("place/.git");
    let (before, index) = (git_dir.tree(), git_dir.path.join("index"));
    let inherited = [
        ("GIT_DIR", git_dir.path.to_str().unwrap()),
        ("GIT_INDEX_FILE", index.to_str().unwrap()),
        ("GIT_WORK_TREE", "."),
    ];

    place.run_with("build --format json", &inherited).exits(0).prints(&commit);

    assert!(git_dir.tree() == before, "the repository changed");
}

#[test]
fn a_registry_is_read_without_git_and_its_nested_layout_wins() {
    let sandbox = Sandbox::new();
    let registry = sandbox.folder("registry");
    let place = sandbox.place(&pinned("main"));

    for (file, text) in [("acme/rules.md", "Plain."), ("acme/agent-context/rules.md", "Nested.")] {
        registry.write(file, text);
        place.run_with("build --registry ../registry", &[("PATH", "")]).exits(0);

        let context = place.read("CLAUDE.md");
        assert!(context.contains("org:acme: local"), "{context}");
        assert!(context.ends_with(&format!("\n{text}\n")), "{context}");
    }
}

#[test]
fn a_registry_keeps_the_locked_commit_for_the_next_build_without_it() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let locked = publish(&org, "Locked.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    let built = place.tree();
    publish(&org, "Later.");
    sandbox.folder("registry").write("acme/rules.md", "Draft.");

    place.run_with("build", &[("AGENT_REGISTRY", "../registry")]).exits(0);

    assert!(place.read("CLAUDE.md").ends_with("\nDraft.\n"));
    let line = format!("source\torg:acme\t{locked}\t../org\tmain\toverridden\n");
    assert!(place.read(".agent/build.lock").ends_with(&line));
    place.build();
    assert_eq!(place.tree(), built);
}

#[test]
fn a_path_is_read_live_and_relative_to_the_place() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [org: acme]\nsources:\n  org:acme: {path: ../org}\n");

    for text in ["First.", "Second."] {
        sandbox.folder("org").write("rules.md", text);
        sandbox.folder("").run("build place").exits(0);
        assert!(place.read("CLAUDE.md").ends_with(&format!("\n{text}\n")));
    }
    assert!(place.read(".agent/build.lock").ends_with("source\torg:acme\tlocal\n"));
}

#[test]
fn an_org_that_is_its_own_place_never_reads_its_output_back() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [org: acme]\nsources:\n  org:acme: {path: .}\n");
    place.write("rules.md", "Said once.").build();
    let built = place.tree();

    place.build();

    assert_eq!(place.tree(), built);
    assert_eq!(place.read("CLAUDE.md").matches("Said once.").count(), 1);
}

#[test]
fn all_places_share_one_look_up_and_one_fetch_of_a_source() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Rules.");
    let root = sandbox.folder("monorepo");
    let places = [("api", "../../org"), ("web", "../../org"), ("tools/cli", "../../../org")];
    for (place, repo) in places {
        root.write(&format!("{place}/.agent/manifest.yaml"), from_repo(repo));
    }
    let trace = root.path.join("trace");

    root.run_with("build --all", &[("GIT_TRACE", trace.to_str().unwrap())]).exits(0);

    for (place, _) in places {
        assert!(root.read(&format!("{place}/CLAUDE.md")).ends_with("\nRules.\n"));
    }
    let trace = root.read("trace");
    let runs = |command| trace.matches(&format!("built-in: git {command} ")).count();
    assert_eq!((runs("ls-remote"), runs("fetch")), (1, 1), "{trace}");
}
