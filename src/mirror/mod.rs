//! The mirror: an org's records in one SQLite file, `<state dir>/<org>.sqlite`.
//!
//! A sync replaces the file in one rename, so a reader never waits and never sees half of one.

mod schema;
mod sync;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags, Row};

pub(crate) use sync::{Synced, sync};

use crate::{
    Settings,
    backend::Pulled,
    decisions::{self, Decision, DecisionQuery, DecisionsCache},
    diagnostic::{Code, Diagnostic, Error, Result},
    model::{Field, Record, Role, day_of, sees},
    text::name,
};

/// How long to wait for another program that has locked the file.
const PATIENCE: Duration = Duration::from_millis(250);

/// An org's decisions, activity and knowledge, as `agent-ctx mirror` last copied them.
///
/// ```no_run
/// use agent_ctx::{DecisionQuery, DecisionsCache, Mirror, Settings};
///
/// let mirror = Mirror::open(&Settings::default(), "acme")?.expect("run `agent-ctx mirror`");
/// let query = DecisionQuery::default().scope("billing").unencoded_only();
/// for decision in mirror.active_decisions(&query)? {
///     println!("{}: {}", decision.title(), decision.text());
/// }
/// assert!(mirror.decisions_cache("billing")?.text().starts_with(DecisionsCache::MARKER));
/// # Ok::<(), agent_ctx::Error>(())
/// ```
#[derive(Debug)]
pub struct Mirror {
    db: Connection,
    path: PathBuf,
    pub(crate) state: State,
}

/// What the last sync recorded about itself.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// When it started, and when the last full one did, in Unix seconds.
    pub synced_at: i64,
    full_at: i64,
    /// The day as of which its decisions are true.
    pub snapshot_day: String,
    bindings: String,
    /// The org source whose files it copied, as a manifest names it, then a line for each commit
    /// that it is known to be no older than. Empty for any other backend.
    source: String,
    /// The roles that are bound.
    pub roles: BTreeMap<Role, Pulled>,
}

impl State {
    fn read(db: &Connection) -> rusqlite::Result<Self> {
        let mut statement = db.prepare("SELECT key, value FROM sync")?;
        let pairs = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut pairs: BTreeMap<String, String> = pairs.collect::<Result<_, _>>()?;
        let mut take = |key: &str| pairs.remove(key);
        let roles = Role::ALL.into_iter().filter_map(|role| {
            let missing = take(&format!("{}.missing", role.name()))?;
            let missing = role
                .fields()
                .iter()
                .copied()
                .filter(|field| missing.lines().any(|name| name == field.name()));
            Some((
                role,
                Pulled {
                    missing: missing.collect(),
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
            source: take("source").unwrap_or_default(),
        })
    }

    fn write(&self, db: &Connection) -> rusqlite::Result<()> {
        db.execute("DELETE FROM sync", [])?;
        let put = |key: &str, value: &str| {
            db.execute("INSERT INTO sync VALUES (?, ?)", [key, value]).map(drop)
        };
        for (role, pulled) in &self.roles {
            let missing: Vec<_> = pulled.missing.iter().map(|field| field.name()).collect();
            put(&format!("{}.missing", role.name()), &missing.join("\n"))?;
            put(&format!("{}.bookmark", role.name()), &pulled.bookmark)?;
        }
        put("synced_at", &self.synced_at.to_string())?;
        put("full_at", &self.full_at.to_string())?;
        put("snapshot_day", &self.snapshot_day)?;
        put("source", &self.source)?;
        put("bindings", &self.bindings)
    }
}

/// Whether a mirror is older than a decisions block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lag {
    None,
    /// The block was built later, so where the two differ it is the mirror that is out of date.
    IfDifferent,
    Certain,
}

/// What `recall` needs to know of a decision before it reads any more of it.
pub(crate) struct Glance<'a> {
    pub id: &'a str,
    pub hash: &'a str,
    pub day: &'a str,
    pub audience: &'a str,
    pub in_force: bool,
    pub is_encoded: bool,
}

pub(crate) fn path(settings: &Settings, org: &str) -> Result<PathBuf, Diagnostic> {
    name::check_visible(org).map_err(|why| {
        Diagnostic::new(Code::InvalidName, format!("`{org}` cannot be the name of an org: {why}"))
            .with_hint(name::ADVICE)
    })?;
    let state =
        settings.state().map_err(|error| Diagnostic::io("find", "the state directory", &error))?;
    Ok(state.join(format!("{org}.sqlite")))
}

fn unusable(path: &Path, problem: impl std::fmt::Display, hint: &str) -> Diagnostic {
    Diagnostic::new(Code::Mirror, format!("the mirror `{}` {problem}", path.display()))
        .with_hint(hint)
}

fn unreadable(path: &Path, error: &rusqlite::Error) -> Diagnostic {
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "close the program that has it locked",
        _ => "run `agent-ctx mirror --full` to make it anew",
    };
    unusable(path, format_args!("cannot be read: {error}"), hint)
}

