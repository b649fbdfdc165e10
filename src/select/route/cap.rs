//! Makes an answer fit the cap that an engine has for a tool's result. An engine cuts or drops a
//! longer one, and tells nobody but the model.

use std::collections::HashSet;

use serde::Serialize;

use super::{Answer, Delivery, Served};

/// The room that is kept for the notices, which are added last.
const NOTICE_BYTES: usize = 700;
/// The size of the key and the comma around a document's text.
const CONTENT_KEY_BYTES: usize = r#""content":,"#.len();

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The room for texts in an answer.
pub(super) struct Room {
    pub bytes: usize,
    /// Whether the list of documents is too long to keep whole, so that a text pays for its entry.
    is_crowded: bool,
}

impl Room {
    /// `answer` has no text yet.
    pub fn new(answer: &Answer<'_>, cap: usize) -> Self {
        let listing = json_bytes(answer);
        Self {
            bytes: cap.saturating_sub(listing.min(cap / 4) + NOTICE_BYTES),
            is_crowded: listing > cap / 4,
        }
    }

    pub fn cost(&self, served: &Served<'_>) -> usize {
        let entry = if self.is_crowded { json_bytes(served) } else { 0 };
        entry + CONTENT_KEY_BYTES + json_bytes(&served.node.document.body.text)
    }
}

impl Answer<'_> {
    /// Leaves out what matters least until the answer has at most `cap` bytes as JSON: first why
    /// the documents were selected, then all but the ids of deferred ones, from the last one up.
    pub fn shorten(&mut self, cap: usize) {
        if json_bytes(self) <= cap {
            return;
        }
        self.base.resolution_path.clear();
        self.debug_info = None;
        self.expanded.iter_mut().for_each(|expanded| expanded.reasoning.clear());
        self.notices.insert(0, "shortened to fit: read each deferred document, and each of `more_doc_ids`, with `get_document`".to_owned());

        let mut excess = (json_bytes(self) + r#""more_doc_ids":[],"#.len()).saturating_sub(cap);
        let mut deferred: Vec<_> =
            self.served().filter(|it| it.delivery != Delivery::Inline).collect();
        deferred.sort_by_key(|served| !served.node.is_constraint());
        let mut unlisted = Vec::new();
        while let Some(served) = deferred.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(json_bytes(served) - json_bytes(&served.doc_id) - 1);
            unlisted.push(served.doc_id);
        }
        let gone: HashSet<_> = unlisted.iter().copied().collect();
        self.take_out(|served| gone.contains(served.doc_id));
        unlisted.reverse();
        self.more_doc_ids = unlisted;
        if excess > 0 {
            self.cut_lists(cap);
        }
    }

    /// The last resort, for hundreds of documents or very long warnings.
    fn cut_lists(&mut self, cap: usize) {
        let selected = self.served().count() + self.more_doc_ids.len();
        self.notices.truncate(1);
        self.notices.push(format!("only the first of {selected} documents are named: give fewer files, or see `get_compile_audit`"));
        let mut excess = json_bytes(self).saturating_sub(cap);
        while let Some(warning) = self.warnings.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(json_bytes(&warning));
        }
        while let Some(id) = self.more_doc_ids.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(json_bytes(&id));
        }
    }
}
