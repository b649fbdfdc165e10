//! `get_document`: the text of one document, for an agent that cannot open its file.

use serde::Serialize;

use super::{Reader, ReaderView, Service, fit, tools::Reply};
use crate::{
    base::{diagnostic::Result, text::name},
    build::{emit::Stored, pipeline::Compiler},
    select::route::{Delivery, Served},
    serve::proposals::{invalid, not_found, to_json},
};

/// A file of the store that is not a whole document, such as a section or the index.
#[derive(Serialize)]
struct StoredText<'a> {
    doc_id: &'a str,
}

/// As much of a text as one reply can hold.
#[derive(Serialize)]
struct Page<'a, About> {
    #[serde(flatten)]
    about: About,
    content: &'a str,
    /// The `offset` of the rest, if there is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

/// The reply with the part of `text` from the byte `offset` on that fits into `room`.
fn page(about: impl Serialize, text: &str, offset: usize, room: usize) -> Result<Reply> {
    let rest = text.get(offset..).ok_or_else(|| {
        invalid(
            "`offset` is not a position in this text",
            "give the `next_offset` of the last reply",
        )
    })?;
    let content = fit::start_of(rest, room.saturating_sub(to_json(&about).len()));
    let next_offset = (content.len() < rest.len()).then_some(offset + content.len());
    Ok(Reply::success(&Page { about, content, next_offset }))
}

impl Service {
    /// Finds a document by its id, or a file of the store by its name or its path.
    pub(super) fn document(&mut self, wanted: &str, offset: usize, room: usize) -> Result<Reply> {
        let current = self.current()?;
        let path = wanted.trim().replace('\\', "/");
        let stem = stem(&path);
        let whole = |id: &str| {
            let node = current.graph.node(id)?;
            let mut about = Served::new(node, 0, None);
            about.delivery = Delivery::Inline;
            Some(match current.breakage(id) {
                Some(broken) => Err(broken.error().into()),
                None => page(about, &node.document.body.text, offset, room),
            })
        };
        if let Some(document) = whole(&path).or_else(|| whole(stem)) {
            return document;
        }

        // Sections and the index are not in the graph. Only a build makes them, so compile one.
        let mut store = Vec::new();
        if self.place.has_manifest() {
            store = Compiler::new(self.settings.clone()).stored(&self.place)?.1;
            store.retain(|stored| self.may_read(&current, stored));
        }
        // A name in the home store holds the hash of the text at the time of the build. That hash
        // may be out of date, so a name also matches without it.
        let id = without_hash(stem);
        let stored = store.iter().find(|stored| self::stem(&stored.path) == stem).or_else(|| {
            store
                .iter()
                .find(|stored| stored.id == id || without_hash(self::stem(&stored.path)) == id)
        });
        let part = |stored: &Stored| {
            let content = String::from_utf8_lossy(&stored.content.bytes);
            page(StoredText { doc_id: &stored.id }, &content, offset, room)
        };
        let found = match stored {
            Some(stored) => Some(whole(&stored.id).unwrap_or_else(|| part(stored))),
            None => whole(id),
        };
        let hint = "give a `doc_id` or the name of a file of the store, or try `search`";
        found.unwrap_or_else(|| Err(not_found("document", wanted, hint)))
    }

    /// Whether this server's reader may have a file of the store. The store is built for the
    /// manifest's role, so another role gets only the parts of documents that it may read in full.
    fn may_read(&self, current: &ReaderView, stored: &Stored) -> bool {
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

/// Removes the hash from a name in the home store: `money.0123456789ab` gives `money`.
fn without_hash(stem: &str) -> &str {
    let is_hash =
        |text: &str| text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.rsplit_once('.').filter(|(_, hash)| is_hash(hash)).map_or(stem, |(id, _)| id)
}
