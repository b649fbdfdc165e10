//! The mirror: an org's records in one SQLite file under the state directory.
//!
//! A sync replaces the file in one rename, so a reader never waits and never sees a partial sync.

mod owner;
mod policies;
mod query;
mod schema;
mod state;
mod sync;

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use owner::Paths;
pub(crate) use owner::{Owner, repository_identity};
pub(crate) use policies::Policies;
pub(crate) use query::DecisionSummary;
use query::searched;
pub(crate) use state::State;
pub(crate) use sync::{Job, Synced, sync};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Result, quoted},
        settings::Settings,
        text::Named,
    },
    model::{Role, opencontext::Label},
    records::{
        backend::files::Files,
        decisions::{self, Clearance, Decision, DecisionQuery, DecisionsCache},
    },
};

/// How long to wait for another program that has locked the file.
const BUSY_TIMEOUT: Duration = Duration::from_millis(250);

/// An org's decisions, activity and knowledge, as `agent-ctx mirror` last copied them.
///
/// Queries return only what one reader may see. That reader is the place's role if the mirror comes
/// from [`Compiler::mirror`](crate::build::pipeline::Compiler::mirror). Otherwise they return what
/// is open to every role.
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
    /// Whether the tables have a column for labels.
    stores_labels: bool,
    /// Labels read from the org's source. When present, they override the stored ones.
    supplied_labels: Option<Labels>,
    /// What the reader may see. Until this is set, no record is returned.
    clearance: Option<Clearance>,
}

/// The label of each record, by its role and id.
pub(crate) type Labels = HashMap<(Role, String), Label>;

/// Whether a mirror is older than a decisions block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lag {
    None,
    /// The block was built later, so where the two differ it is the mirror that is out of date.
    IfDifferent,
    Certain,
}

fn unusable(path: &Path, problem: impl std::fmt::Display, hint: &str) -> Diagnostic {
    Diagnostic::new(Code::Mirror, format!("the mirror `{}` {problem}", path.display()))
        .with_hint(hint)
}

fn unreadable(path: &Path, error: &rusqlite::Error) -> Diagnostic {
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "close the program that has it locked",
        _ => "run `agent-ctx mirror --full` to rebuild it",
    };
    unusable(path, format_args!("cannot be read: {error}"), hint)
}

fn too_new(path: &Path) -> Diagnostic {
    unusable(path, "was written by a newer release of agent-ctx", "upgrade agent-ctx")
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Each page is read once, so a small cache avoids allocating memory for every page. A single
    // read transaction avoids locking the file again for each statement.
    db.execute_batch("PRAGMA cache_size = 16; BEGIN")?;
    Ok(db)
}

impl Mirror {
    /// The mirror of `org` in the state directory, or `None` if there is none.
    ///
    /// # Errors
    ///
    /// If the mirror is damaged, locked, or needs `agent-ctx mirror` to bring it up to this
    /// release. Also if several sources with that name have a mirror: use
    /// [`Compiler::mirror`](crate::build::pipeline::Compiler::mirror) to open the one that a place
    /// extends.
    pub fn open(settings: &Settings, org: &str) -> Result<Option<Self>, Error> {
        let Some(mirror) = Self::find(settings, &Owner::new(settings, org, None))? else {
            return Ok(None);
        };
        let policy = mirror.policy(None)?;
        let clearance = Clearance::of_role(policy.as_ref().as_slice(), policy.as_ref(), None)?;
        Ok(Some(mirror.read_with(clearance)))
    }

    /// The decisions of `files`, copied into memory, so that they are queried like any mirror.
    pub(crate) fn of_files(mut files: Files<'_>) -> Result<Self> {
        let (decisions, pulled) = files.read_with_gaps(Role::Decisions)?;
        let path = PathBuf::from("in memory");
        let db = sync::in_memory(decisions).map_err(|error| unreadable(&path, &error))?;
        let state = State {
            synced_at: jiff::Timestamp::now().as_second(),
            snapshot_day: files.newest_day().to_owned(),
            owner: Some(String::new()),
            roles: [(Role::Decisions, pulled)].into(),
            ..State::default()
        };
        Ok(Self { db, path, state, stores_labels: true, supplied_labels: None, clearance: None })
    }

    pub(crate) fn read_with(self, clearance: Clearance) -> Self {
        Self { clearance: Some(clearance), ..self }
    }

    pub(crate) fn relabel(&mut self, labels: Labels) {
        self.supplied_labels = Some(labels);
    }

    /// Whether the records' labels are unknown, so that every record counts as unlabelled.
    pub(crate) fn lacks_labels(&self) -> bool {
        self.state.owner.is_none() && self.supplied_labels.is_none()
    }

