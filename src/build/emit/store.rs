//! The store: prose that an agent reads when it needs it, and the index that leads there.

use std::{fmt::Write, ops::Range, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::{
        diagnostic::quoted,
        text::markdown::{self, Definitions, Outline},
    },
    engines::{File, SourceSpan, inert_line},
    layers::manifest::Store,
    model::{Content, Document, Item, Server, file_stem, paths::STORE},
};

/// The wing and the room in which `MemPalace` keeps the store's files.
const WING: &str = "system-context";
const ROOM: &str = "store";

/// An index of more bytes than this is kept in the store itself.
pub(super) const MAX_INDEX_BYTES: usize = 4096;
/// The most characters in an index line's description of when to read a file.
const MAX_WHEN: usize = 300;

/// Why a text is in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    OnDemand,
    /// The document has `paths`.
    Scoped,
    /// The section has an on-demand marker.
    Marked,
    /// The text did not fit the budget.
    Budget,
    /// The file is the index of the others.
    Index,
}

/// One file of the store.
#[derive(Debug, Clone)]
pub(crate) struct Stored {
    pub id: String,
    /// The path by which a context file refers to it.
    pub path: String,
    pub content: Arc<Content>,
    pub reason: Reason,
    /// When an agent should read the file, escaped to fit in one line.
    pub when: String,
    /// The subheadings or keywords of a text that the budget moved, escaped like `when`.
    topics: String,
    /// How many of its lines state a rule, and are not in the context file too.
    pub rule_lines: usize,
    /// The document that the text comes from, and the number of its lines above the text.
    pub source: Option<(Arc<Item<Document>>, usize)>,
}

/// A document, read once for all the sections that move out of it.
pub(super) struct Sections<'a> {
    document: &'a Arc<Item<Document>>,
    definitions: Definitions,
    line_ends: Vec<usize>,
}

impl<'a> Sections<'a> {
    pub fn of(document: &'a Arc<Item<Document>>) -> Self {
        let text = &document.body.text;
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        Self { document, definitions: Definitions::of(text), line_ends }
    }
}

impl Stored {
    /// The store that all places share.
    pub const HOME: &str = "~/.agent-ctx/system-context";

    fn new(store: Store, id: String, text: &str, reason: Reason, when: &str) -> Self {
        // These texts were written for the context file, so their links start at the top of the place.
        let has_moved = store == Store::Repo && matches!(reason, Reason::Budget | Reason::Marked);
        let text =
            if has_moved { markdown::with_links_moved(text, "", STORE) } else { text.to_owned() };
        let content = Content::new(text + "\n");
        let path = match store {
            Store::Repo => format!("{STORE}/{}.md", file_stem(&id)),
            Store::Home => {
                format!("{}/{}.{}.md", Self::HOME, file_stem(&id), content.digest.short())
            }
        };
        let when = match when.char_indices().nth(MAX_WHEN) {
            Some((end, _)) => inert_line(&when[..end]).into_owned() + "…",
            None => inert_line(when).into_owned(),
        };
        Self { id, path, content, reason, when, topics: String::new(), rule_lines: 0, source: None }
    }

    /// All of a document.
    pub(super) fn whole(store: Store, document: &Arc<Item<Document>>, reason: Reason) -> Self {
        let text = &document.body.text;
        let first_heading =
            || Outline::of(text).headings.first().map(|heading| &text[heading.text.clone()]);
        let when = document.summary.as_deref().or(document.title.as_deref()).or_else(first_heading);
        let stored =
            Self::new(store, document.id.clone(), text, reason, when.unwrap_or(&document.id));
        Self { source: Some((Arc::clone(document), 0)), ..stored }
    }

    /// The bytes `range` of a document, under an `id` of their own.
    pub(super) fn section(
        store: Store,
        sections: &Sections<'_>,
        id: String,
        range: Range<usize>,
        reason: Reason,
        when: &str,
    ) -> Self {
        let Sections { document, definitions, line_ends } = sections;
        let source =
            Some((Arc::clone(document), line_ends.partition_point(|&end| end < range.start)));
        let text = definitions.complete(&document.body.text, range);
        Self { source, ..Self::new(store, id, &text, reason, when) }
    }

    /// The index as a file of the store. Its id starts with `_`, which no document's id does.
    pub(super) fn index(store: Store, number: usize, lines: &str) -> Self {
        let id = if number == 0 { "_index".to_owned() } else { format!("_index-{}", number + 1) };
        let text = format!("# On-demand context\n\n{WHEN_TO_READ}\n\n{}", lines.trim_end());
        Self::new(store, id, &text, Reason::Index, "")
    }

