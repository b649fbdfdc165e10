//! A change to a document of the org or the solution is a patch for their repository.

use serde_json::json;

use super::{admin, edge, rewrite};
use crate::support::{Sandbox, pinned};

#[test]
fn git_applies_the_patch_and_nothing_else_is_written() {
    for (path, old, new) in [
        ("rules.md", "# Rules\n\nCents.\n", "# Rules\n\nMills.\n"),
        ("library/rules.md", "# Rules\n\nCents.", "# Rules\n\nMills."),
        ("rules.md", "\u{feff}# Rules\r\n\r\nCents.\r\n", "\u{feff}# Rules\r\n\r\nMills.\r\n"),
        ("rules.md", "# Rules\r\rCents.\r", "# Rules\n\nMills.\n"),
        (
            "solutions/billing/our règles.md",
            "---\nid: rules # ours\n---\nCents.\n",
            "---\nid: rules # ours\n---\n# Rules\n\nMills.\n",
        ),
    ] {
        let sandbox = Sandbox::new();
        let org = sandbox.repository("org");
        org.write("solutions/billing/a.md", "Bill.\n").write(path, old).commit();
        let place = sandbox.place(&pinned("main").replace("acme]", "acme, solution: billing]"));
        place.build();
        let trees = || ["org", "place", "cache"].map(|name| sandbox.folder(name).tree());
        let (before, mut server) = (trees(), admin(&place));

        let applied = server.apply(rewrite("rules", "# Rules\n\nMills."));
        assert!(applied["files"] == json!([]) && trees() == before);
        let patch = applied["patch_file"].as_str().unwrap();
        assert_eq!(applied["patch"], std::fs::read_to_string(patch).unwrap());

        org.git(&["apply", patch]);
        assert_eq!(org.read(path), new);
        org.commit();
        place.run("refresh").exits(0);
        assert_eq!(server.text("rules"), "# Rules\n\nMills.");
    }
}

#[test]
fn a_route_to_a_pinned_document_needs_no_patch_and_a_new_pin_outdates_one() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write("library/rules.md", "Cents.\n").commit();
    let place = sandbox.place(&pinned("main"));
    place.build();
    let mut server = admin(&place);
    assert_eq!(server.apply(edge("path", "a/**", "rules")).get("patch_file"), None);
    assert_eq!(server.served("a/b"), ["rules"]);

    let id = server.propose(rewrite("rules", "Mills."));
    org.write("library/rules.md", "Pence.\n").commit();
    place.run("refresh").exits(0);
    place.refuses(&format!("proposals approve {id}")).says("has changed");

    let id = server.propose(json!({ "proposal_type": "deprecate", "doc_id": "rules" }));
    place.run(&format!("proposals show {id}")).exits(0).prints("approval writes a patch");
    place.run(&format!("proposals approve {id}")).exits(0).prints("git apply <sandbox>/state/");
}
