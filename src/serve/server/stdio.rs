//! MCP's transport over standard input and output: one message on each line.
//!
//! rmcp's own leaves a line that is not JSON unanswered, has no limit on a line, and takes each
//! read and write through a pool of threads.

use std::{
    future::{Future, ready},
    io::{self, BufRead, Read, Write},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const MAX_MESSAGE_BYTES: u64 = 8 << 20;

pub(super) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    answered: Sender<RequestId>,
}

impl Stdio {
    pub fn open() -> Self {
        let ((sender, messages), (answered, answers)) = (mpsc::channel(1), channel());
        thread::spawn(move || listen(&sender, &answers));
        Self { messages, answered }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sent = send(&message);
        let id = match message {
            JsonRpcMessage::Response(response) => Some(response.id),
            JsonRpcMessage::Error(error) => error.id,
            _ => None,
        };
        if let Some(id) = id {
            // Nobody listens once the input has ended.
            let _ = self.answered.send(id);
        }
        ready(sent)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ClientJsonRpcMessage>> + Send {
        self.messages.recv()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        ready(Ok(()))
    }
}

fn send(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

/// Passes on each message, and answers each line that is none.
fn listen(
    messages: &mpsc::Sender<ClientJsonRpcMessage>,
    answers: &Receiver<RequestId>,
) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)?;
        let is_cut = read as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n");
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let (id, code, message) = if read == 0 {
            return Ok(());
        } else if is_cut {
            (
                id_of_huge(&line, &mut input)?,
                -32600,
                format!("the message is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20),
            )
        } else if text.is_empty() {
            continue;
        } else {
            match (serde_json::from_slice(text), || serde_json::from_slice::<Value>(text)) {
                (Ok(message), _) => match pass_on(message, messages, answers) {
                    Some(()) => continue,
                    None => return Ok(()),
                },
                (Err(_), as_json) => match as_json() {
                    // A notification is never answered.
                    Ok(json) if json["method"].is_string() && json.get("id").is_none() => continue,
                    Ok(json) => {
                        let id = Some(&json["id"]).filter(|id| id.is_string() || id.is_number());
                        (json!(id), -32600, "this is not an MCP request".to_owned())
                    }
                    Err(error) => (Value::Null, -32700, format!("this is not JSON: {error}")),
                },
            }
        };
        send(
            &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
        )?;
    }
}

/// Waits for the answer to a call of a tool, since rmcp gives up on answers soon after the input
/// ends. `None` if the server has stopped.
fn pass_on(
    message: ClientJsonRpcMessage,
    messages: &mpsc::Sender<ClientJsonRpcMessage>,
    answers: &Receiver<RequestId>,
) -> Option<()> {
    let call = match &message {
        JsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::CallToolRequest(_)) => {
            Some(it.id.clone())
        }
        _ => None,
    };
    answers.try_iter().for_each(drop);
    messages.blocking_send(message).ok()?;
    call.map_or(Some(()), |call| answers.iter().find(|id| *id == call).map(drop))
}

/// Reads to the end of a line that starts with `start`, and keeps nothing of it but its `id`.
fn id_of_huge(start: &[u8], input: &mut impl BufRead) -> io::Result<Value> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        id: RequestId,
    }
    /// Ends with the line.
    struct Line<'a, R>(&'a mut R, bool);
    impl<R: BufRead> Read for Line<'_, R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let mut piece = Vec::new();
            if !self.1 {
                self.0.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
                self.1 = piece.ends_with(b"\n");
            }
            buffer[..piece.len()].copy_from_slice(&piece);
            Ok(piece.len())
        }
    }
    let mut line = io::BufReader::new(start.chain(Line(input, false)));
    let envelope = serde_json::from_reader::<_, Envelope>(&mut line);
    io::copy(&mut line, &mut io::sink())?;
    Ok(json!(envelope.ok().map(|envelope| envelope.id)))
}