fn too_new(path: &Path) -> Diagnostic {
    unusable(path, "was written by a newer release of agent-ctx", "upgrade agent-ctx")
}

impl Mirror {
    /// The mirror of `org` in the state directory, or `None` if there is none.
    ///
    /// # Errors
    ///
    /// If it is damaged, locked, or needs `agent-ctx mirror` to bring it up to this release.
    pub fn open(settings: &Settings, org: &str) -> Result<Option<Self>, Error> {
        let path = path(settings, org)?;
        match crate::disk::if_exists(path.metadata())
            .map_err(|error| Diagnostic::io("read", path.display(), &error))?
        {
            None => return Ok(None),
            Some(found) if !found.is_file() => {
                return Err(unusable(&path, "is not a file", "move it away").into());
            }
            Some(_) => {}
        }
        let failed = |error| unreadable(&path, &error);
        let db = Connection::open_with_flags(
            &path,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )
        .map_err(failed)?;
        db.busy_timeout(PATIENCE).map_err(failed)?;
        // Pages are read once, so a small cache saves touching new memory for each. One read
        // transaction saves locking the file again for each statement.
        db.execute_batch("PRAGMA cache_size = 16; BEGIN").map_err(failed)?;
        if schema::version(&db).map_err(failed)? > schema::VERSION {
            return Err(too_new(&path).into());
        }
        for role in Role::ALL {
            if let Some((column, _)) = schema::missing_columns(&db, role).map_err(failed)?.first() {
                let problem = format_args!("has no column `{}.{column}` yet", schema::table(role));
                return Err(
                    unusable(&path, problem, "run `agent-ctx mirror`, which adds it").into()
                );
            }
        }
        let state = State::read(&db).map_err(failed)?;
        Ok(Some(Self { db, path, state }))
    }

    /// Like [`open`](Self::open), for a command that cannot do without one.
    pub(crate) fn require(settings: &Settings, org: &str) -> Result<Self> {
        let missing = || {
            Diagnostic::new(Code::Mirror, format!("there is no mirror of `{org}`"))
                .with_hint("run `agent-ctx mirror`")
        };
        Self::open(settings, org)?.ok_or_else(|| missing().into())
    }

    /// The decisions that are in force, oldest first.
    ///
    /// # Errors
    ///
    /// If the mirror is damaged.
    pub fn active_decisions(&self, query: &DecisionQuery) -> Result<Vec<Decision>, Error> {
        Ok(decisions::select(
            self.attempt(|db| records(db, Role::Decisions, "WHERE in_force", []))?,
            query,
        ))
    }

    /// The document that a build gives a place whose solution is `scope`.
    ///
    /// # Errors
    ///
    /// If the mirror is damaged.
    pub fn decisions_cache(&self, scope: &str) -> Result<DecisionsCache, Error> {
        let decisions =
            self.active_decisions(&DecisionQuery::default().scope(scope).unencoded_only())?;
        Ok(DecisionsCache::new(&self.state.snapshot_day, &decisions))
    }

    /// Whether it knows less than `block`, as after a colleague's newer build.
    ///
    /// The date of record files falls when the newest is deleted, and stays when one is edited. So
    /// it also counts whether the mirror was synced after the block was `written`, and from which
    /// `source` and commits.
    pub(crate) fn lag(&self, block: &DecisionsCache, source: &str, written: &Path) -> Lag {
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let is_synced_later = || modified(&self.path) > modified(written);
        let mut lines = self.state.source.lines();
        let (own_source, commits) = (lines.next(), lines.collect::<Vec<_>>());
        let day = self.state.snapshot_day.as_str();
        if block.as_of() > day && !(own_source == Some(source) && is_synced_later()) {
            return Lag::Certain;
        }
        // A block of an earlier day comes from an earlier pin, where there are pins.
        if own_source.is_none() || (block.as_of() < day && !commits.is_empty()) || is_synced_later()
        {
            return Lag::None;
        }
        let header =
            File::open(written).ok().and_then(|file| BufReader::new(file).lines().next()?.ok());
        let is_known =
            header.is_some_and(|header| commits.iter().any(|commit| header.contains(commit)));
        if is_known { Lag::None } else { Lag::IfDifferent }
    }

    fn attempt<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Diagnostic> {
        read(&self.db).map_err(|error| unreadable(&self.path, &error))
    }

    pub(crate) fn all_decisions(&self) -> Result<Vec<Record>, Diagnostic> {
        self.attempt(|db| records(db, Role::Decisions, "ORDER BY number", []))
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

fn records(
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
fn searched(role: Role) -> impl Iterator<Item = Field> {
    role.fields().iter().copied().filter(|field| {
        matches!(field, Field::Topic | Field::Decision | Field::Rationale | Field::Summary)
    })
}
