//! The tagger, against an imitation of Ollama on the loopback address.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use super::{FILE, place};
use crate::{
    route::{assert_lists, column, ids},
    support::{Mcp, Sandbox, listen},
};

fn start(sandbox: &Sandbox) -> (Mcp, TcpListener) {
    let (listener, address) = listen();
    let place = place(sandbox, "");
    place.shelve("vat", "tags: [tax]", "Text.");
    (place.serve(&format!("--ollama-url http://{address}/ --model tiny")), listener)
}

fn plan(server: &mut Mcp, plan: &str) -> Value {
    server.call("compile_context", json!({ "target_files": [FILE], "plan": plan }))
}

/// The answer to a plan while the model says `response`, and the request that the model got.
fn exchange(server: &mut Mcp, model: &TcpListener, status: u16, response: &str) -> (Value, Value) {
    let model = model.try_clone().unwrap();
    let body = json!({ "response": response }).to_string();
    let model = thread::spawn(move || {
        let mut socket = BufReader::new(model.accept().unwrap().0);
        let lines = socket.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "POST /api/generate HTTP/1.1");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut request = vec![0; length.unwrap().parse().unwrap()];
        socket.read_exact(&mut request).unwrap();
        let reply = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        socket.get_mut().write_all(reply.as_bytes()).unwrap();
        serde_json::from_slice(&request).unwrap()
    });
    (plan(server, response), model.join().unwrap())
}

#[test]
fn the_model_picks_known_tags_and_is_asked_once_for_a_plan() {
    const CHOICE: &str = r#"{"tags": ["tax", "invented"]}"#;
    let sandbox = Sandbox::new();
    let (mut server, model) = start(&sandbox);

    let (answer, request) = exchange(&mut server, &model, 200, CHOICE);
    assert_eq!(column(&answer["expanded"]["documents"], "doc_id"), ["vat"]);
    assert_eq!(answer["warnings"], json!([]));
    assert_eq!([&request["model"], &request["prompt"]], ["tiny", CHOICE]);
    assert!(request["system"].as_str().unwrap().ends_with(r#"["tax"]"#));
    let audit = server.call("get_compile_audit", json!({ "compile_id": answer["compile_id"] }));
    assert_eq!(audit["expanded_tagging"]["tags_source"], "slm");
    let (none, _) = exchange(&mut server, &model, 200, r#"{"tags": []}"#);
    assert_eq!([&none["expanded"]["documents"], &none["notices"]], [&json!([]); 2]);

    assert_eq!(plan(&mut server, CHOICE)["expanded"], answer["expanded"]);
    let untagged = json!({ "target_files": [FILE], "plan": "New.", "intent_tags": [] });
    assert_eq!(server.call("compile_context", untagged).get("expanded"), None);
    model.set_nonblocking(true).unwrap();
    assert!(model.accept().is_err());
}

#[test]
fn a_failure_is_a_notice_and_the_base_is_served() {
    let sandbox = Sandbox::new();
    let (mut server, model) = start(&sandbox);

    let refused = exchange(&mut server, &model, 500, "One.").0;
    let garbled = exchange(&mut server, &model, 200, "Two.").0;
    let silent = plan(&mut server, "Three.");
    for (answer, why) in [(refused, "500"), (garbled, "no list of `tags`"), (silent, "timed out")] {
        assert_eq!(ids(&answer), ["money"]);
        assert_lists(&answer["notices"], "the tagger failed");
        assert_lists(&answer["notices"], why);
    }
}
