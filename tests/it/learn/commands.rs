//! `proposals`, at a terminal.

use serde_json::json;

use super::{MONEY, admin, edge, place, rewrite};
use crate::{route::column, support::Sandbox};

#[test]
fn a_person_takes_a_miss_to_its_approval() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.run("proposals list").exits(0).prints("(nothing)");
    let mut server = admin(&place);
    server.miss(
        &["tax/a.rs"],
        json!({ "missing_doc": "money", "review_comment": "It used floats." }),
    );
    let idle = server.observe("manual_note", json!({ "content": "A thought." }));

    let run = place.run("proposals process").exits(0);
    let (id, summary) = (server.pending().remove(0), "add the route path `tax/**` -> `money`");
    assert_eq!(
        run.stdout,
        format!(
            "proposed {id}: {summary}\nskipped {idle}: it proposes nothing\n1 new proposal from 1 observation; 1 skipped\n"
        )
    );
    let below = sandbox.folder("place/src");
    below.run("proposals list").exits(0).prints(&format!("{id}  pending  -       {summary}"));
    let added = "+paths: [src/pay/**, \"tax/**\"]";
    let show = format!("proposals show {}", &id[..4]);
    place.run(&show).exits(0).prints("It used floats.").prints(added).omits("\x1b");
    place.run_with(&show, &[("CLICOLOR_FORCE", "1")]).prints(&format!("\x1b[32m{added}\x1b[0m"));

    let approve = format!("proposals approve {id} --place place");
    sandbox.folder("").run(&approve).exits(0).prints(added).prints("commit the result for review");
    assert_eq!(server.served("tax/a.rs"), ["money"]);
    place.run("proposals list").omits(&id);
    place.run("proposals list --all").prints("approved");
    place.refuses(&format!("proposals reject {id}")).says("is approved");
}

#[test]
fn each_command_prints_one_json_object() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    server.note(rewrite("money", "Mills."));
    server.note(edge("path", "a/**", "money"));
    let run = |words: &str, code| {
        place.run(&format!("proposals {words} --format json")).exits(code).json()
    };

    let report = run("process", 0);
    let [text, route] = [0, 1].map(|at| report["proposal_ids"][at].as_str().unwrap());
    assert_eq!(column(&run("list", 0)["proposals"], "proposal_id"), [route, text]);
    let shown = run(&format!("show {text}"), 0);
    assert_eq!([&shown["payload"]["content"], &shown["bases"][0]["path"]], ["Mills.", MONEY]);
    let mut approved = run(&format!("approve {text}"), 0);
    crate::route::assert_lists(&approved["saved"].take(), "the old bytes are saved as");
    assert_eq!(
        approved,
        json!({ "proposal_ids": [text], "files": [MONEY], "saved": null, "ok": true, "diagnostics": [] })
    );
    assert_eq!(
        run(&format!("reject {route} --reason wide"), 0),
        json!({ "proposal_id": route, "status": "rejected", "ok": true, "diagnostics": [] })
    );
    assert_eq!(run("list --status rejected", 0)["total"], 1);

    let failure = run("show ffffffffffff", 2);
    assert_eq!(
        (&failure["ok"], &failure["diagnostics"][0]["code"]),
        (&json!(false), &json!("not-found"))
    );
}

#[test]
fn an_observation_that_fails_is_a_finding_and_holds_up_no_other() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let bad = server.note(edge("path", "a/**", "absent"));
    server.note(edge("path", "a/**", "money"));
    place
        .run("proposals process")
        .exits(1)
        .prints(&format!("failed {bad}"))
        .prints("1 new proposal");
    place.run("proposals process").exits(0);
}

#[test]
fn the_id_of_a_bundle_stands_for_its_members() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let ids = admin(&place).bundle();
    place.run("proposals show b").exits(0).prints("+Rules of tax.").prints("+Rules of logs.");
    place.refuses(&format!("proposals approve {}", ids[0])).says("part of the bundle");

    let report = place.run("proposals reject b --format json").exits(0).json();
    assert_eq!(
        column(&report["proposals"], "status"),
        ["rejected", "rejected", "rejected", "withdrawn", "withdrawn", "rejected"]
    );
    place.run("proposals show b").exits(0).prints("no reason was given");
    place.refuses("proposals approve b").says("no pending bundle");
}

#[test]
fn what_an_agent_wrote_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let id = admin(&place).propose(rewrite("money", "Mills.\x1b[2K"));
    place.run(&format!("proposals show {id}")).exits(0).prints("+Mills.").omits("\x1b");
}

#[test]
fn a_damaged_database_and_a_missing_place_are_errors_with_a_hint() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.run("proposals list").exits(0);
    let state = sandbox.folder("state/places");
    for name in state.tree().into_keys() {
        state.write(&name, "not a database, and long enough to be read as the start of one");
    }
    place.refuses("proposals list").says("move it away");
    sandbox.repository("elsewhere").refuses("proposals list").says("manifest.yaml");
}
