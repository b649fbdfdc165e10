//! Applies redaction rules to the data files among a skill's assets.

use std::sync::Arc;

use crate::{
    base::diagnostic::{Code, Diagnostic, Diagnostics},
    model::{Asset, Content, Item, LayerKind, Policy, Skill},
    select::access::{RedactedFile, Scope, redacted_file},
};

/// Rewrites each asset of `skill` that has a field which `scope` may not see.
pub(super) fn redact(
    policy: &Policy,
    scope: &Scope,
    skill: &mut Arc<Item<Skill>>,
    found: &mut Diagnostics,
) {
    for (index, outcome) in outcomes(policy, scope, skill).into_iter().enumerate() {
        match outcome {
            RedactedFile::Untouched => {}
            RedactedFile::Rewritten(text) => {
                Arc::make_mut(skill).spec.assets[index].content = Content::new(text);
            }
            RedactedFile::Unparsed(rule) => found.push(unparsed(&skill.assets[index], &rule)),
        }
    }
}

/// What the rules for `scope` do to each asset of `skill`. A package's files are somebody else's
/// and hold none of the team's data, so no rule applies to them.
pub(super) fn outcomes(policy: &Policy, scope: &Scope, skill: &Item<Skill>) -> Vec<RedactedFile> {
    if skill.origin.layer.id.kind == LayerKind::Package {
        return Vec::new();
    }
    let outcome = |asset: &Asset| redacted_file(policy, scope, &asset.path, &asset.content.bytes);
    skill.assets.iter().map(outcome).collect()
}

fn unparsed(asset: &Asset, rule: &str) -> Diagnostic {
    let message = format!(
        "the redaction of `{rule}` cannot apply to this asset, which mentions that key but is not valid YAML or JSON"
    );
    Diagnostic::new(Code::InvalidValue, message).in_file(&asset.origin).with_hint(
        "convert it to YAML or JSON, take the key out of it, or exclude the skill from the role",
    )
}
