//! Stops a command when the lines that a document's `source` names have moved in their file.

use super::layers::Loaded;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{TextFile, line_breaks},
    },
    build::apply::Ledger,
    layers::{load::anchor, source::Tree},
    model::{Document, Item},
};

pub(super) fn check(ledger: &Ledger, layers: &[Loaded]) -> Result<()> {
    let mut found = Diagnostics::default();
    for (mount, layer) in layers {
        let documents = layer.items.documents.iter();
        found.extend(documents.filter_map(|document| moved(ledger, &mount.tree, document)));
    }
    found.checkpoint()
}

/// The error for a document whose text at the last build is now on other lines. Text that was
/// edited in place has not moved, and only makes the artifacts stale.
fn moved(ledger: &Ledger, tree: &Tree, document: &Item<Document>) -> Option<Diagnostic> {
    let (excerpt, body) = (document.excerpt.as_ref()?, &document.body);
    let built: Vec<_> =
        ledger.signatures(&document.origin.layer.id.label, &excerpt.source).collect();
    if built.contains(&excerpt.signature) {
        return None;
    }
    let signature = built.first()?;
    let file = TextFile::decode(excerpt.file.clone(), tree.read(&excerpt.file).ok()?.bytes).ok()?;
    let now = signature.find_in(&file.text, body.first_line)?;
    if now == (body.first_line..=body.first_line + line_breaks(&body.text)) {
        return None;
    }
    let (source, (path, _)) = (&excerpt.source, anchor::file_of(&excerpt.source));
    let message = format!("the text that was compiled from `{source}` has moved");
    let hint = format!(
        "write `source: {path}:{}-{}` in {}; or, to compile what is on those lines now, run `agent-ctx build --force`",
        now.start(),
        now.end(),
        document.origin.to_edit()
    );
    Some(Diagnostic::new(Code::SourceMoved, message).in_file(&document.origin).with_hint(hint))
}
