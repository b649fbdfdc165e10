//! A client of `agent-ctx serve`, over the standard input and output of a real process.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use super::{BINARY, Folder};

/// The server ends when this is dropped.
pub struct Mcp {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Folder<'_> {
    /// Starts `agent-ctx serve` here and shakes hands. `arguments` are split at spaces.
    #[track_caller]
    pub fn serve(&self, arguments: &str) -> Mcp {
        self.serve_to("test", arguments)
    }

    /// The same, for a client of this `name`.
    #[track_caller]
    pub fn serve_to(&self, name: &str, arguments: &str) -> Mcp {
        let mut command = self.command(BINARY);
        command.arg("serve").args(arguments.split_whitespace());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Mcp { server, replies, last_id: 0 };
        let about = json!({ "name": name, "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        let reply = client.request("initialize", hello);
        assert_eq!(reply["result"]["serverInfo"]["name"], "agent-ctx", "{reply}");
        client.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        client
    }
}

impl Mcp {
    /// Sends one line, whatever it holds.
    #[track_caller]
    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// The server's next message.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        assert!(self.replies.read_line(&mut line).unwrap() > 0, "the server has ended");
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"))
    }

    /// The whole reply, with its `result` or its `error`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method });
        request["params"] = params;
        self.send(request.to_string());
        let reply = self.receive();
        assert_eq!(reply["id"], self.last_id, "{reply}");
        reply
    }

    /// The JSON that a tool gives. `Err` is that of a result with `isError`.
    #[track_caller]
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let mut params = json!({ "name": tool });
        params["arguments"] = arguments;
        let reply = self.request("tools/call", params);
        let text = reply["result"]["content"][0]["text"].as_str();
        let value = serde_json::from_str(text.unwrap_or_else(|| panic!("{tool}: {reply}")));
        let value = value.unwrap_or_else(|error| panic!("{tool}: {error}: {reply}"));
        if reply["result"]["isError"] == true { Err(value) } else { Ok(value) }
    }

    /// The result of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        match self.try_call(tool, arguments) {
            Ok(result) => result,
            Err(failure) => panic!("`{tool}` failed: {failure}"),
        }
    }

    /// The failure of a call that must fail with `text` in its `message`.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, text: &str) -> Value {
        let failure = self.try_call(tool, arguments).unwrap_err();
        let message = failure["message"].as_str().unwrap_or_default();
        assert!(message.contains(text), "`{text}` is not in {failure}");
        failure
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        // Waiting closes the server's input. One that still has replies to write would never end.
        if std::thread::panicking() {
            let _ = self.server.kill();
        }
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "the server ended with {status}");
    }
}
