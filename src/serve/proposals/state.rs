//! The state of one place, `<state dir>/places/<name>-<hash>.sqlite`, which processes and the
//! worktrees of its repository share.
//!
//! Each row is one record in JSON, beside the columns by which it is looked up. The rows hold
//! people's requests and proposals, so only the owner may read the files.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Params};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{self, worktrees},
        settings::Settings,
    },
    layers::place::Place,
    model::opencontext::Moment,
};

/// The version of the database's format, which is stored in SQLite's `user_version`.
const VERSION: i64 = 1;
/// How long to wait for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS compiles (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS observations (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL, status TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS observations_by_status ON observations (status);
    CREATE TABLE IF NOT EXISTS proposals (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        key TEXT NOT NULL, status TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS proposals_by_status ON proposals (status);
    CREATE INDEX IF NOT EXISTS proposals_by_key ON proposals (key);
    CREATE TABLE IF NOT EXISTS baselines (id TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS journal (body TEXT NOT NULL);";

#[derive(Debug)]
pub(crate) struct State {
    db: Connection,
    pub(super) path: PathBuf,
    /// Tells this worktree's unfinished approvals from those of others. Empty for the main one.
    pub(super) worktree: String,
    /// The names of the repository's other worktrees, in the same form.
    pub(super) other_worktrees: Vec<String>,
    /// The identities of the database and its write-ahead log at the time they were opened.
    files: [Option<FileId>; 2],
}

/// Which part of a list to return, counted from the newest record.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pagination {
    pub limit: usize,
    pub offset: usize,
}

impl Pagination {
    /// Selects this page from `all`, which has the oldest first.
    pub(super) fn of<T>(self, all: Vec<T>) -> impl Iterator<Item = T> {
        all.into_iter().rev().skip(self.offset).take(self.limit)
    }
}

impl State {
    pub fn open(settings: &Settings, place: &Place) -> Result<Self> {
        let folder = private_folder(settings).map_err(|error| {
            Diagnostic::io("create", "the state directory", &error)
                .with_hint("choose a writable folder with `--state-dir` or `AGENT_STATE`")
        })?;
        let file = |root: &PathBuf| folder.join(Place::state_name(root) + ".sqlite");
        let here = place.root().to_owned();
        let copies = worktrees::copies_of(&here).unwrap_or_else(|| vec![here.clone()]);
        let path = file(&copies[0]);
        let db = Connection::open(&path).map_err(|error| unusable(&path, &error))?;
        // SQLite gives new `-wal` and `-shm` files the database's mode. Existing ones keep theirs.
        for ending in ["sqlite", "sqlite-wal", "sqlite-shm"] {
            disk::make_private(&path.with_extension(ending))
                .map_err(|error| unusable(&path, &error))?;
        }
        let name = |root: &PathBuf| {
            if *root == copies[0] { String::new() } else { Place::state_name(root) }
        };
        let other_worktrees =
            copies.iter().filter(|it| **it != here && it.is_dir()).map(name).collect();
        let mut state = Self { db, path, worktree: name(&here), other_worktrees, files: [None; 2] };
        let version = state.attempt(|db| {
            db.busy_timeout(BUSY_TIMEOUT)?;
            db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))
        })?;
        if version > VERSION {
            return Err(unusable(&state.path, &"a newer release of agent-ctx wrote it")
                .with_hint("upgrade agent-ctx")
                .into());
        } else if version < VERSION {
            state.attempt(create)?;
        }
        // With `NORMAL`, a power cut may lose the last records but cannot corrupt the database. The
        // cache is small because the audit is only appended to or scanned in full.
        state.attempt(|db| {
            db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256")
        })?;
        for other in copies.iter().filter(|it| **it != copies[0] && file(it).is_file()) {
            state.absorb(&file(other), &Place::state_name(other))?;
        }
        state.files = state.files_on_disk();
        Ok(state)
    }

    /// Takes over the database at `path`, which release 0.1.0 kept for one `worktree` alone. The
    /// file stays, under another name.
    fn absorb(&self, path: &Path, worktree: &str) -> Result<()> {
        const COPY: &str = "
            INSERT OR IGNORE INTO compiles (id, body) SELECT id, body FROM old.compiles ORDER BY number;
            INSERT OR IGNORE INTO observations (id, kind, status, body) SELECT id, kind, status, body FROM old.observations ORDER BY number;
            INSERT OR IGNORE INTO proposals (id, key, status, body) SELECT id, key, status, body FROM old.proposals ORDER BY number;
            INSERT OR IGNORE INTO baselines SELECT id, body FROM old.baselines;";
        const JOURNAL: &str =
            "INSERT INTO journal SELECT json_set(body, '$.worktree', ?1) FROM old.journal";

        // Two processes may start together, and only one of them must move the file.
        let _guard = disk::Guard::create(&self.path.with_extension("merge"), || ())
            .map_err(|error| unusable(path, &error))?;
        if !path.is_file() {
            return Ok(());
        }
        let copy = || {
            self.db.execute("ATTACH ?1 AS old", [path.to_string_lossy()])?;
            let transaction = self.db.unchecked_transaction()?;
            transaction.execute_batch(COPY)?;
            transaction.execute(JOURNAL, [worktree])?;
            transaction.execute("DELETE FROM old.journal", [])?;
            transaction.commit()?;
            self.db.execute_batch("PRAGMA old.wal_checkpoint(TRUNCATE); DETACH old")
        };
        copy().map_err(|error| unusable(path, &error))?;
        Ok(fs::rename(path, path.with_extension("merged"))
            .map_err(|error| unusable(path, &error))?)
    }

    /// Whether the database was deleted or replaced since it was opened. SQLite would go on writing
    /// to the old file, which nobody else can see.
    pub fn has_moved(&self) -> bool {
        self.files != self.files_on_disk()
    }

    fn files_on_disk(&self) -> [Option<FileId>; 2] {
        ["sqlite", "sqlite-wal"].map(|ending| file_id(&self.path.with_extension(ending)))
    }

    /// A database in memory, for a dry run.
    pub fn transient() -> Result<Self> {
        let db = Connection::open_in_memory().and_then(|db| db.execute_batch(TABLES).map(|()| db));
        Ok(Self {
            db: db.map_err(|error| unusable("memory".as_ref(), &error))?,
            path: PathBuf::new(),
            worktree: String::new(),
            other_worktrees: Vec::new(),
            files: [None; 2],
        })
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        Ok(work(&self.db).map_err(|error| unusable(&self.path, &error))?)
    }

    pub(super) fn execute(&self, statement: &str, values: impl Params) -> Result<usize> {
        self.attempt(|db| db.prepare_cached(statement)?.execute(values))
    }

    pub(super) fn count(&self, query: &str, values: impl Params) -> Result<usize> {
        let number: i64 =
            self.attempt(|db| db.prepare_cached(query)?.query_row(values, |row| row.get(0)))?;
        Ok(usize::try_from(number).unwrap_or(0))
    }

    /// Runs `query`, and parses the JSON in the first column of each row.
    pub(super) fn records<T: DeserializeOwned>(
        &self,
        query: &str,
        values: impl Params,
    ) -> Result<Vec<T>> {
        self.attempt(|db| {
            let read = |row: &rusqlite::Row<'_>| {
                let body: String = row.get(0)?;
                serde_json::from_str(&body).map_err(|error| {
                    rusqlite::Error::FromSqlConversionFailure(
                        0,
                        rusqlite::types::Type::Text,
                        error.into(),
                    )
                })
            };
            db.prepare_cached(query)?.query_map(values, read)?.collect()
        })
    }

    /// Runs `work` in a write transaction, which is rolled back if it fails. A nested call joins
    /// the open transaction.
    pub(super) fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.execute("BEGIN IMMEDIATE", [])?;
        let _guard = RollbackGuard(&self.db);
        work().and_then(|value| self.execute("COMMIT", []).map(|_| value))
    }
}

