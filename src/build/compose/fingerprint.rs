//! The `source-hash` of a composition.
//!
//! It covers what the sources mean, not how they are spelled. Execute bits are left out, as
//! Windows cannot see them. A field adds nothing while it is absent, so a release that learns a
//! new field changes no existing hash.

use std::sync::Arc;

use rayon::prelude::*;

use super::Composition;
use crate::{
    base::text::{
        Named,
        digest::{Digest, Hasher},
    },
    model::{
        Command, Delivery, Document, Hook, Item, Items, Kind, Permissions, Server, Skill, Subagent,
        Tool,
    },
};

impl Composition {
    pub(crate) fn source_hash(&self) -> Digest {
        let Items { documents, skills, commands, subagents, servers, hooks, permissions } =
            &self.items;
        let mut all = Hasher::default();
        // Decisions have a snapshot of their own, and may come from outside any source.
        let documents: Vec<_> =
            documents.iter().filter(|document| !document.is_decisions).cloned().collect();
        let kinds = [
            digests(&documents),
            digests(skills),
            digests(commands),
            digests(subagents),
            digests(servers),
            digests(hooks),
            digests(permissions),
        ];
        for digest in kinds.iter().flatten() {
            all.field(digest);
        }
        for script in &self.scripts {
            all.field(&script.origin.layer.id.label)
                .field(&script.path)
                .field(script.content.digest);
        }
        all.finish()
    }
}

fn digests<T: Fingerprint>(items: &[Arc<Item<T>>]) -> Vec<Digest> {
    let digest = |item: &Arc<Item<T>>| {
        let mut hasher = Hasher::default();
        hasher.field(T::NOUN).field(&item.origin.layer.id.label).field(&item.name);
        labelled(
            &mut hasher,
            "targets",
            item.targeting.targets.as_ref().map(|targets| targets.join(" ")),
        );
        for (target, block) in &item.targeting.blocks {
            extra(hasher.field(target), block);
        }
        item.feed(&mut hasher);
        hasher.finish()
    };
    items.par_iter().with_min_len(64).map(digest).collect()
}

trait Fingerprint: Kind + Send + Sync {
    fn feed(&self, hasher: &mut Hasher);
}

/// Feeds each value after `label`.
fn labelled(hasher: &mut Hasher, label: &str, values: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    for value in values {
        hasher.field(label).field(value);
    }
}

fn tools(hasher: &mut Hasher, label: &str, tools: Option<&[Tool]>) {
    labelled(
        hasher,
        label,
        tools.map(|tools| tools.iter().map(Tool::as_str).collect::<Vec<_>>().join("\n")),
    );
}

fn extra(hasher: &mut Hasher, keys: &serde_json::Map<String, serde_json::Value>) {
    labelled(
        hasher,
        "extra",
        keys.iter().flat_map(|(key, value)| [key.clone(), value.to_string()]),
    );
}

fn pairs(hasher: &mut Hasher, label: &str, pairs: &[(String, String)]) {
    labelled(hasher, label, pairs.iter().flat_map(|(key, value)| [key, value]));
}

impl Fingerprint for Document {
    fn feed(&self, hasher: &mut Hasher) {
        hasher.field(&self.body.text);
        if self.delivery == Delivery::OnDemand {
            hasher.field(self.delivery.name()).field(&self.id);
            labelled(hasher, "when", self.summary.as_ref().or(self.title.as_ref()));
            labelled(hasher, "path", &self.paths);
        }
    }
}

impl Fingerprint for Skill {
    fn feed(&self, hasher: &mut Hasher) {
        hasher.field(&self.description).field(&self.body.text);
        tools(hasher, "allowed", self.allowed_tools.as_deref());
        tools(hasher, "disallowed", self.disallowed_tools.as_deref());
        extra(hasher, &self.extra);
        labelled(hasher, "to", self.home.into_iter().chain(self.compile_to.as_deref()));
        for asset in &self.assets {
            hasher.field("asset").field(&asset.path).field(asset.content.digest);
        }
    }
}

impl Fingerprint for Subagent {
    fn feed(&self, hasher: &mut Hasher) {
        hasher.field(&self.description).field(&self.prompt);
        tools(hasher, "tools", self.tools.as_deref());
        labelled(hasher, "disallowed", self.disallowed_tools.iter().map(Tool::as_str));
        labelled(hasher, "model", &self.model);
        labelled(hasher, "to", &self.compile_to);
    }
}

impl Fingerprint for Server {
    fn feed(&self, hasher: &mut Hasher) {
        match self {
            Self::Local { command, args, env } => {
                hasher.field("stdio").field(command);
                labelled(hasher, "arg", args);
                pairs(hasher, "env", env);
            }
            Self::Remote { transport, url, headers } => {
                hasher.field(transport.name()).field(url);
                pairs(hasher, "header", headers);
            }
        }
    }
}

impl Fingerprint for Hook {
    fn feed(&self, hasher: &mut Hasher) {
        hasher.field(self.event).field(&self.command);
        labelled(hasher, "matcher", &self.matcher);
        labelled(hasher, "timeout", self.timeout.map(u32::to_le_bytes));
    }
}

impl Fingerprint for Command {
    fn feed(&self, hasher: &mut Hasher) {
        hasher.field(&self.body.text);
        labelled(hasher, "description", &self.description);
        tools(hasher, "allowed", self.allowed_tools.as_deref());
        tools(hasher, "disallowed", self.disallowed_tools.as_deref());
        extra(hasher, &self.extra);
    }
}

impl Fingerprint for Permissions {
    fn feed(&self, hasher: &mut Hasher) {
        for (verdict, tool, only) in &self.rules {
            hasher.field(verdict.name()).field(tool.as_str());
            labelled(hasher, "only", only);
        }
    }
}
