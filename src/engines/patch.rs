//! The patches of `OpenAI`'s models, which change several files in one tool call.
//!
//! ```text
//! *** Begin Patch
//! *** Update File: src/a.rs
//! -old
//! +new
//! *** End Patch
//! ```

use super::{contract::Call, shapes::fields};

/// One file of a patch, with its lines before and after.
struct Change<'a> {
    is_new: bool,
    path: &'a str,
    old: String,
    new: String,
}

/// A `Write` for each file that the patch creates, and an `Edit` for each that it changes or deletes.
pub(super) fn calls(text: &str) -> Result<Vec<Call>, String> {
    let mut changes: Vec<Change<'_>> = Vec::new();
    for line in text.lines() {
        // The engines take a header with white space around it too.
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        if let Some((verb @ ("Add File" | "Update File" | "Delete File" | "Move to"), path)) =
            header
        {
            let is_new = matches!(verb, "Add File" | "Move to");
            changes.push(Change {
                is_new,
                path: path.trim(),
                old: String::new(),
                new: String::new(),
            });
        } else if let (Some(change), Some((sign, text))) =
            (changes.last_mut(), line.split_at_checked(1))
        {
            if matches!(sign, "-" | " ") {
                change.old.extend([text, "\n"]);
            }
            if matches!(sign, "+" | " ") {
                change.new.extend([text, "\n"]);
            }
        }
    }
    if changes.is_empty() {
        return Err("its patch names no file".to_owned());
    }
    let call = |Change { is_new, path, old, new }| {
        let path = ("file_path", path.into());
        if is_new {
            Call { tool: "Write".to_owned(), input: fields([path, ("content", new.into())]) }
        } else {
            let input = fields([path, ("old_string", old.into()), ("new_string", new.into())]);
            Call { tool: "Edit".to_owned(), input }
        }
    };
    Ok(changes.into_iter().map(call).collect())
}
