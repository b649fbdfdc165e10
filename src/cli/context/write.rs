//! The commands that write files.

use std::convert::identity;

use serde::Serialize;

use super::{Answer, Failure, Session, args};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::Access,
    },
    model::opencontext::{EventKind, Outcome, refusal},
    select::access::Scope,
    serve::opencontext::{init, write::ObjectDraft},
};

/// The result of `context init`.
#[derive(Serialize)]
struct InitJson<'a> {
    created: Vec<&'a String>,
    kept: Vec<&'a String>,
}

/// The result of `context add` and `context supersede`.
#[derive(Serialize)]
struct WriteJson<'a> {
    id: &'a str,
    version: u64,
    file: &'a str,
    written: bool,
    text: &'a str,
}

impl Session<'_> {
    pub(super) fn init(&self, args: &args::Init) -> Answer {
        let directory =
            args.directory.as_deref().or(self.args.dir.as_deref()).unwrap_or(".".as_ref());
        let request = init::InitRequest {
            directory,
            id: args.id.as_deref(),
            name: args.name.as_deref(),
            force: args.force,
            now: self.at(),
        };
        let init::InitReport { files, notes } =
            init::init(&request, &self.settings).map_err(Failure::usage)?;
        self.console.diagnostics(&notes);
        let named = |wanted: bool| {
            files.iter().filter(move |(_, is_written)| *is_written == wanted).map(|(file, _)| file)
        };
        let data = InitJson { created: named(true).collect(), kept: named(false).collect() };
        self.answer(&data, || {
            let lines = files.iter().flat_map(|(file, is_written)| {
                [if *is_written { "created  " } else { "kept     " }, file, "\n"]
            });
            lines
                .chain([
                    "next: edit the files under `context/`, and run `agent-ctx context doctor`\n",
                ])
                .collect()
        })
    }

    /// Runs `add` if its arguments are given, and else `supersede`.
    pub(super) fn write(&self, args: &args::Write, add: Option<&args::Add>) -> Answer {
        let given = [
            ("type", add.map(|add| &add.kind)),
            ("title", args.title.as_ref()),
            ("layer", add.and_then(|add| add.layer.as_ref())),
            ("authority", args.authority.as_ref()),
            ("owner", add.and_then(|add| add.owner.as_ref())),
            ("content", args.content.as_ref()),
        ];
        let fields = given
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?.as_str().into())))
            .collect();
        let draft = ObjectDraft {
            id: &args.id,
            fields,
            file: args.file.as_deref(),
            promotes: args.promote,
            now: self.at(),
        };
        let project = self.project()?;
        let access = if args.dry_run { Access::Read } else { Access::Write };
        let lock = project.lock(access).map_err(Failure::invalid)?;
        let load =
            || project.read_under(&lock).map_err(|findings| Failure::invalid(refusal(&findings)));
        let loaded = load()?;
        let prepared = if add.is_some() { loaded.add(&draft) } else { loaded.supersede(&draft) }
            .map_err(Failure::invalid)?;
        let file = &prepared.file;
        let data = WriteJson {
            id: &args.id,
            version: prepared.version,
            file,
            written: !args.dry_run,
            text: &prepared.text,
        };
        if args.dry_run {
            return self.answer(&data, || format!("would write {file}\n\n{}", prepared.text));
        }

        prepared.write(&lock).map_err(Failure::invalid)?;
        let kind = if add.is_some() { EventKind::Write } else { EventKind::Supersede };
        for kind in [kind].into_iter().chain(prepared.is_decision.then_some(EventKind::Decision)) {
            self.record(
                &loaded,
                (kind, Outcome::Allowed),
                &Scope::local().consumer,
                &[args.id.as_str()].into_iter(),
                identity,
            );
        }
        if !load()?.knowledge.objects.iter().any(|object| object.file() == file) {
            let warning =
                Diagnostic::new(Code::IgnoredFile, "the new file is not loaded").in_file(file);
            self.console.diagnostics(&[warning.with_hint(
                "give it content, and name it under `context` or `collections` in the manifest",
            )]);
        }
        self.answer(&data, || format!("wrote {file}\n"))
    }
}
