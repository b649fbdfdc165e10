//! A shared file as data, and as text that edits leave as it is but for the entries they touch.
//!
//! Its diagnostics give a line and a column but no excerpt, since any line may hold a secret.

use std::ops::Range;

use serde_json::Value;

use super::{data, json, reconcile::Claims, toml};
use crate::{
    apply::EntryChange,
    diagnostic::{Code, Diagnostic},
    emit::{SharedFile, Slot, Syntax},
    text::{BOM, TextFile, not_utf8, with_lf},
};

pub(super) const REPAIR: &str =
    "mend the file by hand: it may hold your own settings, so agent-ctx will not replace it";

/// A new file that holds `entries` alone.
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
    format!("{root:#}\n")
}

pub(super) struct Document {
    file: &'static SharedFile,
    /// Unlike a source, this keeps its line ends.
    source: TextFile,
    has_bom: bool,
    comments: Vec<Range<usize>>,
    pub data: Value,
}

impl Document {
    /// Parses a file, and makes sure that it has room for the slots of `claims`.
    pub fn parse(
        file: &'static SharedFile,
        name: &str,
        bytes: &[u8],
        claims: &Claims<'_>,
    ) -> Result<Self, Diagnostic> {
        let saved = str::from_utf8(bytes).map_err(|_| not_utf8(name, 1))?;
        let source =
            TextFile { name: name.to_owned(), text: saved.trim_start_matches(BOM).to_owned() };
        let (data, comments) = match file.syntax {
            Syntax::Toml => toml::parse(&source, claims),
            _ => json::parse(file, &source, claims),
        }
        .map_err(Diagnostic::without_excerpt)?;
        Ok(Self { file, has_bom: source.text.len() < saved.len(), source, comments, data })
    }

    pub fn comments(&self) -> Vec<&str> {
        self.comments.iter().map(|range| self.source.text[range.clone()].trim_end()).collect()
    }

    /// Whether the text surely says nothing beyond `data`, as a comment or a repeated JSON key does.
    pub fn is_only_data(&self) -> bool {
        match self.file.syntax {
            Syntax::Toml => self.comments.is_empty(),
            _ => *with_lf(self.source.text.as_bytes()) == *format!("{:#}\n", self.data).as_bytes(),
        }
    }

    pub fn warn_of_comments(&self) -> Option<Diagnostic> {
        let first = self.comments.first().filter(|_| self.file.syntax == Syntax::Json)?;
        let message = "its engine skips this whole file because of its comments, the generated entries included";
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
        Ok(if self.has_bom { format!("{BOM}{text}") } else { text })
    }
}
