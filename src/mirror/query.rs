//! The questions that `recall` and `audit` ask of a mirror.

use rusqlite::{Connection, Row};

use super::{Mirror, schema, unreadable};
use crate::{
    diagnostic::Diagnostic,
    model::{Field, Record, Role, day_of, sees},
};

/// What `recall` needs to know of a decision before it reads any more of it.
pub(crate) struct Glance<'a> {
    pub id: &'a str,
    pub hash: &'a str,
    pub day: &'a str,
    pub audience: &'a str,
    pub in_force: bool,
    pub is_encoded: bool,
}

impl Mirror {
    pub(super) fn attempt<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Diagnostic> {
        read(&self.db).map_err(|error| unreadable(&self.path, &error))
    }

    pub(crate) fn all_records(&self, role: Role) -> Result<Vec<Record>, Diagnostic> {
        self.attempt(|db| records(db, role, "ORDER BY number", []))
    }

    /// The names by which a record of activity or knowledge can be a decision's source.
    pub(crate) fn other_names(&self) -> Result<Vec<String>, Diagnostic> {
        self.attempt(|db| {
            let mut statement = db.prepare("SELECT id || char(10) || aliases FROM activity UNION ALL SELECT id || char(10) || aliases FROM knowledge")?;
            statement.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Shows every decision to `wants`, and each one that it asks for to `take`, with its moment.
    /// That record has only what an agent is told, and is reused for the next.
    pub(crate) fn pick_decisions<T>(
        &self,
        mut wants: impl FnMut(&Glance<'_>) -> Option<T>,
        mut take: impl FnMut(T, &Record, i64),
    ) -> Result<(), Diagnostic> {
        const TOLD: [Field; 5] =
            [Field::Date, Field::Title, Field::Status, Field::Decision, Field::Rationale];
        self.attempt(|db| {
            let told = TOLD.map(Field::column).join(", ");
            let columns = format!("id, hash, audience, in_force, encoded_in != '', moment, {told}");
            let mut statement = db.prepare(&format!("SELECT {columns} FROM decisions"))?;
            let (mut rows, mut record) = (statement.query([])?, Record::default());
            while let Some(row) = rows.next()? {
                let text = |index| Ok::<_, rusqlite::Error>(row.get_ref(index)?.as_str()?);
                let glance = Glance {
                    id: text(0)?,
                    hash: text(1)?,
                    audience: text(2)?,
                    in_force: row.get(3)?,
                    is_encoded: row.get(4)?,
                    day: day_of(text(6)?),
                };
                if let Some(reason) = wants(&glance) {
                    glance.id.clone_into(&mut record.id);
                    for (index, field) in (6..).zip(TOLD) {
                        text(index)?.clone_into(&mut record[field]);
                    }
                    take(reason, &record, row.get(5)?);
                }
            }
            Ok(())
        })
    }

    /// The newest activity that `scope` sees. The index is entered once for each audience, so a
    /// quiet scope in a busy org costs no more than a busy one.
    pub(crate) fn recent_activity(
        &self,
        scope: &str,
        limit: u32,
    ) -> Result<Vec<Record>, Diagnostic> {
        self.attempt(|db| {
            let mut next = db.prepare("SELECT min(audience) FROM activity WHERE audience > ?")?;
            let (mut audience, mut found) = (Some(String::new()), Vec::new());
            while let Some(current) = audience {
                if sees(scope, &current) {
                    let newest = "WHERE audience = ? ORDER BY moment DESC, created DESC, number DESC LIMIT ?";
                    found.extend(records(db, Role::Activity, newest, (&current, limit))?);
                }
                audience = next.query_row([current], |row| row.get(0))?;
            }
            found.sort_by_cached_key(|record| std::cmp::Reverse((record.moment(), record.created)));
            found.truncate(limit as usize);
            Ok(found)
        })
    }

    /// The best matches that `scope` sees for all of `words`, and whether each is in force.
    pub(crate) fn search(
        &self,
        words: &str,
        scope: &str,
        limit: u32,
    ) -> Result<Vec<(Role, Record, bool)>, Diagnostic> {
        // In quotes, no word can be an operator of the query language.
        let phrase = |word: &str| format!("\"{}\"", schema::searchable(word).replace('"', "\"\""));
        let words: Vec<_> = words
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric))
            .map(phrase)
            .collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        self.attempt(|db| {
            let mut statement = db.prepare(
                "SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search, 4, 1), rowid",
            )?;
            let (mut rows, mut found) = (statement.query([words.join(" ")])?, Vec::new());
            while found.len() < limit as usize
                && let Some(row) = rows.next()?
            {
                let Some((role, number)) = schema::from_search_row(row.get(0)?) else { continue };
                let (record, in_force) = numbered(db, role, number)?;
                if sees(scope, &record.audience()) {
                    found.push((role, record, in_force));
                }
            }
            Ok(found)
        })
    }
}

fn select<'a>(
    db: &'a Connection,
    role: Role,
    clause: &str,
) -> rusqlite::Result<rusqlite::CachedStatement<'a>> {
    db.prepare_cached(&format!(
        "SELECT {} FROM {} {clause}",
        schema::column_list(role).join(", "),
        schema::table(role)
    ))
}

pub(super) fn records(
    db: &Connection,
    role: Role,
    clause: &str,
    values: impl rusqlite::Params,
) -> rusqlite::Result<Vec<Record>> {
    select(db, role, clause)?.query_map(values, |row| record(role, row))?.collect()
}

/// The record in row `number`, and whether it is in force.
fn numbered(db: &Connection, role: Role, number: i64) -> rusqlite::Result<(Record, bool)> {
    let read = |row: &Row<'_>| Ok((record(role, row)?, row.get(schema::FIELDS_START - 1)?));
    select(db, role, "WHERE number = ?")?.query_row([number], read)
}

fn record(role: Role, row: &Row<'_>) -> rusqlite::Result<Record> {
    let mut record = Record::new(row.get(0)?, row.get(1)?);
    (record.aliases, record.has_inner_source, record.created) =
        (row.get(2)?, row.get(3)?, row.get(4)?);
    for (index, &field) in (schema::FIELDS_START..).zip(role.fields()) {
        record[field] = row.get(index)?;
    }
    Ok(record)
}

/// The fields whose words are searched, beside the title.
pub(super) fn searched(role: Role) -> impl Iterator<Item = Field> {
    role.fields().iter().copied().filter(|field| {
        matches!(field, Field::Topic | Field::Decision | Field::Rationale | Field::Summary)
    })
}
