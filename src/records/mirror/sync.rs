//! One sync: pull into a copy of the mirror, and rename that over it once all has succeeded.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, ToSql};

use super::{Owner, Paths, Policies, State, connect, schema, searched, too_new, unusable};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{Guard, if_exists},
        settings::Settings,
        text::digest::Digest,
    },
    model::{Field, Record, Role, Status},
    records::{
        backend::{Backend, Pass, Update},
        decisions::{Log, write_label},
    },
};

/// Only a full pass sees deletions, so one runs at least this often.
const WEEK_SECONDS: i64 = 7 * 24 * 60 * 60;

/// What a sync did.
#[derive(Debug)]
pub(crate) struct Synced {
    pub path: PathBuf,
    /// Why the pass was a full one, if it was.
    pub full: Option<&'static str>,
    pub snapshot_day: String,
    /// For each bound role, the rows that were pulled and the rows that the mirror now holds.
    pub counts: Vec<(Role, u32, u32)>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What a sync is asked to do.
#[derive(Debug)]
pub(crate) struct Job<'a> {
    pub owner: &'a Owner,
    /// Whether a mirror that records no owner belongs to this owner, and so may be replaced.
    pub replaces_unowned: bool,
    /// The digest of the backend's bindings, for [`State::bindings`].
    pub bindings: Digest,
    /// What the backend reads, for [`State::source`].
    pub source: String,
    pub policies: Policies,
    pub force_full: bool,
}

impl Job<'_> {
    /// The file that the sync writes. This is never a readable mirror of another source.
    fn destination(&self, paths: &Paths) -> PathBuf {
        let Some(source) = self.owner.sources.first() else { return paths.first.clone() };
        let is_first_taken = || {
            let state = connect(&paths.first).and_then(|db| State::read(&db));
            state.is_ok_and(|state| state.owner.map_or(!self.replaces_unowned, |it| it != *source))
        };
        let own = paths.of(source);
        if own.exists() || (paths.first.is_file() && is_first_taken()) {
            own
        } else {
            paths.first.clone()
        }
    }
}

/// Brings the mirror of the job's owner up to date with `backend`.
pub(crate) fn sync(settings: &Settings, job: Job<'_>, backend: &mut dyn Backend) -> Result<Synced> {
    let org = &job.owner.org;
    let paths = Paths::new(settings, org)?;
    // All sources of one name share the lock, so that only one of them takes the first file.
    let staging = paths.first.with_extension("sync");
    let waiting = || settings.announce(&format!("waiting for another sync of {org}"));
    let _guard =
        Guard::create(&staging, waiting).map_err(|error| unwritable(&paths.first, &error))?;
    let path = job.destination(&paths);

    let staged = staging.join("draft.sqlite");
    let result = StagedMirror::copy(&path, &staged)
        .and_then(|staged| staged.fill(job, backend))
        .and_then(|synced| {
            publish(&staged, &path).map_err(|error| unwritable(&path, &error))?;
            Ok(synced)
        });
    // What cannot be removed now is replaced by the next sync.
    let _ = fs::remove_file(&staged);
    let _ = fs::remove_dir(&staging);
    result
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::io("write", path.display(), error).with_hint(
        "free some space, or choose a writable folder with `--state-dir` or `AGENT_STATE`",
    )
}