    /// Opens the mirror of `owner`. Falls back on a mirror that records no [`State::owner`], which
    /// could belong to another source.
    pub(crate) fn find(settings: &Settings, owner: &Owner) -> Result<Option<Self>> {
        let paths = Paths::new(settings, &owner.org)?;
        if owner.sources.is_empty() {
            return Self::only_one(&paths, &owner.org);
        }
        let mut unowned = None;
        for source in &owner.sources {
            if let Some(mirror) = Self::at(paths.of(source))? {
                return Ok(Some(mirror));
            }
            let Some(first) = Self::at(paths.first.clone())? else { continue };
            match &first.state.owner {
                Some(recorded) if recorded == source => return Ok(Some(first)),
                Some(_) => {}
                None => unowned = Some(first),
            }
        }
        Ok(unowned)
    }

    /// Opens the mirror of an org that is known only by name. Fails if there are several.
    fn only_one(paths: &Paths, org: &str) -> Result<Option<Self>> {
        let mut existing = paths.existing();
        if existing.len() > 1 {
            let files = quoted(existing.iter().map(|path| path.display()));
            let message = format!("several sources called `{org}` have a mirror: {files}");
            let hint = "name a place that extends the one you mean, or delete the other mirrors";
            return Err(Diagnostic::new(Code::Mirror, message).with_hint(hint).into());
        }
        existing.pop().map_or(Ok(None), Self::at)
    }

    fn at(path: PathBuf) -> Result<Option<Self>> {
        match crate::base::disk::if_exists(path.metadata())
            .map_err(|error| Diagnostic::io("read", path.display(), &error))?
        {
            None => return Ok(None),
            Some(found) if !found.is_file() => {
                return Err(unusable(&path, "is not a file", "move it away").into());
            }
            Some(_) => {}
        }
        let failed = |error| unreadable(&path, &error);
        let db = connect(&path).map_err(failed)?;
        if schema::version(&db).map_err(failed)? > schema::VERSION {
            return Err(too_new(&path).into());
        }
        let mut stores_labels = true;
        for &role in Role::ALL {
            for (column, _) in schema::missing_columns(&db, role).map_err(failed)? {
                if column == schema::LABEL {
                    stores_labels = false;
                    continue;
                }
                let problem = format_args!("has no column `{}.{column}` yet", role.table());
                return Err(
                    unusable(&path, problem, "run `agent-ctx mirror`, which adds it").into()
                );
            }
        }
        let state = State::read(&db).map_err(failed)?;
        Ok(Some(Self { db, path, state, stores_labels, supplied_labels: None, clearance: None }))
    }

    /// The decisions that are in force, oldest first.
    ///
    /// # Errors
    ///
    /// If the mirror is damaged.
    pub fn active_decisions(&self, query: &DecisionQuery) -> Result<Vec<Decision>, Error> {
        let readable = self.in_force()?.into_iter().filter_map(|it| self.pass(Role::Decisions, it));
        Ok(decisions::select(readable, query))
    }

    /// The document that a build gives a place whose solution is `scope`.
    ///
    /// # Errors
    ///
    /// If the mirror is damaged.
    pub fn decisions_cache(&self, scope: &str) -> Result<DecisionsCache, Error> {
        let decisions =
            self.active_decisions(&DecisionQuery::default().scope(scope).unencoded_only())?;
        Ok(DecisionsCache::new(&self.state.snapshot_day, self.state.newest_edit(), &decisions))
    }

    pub(crate) fn age_in_seconds(&self) -> usize {
        usize::try_from(jiff::Timestamp::now().as_second().saturating_sub(self.state.synced_at))
            .unwrap_or(0)
    }

    /// The mirror's snapshot day and age, for JSON reports.
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::json!({ "as_of": self.state.snapshot_day, "age_seconds": self.age_in_seconds() })
    }

    /// Whether the mirror is older than `block`, as it is after pulling a colleague's newer build.
    ///
    /// With the `files` backend the snapshot day is not enough: it goes back when the newest record
    /// is deleted, and stays when a record is edited. So this also considers whether the mirror was
    /// synced after the context file `written` was modified, and from which `source` and commits.
    pub(crate) fn lag(&self, block: &DecisionsCache, source: &str, written: &Path) -> Lag {
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let is_synced_later = || modified(&self.path) > modified(written);
        let own_source = self.state.source.lines().next();
        let commits: Vec<_> = self.state.commits().collect();
        let day = self.state.snapshot_day.as_str();
        if block.as_of() > day && !(own_source == Some(source) && is_synced_later()) {
            return Lag::Certain;
        }
        if own_source.is_none() && self.state.predates(block) {
            return Lag::Certain;
        }
        // With a git source, a block with an earlier day was built from an earlier commit.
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
}
