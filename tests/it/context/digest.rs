//! What a bundle's digest depends on, and what it does not.

use std::time::SystemTime;

use agent_ctx::{Project, Query, Settings};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{HEAD, project};
use crate::support::{Sandbox, pinned};

#[test]
fn the_empty_bundle_has_the_digest_of_the_worked_example() {
    let sandbox = Sandbox::new();
    let bundle = sandbox.folder("empty").write("opencontext.yaml", HEAD).answer("resolve");
    assert_eq!(
        bundle["digest"],
        "sha256:35002d774530a9266adf1500a32247fdbef92a3fb409ea4f7da8bd4da8d99fd3"
    );
    assert_eq!(bundle["bundle_id"], "ocb_35002d774530a926");
}

#[test]
fn a_reader_can_compute_the_digest_from_the_bundle() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*'], permissions: [p]}}");
    for number in 0..200 {
        let fields = format!("trust: untrusted\nconfidence: 0.5\ntitle: \"é\\\"{number}\"");
        project.object(&format!("a{number}"), &fields);
    }
    project.object("b", "status: draft").write("docs/c.yaml", "content: {z: [{b: 1, a: null}]}");
    let mut bundle = project.answer("resolve --role r --task a --explain");
    let digest = bundle["digest"].clone();
    for key in ["generated_at", "as_of", "bundle_id", "digest", "excluded"] {
        bundle.as_object_mut().unwrap().remove(key).unwrap();
    }
    bundle.sort_all_objects();
    assert_eq!(digest, format!("sha256:{}", hex::encode(Sha256::digest(bundle.to_string()))));
}

#[test]
fn a_bundle_of_any_size_is_indented_by_two_spaces() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    for number in 0..130 {
        project.write(&format!("docs/a{number}.yaml"), "content: {objects: []}");
    }
    for limit in [0, 1, 64, 130] {
        let run = project.context(&format!("bundle --limit {limit}")).exits(0);
        assert_eq!(run.json()["objects"].as_array().unwrap().len(), limit);
        assert_eq!(run.stdout, format!("{:#}\n", run.json()));
    }
}

#[test]
fn neither_the_form_nor_the_day_counts_and_all_else_does() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*']}}");
    project.object("a", "").object("b", "status: draft");
    let digest = |arguments: &str| project.answer(arguments)["digest"].as_str().unwrap().to_owned();
    let first = digest("resolve");
    assert_eq!([digest("resolve --explain"), digest("bundle")], [first.as_str(); 2]);
    for form in ["--explain", "--format yaml", "--format markdown", "--at 1999-01-01"] {
        project.run(&format!("context resolve {form}")).exits(0).prints(&first);
    }

    let mut digests = vec![first, digest("resolve --role r"), digest("resolve --task a")];
    project.append("docs/a.md", "More.");
    digests.push(digest("resolve"));
    project.remove("docs/b.md");
    digests.push(digest("resolve"));
    digests.sort();
    digests.dedup();
    assert_eq!(digests.len(), 5);
}

#[test]
fn a_fresh_clone_has_the_same_digest_even_with_other_line_ends() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.page("rules.md", "owner: us", "Be kind.").commit();
    let project = project(&sandbox, "context: {old: 'git://HEAD/docs/a.md'}");
    project.object("a", "").object("b", "content_uri: docs/a.md");
    project.write(".agent/manifest.yaml", pinned("main")).page(".agent/a.md", "owner: us", "A.");
    project.build();
    project.git(&["init", "--quiet"]);
    project.commit();
    project.git(&["clone", "--quiet", "--config", "core.autocrlf=true", ".", "../clone"]);
    let clone = sandbox.folder("clone");
    assert!(clone.read("docs/a.md").contains("\r\n"));
    for (home, objects) in [(".", 3), (".agent", 2)] {
        let [ours, theirs] =
            [&project, &clone].map(|one| one.answer(&format!("-C {home} resolve")));
        assert_eq!(
            (&ours["digest"], &ours["stats"]["included"]),
            (&theirs["digest"], &json!(objects))
        );
    }
}

#[test]
fn the_library_gives_the_bundle_that_the_command_does() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: [docs.a, docs.b]}}");
    project.object("a", "").object("b", "supersedes: [docs.a]").object("c", "");
    let printed = project.answer("resolve --role r --explain --include-historical");
    let knowledge = Project::find(&project.path, Settings::default()).unwrap().load().unwrap();
    project.remove("docs");

    let query = Query::new(SystemTime::UNIX_EPOCH).role("r").explained().historical();
    let bundle: Value = json!(knowledge.resolve(&query).unwrap());
    for key in ["objects", "excluded", "digest"] {
        assert_eq!(bundle[key], printed[key]);
    }
    assert!(knowledge.resolve(&query.role("unknown")).is_err());
}
