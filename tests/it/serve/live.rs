//! The server answers from the files as they are now.

use std::{thread, time::Duration};

use serde_json::json;

use super::{FILE, MONEY, place};
use crate::{
    route::{ROUTES, column, compile},
    support::{LAYERED, Mcp, Sandbox, pinned},
};

/// The server reads very new files again at each call. This leaves it with files that it trusts,
/// so that the next change has to be noticed.
#[track_caller]
fn assert_serves(server: &mut Mcp, texts: &[&str]) {
    for pause in [50, 0] {
        assert_eq!(column(&compile(server, FILE)["base"]["documents"], "content"), texts);
        thread::sleep(Duration::from_millis(pause));
    }
}

#[test]
fn a_change_of_what_git_ignores_shows_in_the_next_answer() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    place.git(&["init", "--quiet"]);
    let server = &mut place.serve("");
    assert_serves(server, &["Count in cents."]);

    place.write(".gitignore", "library/\n");
    assert_serves(server, &[]);
    place.write(".gitignore", "");
    assert_serves(server, &["Count in cents."]);
    sandbox.folder("home").write(".config/git/ignore", "*.md\n");
    assert_serves(server, &[]);
    place.git(&["add", "--force", MONEY]);
    assert_serves(server, &["Count in cents."]);
}

#[test]
fn an_edit_of_any_source_shows_in_the_next_answer() {
    let sandbox = Sandbox::new();
    let (place, org) = (place(&sandbox, ""), sandbox.folder("org"));
    let server = &mut place.serve("");
    assert_serves(server, &["Count in cents."]);

    place.replace(MONEY, "cents", "pence");
    assert_serves(server, &["Count in pence."]);
    place.remove(".agent/library");
    assert_serves(server, &[]);
    place.write("docs/tax.md", "Round up.").shelve("deep/er/tax", "source: docs/tax.md", "");
    assert_serves(server, &[]);
    place.write(ROUTES, "routes: [{doc: deep.er.tax, paths: [src/**]}]");
    assert_serves(server, &["Round up."]);
    place.write("docs/tax.md", "Round on.");
    assert_serves(server, &["Round on."]);
    org.write("solutions/billing/z.md", "---\npaths: [src/**]\n---\nOurs.");
    place.write(".agent/manifest.yaml", LAYERED);
    assert_serves(server, &["Round on.", "Ours."]);
    org.replace("solutions/billing/z.md", "Ours", "Hers");
    assert_serves(server, &["Round on.", "Hers."]);
}

#[cfg(unix)]
#[test]
fn an_edit_behind_a_link_shows() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/more/a.md", "---\npaths: [src/**]\n---\nOld.")
        .link(".agent/a.md", "more/a.md");
    let server = &mut place.serve("");
    assert_serves(server, &["Old."]);

    place.replace(".agent/more/a.md", "Old", "New");
    assert_serves(server, &["New."]);
}

#[test]
fn a_switch_of_branch_changes_the_documents_and_the_pin() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let [old, new] = ["Old.", "New."]
        .map(|text| org.write("rules.md", format!("---\npaths: [src/**]\n---\n{text}")).commit());
    sandbox.repository("place");
    let place = place(&sandbox, &pinned(&old));
    place.build();
    place.commit();
    place.git(&["switch", "--quiet", "--create", "next"]);
    place.write(".agent/manifest.yaml", pinned(&new)).remove(MONEY).build();
    place.commit();
    let server = &mut place.serve("");

    assert_serves(server, &["New."]);
    place.git(&["switch", "--quiet", "main"]);
    assert_serves(server, &["Count in cents.", "Old."]);
    place.git(&["switch", "--quiet", "next"]);
    assert_serves(server, &["New."]);
}

#[test]
fn a_broken_layer_gives_a_located_error_and_never_the_old_answer() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    place.write(ROUTES, "");
    let server = &mut place.serve("");
    assert_serves(server, &["Count in cents."]);

    for (file, text, at) in [
        (MONEY, "---\ntitle: Money\npriority: [\n---\nText.", ":"),
        (ROUTES, "routes:\n  - do: money", ":2: "),
        (".agent/manifest.yaml", "\n\ntarget: [claude]", ":3: "),
    ] {
        let (whole, location) = (place.read(file), format!("{file}{at}"));
        place.write(file, text);
        server.fails("compile_context", json!({ "target_files": [FILE] }), &location);
        server.fails("get_document", json!({ "doc_id": "money" }), &location);
        place.serve("").fails("search", json!({ "query": "cents" }), &location);
        place.write(file, whole);
        assert_serves(server, &["Count in cents."]);
    }
}
