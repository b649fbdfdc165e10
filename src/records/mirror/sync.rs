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
        backend::{Backend, Update},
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
    /// Whether a mirror that records no owner is this owner's, and so may be replaced.
    pub replaces_unowned: bool,
    /// What the backend reads, for [`State::bindings`] and [`State::source`].
    pub bindings: Digest,
    pub source: String,
    pub policies: Policies,
    pub force_full: bool,
}

impl Job<'_> {
    /// The file to write. It is never the readable mirror of another source.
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
    let workshop = paths.first.with_extension("sync");
    let waiting = || settings.announce(&format!("waiting for another sync of {org}"));
    let _guard =
        Guard::create(&workshop, waiting).map_err(|error| unwritable(&paths.first, &error))?;
    let path = job.destination(&paths);

    let draft = workshop.join("draft.sqlite");
    let result =
        Draft::copy(&path, &draft).and_then(|draft| draft.fill(job, backend)).and_then(|synced| {
            publish(&draft, &path).map_err(|error| unwritable(&path, &error))?;
            Ok(synced)
        });
    // What cannot be removed now is replaced by the next sync.
    let _ = fs::remove_file(&draft);
    let _ = fs::remove_dir(&workshop);
    result
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::io("write", path.display(), error).with_hint(
        "free some space, or choose a writable folder with `--state-dir` or `AGENT_STATE`",
    )
}

fn publish(draft: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::File::options().write(true).open(draft)?.sync_all()?;
    // Another program's journal would be played into the new file.
    for ending in ["sqlite-journal", "sqlite-wal", "sqlite-shm"] {
        if_exists(fs::remove_file(path.with_extension(ending)))?;
    }
    // Windows refuses the rename for the moment that a reader has the old file open.
    #[cfg(windows)]
    for _ in 0..50 {
        if fs::rename(draft, path).is_ok() {
            return Ok(());
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    fs::rename(draft, path)
}

struct Draft<'a> {
    db: Connection,
    /// The mirror that it is to replace.
    path: &'a Path,
    old: State,
    /// Why what it holds cannot be built on.
    unusable: Option<&'static str>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Draft<'a> {
    fn copy(path: &'a Path, draft: &Path) -> Result<Self> {
        let failed = |error: io::Error| Diagnostic::io("copy", path.display(), &error);
        let start_empty = || {
            if_exists(fs::remove_file(draft))?;
            // Records may be confidential, and a temporary file is private to its owner.
            tempfile::NamedTempFile::new_in(draft.parent().unwrap_or(draft))?
                .persist(draft)
                .map_err(io::Error::from)
        };
        let mut file = start_empty().map_err(failed)?;
        let existed = path.is_file();
        if existed {
            io::copy(&mut fs::File::open(path).map_err(failed)?, &mut file).map_err(failed)?;
        }
        drop(file);

        let mut diagnostics = Vec::new();
        let (db, grew, old) = match Self::open(draft) {
            Ok(Some(opened)) => opened,
            Ok(None) => return Err(too_new(path).into()),
            Err(error) => {
                let message = format!(
                    "the mirror `{}` was damaged ({error}), and is made anew",
                    path.display()
                );
                diagnostics.push(Diagnostic::new(Code::MirrorReplaced, message));
                start_empty().map_err(failed)?;
                Self::open(draft)
                    .map_err(|error| unwritten(path, &error))?
                    .ok_or_else(|| too_new(path))?
            }
        };
        let unusable = if old.bindings.is_empty() {
            Some("the first sync")
        } else {
            grew.then_some("the mirror gained a column")
        };
        Ok(Self { db, path, old, unusable, diagnostics })
    }

    /// The migrated draft, whether it gained a column, and its state. `None` if it is too new.
    fn open(draft: &Path) -> rusqlite::Result<Option<(Connection, bool, State)>> {
        let db = Connection::open(draft)?;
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
        // An index that is made anew is empty, like a new column, until a full pass fills it.
        let lacked_index = db.prepare("SELECT 1 FROM search").is_err();
        let (grew, state) = (schema::migrate(&db)?, State::read(&db)?);
        Ok(Some((db, grew || lacked_index, state)))
    }

    fn fill(mut self, job: Job<'_>, backend: &mut dyn Backend) -> Result<Synced> {
        let (started, bindings) = (Timestamp::now(), job.bindings.to_string());
        let owner = job.owner.sources.first().cloned();
        let now = started.as_second();
        let reasons = [
            (!backend.is_incremental(), "every sync of this backend is one"),
            (job.force_full, "asked for"),
            (self.old.owner != owner, "the mirror did not record this source"),
            (self.old.bindings != bindings, "the bindings changed"),
            (
                !(0..WEEK_SECONDS).contains(&now.saturating_sub(self.old.full_at)),
                "the last one was a week ago",
            ),
        ];
        let full = self
            .unusable
            .or(reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason)));
        let (db, failed) = (&self.db, |error| unwritten(self.path, &error));
        if full.is_some() {
            self.old.roles.clear();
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
            let (mut writer, mut pulled) = (Writer::new(db, role).map_err(failed)?, 0);
            let mut sink = |update| {
                pulled += 1;
                Ok(writer.apply(&update).map_err(failed)?)
            };
            state.roles.insert(role, backend.pull(role, self.old.roles.get(&role), &mut sink)?);
            if role == Role::Decisions && pulled > 0 {
                settle(db).map_err(failed)?;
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

fn unwritten(path: &Path, error: &rusqlite::Error) -> Diagnostic {
    unusable(
        path,
        format_args!("cannot be written: {error}"),
        "free some space and run the command again: the mirror is as it was",
    )
}

/// Marks the decisions that are in force, which depends on the whole log.
fn settle(db: &Connection) -> rusqlite::Result<()> {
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
    // A record that no link touches stands by its status alone, and need not be held in memory.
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

/// The decisions at either end of a link. `None` if a link is no id, and so could name any of them.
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
struct Writer<'a> {
    db: &'a Connection,
    role: Role,
    find: rusqlite::Statement<'a>,
    insert: rusqlite::Statement<'a>,
    index: rusqlite::Statement<'a>,
}

impl<'a> Writer<'a> {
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
        let words =
            (schema::searchable(&record[Field::Title]), schema::searchable(&text.join("\n")));
        self.index.execute((schema::search_row(self.role, number), words.0, words.1)).map(drop)
    }
}
