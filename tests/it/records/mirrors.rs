//! A mirror belongs to its source, also when two unrelated orgs have one name.

use agent_ctx::{Compiler, DecisionQuery, Mirror, Place, Settings};

use super::{BINDINGS, decide, org_and_place, schema};
use crate::support::{Folder, LAYERED, Sandbox, pinned};

const MANIFEST: &str = ".agent/manifest.yaml";

/// A place in the folder `name`, beside an org `acme` of its own that has the decision `name`.
fn client<'a>(sandbox: &'a Sandbox, name: &str, manifest: &str) -> Folder<'a> {
    let org = sandbox.repository(&format!("{name}/org"));
    org.write("_schema.md", schema(BINDINGS)).write("solutions/billing/money.md", "Cents.\n");
    org.write("log/README.md", "").write("notes/README.md", "");
    decide(&org, name, "Active 2026-01-01");
    org.commit();
    let place = sandbox.folder(&format!("{name}/place"));
    place.write(MANIFEST, manifest);
    place
}

/// An org and its place, with the mirror that release 0.1.0 wrote of these same records.
fn with_a_released_mirror(sandbox: &Sandbox) -> (Folder<'_>, Folder<'_>) {
    let (org, place) = org_and_place(sandbox);
    decide(&org, "a", "Active 2026-01-01");
    decide(&org, "secret", "Active 2026-01-01; classification: restricted");
    org.write("log/work.md", "---\ndate: 2026-01-01\n---\nWork.\n");
    sandbox.folder("state").write("acme.sqlite", include_bytes!("mirror-0.1.0.sqlite"));
    (org, place)
}

#[test]
fn two_sources_with_one_name_and_one_relative_path_never_share_a_mirror() {
    for manifest in [LAYERED, &pinned("main")] {
        let sandbox = Sandbox::new();
        let (one, two) = (client(&sandbox, "one", manifest), client(&sandbox, "two", manifest));
        one.run("mirror").exits(0);
        for command in ["recall", "recall --org acme", "recall --search rule"] {
            two.run(command).exits(0).prints("no mirror of `acme`").omits("Rule one.");
        }
        two.refuses("audit").says("no mirror of `acme`");

        for place in [&two, &one, &two] {
            place.run("mirror").exits(0);
            one.run("recall").prints("Rule one.").omits("Rule two.");
            two.run("recall").prints("Rule two.").omits("Rule one.");
        }
    }
}

#[test]
fn a_name_alone_finds_a_mirror_only_while_one_source_has_that_name() {
    let sandbox = Sandbox::new();
    let (one, two) = (client(&sandbox, "one", LAYERED), client(&sandbox, "two", LAYERED));
    let nowhere = sandbox.folder("nowhere");
    let settings = Settings::default().state_dir(sandbox.folder("state").path);
    one.run("mirror").exits(0);
    nowhere.run("recall --org acme").prints("Rule one.");

    two.run("mirror").exits(0);
    nowhere.run("recall --org acme").exits(0).prints("several sources").omits("Rule");
    nowhere.refuses("audit --org acme").says("several sources");
    assert!(Mirror::open(&settings, "acme").is_err());
    let mirror = Compiler::new(settings).mirror(&Place::open(&two.path).unwrap()).unwrap();
    let decisions = mirror.unwrap().active_decisions(&DecisionQuery::default()).unwrap();
    assert_eq!(decisions.iter().map(agent_ctx::Decision::id).collect::<Vec<_>>(), ["two"]);

    sandbox.folder("state").remove("acme.sqlite");
    nowhere.run("recall --org acme").prints("Rule two.");
}

#[test]
fn clones_and_spellings_of_one_repository_share_a_mirror() {
    let sandbox = Sandbox::new();
    client(&sandbox, "one", &pinned("main")).run("mirror").exits(0);
    let absolute = sandbox.folder("one/org").path.to_string_lossy().replace('\\', "/");
    let clone = sandbox.folder("deeper/down/clone");
    for repo in ["../../../one/org/", "../../../one/org/.git", &format!("file://{absolute}")] {
        clone.write(MANIFEST, pinned("main").replace("../org", repo));
        clone.run_with("recall", &[("PATH", "")]).prints("Rule one.");
    }
    clone.run("mirror").exits(0);
    assert_eq!(sandbox.folder("state").tree().into_keys().collect::<Vec<_>>(), ["acme.sqlite"]);
}

#[test]
fn places_with_no_source_have_the_mirror_of_their_registry() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [org: org]\n");
    for name in ["one", "two"] {
        client(&sandbox, name, "");
        place.run(&format!("mirror --registry ../{name}")).exits(0);
    }
    place.run("recall --registry ../one").prints("Rule one.").omits("Rule two.");
    place.run("recall --registry ../two").prints("Rule two.").omits("Rule one.");
}

#[test]
fn a_released_mirror_opens_for_its_own_source_alone_and_a_sync_takes_it_over() {
    let sandbox = Sandbox::new();
    let (_, place) = with_a_released_mirror(&sandbox);
    place.run("recall").prints("Rule a.").prints("Work.");
    place.run("audit").exits(0).prints("Read 2 decisions");
    sandbox.folder("nowhere").run("recall --org acme").prints("Rule a.");

    for (name, manifest) in [("folder", LAYERED), ("repository", &pinned("main"))] {
        let other = client(&sandbox, name, manifest);
        other.run("recall").prints("no mirror of `acme`");
        other.run("mirror").exits(0);
        place.run("recall").prints("Rule a.");
    }
    let report = place.run("mirror --format json").exits(0).json();
    assert!(report["path"].as_str().unwrap().ends_with("acme.sqlite"), "{report}");
}

#[test]
fn a_released_mirror_takes_its_labels_from_the_source_until_the_next_sync() {
    let sandbox = Sandbox::new();
    let (org, place) = with_a_released_mirror(&sandbox);
    // Another source could have a record with this id, so a text that differs is not given out.
    org.replace("log/work.md", "Work.", "Play.");
    for command in ["recall", "recall --search rule", "recall --format json"] {
        place.run(command).prints("Rule a.").omits("secret").omits("Work.");
    }
    let nowhere = sandbox.folder("nowhere");
    nowhere.run("recall --org acme").prints("does not know which records are restricted");

    place.run("mirror").exits(0).prints("a full pass: the mirror gained a column");
    nowhere.run("recall --org acme").prints("Rule a.").omits("secret").omits("restricted");
}

#[test]
fn a_mirror_with_no_owner_is_recognised_by_its_commits() {
    let sandbox = Sandbox::new();
    let [one, two] = ["one", "two"].map(|name| client(&sandbox, name, &pinned("main")));
    one.run("mirror").exits(0);
    two.build();
    let db = rusqlite::Connection::open(sandbox.folder("state").path.join("acme.sqlite")).unwrap();
    assert_eq!(db.execute("DELETE FROM sync WHERE key = 'owner'", []), Ok(1));
    one.run("recall").prints("Rule one.");
    two.run("recall").prints("no mirror of `acme`");
}