fn publish(staged: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::File::options().write(true).open(staged)?.sync_all()?;
    // SQLite would replay a journal that another program left behind into the new file.
    for ending in ["sqlite-journal", "sqlite-wal", "sqlite-shm"] {
        if_exists(fs::remove_file(path.with_extension(ending)))?;
    }
    // Windows refuses the rename while a reader has the old file open, so retry for a while.
    #[cfg(windows)]
    for _ in 0..50 {
        if fs::rename(staged, path).is_ok() {
            return Ok(());
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    fs::rename(staged, path)
}

/// The private copy of a mirror that a sync fills.
struct StagedMirror<'a> {
    db: Connection,
    /// The mirror that this copy will replace.
    path: &'a Path,
    old: State,
    /// Why the copy's contents cannot be updated incrementally, if they cannot.
    needs_full_pass: Option<&'static str>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> StagedMirror<'a> {
    fn copy(path: &'a Path, staged: &Path) -> Result<Self> {
        let failed = |error: io::Error| Diagnostic::io("copy", path.display(), &error);
        let start_empty = || {
            if_exists(fs::remove_file(staged))?;
            // Records may be confidential, and a temporary file is private to its owner.
            tempfile::NamedTempFile::new_in(staged.parent().unwrap_or(staged))?
                .persist(staged)
                .map_err(io::Error::from)
        };
        let mut file = start_empty().map_err(failed)?;
        let existed = path.is_file();
        if existed {
            io::copy(&mut fs::File::open(path).map_err(failed)?, &mut file).map_err(failed)?;
        }
        drop(file);

        let mut diagnostics = Vec::new();
        let (db, grew, old) = match Self::open(staged) {
            Ok(Some(opened)) => opened,
            Ok(None) => return Err(too_new(path).into()),
            Err(error) => {
                let message = format!(
                    "the mirror `{}` was damaged ({error}), and has been rebuilt",
                    path.display()
                );
                diagnostics.push(Diagnostic::new(Code::MirrorReplaced, message));
                start_empty().map_err(failed)?;
                Self::open(staged)
                    .map_err(|error| write_failed(path, &error))?
                    .ok_or_else(|| too_new(path))?
            }
        };
        let needs_full_pass = if old.bindings.is_empty() {
            Some("the first sync")
        } else {
            grew.then_some("the mirror gained a column")
        };
        Ok(Self { db, path, old, needs_full_pass, diagnostics })
    }

    /// Opens and migrates the copy. Returns the connection, whether the schema grew, and the saved
    /// state, or `None` if a newer release wrote the mirror.
    fn open(staged: &Path) -> rusqlite::Result<Option<(Connection, bool, State)>> {
        let db = Connection::open(staged)?;
        // The draft is thrown away after any failure, so it needs no journal.
        db.execute_batch(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -6000",
        )?;
        if schema::version(&db)? > schema::VERSION {
            return Ok(None);
        }
        let verdict: String = db.pragma_query_value(None, "quick_check", |row| row.get(0))?;
        if verdict != "ok" {
            return Err(rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
                None,
            ));
        }
        db.execute_batch("BEGIN")?;
        // A newly created search index is empty, like a new column, until a full pass fills it.
        let lacked_index = db.prepare("SELECT 1 FROM search").is_err();
        let (grew, state) = (schema::migrate(&db)?, State::read(&db)?);
        Ok(Some((db, grew || lacked_index, state)))
    }

    fn fill(mut self, job: Job<'_>, backend: &mut dyn Backend) -> Result<Synced> {
        let (started, bindings) = (Timestamp::now(), job.bindings.to_string());
        let owner = job.owner.sources.first().cloned();
        let now = started.as_second();
        let reasons = [
            (!backend.is_incremental(), "this backend has no incremental sync"),
            (job.force_full, "asked for"),
            (self.old.owner != owner, "the mirror did not record this source"),
            (self.old.bindings != bindings, "the bindings changed"),
            (
                !(0..WEEK_SECONDS).contains(&now.saturating_sub(self.old.full_at)),
                "the last one was a week ago",
            ),
        ];
        let full = self
            .needs_full_pass
            .or(reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason)));
        let (db, failed) = (&self.db, |error| write_failed(self.path, &error));
        if full.is_some() {
            db.execute_batch("DELETE FROM decisions; DELETE FROM activity; DELETE FROM knowledge; INSERT INTO search (search) VALUES ('delete-all')").map_err(failed)?;
        }

        let full_at = if full.is_some() { now } else { self.old.full_at };
        let policies = serde_json::json!(job.policies).to_string();
        let mut state = State {
            synced_at: now,
            full_at,
            bindings,
            owner,
            source: job.source,
            policies,
            ..State::default()
        };
        let mut counts = Vec::new();
        for role in backend.roles() {
            let (mut writer, mut pulled) = (RowWriter::new(db, role).map_err(failed)?, 0);
            let mut sink = |update| {
                pulled += 1;
                Ok(writer.apply(&update).map_err(failed)?)
            };
            let pass = Pass { last: self.old.roles.get(&role), is_full: full.is_some() };
            state.roles.insert(role, backend.pull(role, pass, &mut sink)?);
            if role == Role::Decisions && pulled > 0 {
                mark_in_force(db).map_err(failed)?;
            }
            let held = db
                .query_row(&format!("SELECT count(*) FROM {}", role.table()), [], |row| row.get(0));
            counts.push((role, pulled, held.map_err(failed)?));
        }
        state.snapshot_day = backend.snapshot_day(started);
        state.write(db).and_then(|()| db.execute_batch("COMMIT")).map_err(failed)?;

        self.diagnostics.extend(backend.take_warnings());
        Ok(Synced {
            path: self.path.to_owned(),
            full,
            snapshot_day: state.snapshot_day,
            counts,
            diagnostics: self.diagnostics,
        })
    }
}

fn write_failed(path: &Path, error: &rusqlite::Error) -> Diagnostic {
    unusable(
        path,
        format_args!("cannot be written: {error}"),
        "free some space and run the command again: the mirror is unchanged",
    )
}

/// A database in memory that holds `decisions` as a mirror does.
pub(super) fn in_memory(decisions: Vec<Record>) -> rusqlite::Result<Connection> {
    let db = Connection::open_in_memory()?;
    schema::migrate(&db)?;
    let mut writer = RowWriter::new(&db, Role::Decisions)?;
    decisions.into_iter().try_for_each(|it| writer.apply(&Update::Put(Box::new(it))))?;
    drop(writer);
    mark_in_force(&db)?;
    Ok(db)
}

