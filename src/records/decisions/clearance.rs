//! Which records a role may read, and how a record's label is stored.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    base::{diagnostic::Result, text::data},
    model::{
        Policy, Record, Role, derived_id,
        opencontext::{Access, Classification, Label, NonEmpty, Set, Trust, refusal},
    },
    select::access::Scope,
};

/// Applies a reader's [`Scope`] to records.
#[derive(Debug, Clone)]
pub(crate) struct Clearance {
    scope: Scope,
    /// From `defaults` in the org's `opencontext.yaml`. Applies to a record without its own value.
    default_classification: Option<Classification>,
    default_trust: Option<Trust>,
}

impl Clearance {
    /// `org` is the policy of the org layer alone, since the records are the org's.
    pub fn new(scope: Scope, org: Option<&Policy>) -> Self {
        let default = |key| org?.data.get("defaults")?.get(key);
        Self {
            scope,
            default_classification: default("classification").and_then(|it| data::read(it).ok()),
            default_trust: default("trust").and_then(|it| data::read(it).ok()),
        }
    }

    /// The clearance of `role` under the `policies` of a place's layers, lowest precedence first.
    pub fn of_role(policies: &[&Policy], org: Option<&Policy>, role: Option<&str>) -> Result<Self> {
        let merged = Policy::merged("records", policies.iter().copied())
            .map_err(|findings| refusal(&findings))?;
        Ok(Self::new(Scope::of_role(&merged, role)?, org))
    }

    /// Whether the reader's `include` and `exclude` let it read any record of `role`.
    pub fn covers(&self, role: Role) -> bool {
        let open = Label { classification: Some(Classification::Public), ..Label::default() };
        self.scope.refusal_of(&[role.table()], &open).is_none()
    }

    /// Whether the reader may have a record. A role can exclude the decision `db/0003-postgres` as
    /// `decisions.db.0003-postgres` or as `db.0003-postgres`.
    pub fn admits(&self, role: Role, id: &str, label: &Label) -> bool {
        let own = derived_id(id);
        let ids = [&format!("{}.{own}", role.table()), &own, role.table()];
        let classification = label.classification.or(self.default_classification);
        let label = Label { classification, ..label.clone() };
        self.covers(role) && self.scope.refusal_of(&ids, &label).is_none()
    }

    /// Whether a record with this label must be fenced as data.
    pub fn distrusts(&self, label: &Label) -> bool {
        label.trust.or(self.default_trust) == Some(Trust::Untrusted)
    }

    /// Returns `record` if the reader may see it, marked as untrusted if the org's default says so.
    pub fn pass(&self, role: Role, mut record: Record) -> Option<Record> {
        if self.distrusts(&record.label) {
            record.label.trust = Some(Trust::Untrusted);
        }
        self.admits(role, &record.id, &record.label).then_some(record)
    }
}

/// A label that denies every reader. It replaces a label that cannot be read.
pub(crate) fn closed_label() -> Label {
    let deny = Set(vec![NonEmpty("*".to_owned())]);
    Label { permissions: Access { deny, ..Access::default() }, ..Label::default() }
}

/// Serializes `label` as JSON. The default label becomes the empty string.
pub(crate) fn write_label(label: &Label) -> String {
    if *label == Label::default() {
        String::new()
    } else {
        Value::from(label.to_data()).to_string()
    }
}

/// The reverse of [`write_label`].
pub(crate) fn read_label(text: &str) -> Label {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Stored {
        classification: Option<Classification>,
        trust: Option<Trust>,
        #[serde(default)]
        permissions: Access,
    }
    if text.is_empty() {
        return Label::default();
    }
    match serde_json::from_str(text) {
        Ok(Stored { classification, trust, permissions }) => {
            Label { classification, trust, permissions }
        }
        Err(_) => closed_label(),
    }
}