/// Rolls back what has not been committed, after a panic too, so that no other process stays locked
/// out.
struct RollbackGuard<'a>(&'a Connection);

impl Drop for RollbackGuard<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            // If this fails, so does the next statement, which then says why.
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

/// Creates the folder of the databases, closed to other users. That also protects the databases
/// of other places, which an earlier release may have left readable.
fn private_folder(settings: &Settings) -> io::Result<PathBuf> {
    let folder = settings.state()?.join("places");
    fs::create_dir_all(&folder)?;
    disk::make_private(&folder)?;
    Ok(folder)
}

/// A file's device and inode.
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a database be deleted or replaced while it is open.
#[cfg(not(unix))]
fn file_id(_: &Path) -> Option<FileId> {
    None
}

fn create(db: &Connection) -> rusqlite::Result<()> {
    // An empty database has nothing to lose, and the first answer need not wait for the disk.
    db.execute_batch("PRAGMA synchronous = OFF")?;
    // Switching to WAL takes a lock for which SQLite ignores the busy timeout. So retry here, in
    // case two processes start together.
    let started = Instant::now();
    while let Err(error) = db.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > BUSY_TIMEOUT
        {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    db.execute_batch(&format!("BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {VERSION}; COMMIT"))
}

fn unusable(path: &Path, why: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::State, format!("`{}` cannot be used: {why}", path.display())).with_hint(
        "check the disk; if the file is damaged, move it away, which loses only observations, \
         pending proposals and rejections",
    )
}

/// Serializes `record` on one line.
pub(crate) fn to_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("maps with text keys always serialize")
}

/// `bytes` random bytes, in hex.
pub(super) fn random_id(bytes: usize) -> String {
    let mut id = vec![0; bytes];
    getrandom::fill(&mut id).expect("the system has random numbers");
    hex::encode(id)
}

pub(super) fn now() -> String {
    hours_ago(0)
}

/// A time in RFC 3339 and UTC. Such texts sort in the order of their times.
pub(super) fn hours_ago(hours: u32) -> String {
    let earlier = Timestamp::now().checked_sub(jiff::SignedDuration::from_hours(hours.into()));
    Moment::of(earlier.unwrap_or_default().max(Timestamp::UNIX_EPOCH)).text
}
