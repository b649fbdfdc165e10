//! What one consumer may read.

use std::collections::{BTreeMap, HashSet};

use super::Policy;
use crate::{
    diagnostic::{Code, Diagnostic, suggest},
    opencontext::{
        ActorKind, Classification, Consumer, Filled, Object, Pattern, Reason, Redaction, Role, Set,
    },
};

#[derive(Debug, Clone)]
pub(crate) struct Scope {
    pub consumer: Consumer,
    /// `None` takes every id.
    include: Option<Vec<Pattern>>,
    exclude: Vec<Pattern>,
    ceiling: Classification,
    /// Whether a read list can name it.
    is_known: bool,
    pub permissions: Vec<Filled>,
    pub redact: Vec<Redaction>,
}

impl Scope {
    /// The person at the keyboard, who has the files anyway.
    pub fn local() -> Self {
        Self {
            consumer: Consumer {
                kind: ActorKind::Human,
                id: Filled("local".to_owned()),
                roles: Set::default(),
            },
            include: None,
            exclude: Vec::new(),
            ceiling: Classification::Restricted,
            is_known: true,
            permissions: Vec::new(),
            redact: Vec::new(),
        }
    }

    /// Whoever reads a committed file, or asks without a role.
    pub fn anyone() -> Self {
        Self { ceiling: Classification::Internal, is_known: false, ..Self::local() }
    }

    /// That of `role`, or with none of anyone.
    pub fn of_role(policy: &Policy, role: Option<&str>) -> Result<Self, Diagnostic> {
        role.map_or(Ok(Self::anyone()), |role| Self::new(policy, None, &[role.to_owned()]))
    }

    /// That of an agent with further roles. With neither, it is the local one.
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
        let names = all.keys().map(|&name| Filled(name.to_owned()));
        Ok(Self {
            consumer: Consumer {
                kind,
                id: Filled(agent.unwrap_or(first).to_owned()),
                roles: Set(names.collect()),
            },
            include: Some(all.values().flat_map(|role| role.include.iter().cloned()).collect()),
            exclude: all.values().flat_map(|role| role.exclude.iter().cloned()).collect(),
            ceiling,
            is_known: true,
            permissions: permissions.cloned().collect(),
            redact: all.values().flat_map(|role| role.redact.iter().cloned()).collect(),
        })
    }

    fn is_named_by(&self, entry: &str) -> bool {
        let names = |principal: &Filled| match entry.strip_suffix(".*") {
            Some(prefix) => principal
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
            None => entry == &**principal,
        };
        entry == "*"
            || (self.is_known
                && [&self.consumer.id].into_iter().chain(&*self.consumer.roles).any(names))
    }

    /// Why it may not read an object, if it may not. Deny comes before allow.
    pub(super) fn refusal(&self, object: &Object) -> Option<(Reason, String)> {
        let names_it = |pattern: &Pattern| object.ids().any(|id| pattern.matches(id));
        let (id, access, class) = (&object.id, &object.permissions, object.classification());
        let is_granted =
            || self.is_known && access.read.iter().any(|entry| self.is_named_by(entry));
        Some(if access.deny.iter().any(|entry| self.is_named_by(entry)) {
            (Reason::PermissionDenied, format!("{id} denies this consumer explicitly."))
        } else if let Some(pattern) = self.exclude.iter().find(|pattern| names_it(pattern)) {
            (Reason::ScopeExclusion, format!("excluded by \"{pattern}\""))
        } else if !access.read.is_empty() && !is_granted() {
            let readers: Vec<&str> = access.read.iter().map(|entry| &**entry).collect();
            (Reason::PermissionDenied, format!("{id} grants read to {}.", readers.join(", ")))
        } else if self.include.as_ref().is_some_and(|patterns| !patterns.iter().any(names_it)) {
            (Reason::NotInScope, "no include pattern matches".to_owned())
        } else if class > self.ceiling {
            (Reason::ClassificationDenied, format!("{class} exceeds the {} ceiling", self.ceiling))
        } else {
            return None;
        })
    }
}

/// A role and all that it inherits from, depth first in the order in which they are listed.
fn lineage<'a>(policy: &'a Policy, name: &'a str) -> Vec<(&'a str, &'a Role)> {
    let (mut pending, mut seen, mut lineage) = (vec![name], HashSet::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if let Some(role) = policy.roles.get(name).filter(|_| seen.insert(name)) {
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
