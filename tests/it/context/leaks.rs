//! A seeded property: nothing that is denied or redacted reaches its consumer, by any way.

use std::fmt::Write;

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::json;

use super::HEAD;
use crate::{
    support::{Folder, Node, Sandbox},
    testing::seeded,
};

/// The name of an object and its fields, and whether those let the role `reader` have it.
#[rustfmt::skip]
const GUARDS: &[(&str, &str, bool)] = &[
    ("docs.open", "", true),
    ("docs.public", "classification: public", true),
    ("docs.granted", "permissions: {read: [base]}", true),
    ("docs.confidential", "classification: confidential", false),
    ("docs.restricted", "classification: restricted\npermissions: {read: [reader]}", false),
    ("docs.denied", "permissions: {read: [reader], deny: [base]}", false),
    ("docs.listed", "permissions: {read: [other]}", false),
    ("docs.excluded.one", "permissions: {read: [reader]}", false),
    ("elsewhere.one", "classification: public", false),
];
/// Fields that bring an object into warnings, indexes and other objects' company.
const TRAITS: &[&str] = &[
    "",
    "trust: untrusted",
    "authority: canonical\nconflicts_with: [docs.anchor]",
    "updated: 2020-01-01T00:00:00Z\nttl: 1d",
    "extensions: {dev.agent-ctx: {paths: [src/**]}}",
    "extensions: {dev.agent-ctx: {delivery: always}}",
    "supersedes: [docs.old]",
];
const POLICY: &str = "collections: {docs: docs/**}
audit: {context_reads: true, sink: ./audit.ndjson}
redact: [path: first]
roles:
  other: {include: ['*']}
  base: {exclude: [docs.excluded.*], redact: [{path: 'list[*].second', mode: hash}]}
  reader: {inherits: [base], include: [docs.*]}
";

/// Its guard, its trait, and whether its content has a structure.
type Spec = ((&'static str, &'static str, bool), &'static str, bool);

/// Writes the objects, in which whatever must not show holds `hidden`. Returns their ids.
fn write(root: &Folder, specs: &[Spec]) -> Vec<String> {
    root.write("opencontext.yaml", format!("{HEAD}{POLICY}"))
        .object("anchor", "")
        .object("old", "");
    let mut ids = Vec::new();
    for (number, &((name, guard, is_readable), traits, is_structured)) in specs.iter().enumerate() {
        let id = format!("{name}{number}");
        let word = format!("{}{number}", if is_readable { "shown" } else { "hidden" });
        let fields = format!("id: {id}\ntitle: needle {word}\nsummary: {word}\n{guard}\n{traits}");
        if is_structured {
            let list = json!([{ "second": "needle hidden" }, { "second": ["hidden"] }]);
            let content =
                json!({ "first": "hidden", "list": list, "third": "hidden", "rest": word });
            let rule = "redact: [{path: third, mode: mask}]";
            root.write(
                &format!("docs/{number}.yaml"),
                format!("{fields}\n{rule}\ncontent: {content}"),
            );
        } else {
            root.page(&format!("docs/{number}.md"), &fields, &format!("# {word}\n\nneedle {word}"));
        }
        ids.push(id);
    }
    ids
}

/// All that `context` tells the reader.
fn told(folder: &Folder, ids: &[String]) -> String {
    let commands = [
        "resolve --explain --task needle --limit 2",
        "resolve --explain --include-historical --format json",
        "bundle --format markdown",
        "bundle --format yaml",
        "list --include-historical --format ndjson",
        "search needle",
    ];
    let gets = ids.iter().flat_map(|id| [format!("get {id}"), format!("get {id}@1")]);
    let commands = commands.map(str::to_owned).into_iter().chain(gets);
    commands
        .map(|command| folder.context(&format!("{command} --role reader")).to_string())
        .collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn what_is_denied_or_redacted_is_in_no_output(
        specs in vec((select(GUARDS), select(TRAITS), any::<bool>()), 1..6),
    ) {
        let sandbox = Sandbox::new();
        let org = sandbox.folder("org");
        let ids = write(&org, &specs);
        let place = sandbox.place(
            "extends: [org: acme]\nsources: {'org:acme': {path: ../org}}\ncompose: {role: reader}\n\
             targets: [claude, gemini, codex, copilot, cursor, opencode, antigravity]",
        );
        let mut artifacts = place.build().to_string();
        for command in ["explain", "explain --format json", "explain AGENTS.md", "check", "status"] {
            write!(artifacts, "{}", place.run(command).exits(0)).unwrap();
        }
        for node in place.tree().into_values() {
            if let Node::File(bytes, _) = node {
                artifacts += &String::from_utf8(bytes).unwrap();
            }
        }

        for output in [told(&org, &ids), told(&place, &ids), artifacts] {
            prop_assert!(!output.contains("hidden"), "{output}");
            for (number, ((.., is_readable), ..)) in specs.iter().enumerate() {
                prop_assert_eq!(output.contains(&format!("shown{number}")), *is_readable, "{}", output);
            }
        }
        prop_assert!(!org.read("audit.ndjson").contains("hidden"));
        // A search must not confirm a guess either.
        prop_assert_eq!(org.answer("search hidden --role reader"), json!([]));
    }
}
