//! The findings of `context doctor`.

use super::{MANIFEST, NONE, findings, lint, project, skill};
use crate::support::Sandbox;

#[test]
fn an_expired_document_is_found() {
    let expiring = |year| {
        lint(&[
            (MANIFEST, ""),
            (".agent/a.md", &skill(&format!("expires: {year}-01-01T00:00:00Z"), "Text.")),
        ])
    };
    let found = expiring(2001);
    assert!(matches!(&found[..], [one] if one.starts_with("expired .agent/a.md")), "{found:?}");
    assert_eq!(expiring(2999), NONE);
}

#[test]
fn a_plain_project_gets_what_the_doctor_finds() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[]);
    folder.run("context init").exits(0);
    let object = skill("id: old\ntype: policy\nexpires: 2001-01-01T00:00:00Z", "Text.");
    folder.write("context/policies/old.md", object);
    let report = folder.run("context doctor --format json").json();
    let codes = report["findings"].as_array().unwrap().iter().map(|found| &found["code"]);
    let mut expected: Vec<_> = codes.map(|code| code.as_str().unwrap()).collect();
    let found = findings(&folder);
    let mut found: Vec<_> = found.iter().map(|found| found.split(' ').next().unwrap()).collect();
    expected.sort_unstable();
    found.sort_unstable();
    assert!(expected.contains(&"expired"), "{report:#}");
    assert_eq!(found, expected);
    folder.run("lint --strict --allow governance").exits(0);
}
