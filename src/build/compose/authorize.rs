//! Leaves out of a build what its role may not read. Committed files are read by everyone, so a
//! place whose items differ by role must say which role it is built for.

use std::sync::Arc;

use super::{ComposeLog, Corpus, DropReason, assets, corpus::notice};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        text::Named,
    },
    layers::manifest::Manifest,
    model::{
        Item, Items, Kind, Layer, Policy,
        opencontext::{Label, Reason},
    },
    select::access::{Scope, redacted},
};

/// Removes from `items` what may not be committed. The remaining documents and assets are redacted,
/// and untrusted documents are fenced.
pub(super) fn apply(
    manifest: &Manifest,
    rising: &[&Layer],
    items: &mut Items,
    found: &mut ComposeLog,
) -> Result<()> {
    if !is_governed(manifest, rising, items) {
        return Ok(());
    }
    let corpus = Corpus::new(manifest, rising, std::mem::take(&mut items.documents))?;
    let scope = match manifest.role {
        Some(_) => corpus.scope(manifest, None)?,
        None => Scope::anyone(),
    };
    let scope = scope.for_committed_files();
    let readable = corpus.readable(&scope)?;

    let mut gate = ItemGate { scope: &scope, found, withheld: Vec::new() };
    for (document, reason) in &readable.withheld {
        gate.withhold(document, reason.name());
        if *reason == Reason::SourceUnavailable {
            let message = format!(
                "{document} is left out, as a build reads files alone and its `content_uri` needs an adapter"
            );
            let hint = "copy the text into the layer, or have agents get it with `agent-ctx context resolve`";
            let warning = Diagnostic::new(Code::Unavailable, message).in_file(&document.origin);
            gate.found.push(warning.with_hint(hint));
        }
    }
    items.documents = readable.documents;
    gate.screen(&mut items.skills);
    gate.screen(&mut items.commands);
    gate.screen(&mut items.subagents);
    gate.screen(&mut items.servers);
    gate.screen(&mut items.hooks);

    if let Some(notice) = notice(&gate.withheld) {
        found.push(Diagnostic::new(Code::Withheld, notice).with_hint(
            "`agent-ctx explain` lists them, and `compose.role` says whose context this is",
        ));
    }
    if manifest.role.is_none() {
        found.diagnostics.extend(role_needed(manifest, &corpus, items));
    }
    for skill in &mut items.skills {
        assets::redact(&corpus.knowledge.policy, &scope, skill, &mut found.diagnostics);
    }
    Ok(())
}

/// Whether anything could be withheld. Most places have no governance, and skip its cost.
fn is_governed(manifest: &Manifest, rising: &[&Layer], items: &Items) -> bool {
    fn any_labelled<T>(items: &[Arc<Item<T>>]) -> bool {
        items.iter().any(|item| item.label != Label::default() || item.is_draft)
    }
    manifest.role.is_some()
        || rising.iter().any(|layer| layer.policy.is_some())
        || items.documents.iter().any(|document| document.governance.is_some())
        || any_labelled(&items.documents)
        || any_labelled(&items.skills)
        || any_labelled(&items.commands)
        || any_labelled(&items.subagents)
        || any_labelled(&items.servers)
        || any_labelled(&items.hooks)
}

/// Why `scope` may not have an item that is not a document.
fn refusal<T: Kind>(scope: &Scope, item: &Item<T>) -> Option<Reason> {
    let own = item.role_id();
    [&own].into_iter().chain(&item.shown_ids).find_map(|id| scope.item_refusal(id, &item.label))
}

/// Removes the items that one scope may not have, and records each.
struct ItemGate<'a> {
    scope: &'a Scope,
    found: &'a mut ComposeLog,
    /// The kind of each item that is left out, and why.
    withheld: Vec<(&'static str, &'static str)>,
}

impl ItemGate<'_> {
    fn withhold<T: Kind>(&mut self, item: &Item<T>, reason: &'static str) {
        self.found.drop(item, DropReason::Excluded(reason));
        self.withheld.push((T::NOUN, reason));
    }

    fn screen<T: Kind>(&mut self, items: &mut Vec<Arc<Item<T>>>) {
        items.retain(|item| {
            let reason = match refusal(self.scope, item) {
                Some(reason) => reason.name(),
                None if item.is_draft => Reason::Unapproved.name(),
                // An untrusted document can be fenced as data. Other items exist to be followed or
                // run, so they are left out.
                None if item.label.is_untrusted() => "trust: untrusted",
                None => return true,
            };
            self.withhold(item, reason);
            false
        });
    }
}

/// The error for a place that names no role, but would compile something that some role may not
/// read.
fn role_needed(manifest: &Manifest, corpus: &Corpus, items: &Items) -> Option<Diagnostic> {
    fn refused<T: Kind>(scope: &Scope, items: &[Arc<Item<T>>]) -> Vec<String> {
        let is_refused = |item: &&Arc<Item<T>>| refusal(scope, item).is_some();
        items.iter().filter(is_refused).map(ToString::to_string).collect()
    }
    let policy: &Policy = &corpus.knowledge.policy;
    let (open, strict) = (Scope::anyone(), Scope::of_every_role(policy));
    let compiled: std::collections::HashSet<_> =
        items.documents.iter().map(|document| (&document.id, &document.name)).collect();
    let documents = corpus.documents.iter().zip(&corpus.knowledge.objects);
    let differing = documents.filter(|(document, object)| {
        compiled.contains(&(&document.id, &document.name))
            && (strict.refusal(object).is_some()
                || redacted(policy, &strict, object).0 != redacted(policy, &open, object).0)
    });
    let differing_skills = items.skills.iter().filter(|skill| {
        refusal(&strict, skill).is_some()
            || assets::outcomes(policy, &strict, skill) != assets::outcomes(policy, &open, skill)
    });
    let affected = [
        differing.map(|(document, _)| document.to_string()).collect(),
        differing_skills.map(ToString::to_string).collect(),
        refused(&strict, &items.commands),
        refused(&strict, &items.subagents),
        refused(&strict, &items.servers),
        refused(&strict, &items.hooks),
    ]
    .concat();

    let (first, others) = affected.split_first()?;
    let more = match others.len() {
        0 => String::new(),
        number => format!(" and {}", count(number, "other item")),
    };
    let message = format!(
        "some roles may not read all of {first}{more}, and the manifest does not say whose context this is"
    );
    let roles: Vec<&str> = policy.roles.keys().map(|name| &**name).collect();
    let choices = if roles.is_empty() { String::new() } else { format!(" ({})", roles.join(", ")) };
    let hint = format!(
        "set `compose.role: NAME` to build for one role{choices}, or `role: \"*\"` under `compose` to commit it for every reader"
    );
    Some(Diagnostic::new(Code::RoleNeeded, message).in_file(manifest.file_name()).with_hint(hint))
}
