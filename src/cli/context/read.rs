//! The commands that show objects.

use std::{convert::identity, fmt::Write};

use serde_json::{Value, json};

use super::{
    Answer, Session, Stop, answer,
    args::{self, Who},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, count},
        text::{name, yaml},
    },
    cli::{
        Exit,
        args::Format,
        table::{cell, table},
    },
    layers::source::git::work_tree,
    model::opencontext::{BundleSummary, Check, Event, EventKind, Level, Object, Outcome, Ref},
    select::access::{Query, Scope, Terms, markdown},
    serve::opencontext::Loaded,
};

impl Who {
    /// `None` if nobody is named.
    fn scope(&self, loaded: &Loaded) -> Result<Option<Scope>, Stop> {
        let is_named = self.agent.is_some() || !self.role.is_empty();
        let scope = is_named
            .then(|| Scope::new(&loaded.knowledge.policy, self.agent.as_deref(), &self.role));
        scope.transpose().map_err(Stop::usage)
    }
}

impl Session<'_> {
    /// Loads the project, and says if some of it cannot resolve, without saying which part.
    fn load_for_reading(&self) -> Result<Loaded, Stop> {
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
                format!("loading found {errors}, and no object with one resolves"),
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

    pub(super) fn get(&self, id: &str, who: &Who) -> Answer {
        let loaded = self.load_for_reading()?;
        let (knowledge, scope) = (&loaded.knowledge, who.scope(&loaded)?);
        let link = Ref::try_from(id.to_owned()).map_err(|_| Stop::no_object(id))?;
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
        let object = object.ok_or_else(|| Stop::no_object(id))?;
        self.say(&object, || {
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
        self.say(&rows, || {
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
        who: &Who,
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
        self.say(&hits, || table(self.format, &hits, &columns))
    }

    /// `more` holds what only `resolve` takes.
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
        let bundle = loaded.knowledge.resolve(&query).map_err(Stop::usage)?;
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
            Format::Table if query.explains => self.say(&(), || bundle.explanation()),
            Format::Table => Ok((answer::pretty(&bundle), Exit::Fine)),
            _ => self.say(&bundle, || bundle.to_markdown()),
        }
    }

    pub(super) fn history(&self, id: &str) -> Answer {
        let loaded = self.load(false)?;
        let entries = loaded.knowledge.history(id, self.at());
        if entries.is_empty() {
            return Err(Stop::no_object(id));
        }
        // The files of a pinned layer, or of another repository, have no commits here.
        let files = entries.iter().filter_map(|entry| entry["file"].as_str());
        let files: Vec<_> = files.filter(|file| name::resolve("", file).is_some()).collect();
        let commits =
            if files.is_empty() { None } else { work_tree::log(&loaded.root, &files).ok() };
        let history = json!({ "id": id, "entries": entries, "commits": commits.as_deref().unwrap_or_default(), "gitAvailable": commits.is_some() });
        self.say(&history, || {
            let versions = table(
                self.format,
                &entries,
                &["id", "version", "authority", "status", "updated", "lifecycle", "file"],
            );
            let commits = commits.filter(|commits| !commits.is_empty());
            commits.iter().fold(versions, |text, commits| {
                text + "\n" + &table(self.format, commits, &["commit", "date", "author", "subject"])
            })
        })
    }

    pub(super) fn diff(&self, from: &str, to: &str, shows_unchanged: bool) -> Answer {
        let side = |text: &str| {
            let bad = |why| {
                Stop::usage(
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
        self.say(&differences, || {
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
            return Err(Stop::no_object(unknown));
        } else if !args.root.is_empty() {
            graph.narrow(&args.root, args.depth);
        }
        self.say(&graph, || match self.format {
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
