//! What one consumer may read.

use std::collections::{BTreeMap, HashSet};

use crate::{
    base::diagnostic::{Code, Diagnostic, suggest},
    model::{
        Policy,
        opencontext::{
            ActorKind, Classification, Consumer, Label, NonEmpty, Object, Pattern, Reason,
            Redaction, Role, Set, covers,
        },
    },
};

#[derive(Debug, Clone)]
pub(crate) struct Scope {
    pub consumer: Consumer,
    /// The patterns of the ids that may be read. `None` allows every id.
    include: Option<Vec<Pattern>>,
    exclude: Vec<Pattern>,
    /// The highest classification that may be read.
    ceiling: Classification,
    identity: Identity,
    pub permissions: Vec<NonEmpty>,
    pub redact: Vec<Redaction>,
    /// Whether a redaction that would hash a value masks it instead.
    pub masks_hashes: bool,
}

/// Which entries of a read or deny list apply to a consumer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Identity {
    /// The entries that name the consumer or one of its roles.
    Known,
    /// No `read` entry applies, and the only `deny` entry that does is `*`.
    Anonymous,
    /// No `read` entry applies, and every `deny` entry does, since the consumer could be anyone.
    Unknown,
}

impl Scope {
    /// The scope of the local user, who can read the files anyway.
    pub fn local() -> Self {
        Self {
            consumer: Consumer {
                kind: ActorKind::Human,
                id: NonEmpty("local".to_owned()),
                roles: Set::default(),
            },
            include: None,
            exclude: Vec::new(),
            ceiling: Classification::Restricted,
            identity: Identity::Known,
            permissions: Vec::new(),
            redact: Vec::new(),
            masks_hashes: false,
        }
    }

    /// The role `"*"`, which gets everything open to the whole team, even if some role excludes it.
    pub fn anyone() -> Self {
        Self { ceiling: Classification::Internal, identity: Identity::Anonymous, ..Self::local() }
    }

    /// The scope of a reader who gives no role. They could have any, so every role's `exclude` and
    /// `redact` apply.
    pub fn of_every_role(policy: &Policy) -> Self {
        let roles = || policy.roles.values();
        Self {
            exclude: roles().flat_map(|role| role.exclude.iter().cloned()).collect(),
            redact: roles().flat_map(|role| role.redact.iter().cloned()).collect(),
            identity: Identity::Unknown,
            ..Self::anyone()
        }
    }

    /// The scope of `role`, which may be `"*"`, or of a reader who names none.
    pub fn of_role(policy: &Policy, role: Option<&str>) -> Result<Self, Diagnostic> {
        match role {
            None => Ok(Self::of_every_role(policy)),
            Some("*") => Ok(Self::anyone()),
            Some(role) => Self::new(policy, None, &[role.to_owned()]),
        }
    }

    /// Adapts this scope for committed files, by masking values instead of hashing them. Anyone
    /// with a clone could recover a short value, such as a PIN, from its hash by brute force.
    pub fn for_committed_files(self) -> Self {
        Self { masks_hashes: true, ..self }
    }

    /// The scope of `agent` plus any extra `roles`. With neither, this is the local user's scope.
    pub fn new(policy: &Policy, agent: Option<&str>, roles: &[String]) -> Result<Self, Diagnostic> {
        let mut requested: Vec<&str> = match agent.map(|name| (name, policy.agents.get(name))) {
            Some((_, Some(agent))) => agent.roles.iter().map(|role| &**role).collect(),
            Some((name, None)) if policy.roles.contains_key(name) => vec![name],
            Some((name, None)) => {
                return Err(unknown(
                    "agent",
                    name,
                    policy.agents.keys().chain(policy.roles.keys()).map(|name| &**name),
                ));
            }
            None => Vec::new(),
        };
        requested.extend(roles.iter().map(String::as_str));
        let Some(&first) = requested.first() else { return Ok(Self::local()) };

        let (mut all, mut ceiling) = (BTreeMap::new(), Classification::Restricted);
        for &name in &requested {
            if !policy.roles.contains_key(name) {
                return Err(unknown("role", name, policy.roles.keys().map(|name| &**name)));
            }
            let lineage = lineage(policy, name);
            let own = lineage.iter().find_map(|(_, role)| role.max_classification);
            ceiling = ceiling.min(own.unwrap_or(Classification::Internal));
            all.extend(lineage);
        }
        let mut seen = HashSet::new();
        let permissions =
            all.values().flat_map(|role| role.permissions.iter()).filter(|&word| seen.insert(word));
        let kind = if agent.is_some() { ActorKind::Agent } else { ActorKind::Role };
        let names = all.keys().map(|&name| NonEmpty(name.to_owned()));
        Ok(Self {
            consumer: Consumer {
                kind,
                id: NonEmpty(agent.unwrap_or(first).to_owned()),
                roles: Set(names.collect()),
            },
            include: Some(all.values().flat_map(|role| role.include.iter().cloned()).collect()),
            exclude: all.values().flat_map(|role| role.exclude.iter().cloned()).collect(),
            ceiling,
            identity: Identity::Known,
            masks_hashes: false,
            permissions: permissions.cloned().collect(),
            redact: all.values().flat_map(|role| role.redact.iter().cloned()).collect(),
        })
    }

