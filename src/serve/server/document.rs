//! One document for an agent that cannot open its file.

use serde_json::{Value, json};

use super::{Current, Reader, Service};
use crate::{
    base::{diagnostic::Result, text::name},
    build::{emit::Stored, pipeline::Compiler},
    select::route::Served,
    serve::proposals::not_found,
};

impl Service {
    /// A document by its id, or a file of the store by its name or its path.
    pub(super) fn document(&mut self, wanted: &str) -> Result<Value> {
        let current = self.current()?;
        let path = wanted.trim().replace('\\', "/");
        let stem = stem(&path);
        let whole = |id: &str| {
            let mut served = Served::new(current.graph.node(id)?, 0, None);
            served.inline();
            Some(json!(served))
        };
        if let Some(document) = whole(&path).or_else(|| whole(stem)) {
            return Ok(document);
        }

        // Sections and the index exist in a build alone.
        let mut store = Vec::new();
        if self.place.has_manifest() {
            store = Compiler::new(self.settings.clone()).stored(&self.place)?.1;
            store.retain(|stored| self.may_read(&current, stored));
        }
        // The hash in a name of the home store is of the text as it was, and the answer is today's.
        let id = without_hash(stem);
        let stored = store.iter().find(|stored| self::stem(&stored.path) == stem).or_else(|| {
            store
                .iter()
                .find(|stored| stored.id == id || without_hash(self::stem(&stored.path)) == id)
        });
        let part = |stored: &Stored| json!({ "doc_id": stored.id, "content": String::from_utf8_lossy(&stored.content.bytes) });
        let found = match stored {
            Some(stored) => Some(whole(&stored.id).unwrap_or_else(|| part(stored))),
            None => whole(id),
        };
        let hint = "give a `doc_id` or the name of a file of the store, or try `search`";
        found.ok_or_else(|| not_found("document", wanted, hint))
    }

    /// A build is for the manifest's role. Another gets the parts of what it may read whole.
    fn may_read(&self, current: &Current, stored: &Stored) -> bool {
        let built_for = current.loaded.manifest.role.as_ref().map(|role| role.value.clone());
        [Reader::Role(None), Reader::Role(built_for)].contains(&self.reader)
            || stored.document().is_some_and(|document| {
                let ours = current.graph.node(&document.id);
                ours.is_some_and(|node| node.document.body.text == document.body.text)
            })
    }
}

fn stem(path: &str) -> &str {
    let file = name::leaf(path);
    name::stem(file, &["md"]).unwrap_or(file)
}

fn without_hash(stem: &str) -> &str {
    let is_hash =
        |text: &str| text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.rsplit_once('.').filter(|(_, hash)| is_hash(hash)).map_or(stem, |(id, _)| id)
}
