//! Keeps the replies of tools within the cap of the calling engine.

use serde::Serialize;

use crate::{base::text::floor_boundary, serve::proposals::to_json};

/// A reply, with the number of items that did not fit.
#[derive(Serialize)]
pub(super) struct Shortened<T> {
    #[serde(flatten)]
    pub reply: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<usize>,
}

/// The room for the keys of a reply around its items.
const KEY_BYTES: usize = 64;

/// The first of `items` whose `bytes` fit into `room`, and how many others there are.
pub(super) fn leading<T>(
    mut items: Vec<T>,
    room: usize,
    bytes: impl Fn(&T) -> usize,
) -> (Vec<T>, Option<usize>) {
    let mut used = KEY_BYTES;
    let fitting = items.iter().take_while(|item| {
        used += bytes(item) + 1;
        used <= room
    });
    let count = fitting.count();
    let left_out = Some(items.len() - count).filter(|&it| it > 0);
    items.truncate(count);
    (items, left_out)
}

/// The longest start of `text` that fits into `room` as JSON. It ends with a line, unless one line
/// is over half of the room, and is never empty unless `text` is.
pub(super) fn start_of(text: &str, room: usize) -> &str {
    let room = room.saturating_sub(KEY_BYTES).max(KEY_BYTES);
    let mut start = &text[..floor_boundary(text, room)];
    // An escape takes at most six bytes for one.
    while let excess @ 1.. = to_json(&start).len().saturating_sub(room) {
        start = &start[..floor_boundary(start, start.len() - excess.div_ceil(6))];
    }
    match start.rfind('\n') {
        Some(end) if start.len() < text.len() && end > start.len() / 2 => &start[..=end],
        _ => start,
    }
}
