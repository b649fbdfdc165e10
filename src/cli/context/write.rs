//! The commands that write files.

use std::convert::identity;

use serde_json::json;

use super::{Answer, Session, Stop, args};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::Access,
    },
    model::opencontext::{EventKind, Outcome, refusal},
    select::access::Scope,
    serve::opencontext::{init, write::Draft},
};

impl Session<'_> {
    pub(super) fn init(&self, args: &args::Init) -> Answer {
        let directory =
            args.directory.as_deref().or(self.args.dir.as_deref()).unwrap_or(".".as_ref());
        let request = init::Request {
            directory,
            id: args.id.as_deref(),
            name: args.name.as_deref(),
            force: args.force,
            now: self.at(),
        };
        let init::Started { files, notes } =
            init::init(&request, &self.settings).map_err(Stop::usage)?;
        self.console.diagnostics(&notes);
        let named = |wanted: bool| {
            files.iter().filter(move |(_, is_written)| *is_written == wanted).map(|(file, _)| file)
        };
        let data = json!({ "created": named(true).collect::<Vec<_>>(), "kept": named(false).collect::<Vec<_>>() });
        self.say(&data, || {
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

    /// Adds an object if there is `add`, and else supersedes one.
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
        let draft = Draft {
            id: &args.id,
            fields,
            file: args.file.as_deref(),
            promotes: args.promote,
            now: self.at(),
        };
        let project = self.project()?;
        let access = if args.dry_run { Access::Read } else { Access::Write };
        let lock = project.lock(access).map_err(Stop::invalid)?;
        let load =
            || project.read_under(&lock).map_err(|findings| Stop::invalid(refusal(&findings)));
        let loaded = load()?;
        let prepared = if add.is_some() { loaded.add(&draft) } else { loaded.supersede(&draft) }
            .map_err(Stop::invalid)?;
        let file = &prepared.file;
        let data = json!({ "id": args.id, "version": prepared.version, "file": file, "written": !args.dry_run, "text": prepared.text });
        if args.dry_run {
            return self.say(&data, || format!("would write {file}\n\n{}", prepared.text));
        }

        prepared.write(&lock).map_err(Stop::invalid)?;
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
        self.say(&data, || format!("wrote {file}\n"))
    }
}
