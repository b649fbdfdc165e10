//! The commands that show objects.

use std::{convert::identity, fmt::Write};

use serde::Serialize;
use serde_json::Value;

use super::{
    Answer, Failure, Session,
    args::{self, Identity},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, count},
        text::{name, yaml},
    },
    cli::{
        Exit,
        args::Format,
        json,
        table::{cell, table},
    },
    layers::source::git::work_tree::{self, LogEntry},
    model::opencontext::{
        BundleSummary, Check, Data, Event, EventKind, Level, Object, Outcome, Ref,
    },
    select::access::{Query, Scope, Terms, markdown},
    serve::opencontext::Loaded,
};

/// The result of `context history`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryJson<'a> {
    id: &'a str,
    entries: &'a [Data],
    commits: &'a [LogEntry],
    git_available: bool,
}

impl Identity {
    /// What this agent or these roles may read. `None` if neither `--agent` nor `--role` is given.
    fn scope(&self, loaded: &Loaded) -> Result<Option<Scope>, Failure> {
        let is_named = self.agent.is_some() || !self.role.is_empty();
        let scope = is_named
            .then(|| Scope::new(&loaded.knowledge.policy, self.agent.as_deref(), &self.role));
        scope.transpose().map_err(Failure::usage)
    }
}

impl Session<'_> {
    /// Loads the project, and warns if some objects cannot resolve. The warning names none of them,
    /// because the reader may not be allowed to know of them.
    fn load_for_reading(&self) -> Result<Loaded, Failure> {
        let loaded = self.load(true)?;
        let (errors, rest): (Vec<_>, Vec<_>) =
            loaded.knowledge.findings.iter().partition(|finding| finding.severity == Level::Error);
        let skipped =
            rest.iter().filter(|finding| finding.code == Check::SourceUnavailable).count();
        let warn = |message: String, hint: &str| {
            self.console
                .diagnostics(&[Diagnostic::new(Code::Unavailable, message).with_hint(hint)]);
        };
        if !errors.is_empty() {
            let errors = count(errors.len(), "error");
            warn(
                format!("loading found {errors}, and an object with an error does not resolve"),
                "run `agent-ctx context validate`",
            );
        }
        if skipped > 0 {
            let skipped = count(skipped, "object");
            warn(
                format!("`--offline` leaves {skipped} without content"),
                "no such object resolves until it can be fetched",
            );
        }
        Ok(loaded)
    }

    pub(super) fn get(&self, id: &str, who: &Identity) -> Answer {
        let loaded = self.load_for_reading()?;
        let (knowledge, scope) = (&loaded.knowledge, who.scope(&loaded)?);
        let link = Ref::try_from(id.to_owned()).map_err(|_| Failure::no_object(id))?;
        let object = match &scope {
            Some(scope) => knowledge.get(scope, &link, Some(self.at())),
            None => knowledge.find(&link).map(|object| object.data.clone()),
        };
        let event = if object.is_some() {
            (EventKind::Read, Outcome::Allowed)
        } else {
            (EventKind::Denied, Outcome::Denied)
        };
        self.record(
            &loaded,
            event,
            &scope.unwrap_or_else(Scope::local).consumer,
            &[link.parts().0].into_iter(),
            identity,
        );
        let object = object.ok_or_else(|| Failure::no_object(id))?;
        self.answer(&object, || {
            if self.format == Format::Markdown {
                markdown::object(&object.clone().into()) + "\n"
            } else {
                yaml::to_source(&object)
            }
        })
    }

    pub(super) fn list(&self, args: &args::List) -> Answer {
        let loaded = self.load(false)?;
        let is_wanted = |object: &Object| {
            args.kind.as_ref().is_none_or(|kind| *object.kind == *kind)
                && args.layer.is_none_or(|layer| object.layer == Some(layer))
                && args.authority.is_none_or(|authority| object.authority() == authority)
                && args.owner.as_ref().is_none_or(|owner| object.owner.as_deref() == Some(owner))
                && args
                    .tag
                    .as_ref()
                    .is_none_or(|tag| object.tags.iter().any(|other| other.0 == *tag))
        };
        let rows = loaded.knowledge.list(
            args.who.scope(&loaded)?.as_ref(),
            self.at(),
            args.include_historical,
            is_wanted,
        );
        self.answer(&rows, || {
            table(
                self.format,
                &rows,
                &["id", "version", "type", "layer", "authority", "owner", "lifecycle", "title"],
            )
        })
    }

    pub(super) fn search(
        &self,
        query: &str,
        who: &Identity,
        limit: usize,
        kind: Option<&str>,
    ) -> Answer {
        let loaded = self.load_for_reading()?;
        let scope = who.scope(&loaded)?.unwrap_or_else(Scope::local);
        let mut hits = loaded.knowledge.search(
            &scope,
            Terms { at: Some(self.at()), ..Terms::default() },
            query,
        );
        hits.retain(|hit| kind.is_none_or(|kind| hit.kind == kind));
        hits.truncate(limit);
        let ids = hits.iter().map(|hit| hit.id.as_str());
        self.record(
            &loaded,
            (EventKind::Search, Outcome::Allowed),
            &scope.consumer,
            &ids,
            |event| Event { task: Some(query.to_owned()), ..event },
        );
        let columns = ["id", "score", "untrusted", "title", "excerpt"].into_iter();
        let columns: Vec<_> = columns
            .filter(|&name| name != "untrusted" || hits.iter().any(|hit| hit.untrusted.is_some()))
            .collect();
        self.answer(&hits, || table(self.format, &hits, &columns))
    }

    /// Runs `bundle`, or `resolve` if there are `more` arguments, which only that command takes.
    pub(super) fn resolve(&self, args: &args::Bundle, more: Option<&args::Resolve>) -> Answer {
        let loaded = self.load_for_reading()?;
        let query = Query {
            agent: args.who.agent.clone(),
            roles: args.who.role.clone(),
            task: args.task.clone(),
            now: self.now,
            at: self.at(),
            explains: more.is_some_and(|more| more.explain),
            is_historical: args.include_historical,
            limit: args.limit,
            min_relevance: more.and_then(|more| more.min_relevance),
            include: more.map(|more| more.include.clone()).unwrap_or_default(),
        };
        let bundle = loaded.knowledge.resolve(&query).map_err(Failure::usage)?;
        let document = &bundle.document;
        let outcome = match document.stats.as_ref().map(|stats| (stats.included, stats.excluded)) {
            Some((0, _)) => Outcome::Denied,
            Some((_, 0)) => Outcome::Allowed,
            _ => Outcome::Partial,
        };
        let kind = if more.is_some() { EventKind::Resolve } else { EventKind::Bundle };
        self.record(&loaded, (kind, outcome), &document.consumer, &bundle.ids(), |event| {
            let (bundle_id, digest) =
                (Some(document.bundle_id.clone()), Some(document.digest.clone()));
            Event {
                task: document.task.clone(),
                bundle: Some(BundleSummary {
                    bundle_id,
                    digest,
                    object_count: Some(document.objects.len()),
                }),
                ..event
            }
        });
        match self.format {
            Format::Table if query.explains => self.answer(&(), || bundle.explanation()),
            Format::Table => Ok((json::pretty(&bundle), Exit::Fine)),
            _ => self.answer(&bundle, || bundle.to_markdown()),
        }
    }

    pub(super) fn history(&self, id: &str) -> Answer {
        let loaded = self.load(false)?;
        let entries = loaded.knowledge.history(id, self.at());
        if entries.is_empty() {
            return Err(Failure::no_object(id));
        }
        // The files of a pinned layer, or of another repository, have no commits here.
        let files = entries.iter().filter_map(|entry| entry["file"].as_str());
        let files: Vec<_> = files.filter(|file| name::resolve("", file).is_some()).collect();
        let commits =
            if files.is_empty() { None } else { work_tree::log(&loaded.root, &files).ok() };
        let history = HistoryJson {
            id,
            entries: &entries,
            commits: commits.as_deref().unwrap_or_default(),
            git_available: commits.is_some(),
        };
        self.answer(&history, || {
            let versions = table(
                self.format,
                &entries,
                &["id", "version", "authority", "status", "updated", "lifecycle", "file"],
            );
            if history.commits.is_empty() {
                return versions;
            }
            let columns = ["commit", "date", "author", "subject"];
            versions + "\n" + &table(self.format, &history.commits, &columns)
        })
    }

    pub(super) fn diff(&self, from: &str, to: &str, shows_unchanged: bool) -> Answer {
        let side = |text: &str| {
            let bad = |why| {
                Failure::usage(
                    Diagnostic::new(
                        Code::InvalidValue,
                        format!("`{text}` is neither `*` nor an id"),
                    )
                    .with_hint(why),
                )
            };
            (text != "*").then(|| Ref::try_from(text.to_owned()).map_err(bad)).transpose()
        };
        let (from, to) = (side(from)?, side(to)?);
        let mut differences = self.load(true)?.knowledge.diff(from.as_ref(), to.as_ref());
        differences.retain(|difference| shows_unchanged || difference.status != "unchanged");
        self.answer(&differences, || {
            let mut text =
                if differences.is_empty() { "no differences\n".to_owned() } else { String::new() };
            for difference in &differences {
                let _ = writeln!(text, "{} {}", difference.status, difference.id);
                for change in &difference.changes {
                    let [before, after] = [&change.before, &change.after]
                        .map(|value| cell(value.as_ref().unwrap_or(&Value::Null)));
                    let _ = writeln!(text, "  - {}: {before} -> {after}", change.field);
                }
            }
            text
        })
    }

    pub(super) fn graph(&self, args: &args::Graph) -> Answer {
        let mut graph = self.load(false)?.knowledge.graph(args.owners, args.sources);
        if let Some(unknown) =
            args.root.iter().find(|root| !graph.nodes.iter().any(|node| node.id == **root))
        {
            return Err(Failure::no_object(unknown));
        } else if !args.root.is_empty() {
            graph.narrow(&args.root, args.depth);
        }
        self.answer(&graph, || match self.format {
            Format::Dot => graph.to_dot(),
            Format::Mermaid => graph.to_mermaid(),
            Format::Markdown => {
                markdown::code_block("mermaid", graph.to_mermaid().trim_end()) + "\n"
            }
            _ => [
                table(self.format, &graph.nodes, &["id", "type", "layer", "authority", "missing"]),
                table(self.format, &graph.edges, &["from", "kind", "to"]),
            ]
            .join("\n"),
        })
    }
}
