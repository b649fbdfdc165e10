//! A parsed shared file, which can be edited without changing any text outside the edited entries.
//!
//! Its diagnostics give a line and a column but no excerpt, since any line may hold a secret.

use std::ops::Range;

use serde_json::Value;

use super::{data, json, reconcile::Claims, toml};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{EditableText, TextFile},
    },
    build::apply::EntryChange,
    engines::{SharedFile, Slot, Syntax},
};

pub(super) const REPAIR: &str =
    "fix the file by hand: it may hold your own settings, so agent-ctx will not replace it";

/// Renders a new file that holds only `entries`.
pub(super) fn render<'a>(
    file: &SharedFile,
    entries: impl Iterator<Item = (&'a Slot, &'a Value)>,
) -> String {
    if file.syntax == Syntax::Toml {
        return toml::render(entries);
    }
    let mut root: Value = file.preamble.into_iter().collect();
    for (slot, value) in entries {
        data::insert(&mut root, slot, value.clone());
    }
    if let Some((key, lists)) = file.required_lists
        && let Some(Value::Object(map)) = root.get_mut(key)
    {
        for list in lists {
            map.entry(*list).or_insert_with(|| Value::Array(Vec::new()));
        }
    }
    format!("{root:#}\n")
}

pub(super) struct SettingsDocument {
    file: &'static SharedFile,
    saved: EditableText,
    source: TextFile,
    comments: Vec<Range<usize>>,
    pub data: Value,
}

impl SettingsDocument {
    /// Parses a file, and checks that its structure can hold the slots of `claims`.
    pub fn parse(
        file: &'static SharedFile,
        name: &str,
        bytes: &[u8],
        claims: &Claims<'_>,
    ) -> Result<Self, Diagnostic> {
        let saved = EditableText::decode(name, bytes)?;
        let source = TextFile { name: name.to_owned(), text: saved.text().to_owned() };
        let (data, comments) = match file.syntax {
            Syntax::Toml => toml::parse(&source, claims),
            _ => json::parse(file, &source, claims),
        }
        .map_err(Diagnostic::without_excerpt)?;
        Ok(Self { file, saved, source, comments, data })
    }

    pub fn comments(&self) -> Vec<&str> {
        self.comments.iter().map(|range| self.source.text[range.clone()].trim_end()).collect()
    }

    /// Whether `saved`, a new version of the file, lacks one of its comments.
    pub fn loses_a_comment(&self, saved: &str) -> bool {
        let new = EditableText::new(saved);
        self.comments().iter().any(|comment| !new.text().contains(comment))
    }

    /// Whether the text certainly holds nothing beyond `data`, such as a comment or a repeated JSON
    /// key.
    pub fn is_only_data(&self) -> bool {
        match self.file.syntax {
            Syntax::Toml => self.comments.is_empty(),
            _ => self.source.text == format!("{:#}\n", self.data),
        }
    }

    pub fn warn_of_comments(&self) -> Option<Diagnostic> {
        if self.file.syntax != Syntax::Json {
            return None;
        }
        let first = self.comments.first()?;
        let message = "the engine ignores this whole file, the generated entries included, because it has comments";
        Some(
            Diagnostic::new(Code::SettingsComments, message)
                .at(self.source.locate(first.clone()).without_excerpt())
                .with_hint("remove the comments"),
        )
    }

    pub fn edit(&self, changes: &[EntryChange]) -> Result<String, Diagnostic> {
        let text = match self.file.syntax {
            Syntax::Toml => toml::edit(&self.source, changes),
            _ => json::edit(self.file, &self.source, changes),
        }
        .map_err(Diagnostic::without_excerpt)?;
        Ok(self.saved.saved_as(&text))
    }
}
