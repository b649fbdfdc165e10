//! Who may read what.

use serde_json::json;

use super::{column, project};
use crate::support::Sandbox;

#[test]
fn patterns_match_whole_segments() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: [docs.a.*, docs.*.x, docs.c]}}");
    for name in ["a/index", "a/b/c", "a-x", "b/x", "b/x/y", "c", "c/d"] {
        project.object(name, "");
    }
    assert_eq!(
        project.verdicts("--role r").join(", "),
        "docs.a, docs.a.b.c, docs.b.x, docs.c, docs.a-x not-in-scope, docs.b.x.y not-in-scope, docs.c.d not-in-scope"
    );
}

#[test]
fn deny_comes_before_allow_and_the_first_failure_is_told() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: [docs.*], exclude: [docs.a, docs.b]}}");
    project
        .object("a", "permissions: {read: [r], deny: [r]}")
        .object("b", "permissions: {read: [r]}")
        .object("c", "permissions: {read: [x, y]}\nclassification: restricted")
        .object("d", "id: other\npermissions: {read: [r]}")
        .object("e", "classification: confidential\nstatus: draft");
    assert_eq!(
        project.answer("resolve --role r --explain")["excluded"],
        json!([
            { "id": "docs.a", "reason": "permission-denied", "detail": "docs.a denies this consumer explicitly." },
            { "id": "docs.b", "reason": "scope-exclusion", "detail": "excluded by \"docs.b\"" },
            { "id": "docs.c", "reason": "permission-denied", "detail": "docs.c grants read to x, y." },
            { "id": "docs.e", "reason": "classification-denied", "detail": "confidential exceeds the internal ceiling" },
            { "id": "other", "reason": "not-in-scope", "detail": "no include pattern matches" },
        ])
    );
}

#[test]
fn an_agent_has_all_that_its_roles_inherit() {
    let sandbox = Sandbox::new();
    let project = project(
        &sandbox,
        "roles:
  top: {inherits: [mid], include: [docs.b, docs.c], permissions: [z, read]}
  mid: {inherits: [base]}
  base: {include: [docs.a], exclude: [docs.c], permissions: [read]}
agents: {bot: {roles: [top]}}",
    );
    project.object("a", "permissions: {read: [base.*]}").object("c", "");
    project.object("b", "permissions: {deny: [bot]}");
    assert_eq!(project.verdicts("--role top"), ["docs.a", "docs.b", "docs.c scope-exclusion"]);
    assert_eq!(project.verdicts("--agent top"), project.verdicts("--role top"));
    let bundle = project.answer("bundle --agent bot");
    assert_eq!(column(&bundle["objects"], "id"), ["docs.a"]);
    assert_eq!(bundle["permissions"], json!(["read", "z"]));
    assert_eq!(
        bundle["consumer"],
        json!({ "type": "agent", "id": "bot", "roles": ["base", "mid", "top"] })
    );
}

#[test]
fn the_lowest_ceiling_of_the_requested_roles_counts_and_none_is_internal() {
    let sandbox = Sandbox::new();
    let project = project(
        &sandbox,
        "roles:
  plain: {include: ['*']}
  open: {inherits: [plain], max_classification: public}
  high: {inherits: [open], max_classification: restricted}
  heir: {inherits: [high, open]}",
    );
    project.object("a", "classification: restricted");
    for (roles, is_readable) in [("high", true), ("heir", true), ("high plain", false)] {
        assert_eq!(project.verdicts(&format!("--role {roles}")) == ["docs.a"], is_readable);
        project.context(&format!("get docs.a --role {roles}")).exits(if is_readable {
            0
        } else {
            3
        });
    }
}

#[test]
fn the_local_person_is_shut_out_by_read_lists_alone() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.object("a", "classification: restricted").object("b", "permissions: {read: [r]}");
    assert_eq!(project.verdicts(""), ["docs.a", "docs.b permission-denied"]);
    assert_eq!(column(&project.answer("search text"), "id"), ["docs.a"]);
    assert_eq!(column(&project.answer("list"), "id"), ["docs.a", "docs.b"]);
    project.context("get docs.b").exits(0).prints("Text of b.");
}

#[test]
fn denied_and_missing_look_the_same() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*']}}");
    project.object("a", "").object("b", "classification: restricted");
    let ask = || ["docs.b", "docs.b@1"].map(|id| project.context(&format!("get {id} --role r")));
    let denied = ask().map(|run| run.exits(3).to_string());
    project.remove("docs/b.md");
    assert_eq!(ask().map(|run| run.to_string()), denied);
}

#[test]
fn an_unknown_consumer_is_a_usage_error_everywhere() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {support: {include: ['*']}}");
    for command in ["resolve", "bundle", "list", "search a", "get docs.a"] {
        for flag in ["--role", "--agent"] {
            project.context(&format!("{command} {flag} suport")).exits(2).says("`support`?");
        }
    }
}
