//! The tables of a mirror, their version, and the migration that only ever adds to them.

use rusqlite::{Connection, Result};

use crate::{base::text::Named, model::Role};

/// Kept in `user_version`. A release that only adds a column or a table keeps it.
pub(super) const VERSION: i64 = 1;

const TEXT: &str = "TEXT NOT NULL DEFAULT ''";
const NUMBER: &str = "INTEGER NOT NULL DEFAULT 0";

/// The column of a record's label. A mirror of release 0.1.0 lacks it, and opens all the same.
pub(super) const LABEL: &str = "label";

/// The columns that every role has, before one for each of its fields. The last four are derived,
/// so that `recall` has nothing to compute.
const COMMON: [(&str, &str); 9] = [
    ("location", TEXT),
    ("aliases", TEXT),
    ("has_inner_source", NUMBER),
    ("created", NUMBER),
    (LABEL, TEXT),
    ("audience", TEXT),
    ("moment", NUMBER),
    ("hash", TEXT),
    ("in_force", NUMBER),
];

/// How many of [`column_list`] come before the fields.
pub(super) const FIELDS_START: usize = 1 + COMMON.len();

fn columns(role: Role) -> impl Iterator<Item = (&'static str, &'static str)> {
    COMMON.into_iter().chain(role.fields().iter().map(|field| (field.column(), TEXT)))
}

/// `id` and every other column but the row number, for a statement.
pub(super) fn column_list(role: Role) -> Vec<&'static str> {
    ["id"].into_iter().chain(columns(role).map(|(name, _)| name)).collect()
}

/// The row of the search index for row `number` of a role's table.
pub(super) fn search_row(role: Role, number: i64) -> i64 {
    number * 4 + role as i64
}

pub(super) fn from_search_row(row: i64) -> Option<(Role, i64)> {
    Some((*Role::ALL.get(usize::try_from(row % 4).ok()?)?, row / 4))
}

pub(super) fn version(db: &Connection) -> Result<i64> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The columns of `role` that the database lacks.
pub(super) fn missing_columns(
    db: &Connection,
    role: Role,
) -> Result<Vec<(&'static str, &'static str)>> {
    let statement = db.prepare(&format!("SELECT * FROM {}", role.table()))?;
    let present: Vec<_> = statement.column_names().collect();
    Ok(columns(role).filter(|(name, _)| !present.contains(name)).collect())
}

/// Creates what is missing. Returns whether that includes a column, which only a full pass fills.
pub(super) fn migrate(db: &Connection) -> Result<bool> {
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS sync (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
         CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(
             title, text, content = '', contentless_delete = 1,
             tokenize = 'porter unicode61 remove_diacritics 2');",
    )?;
    let mut grew = false;
    for &role in Role::ALL {
        let table = role.table();
        db.execute_batch(&format!("CREATE TABLE IF NOT EXISTS {table} (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE)"))?;
        for (name, definition) in missing_columns(db, role)? {
            db.execute_batch(&format!("ALTER TABLE {table} ADD COLUMN {name} {definition}"))?;
            grew = true;
        }
    }
    db.execute_batch(
        "CREATE INDEX IF NOT EXISTS recent_activity ON activity (audience, moment, created)",
    )?;
    db.pragma_update(None, "user_version", VERSION)?;
    Ok(grew)
}

/// `text` with a space around each character of a script that has none between its words, so that
/// the search index takes it for a word and a query finds it as a phrase.
pub(super) fn searchable(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}') {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    spaced
}
