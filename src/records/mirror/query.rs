//! The queries that `recall` and `audit` run on a mirror.

use rusqlite::{Connection, Row};

use super::{
    Mirror,
    schema::{self, position},
    unreadable,
};
use crate::{
    base::diagnostic::Diagnostic,
    model::{Field, Record, Role, day_of, is_in_audience, opencontext::Label},
    records::decisions::read_label,
};

/// The columns of a decision that `recall` needs to decide whether to read the rest.
pub(crate) struct DecisionSummary<'a> {
    pub id: &'a str,
    pub hash: &'a str,
    pub day: &'a str,
    pub audience: &'a str,
    pub in_force: bool,
    pub is_encoded: bool,
    label: Label,
    mirror: &'a Mirror,
}

impl DecisionSummary<'_> {
    pub fn is_readable(&self) -> bool {
        self.mirror.admits(Role::Decisions, self.id, &self.label)
    }

    pub fn is_untrusted(&self) -> bool {
        self.mirror.clearance.as_ref().is_none_or(|reader| reader.distrusts(&self.label))
    }
}

impl Mirror {
    pub(super) fn attempt<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Diagnostic> {
        read(&self.db).map_err(|error| unreadable(&self.path, &error))
    }

    /// Every record of `role`, without access control.
    pub(crate) fn all_records(&self, role: Role) -> Result<Vec<Record>, Diagnostic> {
        self.records(role, "ORDER BY number")
    }

    /// The decisions in force, without access control.
    pub(crate) fn in_force(&self) -> Result<Vec<Record>, Diagnostic> {
        self.records(Role::Decisions, "WHERE in_force")
    }

    /// Whether the reader may have the record.
    pub(crate) fn admits(&self, role: Role, id: &str, label: &Label) -> bool {
        self.clearance.as_ref().is_some_and(|reader| reader.admits(role, id, label))
    }

    pub(super) fn pass(&self, role: Role, record: Record) -> Option<Record> {
        self.clearance.as_ref()?.pass(role, record)
    }

    /// The ids and aliases of all activity and knowledge records, which a decision can cite as its
    /// source.
    pub(crate) fn other_names(&self) -> Result<Vec<String>, Diagnostic> {
        self.attempt(|db| {
            let mut statement = db.prepare("SELECT id || char(10) || aliases FROM activity UNION ALL SELECT id || char(10) || aliases FROM knowledge")?;
            statement.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Calls `wants` with a summary of every decision. When that returns a value, calls `take` with
    /// the value, the record and its [moment](Record::moment).
    ///
    /// The record has only the fields that agents see, and its buffer is reused for the next row.
    pub(crate) fn pick_decisions<T>(
        &self,
        mut wants: impl FnMut(&DecisionSummary<'_>) -> Option<T>,
        mut take: impl FnMut(T, &Record, i64),
    ) -> Result<(), Diagnostic> {
        const SHOWN: [Field; 5] =
            [Field::Date, Field::Title, Field::Status, Field::Decision, Field::Rationale];
        // The positions of the columns in the statement below.
        const ID: usize = 0;
        const HASH: usize = 1;
        const AUDIENCE: usize = 2;
        const IN_FORCE: usize = 3;
        const IS_ENCODED: usize = 4;
        const MOMENT: usize = 5;
        const FIRST_SHOWN: usize = 6;
        const DATE: usize = FIRST_SHOWN;
        const LABEL: usize = FIRST_SHOWN + SHOWN.len();

        self.attempt(|db| {
            let shown = SHOWN.map(Field::column).join(", ");
            let label = self.label_column();
            let columns =
                format!("id, hash, audience, in_force, encoded_in != '', moment, {shown}, {label}");
            let mut statement = db.prepare(&format!("SELECT {columns} FROM decisions"))?;
            let (mut rows, mut record) = (statement.query([])?, Record::default());
            while let Some(row) = rows.next()? {
                let text = |index| Ok::<_, rusqlite::Error>(row.get_ref(index)?.as_str()?);
                let summary = DecisionSummary {
                    id: text(ID)?,
                    hash: text(HASH)?,
                    audience: text(AUDIENCE)?,
                    in_force: row.get(IN_FORCE)?,
                    is_encoded: row.get(IS_ENCODED)?,
                    day: day_of(text(DATE)?),
                    label: self.label(Role::Decisions, text(ID)?, text(LABEL)?),
                    mirror: self,
                };
                if let Some(reason) = wants(&summary) {
                    summary.id.clone_into(&mut record.id);
                    for (index, field) in (FIRST_SHOWN..).zip(SHOWN) {
                        text(index)?.clone_into(&mut record[field]);
                    }
                    take(reason, &record, row.get(MOMENT)?);
                }
            }
            Ok(())
        })
    }

    /// The newest activity that applies to `scope` and that the reader may see. Each audience gets
    /// its own index lookup, so a quiet scope in a busy org costs no more than a busy one.
    pub(crate) fn recent_activity(
        &self,
        scope: &str,
        limit: u32,
    ) -> Result<Vec<Record>, Diagnostic> {
        if !self.clearance.as_ref().is_some_and(|reader| reader.covers(Role::Activity)) {
            return Ok(Vec::new());
        }
        self.attempt(|db| {
            let newest = "WHERE audience = ? ORDER BY moment DESC, created DESC, number DESC";
            let mut newest = self.select(Role::Activity, newest)?;
            let mut next = db.prepare("SELECT min(audience) FROM activity WHERE audience > ?")?;
            let (mut audience, mut found) = (Some(String::new()), Vec::new());
            while let Some(current) = audience {
                if is_in_audience(scope, &current) {
                    let rows =
                        newest.query_map([&current], |row| self.record(Role::Activity, row))?;
                    let readable = rows
                        .filter_map(|row| row.map(|it| self.pass(Role::Activity, it)).transpose());
                    for record in readable.take(limit as usize) {
                        found.push(record?);
                    }
                }
                audience = next.query_row([current], |row| row.get(0))?;
            }
            found.sort_by_cached_key(|record| std::cmp::Reverse((record.moment(), record.created)));
            found.truncate(limit as usize);
            Ok(found)
        })
    }

    /// The best matches for all of `words` that `scope` sees and the reader may have, and
    /// whether each is in force.
    pub(crate) fn search(
        &self,
        words: &str,
        scope: &str,
        limit: u32,
    ) -> Result<Vec<(Role, Record, bool)>, Diagnostic> {
        // Quoting a word keeps FTS5 from reading it as an operator.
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
                let (record, in_force) = self.numbered(role, number)?;
                if is_in_audience(scope, &record.audience())
                    && let Some(record) = self.pass(role, record)
                {
                    found.push((role, record, in_force));
                }
            }
            Ok(found)
        })
    }

    /// The SQL for a record's stored label.
    fn label_column(&self) -> &'static str {
        if self.stores_labels { schema::LABEL } else { "''" }
    }

