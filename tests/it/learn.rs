//! Observations, proposals and their approval.

mod aegis;
mod analyzers;
mod bases;
mod bundles;
mod commands;
mod crashes;
mod documents;
mod misses;
mod observations;
mod patches;
mod plans;
mod rejection;
mod roles;
mod routes;
mod staleness;
mod stats;
mod templates;
mod texts;
mod upgrades;
mod verbatim;
mod worktrees;

use serde_json::{Value, json};

use crate::{
    route::{compile, ids},
    support::{Folder, Mcp, Sandbox},
};

const MONEY: &str = ".agent/library/money.md";

/// A place with one document, `money`, which governs `src/pay/`.
fn place(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.place("");
    place.shelve("money", "paths: [src/pay/**]", "Count in cents.");
    place
}

fn admin(place: &Folder<'_>) -> Mcp {
    place.serve("--surface admin")
}

#[track_caller]
fn texts(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_else(|error| panic!("{error}: {list}"))
}

/// `fields` with those of `more` put over them.
fn with(mut fields: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("{more} is no map") };
    fields.as_object_mut().unwrap().extend(more);
    fields
}

fn observation(kind: &str, payload: Value) -> Value {
    with(json!({ "event_type": kind }), Value::from_iter([("payload", payload)]))
}

/// The change that adds a route of this `kind` to the document `id`.
fn edge(kind: &str, value: &str, id: &str) -> Value {
    json!({ "proposal_type": "add_edge", "source_type": kind, "source_value": value, "target_doc_id": id })
}

/// The change that gives the document `id` a new text.
fn rewrite(id: &str, content: &str) -> Value {
    json!({ "proposal_type": "update_doc", "doc_id": id, "content": content })
}

/// The steps of the loop.
impl Mcp {
    /// Returns the id of the observation.
    #[track_caller]
    fn observe(&mut self, kind: &str, payload: Value) -> String {
        let reply = self.call("observe", observation(kind, payload));
        reply["observation_id"].as_str().unwrap().to_owned()
    }

    /// Compiles for `files`, and reports a miss that has these `fields` too.
    #[track_caller]
    fn miss(&mut self, files: &[&str], fields: Value) -> String {
        let answer = self.call("compile_context", json!({ "target_files": files }));
        let payload = with(json!({ "target_files": files, "review_comment": "Missed." }), fields);
        let related = json!({ "related_compile_id": answer["compile_id"], "related_snapshot_id": answer["snapshot_id"] });
        let reply = self.call("observe", with(observation("compile_miss", payload), related));
        reply["observation_id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn process(&mut self) -> Value {
        self.call("process_observations", json!({}))
    }

    /// Processes what is pending, and returns the summary of each new proposal.
    #[track_caller]
    fn proposed(&mut self) -> Vec<String> {
        let ids = texts(&self.process()["proposal_ids"]);
        ids.iter().map(|id| self.proposal(id)["summary"].as_str().unwrap().to_owned()).collect()
    }

    /// Processes one observation, which must be skipped with `why` in its reason.
    #[track_caller]
    fn skips(&mut self, why: &str) {
        let report = self.process();
        assert_eq!(report["proposals_created"], 0, "{report}");
        crate::route::assert_lists(&report["skip_reasons"], why);
    }

    #[track_caller]
    fn note(&mut self, change: Value) -> String {
        let proposal = Value::from_iter([("proposal", change)]);
        self.observe("manual_note", with(json!({ "content": "Seen in review." }), proposal))
    }

    /// Returns the id of the one proposal that `change` becomes.
    #[track_caller]
    fn propose(&mut self, change: Value) -> String {
        self.note(change);
        let report = self.process();
        assert_eq!(report["proposals_created"], 1, "{report}");
        texts(&report["proposal_ids"]).remove(0)
    }

    #[track_caller]
    fn proposal(&mut self, id: &str) -> Value {
        self.call("get_proposal", json!({ "proposal_id": id }))
    }

    #[track_caller]
    fn approve(&mut self, id: &str) -> Value {
        self.call("approve_proposal", json!({ "proposal_id": id }))
    }

    #[track_caller]
    fn reject(&mut self, id: &str) -> Value {
        self.call("reject_proposal", json!({ "proposal_id": id, "reason": "Not so." }))
    }

    /// Proposes `change` and approves it.
    #[track_caller]
    fn apply(&mut self, change: Value) -> Value {
        let id = self.propose(change);
        self.approve(&id)
    }

    /// The ids of the pending proposals, the oldest first.
    #[track_caller]
    fn pending(&mut self) -> Vec<String> {
        let list = self.call("list_proposals", json!({ "status": "pending", "limit": 100 }));
        let ids = crate::route::column(&list["proposals"], "proposal_id");
        ids.into_iter().rev().map(str::to_owned).collect()
    }

    /// The ids of the documents that `file` gets.
    #[track_caller]
    fn served(&mut self, file: &str) -> Vec<String> {
        ids(&compile(self, file)).into_iter().map(str::to_owned).collect()
    }

    #[track_caller]
    fn text(&mut self, id: &str) -> Value {
        self.call("get_document", json!({ "doc_id": id }))["content"].take()
    }

    /// The id of the route that brings the document `id` to `file`.
    #[track_caller]
    fn edge_id(&mut self, file: &str, id: &str) -> Value {
        let answer = compile(self, file);
        let mut edges = answer["base"]["resolution_path"].as_array().unwrap().iter();
        edges.find(|edge| edge["target_doc_id"] == id).unwrap()["edge_id"].clone()
    }

    /// Proposes the bundle `b`: a new text for `money`, two new documents, and three routes.
    #[track_caller]
    fn bundle(&mut self) -> Vec<String> {
        let unit = |id: &str, hint: Value| json!({ "doc_id": id, "title": id, "kind": "guideline", "content_slice": format!("Rules of {id}."), "edge_hints": [hint] });
        let units = [
            unit("tax", json!({ "source_type": "doc", "source_value": "money" })),
            unit("logs", json!({ "source_type": "path", "source_value": "src/**", "priority": 5 })),
            unit("money", json!({ "source_type": "command", "source_value": "review" })),
        ];
        let plan = json!({ "algorithm_version": "import-plan/1", "suggested_units": units });
        let arguments = json!({ "import_plan": plan, "bundle_id": "b" });
        texts(&self.call("execute_import_plan", arguments)["proposal_ids"])
    }
}
