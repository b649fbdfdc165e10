//! The audit log: one line of JSON for each read or write that the manifest wants recorded.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use super::Loaded;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::{Folder, Kind},
        text::name,
    },
    model::opencontext::{Audit, Event, EventKind, uri},
};

fn wants(audit: &Audit, kind: EventKind) -> bool {
    match kind {
        EventKind::Write | EventKind::Supersede => audit.context_writes,
        EventKind::Decision => audit.decisions,
        EventKind::Conflict => audit.conflicts,
        EventKind::Read
        | EventKind::Search
        | EventKind::Resolve
        | EventKind::Bundle
        | EventKind::Denied => audit.context_reads,
    }
}

impl Loaded {
    /// Appends an event to the audit log of each layer that records this `kind`, and returns a
    /// diagnostic for each log that could not be written. A layer that is pinned in git has no log.
    pub fn record(&self, kind: EventKind, event: impl Fn() -> Event) -> Vec<Diagnostic> {
        let mut failures = Vec::new();
        for part in &self.parts {
            if let (Some(root), Some(policy)) = (&part.folder, &part.policy)
                && let Some(sink) = &policy.audit.sink
                && wants(&policy.audit, kind)
                && let Err(error) = append(root, sink, &event())
            {
                let message = format!("this is not recorded in `audit.sink`: {error}");
                failures.push(
                    Diagnostic::new(Code::Unavailable, message)
                        .in_file(policy.locator().file())
                        .with_hint("name a file that can be written, as in `./audit.ndjson`"),
                );
            }
        }
        failures
    }
}

/// The path of `sink` relative to `root`. `None` for a URI, or a path outside `root` or in `.git`.
fn sink_path(root: &Path, sink: &str) -> Option<String> {
    if uri::scheme(sink).is_some() {
        return None;
    }
    let path = uri::path(sink, Some(root))?;
    let is_in_git = path.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
    if is_in_git { None } else { Some(path) }
}

fn append(root: &Path, sink: &str, event: &Event) -> io::Result<()> {
    let Some(path) = &sink_path(root, sink) else {
        return Err(io::Error::other("it is not a file inside the root and outside `.git`"));
    };
    let folder = Folder::open(root);
    let steps = name::ancestors(path)
        .map(|above| (above, Kind::Folder))
        .chain([(path.as_str(), Kind::File)]);
    for (step, expected) in steps {
        if folder.kind(step)?.is_some_and(|kind| kind != expected) {
            return Err(io::Error::other(format!(
                "`{step}` is a symbolic link or the wrong kind of file"
            )));
        }
    }
    fs::create_dir_all(folder.join(name::parent(path)))?;
    // One write for the whole line, so that the lines of two processes do not mix.
    let line = serde_json::to_string(event)? + "\n";
    fs::File::options()
        .append(true)
        .create(true)
        .open(folder.join(path))?
        .write_all(line.as_bytes())
}
