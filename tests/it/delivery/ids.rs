//! Front matter, ids, and what one id in two layers means.

use super::{assert_refused, document, stored};
use crate::support::{LAYERED, Sandbox};

#[test]
fn an_id_is_the_slug_of_the_path() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/library/API/Café v2.1.MD", "A.\n").write(".agent/library/_b.md", "B.\n");
    place.write(".agent/library/規約.md", "C.\n");
    place.write(".agent/library/d.md", document("id: own.name", "D.")).build();

    let (hashed, slugged): (Vec<_>, Vec<_>) =
        stored(&place).into_iter().partition(|id| hex::decode(id).is_ok());
    assert_eq!(slugged, ["api.cafe-v2-1", "b", "own.name"]);
    assert_eq!(hashed.iter().map(String::len).collect::<Vec<_>>(), [8]);
}

#[test]
fn a_declared_id_replaces_that_of_a_lower_layer() {
    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.folder("org"), sandbox.place(LAYERED));
    org.write("a.md", document("id: money", "Dollars."));
    org.write("solutions/billing/b.md", document("id: tone", "Formal."));
    place.write(".agent/c.md", document("id: money", "Cents."));
    place.write(".agent/d.md", document("id: tone\ndelivery: never", "")).build();

    let context = place.read("CLAUDE.md");
    assert!(context.contains("Cents."));
    assert!(!context.contains("Dollars.") && !context.contains("Formal."));
}

#[test]
fn derived_ids_that_clash_are_all_kept() {
    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.folder("org"), sandbox.place(LAYERED));
    org.write("library/money.md", "Org.\n").write("solutions/billing/library/money.md", "Mid.\n");
    place.write(".agent/library/money.md", "Repo.\n").build();

    let texts = ["money", "solution.money", "org.money"]
        .map(|id| place.read(&format!(".agents/context/{id}.md")));
    assert_eq!(texts, ["Repo.\n", "Mid.\n", "Org.\n"]);
}

#[test]
fn one_id_twice_in_a_layer_is_refused() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", document("id: money", "A."));
    place.write(".agent/library/b.md", document("title: B\nid: money", "B."));
    assert_refused(&place, ".agent/library/b.md:3", "both declare the id `money`");
}

#[test]
fn a_bad_value_is_refused_where_it_stands() {
    for (field, message) in [
        ("id: ../Money", "cannot be an id"),
        ("delivery: sometimes", "on-demand"),
        ("paths: ['src/[a']", "is not a glob"),
        ("paths: ../other/**", "points outside the repository"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(".agent/a.md", document(field, "A."));
        assert_refused(&place, ".agent/a.md:2", message);
    }
}

#[test]
fn a_bom_crlf_and_other_letter_case_change_nothing() {
    let built = |text: &str| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(".agent/a.md", text).build();
        (place.read("CLAUDE.md"), place.read(".agents/context/a.md"))
    };
    assert_eq!(
        built("\u{feff}---\r\nSummary: when\r\nDelivery: On-Demand\r\n---\r\n# A\r\n\r\nB.\r\n"),
        built("---\nsummary: when\ndelivery: on-demand\n---\n# A\n\nB.\n")
    );
}
