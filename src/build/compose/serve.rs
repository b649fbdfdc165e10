//! `serve: true`: agent-ctx itself as an MCP server, and the rule that says when to ask it.

use std::sync::Arc;

use crate::model::{Document, Item, Items, Layer, Origin, Prose, Server};

const NAME: &str = "agent-ctx";

const RULE: &str = "\
# Context for the task in hand

Before you edit files or answer a question of design, call `compile_context` of the `agent-ctx` MCP server with \
those files and your plan, and follow what it returns. Read a deferred document when it bears on the task. If a rule \
that you needed was missing or wrong, say so with `observe`.";

/// Adds the server and the rule. A layer's server of the same name is kept, so that a team can pass
/// flags.
pub(super) fn add(repo: &Layer, items: &mut Items) {
    let origin = Origin { layer: Arc::clone(&repo.info), path: "manifest.yaml".into() };
    if let Err(at) =
        items.servers.binary_search_by(|server| server.name.to_lowercase().as_str().cmp(NAME))
    {
        let spec = Server::Local {
            command: NAME.to_owned(),
            args: vec!["serve".to_owned()],
            env: Vec::new(),
        };
        items.servers.insert(at, Arc::new(Item::new(NAME.to_owned(), origin.clone(), spec)));
    }
    let body = Prose { text: RULE.to_owned(), origin: origin.clone(), first_line: 1 };
    // No document's id starts with `_`.
    let spec = Document { declares_delivery: true, ..Document::new("_serve".to_owned(), body) };
    items.documents.push(Arc::new(Item::new(origin.path.to_string(), origin, spec)));
}