    /// The document that the text comes from, or `None` for the index.
    pub fn document(&self) -> Option<&Item<Document>> {
        self.source.as_ref().map(|(document, _)| &**document)
    }

    pub(super) fn describe(&mut self, topics: &str) {
        self.topics = inert_line(topics).into_owned();
    }

    /// `when` with the topics, as in "Testing (Fixtures, Mocks)".
    fn subject(&self) -> String {
        let when = self.when.trim_end_matches('.');
        if self.topics.is_empty() { when.to_owned() } else { format!("{when} ({})", self.topics) }
    }

    /// This file's line in the index.
    pub(super) fn entry(&self) -> String {
        let mut line = format!("- `{}`: {}", self.path, self.when);
        if !self.topics.is_empty() {
            let _ = write!(line, " ({})", self.topics);
        }
        let paths = self.document().map(|document| &document.paths);
        if let Some(paths) = paths.filter(|paths| !paths.is_empty()) {
            let _ = write!(line, " (paths: {})", inert_line(&quoted(paths)));
        }
        line + "\n"
    }

    /// Its line in the index of a context file that also has its pointer.
    pub(super) fn short_entry(&self) -> String {
        format!("- `{}`: {}\n", self.path, self.when)
    }

    /// The sentence that replaces the text in a context file.
    pub(super) fn pointer(&self) -> String {
        let is_summed_up = |whole: &Item<Document>| whole.id == self.id && whole.summary.is_some();
        match self.when.trim_end_matches('.') {
            when if self.reason == Reason::Marked && !when.is_empty() => {
                format!("Read `{}` {when}.", self.path)
            }
            when if self.document().is_some_and(is_summed_up) => {
                format!("On demand: `{}` ({when})", self.path)
            }
            _ if self.reason == Reason::Budget => {
                format!("Read `{}` when you work on {}.", self.path, self.subject())
            }
            _ => format!("On demand: `{}`", self.path),
        }
    }

    /// The arguments of the `MemPalace` call that stores this file.
    pub fn drawer(&self) -> Value {
        let content = String::from_utf8_lossy(&self.content.bytes);
        json!({ "wing": WING, "room": ROOM, "content": content, "source_file": self.path })
    }

    pub fn file(&self) -> File {
        let source = self.source.iter();
        let spans = source.map(|(document, above)| SourceSpan::copied(0, &document.body, *above));
        File::new(self.path.clone(), Arc::clone(&self.content), spans.collect())
    }
}

const WHEN_TO_READ: &str =
    "Read a file when its topic comes up, and before you touch one of its paths.";

/// The instructions in a context file on how to use the store. They are the same for every engine.
#[derive(Debug, Clone, Copy)]
pub(super) struct StoreInstructions {
    store: Store,
    has_mempalace: bool,
}

impl StoreInstructions {
    pub fn new(store: Store, servers: &[Arc<Item<Server>>]) -> Self {
        let is_mempalace = |server: &Arc<Item<Server>>| {
            let mut words = server.values().chain([server.name.as_str()]);
            words.any(|word| word.to_ascii_lowercase().contains("mempalace"))
        };
        Self { store, has_mempalace: servers.iter().any(is_mempalace) }
    }

    /// The end of a context file whose index has these `lines`, which may be none.
    pub fn with_index(self, lines: &str) -> String {
        let gap = if lines.is_empty() { "" } else { "\n" };
        self.around(&format!("{WHEN_TO_READ}\n{gap}{lines}"))
    }

    /// The end of a context file whose index is itself in the store. The index `is_needed` if it
    /// lists a file that has no pointer.
    pub fn with_pointer(self, index: &Stored, is_needed: bool) -> String {
        let path = &index.path;
        self.around(&if is_needed {
        format!("Before you start a task, read or search `{path}`. It says which file to read for which topic and paths.\n")
    } else {
        format!("`{path}` lists what moved out of this file.\n")
    })
    }

    fn around(self, index: &str) -> String {
        let mempalace = if self.has_mempalace {
            format!(", or MemPalace (wing `{WING}`, room `{ROOM}`)")
        } else {
            String::new()
        };
        let paths = match self.store {
            Store::Repo => "Paths are from this folder, but for links with `../`.",
            // Most engines' tools do not expand `~`, and take it for a folder's name.
            Store::Home => {
                "Write out `~` as the home directory. Any path in it is from this folder."
            }
        };
        format!(
            "\n## On-demand context\n\n{index}\n\
             1. Open the file. {paths}\n\
             2. If you cannot, ask `agent-ctx serve` (`get_document`, with the file's name){mempalace}.\n\
             3. If that fails too, stop, and name what you could not read.\n"
        )
    }
}
