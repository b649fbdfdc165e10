//! The audit log: one line of JSON for each read or write that the manifest wants recorded.

use std::{fs, io::Write};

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
    /// Appends an event of this `kind` to each sink that takes it. A pinned layer has none.
    pub fn record(&self, kind: EventKind, event: impl Fn() -> Event) -> Vec<Diagnostic> {
        let parts =
            self.parts.iter().filter_map(|part| part.folder.as_ref().zip(part.policy.as_ref()));
        let failures =
            parts.filter(|(_, policy)| wants(&policy.audit, kind)).filter_map(|(root, policy)| {
                let sink = policy.audit.sink.as_ref()?;
                let path = uri::path(sink, Some(root)).filter(|_| uri::scheme(sink).is_none());
                let written = path
                    .filter(|path| !path.split('/').any(|part| part.eq_ignore_ascii_case(".git")))
                    .ok_or_else(|| "it is not a file inside the root and outside `.git`".to_owned())
                    .and_then(|path| {
                        append(&Folder::open(root), &path, &event())
                            .map_err(|error| error.to_string())
                    });
                let message = format!("this is not recorded in `audit.sink`: {}", written.err()?);
                Some(
                    Diagnostic::new(Code::Unavailable, message)
                        .in_file(policy.locator().file())
                        .with_hint("name a file that can be written, as in `./audit.ndjson`"),
                )
            });
        failures.collect()
    }
}

fn append(folder: &Folder, path: &str, event: &Event) -> std::io::Result<()> {
    let steps =
        name::ancestors(path).map(|above| (above, Kind::Folder)).chain([(path, Kind::File)]);
    for (step, expected) in steps {
        if folder.kind(step)?.is_some_and(|kind| kind != expected) {
            return Err(std::io::Error::other(format!(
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
