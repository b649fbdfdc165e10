//! The `sync` table of a mirror.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Connection;

use crate::{
    base::text::Named,
    model::Role,
    records::{backend::Pulled, decisions::DecisionsCache},
};

/// What the last sync recorded about itself.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// When the last sync started, in Unix seconds.
    pub synced_at: i64,
    /// When the last full sync started, in Unix seconds.
    pub full_at: i64,
    /// The day as of which the mirrored decisions are current.
    pub snapshot_day: String,
    /// The digest of the bindings that were synced.
    pub bindings: String,
    /// The [source](super::Owner::sources) that the mirror belongs to. Release 0.1.0 recorded none.
    pub owner: Option<String>,
    /// For the `files` backend, the org's source as a manifest names it, then one line for each
    /// commit that the mirror is known to be no older than. Empty for any other backend.
    pub source: String,
    /// The org's [`Policies`](super::Policies), as JSON.
    pub policies: String,
    /// What the last pass saved for each bound role.
    pub roles: BTreeMap<Role, Pulled>,
}

impl State {
    pub(super) fn read(db: &Connection) -> rusqlite::Result<Self> {
        let mut statement = db.prepare("SELECT key, value FROM sync")?;
        let pairs = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut pairs: BTreeMap<String, String> = pairs.collect::<Result<_, _>>()?;
        let mut take = |key: &str| pairs.remove(key);
        let roles = Role::ALL.iter().copied().filter_map(|role| {
            let missing = take(&format!("{}.missing", role.name()))?;
            let missing = role
                .bound_fields()
                .filter(|field| missing.lines().any(|name| name == field.name()));
            Some((
                role,
                Pulled {
                    missing: missing.collect(),
                    newest_edit: take(&format!("{}.newest_edit", role.name()))
                        .and_then(|time| time.parse().ok()),
                    bookmark: take(&format!("{}.bookmark", role.name()))?,
                },
            ))
        });
        Ok(Self {
            roles: roles.collect(),
            synced_at: take("synced_at").and_then(|time| time.parse().ok()).unwrap_or(0),
            full_at: take("full_at").and_then(|time| time.parse().ok()).unwrap_or(0),
            snapshot_day: take("snapshot_day").unwrap_or_default(),
            bindings: take("bindings").unwrap_or_default(),
            owner: take("owner"),
            policies: take("policies").unwrap_or_default(),
            source: take("source").unwrap_or_default(),
        })
    }

    /// The commits of a git source that the sync saw. It read the records from the last one.
    pub fn commits(&self) -> impl Iterator<Item = &str> {
        self.source.lines().skip(1)
    }

    /// When a decision was last edited, if the backend reports edit times.
    pub fn newest_edit(&self) -> Option<Timestamp> {
        self.roles.get(&Role::Decisions)?.newest_edit
    }

    /// Whether `block` was built from a later state of the backend than this sync saw.
    pub fn predates(&self, block: &DecisionsCache) -> bool {
        // The backend's clock may be ahead of ours.
        let seen = [
            Timestamp::from_second(self.synced_at).ok(),
            midnight(&self.snapshot_day),
            self.newest_edit(),
        ];
        seen.into_iter().flatten().max() < block.newest_edit().max(midnight(block.as_of()))
    }

    pub(super) fn write(&self, db: &Connection) -> rusqlite::Result<()> {
        db.execute("DELETE FROM sync", [])?;
        let put = |key: &str, value: &str| {
            db.execute("INSERT INTO sync VALUES (?, ?)", [key, value]).map(drop)
        };
        for (role, pulled) in &self.roles {
            let missing: Vec<_> = pulled.missing.iter().map(|field| field.name()).collect();
            put(&format!("{}.missing", role.name()), &missing.join("\n"))?;
            put(&format!("{}.bookmark", role.name()), &pulled.bookmark)?;
            if let Some(time) = pulled.newest_edit {
                put(&format!("{}.newest_edit", role.name()), &time.to_string())?;
            }
        }
        if let Some(owner) = &self.owner {
            put("owner", owner)?;
        }
        put("synced_at", &self.synced_at.to_string())?;
        put("full_at", &self.full_at.to_string())?;
        put("snapshot_day", &self.snapshot_day)?;
        put("policies", &self.policies)?;
        put("source", &self.source)?;
        put("bindings", &self.bindings)
    }
}

fn midnight(day: &str) -> Option<Timestamp> {
    format!("{day}T00:00Z").parse().ok()
}
