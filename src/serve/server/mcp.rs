//! The MCP server. Nothing but this file and its transport is async.

use std::{
    future::{Future, ready},
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
        ResourceContents, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, serve_directly},
};
use serde::Serialize;

use super::{
    Service,
    stdio::Stdio,
    tools::{self, Reply, Tool},
};
use crate::{
    base::diagnostic::{Diagnostic, Error},
    engines::Target,
    serve::proposals::one_line,
};

const WORKFLOW_URI: &str = "agent-ctx://workflow";
const WORKFLOW: &str = include_str!("../../../templates/workflow.md");

/// Serves until standard input ends. `prefix` goes before the name of every tool.
pub(crate) fn serve(service: Service, is_admin: bool, prefix: &str) -> io::Result<()> {
    let mut tools = tools::agent::tools();
    if is_admin {
        tools.extend(tools::admin::tools());
    }
    let service = Arc::new(Mutex::new(service));
    // Load the place during the MCP handshake. The first call reports any error.
    let early = Arc::clone(&service);
    thread::spawn(move || drop(early.lock().map(|mut service| service.current())));

    let server = Server { service: Arc::clone(&service), tools, prefix: prefix.to_owned() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async { serve_directly(server, Stdio::open(), None).waiting().await })?;
    Ok(())
}

struct Server {
    service: Arc<Mutex<Service>>,
    tools: Vec<Tool>,
    prefix: String,
}

type McpResult<T> = Result<T, ErrorData>;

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
    ) -> impl Future<Output = McpResult<ListToolsResult>> {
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
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = McpResult<CallToolResponse>> {
        let name = request.name.strip_prefix(&self.prefix);
        let tool = self
            .tools
            .iter()
            .find(|tool| Some(tool.name) == name)
            .ok_or_else(|| ErrorData::invalid_params("this surface has no such tool", None));
        ready(tool.and_then(|tool| {
            let mut service = self.service.lock().unwrap_or_else(PoisonError::into_inner);
            service.close_state_if_moved();
            let client = context.client_info().map(|client| client.name).unwrap_or_default();
            service.max_reply = Target::max_tool_result(&client);
            let run = || (tool.run)(&mut service, request.arguments.unwrap_or_default());
            // Turn a panic into an error, or the client would wait for its answer forever.
            let reply = catch_unwind(AssertUnwindSafe(run))
                .map_err(|_| ErrorData::internal_error("this is a bug in agent-ctx", None))?;
            Ok(match reply.unwrap_or_else(|error| failure(&error)) {
                Reply::Success(text) => {
                    CallToolResult::success(vec![ContentBlock::text(text)]).into()
                }
                Reply::Failure(text) => {
                    CallToolResult::error(vec![ContentBlock::text(text)]).into()
                }
            })
        }))
    }

    fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = McpResult<ListResourcesResult>> {
        ready(Ok(ListResourcesResult::with_all_items(vec![
            Resource::new(WORKFLOW_URI, "workflow").with_mime_type("text/markdown"),
        ])))
    }

    fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = McpResult<ReadResourceResponse>> {
        let contents =
            ResourceContents::text(WORKFLOW, WORKFLOW_URI).with_mime_type("text/markdown");
        ready(
            (request.uri == WORKFLOW_URI)
                .then(|| ReadResourceResult::new(vec![contents]).into())
                .ok_or_else(|| ErrorData::resource_not_found("there is no such resource", None)),
        )
    }
}

/// The reply of a tool that failed.
#[derive(Serialize)]
struct ToolError<'a> {
    /// The code of the most severe diagnostic.
    error: Option<&'a str>,
    message: String,
}

fn failure(error: &Error) -> Reply {
    let worst = error.diagnostics().iter().max_by_key(|found| found.severity());
    Reply::failure(&ToolError { error: worst.map(Diagnostic::code), message: one_line(error) })
}