/// Marks the decisions that are in force, which depends on the whole log.
fn mark_in_force(db: &Connection) -> rusqlite::Result<()> {
    let mut statement = db.prepare(
        "SELECT id, aliases, title, date, status, scope, supersedes, superseded_by FROM decisions",
    )?;
    let outline = |row: &rusqlite::Row<'_>| {
        let mut record = Record::new(row.get(0)?, String::new());
        record.aliases = row.get(1)?;
        for (index, field) in (2..).zip([
            Field::Title,
            Field::Date,
            Field::Status,
            Field::Scope,
            Field::Supersedes,
            Field::SupersededBy,
        ]) {
            record[field] = row.get(index)?;
        }
        Ok(record)
    };
    let mut update =
        db.prepare("UPDATE decisions SET in_force = ?1 WHERE id = ?2 AND in_force != ?1")?;
    // An unlinked record is in force by its status alone, so it need not be held in memory.
    let (linked, mut decisions) = (linked_ids(db)?, Vec::new());
    for record in statement.query_map([], outline)? {
        let record = record?;
        if linked.as_ref().is_none_or(|linked| linked.contains(&record.id)) {
            decisions.push(record);
        } else {
            update.execute((record.status() == Status::Active, &record.id))?;
        }
    }
    drop(linked);
    for (record, in_force) in decisions.iter().zip(Log::new(&decisions).in_force()) {
        update.execute((in_force, &record.id))?;
    }
    Ok(())
}

/// The ids of the decisions at either end of a link. Returns `None` if some link is not an id,
/// since it could then name any decision by alias or title.
fn linked_ids(db: &Connection) -> rusqlite::Result<Option<HashSet<String>>> {
    let mut find = db.prepare("SELECT 1 FROM decisions WHERE id = ?")?;
    let mut statement = db.prepare("SELECT id, supersedes, superseded_by FROM decisions")?;
    let (mut rows, mut linked) = (statement.query([])?, HashSet::new());
    while let Some(row) = rows.next()? {
        let links: [String; 2] = [row.get(1)?, row.get(2)?];
        for link in links.iter().flat_map(|links| links.lines()) {
            if !find.exists([link])? {
                return Ok(None);
            }
            linked.extend([row.get(0)?, link.to_owned()]);
        }
    }
    Ok(Some(linked))
}

/// Writes the rows of one role, and their words in the search index.
struct RowWriter<'a> {
    db: &'a Connection,
    role: Role,
    find: rusqlite::Statement<'a>,
    insert: rusqlite::Statement<'a>,
    index: rusqlite::Statement<'a>,
}

impl<'a> RowWriter<'a> {
    fn new(db: &'a Connection, role: Role) -> rusqlite::Result<Self> {
        let (table, columns) = (role.table(), schema::column_list(role));
        let marks = vec!["?"; columns.len()].join(", ");
        Ok(Self {
            db,
            role,
            find: db.prepare(&format!("SELECT number FROM {table} WHERE id = ?"))?,
            insert: db.prepare(&format!(
                "INSERT INTO {table} ({}) VALUES ({marks})",
                columns.join(", ")
            ))?,
            index: db.prepare("INSERT INTO search (rowid, title, text) VALUES (?, ?, ?)")?,
        })
    }

    fn apply(&mut self, update: &Update) -> rusqlite::Result<()> {
        let id = match update {
            Update::Put(record) => &record.id,
            Update::Delete(id) => id,
        };
        if let Some(number) = self.find.query_row([id], |row| row.get::<_, i64>(0)).optional()? {
            self.db
                .prepare_cached(&format!("DELETE FROM {} WHERE number = ?", self.role.table()))?
                .execute([number])?;
            self.db
                .prepare_cached("DELETE FROM search WHERE rowid = ?")?
                .execute([schema::search_row(self.role, number)])?;
        }
        let Update::Put(record) = update else { return Ok(()) };

        let (audience, moment, hash) = (record.audience(), record.moment(), record.hash());
        let label = write_label(&record.label);
        let common: [&dyn ToSql; schema::FIELDS_START] = [
            id,
            &record.location,
            &record.aliases,
            &record.has_inner_source,
            &record.created,
            &label,
            &audience,
            &moment,
            &hash,
            &false,
        ];
        let fields = self.role.fields().iter().map(|&field| &record[field] as &dyn ToSql);
        let number =
            self.insert.insert(rusqlite::params_from_iter(common.into_iter().chain(fields)))?;

        let text: Vec<_> = searched(self.role).map(|field| record[field].as_str()).collect();
        let title = schema::searchable(&record[Field::Title]);
        let text = schema::searchable(&text.join("\n"));
        self.index.execute((schema::search_row(self.role, number), title, text)).map(drop)
    }
}
