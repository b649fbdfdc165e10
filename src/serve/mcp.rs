//! MCP over standard input and output. Nothing outside this file is async.

use std::{
    future::{Future, ready},
    io::{self, BufRead, Read, Write},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ClientJsonRpcMessage,
        ContentBlock, Implementation, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
        ResourceContents, ServerCapabilities, ServerConfig, ServerJsonRpcMessage, ToolAnnotations,
    },
    service::{RequestContext, serve_directly},
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    Desk,
    tools::{self, Tool},
};
use crate::{Error, learn::told};

const MAX_MESSAGE_BYTES: u64 = 8 << 20;
const WORKFLOW_URI: &str = "agent-ctx://workflow";
const WORKFLOW: &str = include_str!("../../templates/workflow.md");

/// Serves until standard input ends. `prefix` goes before the name of every tool.
pub(crate) fn serve(desk: Desk, is_admin: bool, prefix: &str) -> io::Result<()> {
    let mut tools = tools::of_agents();
    tools.extend(if is_admin { tools::of_admins() } else { Vec::new() });
    let desk = Arc::new(Mutex::new(desk));
    // The place loads while the client shakes hands. The first call reports any error.
    let early = Arc::clone(&desk);
    thread::spawn(move || drop(early.lock().map(|mut desk| desk.current())));

    let (sender, messages) = mpsc::channel(1);
    thread::spawn(move || listen(&sender));
    let server = Server { desk: Arc::clone(&desk), tools, prefix: prefix.to_owned() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async { serve_directly(server, Stdio(messages), None).waiting().await })?;
    // The process ends right after this, which frees the documents faster than a drop.
    desk.lock()
        .unwrap_or_else(PoisonError::into_inner)
        .current
        .take()
        .map(std::mem::ManuallyDrop::new);
    Ok(())
}

struct Server {
    desk: Arc<Mutex<Desk>>,
    tools: Vec<Tool>,
    prefix: String,
}

type Outcome<T> = Result<T, ErrorData>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("agent-ctx", env!("CARGO_PKG_VERSION")))
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Outcome<ListToolsResult>> {
        let describe = |tool: &Tool| {
            model::Tool::new(
                format!("{}{}", self.prefix, tool.name),
                tool.description,
                (tool.schema)(),
            )
            .with_annotations(ToolAnnotations::new().read_only(tool.is_read_only))
        };
        ready(Ok(ListToolsResult::with_all_items(self.tools.iter().map(describe).collect())))
    }

    fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Outcome<CallToolResponse>> {
        let name = request.name.strip_prefix(&self.prefix);
        let tool = self
            .tools
            .iter()
            .find(|tool| Some(tool.name) == name)
            .ok_or_else(|| ErrorData::invalid_params("this surface has no such tool", None));
        ready(tool.map(|tool| {
            let mut desk = self.desk.lock().unwrap_or_else(PoisonError::into_inner);
            match (tool.run)(&mut desk, request.arguments.unwrap_or_default())
                .unwrap_or_else(|error| Err(failure(&error)))
            {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
                Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
            }
        }))
    }

    fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Outcome<ListResourcesResult>> {
        ready(Ok(ListResourcesResult::with_all_items(vec![
            Resource::new(WORKFLOW_URI, "workflow").with_mime_type("text/markdown"),
        ])))
    }

    fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Outcome<ReadResourceResponse>> {
        let contents =
            ResourceContents::text(WORKFLOW, WORKFLOW_URI).with_mime_type("text/markdown");
        ready(
            (request.uri == WORKFLOW_URI)
                .then(|| ReadResourceResult::new(vec![contents]).into())
                .ok_or_else(|| ErrorData::resource_not_found("there is no such resource", None)),
        )
    }
}

fn failure(error: &Error) -> String {
    let first = error.diagnostics().iter().max_by_key(|found| found.severity());
    json!({ "error": first.map(crate::Diagnostic::code), "message": told(error) }).to_string()
}

/// One message on each line. rmcp's own transport leaves a line that is not JSON unanswered, and
/// takes each read and write through a pool of threads.
struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(send(&message))
    }

    fn receive(&mut self) -> impl Future<Output = Option<ClientJsonRpcMessage>> + Send {
        self.0.recv()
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
fn listen(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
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
                (Ok(message), _) => match messages.blocking_send(message) {
                    Ok(()) => continue,
                    Err(_) => return Ok(()),
                },
                (Err(_), as_json) => match as_json() {
                    // A notification is never answered.
                    Ok(json) if json["method"].is_string() && json.get("id").is_none() => continue,
                    Ok(json) => {
                        (json["id"].clone(), -32600, "this is not an MCP request".to_owned())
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

/// Reads to the end of a line that starts with `start`, and keeps nothing of it but its `id`.
fn id_of_huge(start: &[u8], input: &mut impl BufRead) -> io::Result<Value> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        id: model::RequestId,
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
