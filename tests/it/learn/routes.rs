//! Proposals that add, move and remove routes and zones.

use serde_json::{Value, json};

use super::{MONEY, admin, edge, place, with};
use crate::{
    route::{ROUTES, ids, route},
    support::{LAYERED, Sandbox},
};

fn zone(change: &str, name: &str, glob: Option<&str>) -> Value {
    json!({ "proposal_type": change, "layer_name": name, "path_pattern": glob })
}

#[test]
fn each_kind_of_route_goes_into_front_matter_unless_its_priority_differs() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.shelve("tax", "title: Tax", "Round last."));
    server.apply(edge("layer", "domain", "money"));
    server.apply(edge("command", "review", "money"));
    server.apply(edge("doc", "money", "tax"));
    server.apply(with(edge("path", "api/**", "money"), json!({ "priority": 7 })));

    let fields = "paths: [src/pay/**]\nzones: [domain]\ncommands: [review]\ndepends_on: [tax]";
    assert_eq!(place.read(MONEY), format!("---\n{fields}\n---\nCount in cents.\n"));
    assert_eq!(place.read(ROUTES), "routes:\n  - {doc: money, paths: [\"api/**\"], priority: 7}\n");
    assert_eq!(ids(&route(&place, "a --command review")), ["money", "tax"]);
}

#[test]
fn a_route_never_moves_a_document_into_the_prompt_or_out_of_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/rules.md", "Standing.\n")
        .write(".agent/web.md", "---\npaths: [web/**]\n---\nScoped.\n");
    let mut server = admin(&place);
    server.apply(edge("path", "api/**", "rules"));
    let edge_id = server.edge_id("web/a", "web");
    server.apply(json!({ "proposal_type": "remove_edge", "edge_id": edge_id }));

    assert_eq!(server.served("api/a"), ["rules"]);
    assert!(server.served("web/a").is_empty());
    place.build();
    let prompt = place.read("CLAUDE.md");
    assert!(prompt.contains("Standing.") && !prompt.contains("Scoped."), "{prompt}");
}

#[test]
fn a_route_moves_to_other_files_or_another_document_and_keeps_its_priority() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place
        .shelve("tax", "title: Tax", "Round last.")
        .write(ROUTES, "routes:\n  - doc: money\n    paths: [api/**]\n    priority: 7\n");
    let mut server = admin(&place);
    let moving = |id, to| with(json!({ "proposal_type": "retarget_edge", "edge_id": id }), to);

    let id = server.edge_id("src/pay/a", "money");
    server.note(moving(id.clone(), json!({ "source_value": "api/**" })));
    server.skips("exists");
    server.apply(moving(id.clone(), json!({ "source_value": "pay/**" })));
    assert!(place.read(MONEY).contains("paths: [\"pay/**\"]\n"));
    server.note(moving(id, json!({ "source_value": "b/**" })));
    server.skips("there is no route");

    let id = server.edge_id("api/a", "money");
    server.apply(moving(id, json!({ "target_doc_id": "tax" })));
    assert_eq!(place.read(ROUTES), "routes:\n  - {doc: tax, paths: [\"api/**\"], priority: 7}\n");

    let id = server.edge_id("api/a", "tax");
    server.apply(json!({ "proposal_type": "remove_edge", "edge_id": id }));
    assert!(server.served("api/a").is_empty());
}

#[test]
fn a_cycle_is_refused_and_printed_even_if_two_proposals_make_it() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.shelve("tax", "title: Tax", "Round last."));
    server.note(edge("doc", "tax", "tax"));
    server.skips("tax -> tax");

    let there = server.propose(edge("doc", "money", "tax"));
    let back = server.propose(edge("doc", "tax", "money"));
    server.approve(&there);
    server.fails("approve_proposal", json!({ "proposal_id": back }), "tax -> money -> tax");
}

#[test]
fn a_zone_is_added_moved_and_removed() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.shelve("pure", "zones: [domain]", "No I/O."));
    server.apply(zone("add_zone", "domain", Some("core/**")));
    server.apply(zone("add_zone", "domain", Some("model/**")));
    let moved = json!({ "new_path_pattern": "kernel/**" });
    server.apply(with(zone("retarget_zone", "domain", Some("core/**")), moved));
    assert_eq!(place.read(ROUTES), "zones:\n  domain: [\"model/**\", \"kernel/**\"]\n");
    assert_eq!(server.served("kernel/a"), ["pure"]);

    server.note(zone("remove_zone", "domain", Some("core/**")));
    server.skips("no such glob");
    server.note(zone("add_zone", "Domain", Some("core/**")));
    server.skips("only in letter case");
    server.apply(zone("remove_zone", "domain", Some("kernel/**")));
    assert!(server.served("kernel/a").is_empty());
    server.apply(with(zone("add_zone", "domain", Some("a/**")), json!({ "priority": 3 })));
    assert_eq!(server.served("model/a"), ["pure"]);
    server.apply(zone("remove_zone", "domain", None));
    assert!(server.served("model/a").is_empty());
}

#[test]
fn the_routes_and_zones_of_an_org_are_overruled_here_and_not_edited() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.write("library/pure.md", "---\npaths: [lib/**]\nzones: [domain]\n---\nNo I/O.\n")
        .write("routes.yaml", "zones: {domain: [core/**, model/**]}\n")
        .write("solutions/billing/a.md", "Bill.\n");
    let (before, mut server) = (org.tree(), admin(&sandbox.place(LAYERED)));

    let edge_id = server.edge_id("lib/a", "pure");
    let applied = server.apply(json!({ "proposal_type": "remove_edge", "edge_id": edge_id }));
    assert_eq!(applied["files"], json!([ROUTES]));
    assert!(server.served("lib/a").is_empty());
    server.apply(edge("path", "lib/**", "pure"));
    assert_eq!(server.served("lib/a"), ["pure"]);

    server.apply(zone("remove_zone", "domain", Some("core/**")));
    assert_eq!([server.served("core/a").len(), server.served("model/a").len()], [0, 1]);
    server.apply(zone("remove_zone", "domain", None));
    assert!(server.served("model/a").is_empty() && org.tree() == before);
}
