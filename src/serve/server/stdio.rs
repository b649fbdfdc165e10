//! MCP's transport over standard input and output: one message on each line.
//!
//! This replaces rmcp's transport, which leaves a line that is not JSON unanswered, does not limit
//! the length of a line, and sends each read and write through a thread pool.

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
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

const MAX_MESSAGE_BYTES: u64 = 8 << 20;

// JSON-RPC's error codes.
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// The JSON-RPC answer to a line that is not a valid message.
#[derive(Serialize)]
struct ErrorResponse<Id> {
    jsonrpc: &'static str,
    /// Null if the line has no usable id.
    id: Option<Id>,
    error: ErrorBody,
}

#[derive(Serialize)]
struct ErrorBody {
    code: i32,
    message: String,
}

impl<Id> ErrorResponse<Id> {
    fn new(id: Option<Id>, code: i32, message: String) -> Self {
        Self { jsonrpc: "2.0", id, error: ErrorBody { code, message } }
    }
}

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

fn send(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

/// Reads standard input to its end. Passes each message on to the server, and answers any other
/// line with an error.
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
        if read == 0 {
            return Ok(());
        } else if is_cut {
            let id = id_of_huge(&line, &mut input)?;
            let message =
                format!("the message is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
            send(&ErrorResponse::new(id, INVALID_REQUEST, message))?;
        } else if let Ok(message) = serde_json::from_slice(text) {
            if pass_on(message, messages, answers).is_none() {
                return Ok(());
            }
        } else if !text.is_empty() {
            answer_malformed(text)?;
        }
    }
}

/// Sends the error for a `line` that is not an MCP message. It may be any JSON, or none.
fn answer_malformed(line: &[u8]) -> io::Result<()> {
    let json: Value = match serde_json::from_slice(line) {
        Ok(json) => json,
        Err(error) => {
            let message = format!("this is not JSON: {error}");
            return send(&ErrorResponse::<RequestId>::new(None, PARSE_ERROR, message));
        }
    };
    let id = match (json.get("id"), json.get("method")) {
        // A notification is never answered.
        (None, Some(Value::String(_))) => return Ok(()),
        (Some(id @ (Value::String(_) | Value::Number(_))), _) => Some(id),
        _ => None,
    };
    send(&ErrorResponse::new(id, INVALID_REQUEST, "this is not an MCP request".to_owned()))
}

/// Hands `message` to the server. For a tool call it waits for the answer, because rmcp drops
/// pending answers soon after the input ends. `None` if the server has stopped.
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

/// Skips the rest of an oversized line, of which `start` has been read, and returns its `id`.
fn id_of_huge(start: &[u8], input: &mut impl BufRead) -> io::Result<Option<RequestId>> {
    #[derive(Deserialize)]
    struct Envelope {
        id: RequestId,
    }
    /// A reader that ends at the next line break of `input`.
    struct RestOfLine<'a, R> {
        input: &'a mut R,
        has_ended: bool,
    }
    impl<R: BufRead> Read for RestOfLine<'_, R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let mut piece = Vec::new();
            if !self.has_ended {
                self.input.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
                self.has_ended = piece.ends_with(b"\n");
            }
            buffer[..piece.len()].copy_from_slice(&piece);
            Ok(piece.len())
        }
    }
    let mut line = io::BufReader::new(start.chain(RestOfLine { input, has_ended: false }));
    let envelope = serde_json::from_reader::<_, Envelope>(&mut line);
    io::copy(&mut line, &mut io::sink())?;
    Ok(envelope.ok().map(|envelope| envelope.id))
}
