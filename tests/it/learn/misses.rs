//! Every miss can end: by a proposal, by a route that someone writes, or by a person's word.

use serde_json::json;

use super::{MONEY, admin, place};
use crate::{
    route::{compile, ids},
    support::{Mcp, Sandbox},
};

fn unresolved(server: &mut Mcp) -> usize {
    server.call("workspace_status", json!({}))["unresolved_misses"].as_array().unwrap().len()
}

#[test]
fn a_path_names_the_missing_document() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write("docs/tax.md", "Add tax.\n").shelve("tax", "source: docs/tax.md", "");
    let mut server = admin(&place);
    let paths = [(MONEY, "money"), ("./docs/tax.md", "tax"), (".claude/rules/money.md", "money")];
    for (number, (path, id)) in paths.into_iter().enumerate() {
        server.miss(&[&format!("f{number}/a.rs")], json!({ "missing_doc": path }));
        assert_eq!(server.proposed(), [format!("add the route path `f{number}/**` -> `{id}`")]);
    }
}

#[test]
fn a_file_that_is_no_document_yet_is_proposed_as_a_source() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write("docs/style.md", "# Style\n\nUse tabs.\n");
    let mut server = admin(&place);
    server.miss(&["web/a.ts"], json!({ "missing_doc": "docs/style.md" }));
    for id in super::texts(&server.process()["proposal_ids"]) {
        server.approve(&id);
    }
    assert_eq!(ids(&compile(&mut server, "web/a.ts")), ["docs.style"]);
    assert!(place.read(".agent/library/docs.style.md").contains("source: docs/style.md"));
}

#[test]
fn a_miss_with_only_a_comment_ends_with_a_new_route_or_when_it_is_dismissed() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    server.miss(&["web/a.ts"], json!({}));
    let lacking =
        server.miss(&["src/pay/a.rs"], json!({ "review_comment": "Nothing on refunds." }));
    server.process();
    assert_eq!(unresolved(&mut server), 2);

    place.shelve("style", "paths: [web/**]", "Use tabs.");
    assert_eq!(unresolved(&mut server), 1);
    place.run("proposals observations").exits(0).prints(&lacking).prints("Nothing on refunds.");
    place.run(&format!("proposals dismiss {} ffff", &lacking[..4])).exits(2);
    assert_eq!(unresolved(&mut server), 1);
    place.run(&format!("proposals dismiss {}", &lacking[..4])).exits(0);
    assert_eq!(unresolved(&mut server), 0);
}
