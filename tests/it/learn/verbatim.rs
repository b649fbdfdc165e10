//! An approval changes no byte that it need not, and what people wrote stays text.

use serde_json::json;

use super::{MONEY, admin, edge, place, rewrite, with};
use crate::{
    route::{ROUTES, compile},
    support::{Sandbox, page},
};

#[test]
fn comments_layout_a_bom_and_line_ends_stay() {
    let document = "---\n# Ask Ann.\nTitle:   'Money'  # short\npaths:\n  - src/pay/**  # all\n\n# End.\n---\n\nCents.\n";
    let routes = "# Ours.\nzones:\n  api: [api/**] # REST\n\nroutes:\n  # First.\n  - doc: money\n    tags: [pay] # why\n";
    for (bom, end) in [("", "\n"), ("\u{feff}", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: &str| format!("{bom}{}", text.replace('\n', end));
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        let mut server = admin(place.write(MONEY, saved(document)).write(ROUTES, saved(routes)));
        server.apply(edge("path", "tax/**", "money"));
        server.apply(with(rewrite("money", "Mills.\r\nOnly."), json!({ "title": "Cash" })));
        server.apply(with(edge("command", "pay", "money"), json!({ "priority": 1 })));
        server.apply(
            json!({ "proposal_type": "add_zone", "layer_name": "api", "path_pattern": "v2" }),
        );

        let document = document
            .replace("# all\n", "# all\n  - \"tax/**\"\n")
            .replace("   'Money'", " Cash")
            .replace("Cents.", "Mills.\nOnly.");
        assert_eq!(place.read(MONEY), saved(&document));
        let routes =
            routes.replace("**]", "**, v2]") + "  - {doc: money, commands: [pay], priority: 1}\n";
        assert_eq!(place.read(ROUTES), saved(&routes));
    }
}

#[test]
fn words_that_mean_something_in_yaml_stay_words() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let mut server = admin(&place);
    #[rustfmt::skip]
    let words = [
        "no", "null", "1.10", "0123", "a: b # c", "- [x], {y}", "*star &and !bang", "\"it's\" \\",
        "a\n---\ndelivery: always", "日本語\u{2028}\u{85}x", "${HOME} {{name}}",
    ];
    for (at, word) in words.into_iter().enumerate() {
        let id = format!("d{at}");
        let body = format!("---\ndelivery: always\n---\n{word}");
        server.apply(json!({ "proposal_type": "new_doc", "doc_id": id, "title": word, "tags": [word], "content": body }));
        server.apply(edge("command", word, &id));
        server.apply(with(edge("layer", word, &id), json!({ "priority": 1 })));
        server
            .apply(json!({ "proposal_type": "add_zone", "layer_name": word, "path_pattern": id }));

        let fields = json!({ "id": id, "title": word, "tags": [word], "commands": [word] });
        assert_eq!(page(&place, &format!(".agent/library/{id}.md")), (fields, body));
        assert_eq!(compile(&mut server, &id)["base"]["documents"][0]["title"], word);
    }
}

#[test]
fn a_text_that_starts_like_front_matter_does_not_become_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let mut server = admin(place.write(MONEY, "Cents.\n"));
    let text = "---\npaths: ['**']\n---\nMills.";
    server.apply(rewrite("money", text));
    assert_eq!(server.text("money"), text);
    assert!(server.served("a").is_empty());
}

#[test]
fn the_name_of_a_folder_is_never_taken_for_a_glob() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let mut server = admin(place.shelve("money", "paths: a/**, b/**", "Cents."));
    for folder in ["app/(shop)/[id]", "x,y", "{c,d}", "my docs/#1", "!new", "~old", "@(e|f)"] {
        let file = format!("{folder}/page.tsx");
        server.miss(&[&file], json!({ "missing_doc": "money" }));
        let report = server.process();
        server.approve(report["proposal_ids"][0].as_str().unwrap_or_else(|| panic!("{report}")));
        assert_eq!(server.served(&file), ["money"], "{file}");
    }
    let others = ["b/x", "app/(shop)/i/x", "c/x", "x/x", "e/x"];
    assert_eq!(others.map(|file| server.served(file).len()), [1, 0, 0, 0, 0]);
}

#[test]
fn a_list_that_another_key_shares_is_left_to_a_person() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.shelve("tax", "zones: &both [a]\ncommands: *both", "Round."));
    server.note(edge("layer", "b", "tax"));
    server.skips("make this change by hand");
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_permissions_and_no_link_is_written_through() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write(".agent/kept/tax.md", "Round.\n").link(".agent/library/tax.md", "../kept/tax.md");
    let mut server = admin(place.chmod(MONEY, 0o640));
    server.apply(rewrite("money", "Mills."));
    assert_eq!(place.path.join(MONEY).metadata().unwrap().mode() & 0o777, 0o640);

    server.note(rewrite("tax", "Truncate."));
    server.skips("symbolic link");
}
