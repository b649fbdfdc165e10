//! Keeps credentials out of the layer, from which they would be copied to every engine.

use super::{Find, Proposal};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            as_text,
            secret::{self, Secret},
        },
    },
    engines::read::Sort,
};

const ADVICE: &str = "replace the value with a reference such as `${TOKEN}`, revoke it if it was ever committed, then run `agent-ctx import` again";

impl Proposal<'_> {
    pub(super) fn hold_back_secrets(&mut self) {
        let (place, mut warnings) = (self.place, Vec::new());
        self.leave(|find| {
            let what = secret_in(find)?;
            let sighting = find.first();
            let item = sighting
                .entry
                .as_ref()
                .map_or_else(|| sighting.seen.path.clone(), |entry| entry.slot.outline());
            let message = format!("`{item}` is not imported: it holds what looks like {what}");
            warnings.push(
                Diagnostic::new(Code::Secret, message)
                    .in_file(place.show(&sighting.seen.path))
                    .with_hint(ADVICE),
            );
            Some("it holds what looks like a secret".to_owned())
        });
        self.warnings.extend(warnings);
    }
}

/// What the secret is, and never its value. Prose is full of examples, so there it must be certain.
fn secret_in(find: &Find) -> Option<String> {
    let is_setting = matches!(find.item.sort, Sort::Server | Sort::Hook | Sort::Rule);
    let assets =
        || find.assets.iter().filter_map(|(path, asset)| Some((path, as_text(&asset.bytes)?)));
    let texts = assets().map(|(_, text)| text).chain([find.item.body.as_str()]);
    let mut tokens = texts.chain(find.comments.iter().map(String::as_str)).flat_map(secret::tokens);
    let mut maps = find.blocks.iter().map(|(_, block)| block).chain([&find.item.fields]).flatten();
    let in_env_file = |(path, text): (&String, &str)| {
        secret::in_env_file(path, text).map(|what| format!("{what}, in `{path}`"))
    };
    (tokens.find(Secret::is_certain).map(|found| found.kind.to_owned()))
        .or_else(|| assets().find_map(in_env_file))
        .or_else(|| maps.find_map(|(key, value)| secret::in_field(key, value, is_setting)))
}
