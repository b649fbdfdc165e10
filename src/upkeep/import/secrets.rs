//! Keeps credentials out of the layer, from which they would be copied to every engine.

use super::{Candidate, ImportPlan};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            as_text,
            secret::{self, Secret},
        },
    },
    engines::read::ItemKind,
};

const ADVICE: &str = "replace the value with a reference such as `${TOKEN}`, revoke it if it was ever committed, then run `agent-ctx import` again";

impl ImportPlan<'_> {
    pub(super) fn hold_back_secrets(&mut self) {
        let (place, mut warnings) = (self.place, Vec::new());
        self.leave(|candidate| {
            let what = secret_in(candidate)?;
            let occurrence = candidate.first();
            let item = occurrence
                .entry
                .as_ref()
                .map_or_else(|| occurrence.node.path.clone(), |entry| entry.slot.outline());
            let message = format!("`{item}` is not imported: it holds what looks like {what}");
            warnings.push(
                Diagnostic::new(Code::Secret, message)
                    .in_file(place.show(&occurrence.node.path))
                    .with_hint(ADVICE),
            );
            Some("it holds what looks like a secret".to_owned())
        });
        self.warnings.extend(warnings);
    }
}

/// Describes the kind of secret that `candidate` holds, never its value. Prose is full of examples,
/// so only unmistakable tokens count there.
fn secret_in(candidate: &Candidate) -> Option<String> {
    let is_setting =
        matches!(candidate.item.kind, ItemKind::Server | ItemKind::Hook | ItemKind::Rule);
    let assets =
        || candidate.assets.iter().filter_map(|(path, asset)| Some((path, as_text(&asset.bytes)?)));
    let texts = assets().map(|(_, text)| text).chain([candidate.item.body.as_str()]);
    let mut tokens =
        texts.chain(candidate.comments.iter().map(String::as_str)).flat_map(secret::tokens);
    let mut maps =
        candidate.blocks.iter().map(|(_, block)| block).chain([&candidate.item.fields]).flatten();
    let in_env_file = |(path, text): (&String, &str)| {
        secret::in_env_file(path, text).map(|what| format!("{what}, in `{path}`"))
    };
    (tokens.find(Secret::is_certain).map(|found| found.kind.to_owned()))
        .or_else(|| assets().find_map(in_env_file))
        .or_else(|| maps.find_map(|(key, value)| secret::in_field(key, value, is_setting)))
}
