//! The tables of a mirror, their version, and the migration that only ever adds to them.

use rusqlite::{Connection, Result};

use crate::{base::text::Named, model::Role};

/// The schema version, stored in `user_version`. Adding a column or a table does not raise it.
pub(super) const VERSION: i64 = 1;

const TEXT: &str = "TEXT NOT NULL DEFAULT ''";
const NUMBER: &str = "INTEGER NOT NULL DEFAULT 0";

/// The column of a record's label. A mirror written by release 0.1.0 lacks it, and still opens.
pub(super) const LABEL: &str = "label";

/// The columns that every role's table has, before those of its fields. The last four are computed
/// at sync time, so that `recall` only has to read them.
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

/// The positions in [`column_list`] of the common columns that are read back into a record.
pub(super) mod position {
    pub const ID: usize = 0;
    pub const LOCATION: usize = 1;
    pub const ALIASES: usize = 2;
    pub const HAS_INNER_SOURCE: usize = 3;
    pub const CREATED: usize = 4;
    pub const LABEL: usize = 5;
    pub const IN_FORCE: usize = super::FIELDS_START - 1;
}

/// The position in [`column_list`] of a role's first field.
pub(super) const FIELDS_START: usize = 1 + COMMON.len();

/// All roles share one search index. Its row ids are `number * ROLE_STRIDE + role`.
const ROLE_STRIDE: i64 = 4;

fn columns(role: Role) -> impl Iterator<Item = (&'static str, &'static str)> {
    COMMON.into_iter().chain(role.fields().iter().map(|field| (field.column(), TEXT)))
}

/// `id` and every other column but the row number, for a statement.
pub(super) fn column_list(role: Role) -> Vec<&'static str> {
    ["id"].into_iter().chain(columns(role).map(|(name, _)| name)).collect()
}

/// The row of the search index for row `number` of a role's table.
pub(super) fn search_row(role: Role, number: i64) -> i64 {
    number * ROLE_STRIDE + role as i64
}

/// The reverse of [`search_row`].
pub(super) fn from_search_row(row: i64) -> Option<(Role, i64)> {
    Some((*Role::ALL.get(usize::try_from(row % ROLE_STRIDE).ok()?)?, row / ROLE_STRIDE))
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

/// Creates missing tables, columns and indexes. Returns whether it added a column, which only a
/// full pass can fill.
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

/// Puts spaces around each Chinese or Japanese character. Those scripts have none between words, so
/// the index treats each character as a word and a query matches them as a phrase.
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
