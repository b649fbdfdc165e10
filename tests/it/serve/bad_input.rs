//! Whatever a client sends gets an answer, and the server lives on.

use std::{fs::File, process::Stdio};

use serde_json::{Value, json};

use super::{FILE, place};
use crate::{
    route::{compile, ids},
    support::{BINARY, Sandbox},
};

#[test]
fn a_line_that_is_no_request_gets_an_error() {
    let sandbox = Sandbox::new();
    let mut server = place(&sandbox, "").serve("");
    let (deep, null) = ("[".repeat(100_000), Value::Null);

    for (line, id, code) in [
        (&b"not json"[..], &null, -32700),
        (br#"{"jsonrpc":"2.0","id":1,"method":"#, &null, -32700),
        (b"\"\xff\xfe\"", &null, -32700),
        (deep.as_bytes(), &null, -32700),
        (b"[]", &null, -32600),
        (b"7", &null, -32600),
        (br#"{"id":"a","method":"ping"}"#, &json!("a"), -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, &null, -32600),
        (br#"{"jsonrpc":"2.0","id":"b","method":"no/such"}"#, &json!("b"), -32601),
    ] {
        server.send(line);
        server.send(r#"{"jsonrpc":"2.0","id":"next","method":"tools/call","params":{"name":"get_known_tags"}}"#);
        let (reply, shown) =
            (server.receive(), String::from_utf8_lossy(&line[..line.len().min(50)]));
        assert_eq!((&reply["id"], &reply["error"]["code"]), (id, &json!(code)), "{shown}: {reply}");
        assert_eq!(server.receive()["id"], "next");
    }
    for params in [json!({}), json!({ "name": 1 }), json!({ "name": "search", "arguments": "x" })] {
        assert!(server.request("tools/call", params)["error"].is_object());
    }
    // None of these is answered.
    for line in ["", "\r", r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}"#] {
        server.send(line);
    }
    assert_eq!(ids(&compile(&mut server, FILE)), ["money"]);
}

#[test]
fn a_huge_message_gets_an_error_under_its_id() {
    let sandbox = Sandbox::new();
    let mut server = place(&sandbox, "").serve("");

    let plan = "x".repeat(9 << 20);
    server.send(format!(
        r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"plan":"{plan}"}},"id":"last"}}"#
    ));
    let reply = server.receive();
    assert_eq!(reply["id"], "last");
    assert_eq!(reply["error"]["message"], "the message is over the limit of 8 MiB");
    assert_eq!(ids(&compile(&mut server, FILE)), ["money"]);
}

#[test]
fn a_bad_argument_is_named() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let outside = sandbox.folder("other").path;
    let mut server = place.serve("");

    for (key, value, message) in [
        ("target_file", json!([]), "did you mean `target_files`"),
        ("target_files", json!(null), "`target_files`"),
        ("target_files", json!("a"), "target_files"),
        ("target_files", json!(["../a"]), "`../a` is not a path inside the place"),
        ("target_files", json!([outside]), "is not a path inside the place"),
        ("target_files", json!(["a\0b"]), "is not a path inside the place"),
        ("target_files", json!(vec!["a"; 10_001]), "too large"),
        ("command", json!("x".repeat(1001)), "too large"),
        ("plan", json!("x".repeat(100_001)), "`plan` is over the limit"),
        ("content_mode", json!("all"), "content_mode"),
        ("max_inline_bytes", json!(-1), "max_inline_bytes"),
        ("min_relevance", json!(2), "from 0 to 1"),
    ] {
        let mut request = json!({ "target_files": [FILE] });
        request[key] = value;
        server.fails("compile_context", request, message);
    }
    server.fails("workspace_status", json!({ "window_hours": 169 }), "from 1 to 168");
    server.fails("get_compile_audit", json!({ "compile_id": "x" }), "there is no compile `x`");
    server.fails("init_detect", json!({ "project_root": outside }), "project_root");
    let answer = server.call("compile_context", json!({ "target_files": [FILE], "plan": null }));
    assert_eq!(ids(&answer), ["money"]);
}

#[test]
fn every_request_is_answered_though_the_input_ends_right_after_it() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let params = json!({ "name": "compile_context", "arguments": { "target_files": [FILE] } });
    let request = |id| match id {
        50 => json!({ "jsonrpc": "2.0", "id": id, "method": "tools/list" }),
        _ => json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }),
    };
    let lines: Vec<_> = (1..=50).map(|id| request(id).to_string()).collect();
    // As Windows saves a file, and with no end to its last line.
    let input = sandbox.folder("input");
    input.write("requests", format!("\u{feff}{}", lines.join("\r\n")));

    let requests = Stdio::from(File::open(input.path.join("requests")).unwrap());
    let output = place.command(BINARY).arg("serve").stdin(requests).output().unwrap();
    assert!(output.status.success());
    let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let answered = replies.map(Result::unwrap).filter(|reply| reply["result"].is_object());
    assert!(answered.map(|reply| reply["id"].as_u64().unwrap()).eq(1..=50));
}