    fn label(&self, role: Role, id: &str, stored: &str) -> Label {
        let supplied =
            self.supplied_labels.as_ref().and_then(|all| all.get(&(role, id.to_owned())));
        supplied.cloned().unwrap_or_else(|| read_label(stored))
    }

    fn select(&self, role: Role, clause: &str) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        let columns = schema::column_list(role).into_iter();
        let columns: Vec<_> = columns
            .map(|name| if name == schema::LABEL { self.label_column() } else { name })
            .collect();
        self.db.prepare_cached(&format!(
            "SELECT {} FROM {} {clause}",
            columns.join(", "),
            role.table()
        ))
    }

    fn records(&self, role: Role, clause: &str) -> Result<Vec<Record>, Diagnostic> {
        self.attempt(|_| {
            self.select(role, clause)?.query_map([], |row| self.record(role, row))?.collect()
        })
    }

    /// The record in row `number`, and whether it is in force.
    fn numbered(&self, role: Role, number: i64) -> rusqlite::Result<(Record, bool)> {
        let read = |row: &Row<'_>| Ok((self.record(role, row)?, row.get(position::IN_FORCE)?));
        self.select(role, "WHERE number = ?")?.query_row([number], read)
    }

    fn record(&self, role: Role, row: &Row<'_>) -> rusqlite::Result<Record> {
        let mut record = Record::new(row.get(position::ID)?, row.get(position::LOCATION)?);
        record.aliases = row.get(position::ALIASES)?;
        record.has_inner_source = row.get(position::HAS_INNER_SOURCE)?;
        record.created = row.get(position::CREATED)?;
        record.label = self.label(role, &record.id, row.get_ref(position::LABEL)?.as_str()?);
        for (index, &field) in (schema::FIELDS_START..).zip(role.fields()) {
            record[field] = row.get(index)?;
        }
        Ok(record)
    }
}

/// The fields whose words are searched, beside the title.
pub(super) fn searched(role: Role) -> impl Iterator<Item = Field> {
    role.fields().iter().copied().filter(|field| {
        matches!(field, Field::Topic | Field::Decision | Field::Rationale | Field::Summary)
    })
}
