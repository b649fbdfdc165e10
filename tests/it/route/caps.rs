//! By default, a tool's whole result fits the cap of the engine that asks.

use serde_json::{Value, json};

use super::{column, compile};
use crate::support::{LAYERED, Sandbox};

const CAPS: [(&str, usize); 4] = [
    ("claude-code", 48_000),
    ("copilot-cli", 20_000),
    ("codex-mcp-client", 11_500),
    ("other", 11_500),
];

fn inline(answer: &Value) -> Vec<&str> {
    let documents = answer["base"]["documents"].as_array().unwrap().iter();
    documents
        .filter(|it| it["content"].is_string())
        .map(|it| it["doc_id"].as_str().unwrap())
        .collect()
}

#[test]
fn constraints_come_first_and_every_other_document_is_named() {
    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.folder("org"), sandbox.place(LAYERED));
    let text = "A \"rule\".\n".repeat(400);
    for number in 10..25 {
        place.shelve(&format!("own{number}"), "paths: [src/**]", &text);
        org.write(
            &format!("solutions/billing/library/org{number}.md"),
            format!("---\npaths: [src/**]\n---\n{text}"),
        );
    }
    place.shelve("z", "paths: [src/**]\ntype: constraint", &(text.clone() + &text[..1000]));

    for (client, cap) in CAPS {
        let answer = compile(&mut place.serve_to(client, ""), "src/a");
        let bytes = answer.to_string().len();
        assert!((cap / 2..=cap).contains(&bytes), "{client}: {bytes}");
        assert!(inline(&answer).contains(&"z"), "{client}");
        let more = answer["more_doc_ids"].as_array().map_or(0, Vec::len);
        assert_eq!(column(&answer["base"]["documents"], "doc_id").len() + more, 31, "{client}");
    }
}

#[test]
fn a_thousand_documents_fit_too_and_the_audit_names_them_all() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    for number in 0..1000 {
        place.shelve(&format!("a-document-with-number-{number}"), "paths: [src/**]", "Short.");
    }
    let mut server = place.serve("");
    let answer = compile(&mut server, "src/a");
    assert!(answer.to_string().len() <= 11_500 && !inline(&answer).is_empty());
    super::assert_lists(&answer["notices"], "the first of 1000 documents");
    let audit = server.call("get_compile_audit", json!({ "compile_id": answer["compile_id"] }));
    assert_eq!(audit["base_doc_ids"].as_array().unwrap().len(), 1000);
}

#[test]
fn a_long_document_comes_in_pages_and_a_long_search_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let text = "Une \"règle\" 語.\n".repeat(3000) + &"\\".repeat(30_000);
    place.shelve("long", "title: Long", &text);
    for number in 0..100 {
        place.shelve(&format!("d{number}"), "title: Ledger", &"The ledger is kept. ".repeat(20));
    }
    let mut server = place.serve("");
    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut page = server.call("get_document", json!({ "doc_id": "long", "offset": offset }));
        assert!(page.to_string().len() <= 11_500);
        read += page["content"].as_str().unwrap();
        offset = page["next_offset"].take();
    }
    assert!(read == text);
    let whole =
        server.call("get_document", json!({ "doc_id": "long", "max_inline_bytes": 1 << 20 }));
    assert!(whole["content"] == text);
    server.fails("get_document", json!({ "doc_id": "long", "offset": 7 }), "next_offset");

    let found = server.call("search", json!({ "query": "ledger", "limit": 100 }));
    assert!(found.to_string().len() <= 11_500);
    assert_eq!(found["left_out"], 100 - found["results"].as_array().unwrap().len());
}