    fn is_named_by(&self, entry: &str) -> bool {
        let mut names = [&self.consumer.id].into_iter().chain(&*self.consumer.roles);
        self.identity == Identity::Known && names.any(|name| covers(entry, name))
    }

    /// Why the consumer may not read `object`. `None` if it may.
    pub fn refusal(&self, object: &Object) -> Option<(Reason, String)> {
        let shown = object.shown_ids.iter().map(String::as_str);
        let ids: Vec<_> = object.ids().collect();
        self.refusal_of(&ids, &object.label())
            .or_else(|| self.exclusion(&shown.collect::<Vec<_>>()))
    }

    /// Why the consumer may not read a text with this label. The first of `ids` is the text's id,
    /// and a role's patterns may match any of them. A denial overrides a grant.
    pub fn refusal_of(&self, ids: &[&str], label: &Label) -> Option<(Reason, String)> {
        let is_included = self.include.as_ref().is_none_or(|patterns| {
            patterns.iter().any(|pattern| ids.iter().any(|id| pattern.matches(id)))
        });
        self.check_access(ids, label, is_included)
    }

    /// Why the consumer may not have a skill or another item that is not a document. A role's
    /// `include` lists only documents, so it does not apply here.
    pub fn item_refusal(&self, id: &str, label: &Label) -> Option<Reason> {
        self.check_access(&[id], label, true).map(|(reason, _)| reason)
    }

    fn check_access(
        &self,
        ids: &[&str],
        label: &Label,
        is_included: bool,
    ) -> Option<(Reason, String)> {
        let (id, access) = (ids.first().copied().unwrap_or_default(), &label.permissions);
        let class = label.classification.unwrap_or(Classification::Internal);
        let is_denied = access.deny.iter().any(|entry| {
            &**entry == "*" || self.identity == Identity::Unknown || self.is_named_by(entry)
        });
        Some(if is_denied {
            (Reason::PermissionDenied, format!("{id} denies this consumer explicitly."))
        } else if let Some(exclusion) = self.exclusion(ids) {
            exclusion
        } else if !access.read.is_empty() && !access.read.iter().any(|it| self.is_named_by(it)) {
            let readers: Vec<&str> = access.read.iter().map(|entry| &**entry).collect();
            (Reason::PermissionDenied, format!("{id} grants read to {}.", readers.join(", ")))
        } else if !is_included {
            (Reason::NotInScope, "no include pattern matches".to_owned())
        } else if class > self.ceiling {
            (Reason::ClassificationDenied, format!("{class} exceeds the {} ceiling", self.ceiling))
        } else {
            return None;
        })
    }

    fn exclusion(&self, ids: &[&str]) -> Option<(Reason, String)> {
        let pattern = self.exclude.iter().find(|it| ids.iter().any(|id| it.matches(id)))?;
        Some((Reason::ScopeExclusion, format!("excluded by \"{pattern}\"")))
    }
}

/// A role and all that it inherits from, depth first in the order in which they are listed.
fn lineage<'a>(policy: &'a Policy, name: &'a str) -> Vec<(&'a str, &'a Role)> {
    let (mut pending, mut seen, mut lineage) = (vec![name], HashSet::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if let Some(role) = policy.roles.get(name)
            && seen.insert(name)
        {
            pending.extend(role.inherits.iter().rev().map(|parent| &**parent));
            lineage.push((name, role));
        }
    }
    lineage
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    let known: Vec<_> = known.collect();
    let hint = if known.is_empty() {
        format!("define it under `{what}s` in `opencontext.yaml`")
    } else {
        suggest(name, &known)
    };
    Diagnostic::new(Code::UnknownRole, format!("there is no {what} `{name}`")).with_hint(hint)
}
