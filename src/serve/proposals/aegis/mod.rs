//! Converts Aegis's `aegis-share/` folder into a repo layer. The folder itself stays as it is.

mod read;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexSet;

use super::{
    State, Workspace,
    change::{Change, DocumentText, NewEdge},
    commit,
    editor::Editor,
    one_line,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::Access,
        settings::Settings,
        text::front_matter,
    },
    build::pipeline::Compiler,
    layers::{place::Place, source::ignored},
    select::route::{DEFAULT_PRIORITY, Node, Source},
};
use read::{BUNDLE, Document, FOLDER, Mapping, Reader, Rule, Share};

/// What the conversion wrote, or would write.
#[derive(Debug, Default)]
pub(crate) struct Converted {
    pub documents: usize,
    pub routes: usize,
    pub zones: usize,
    pub files: Vec<String>,
    pub is_written: bool,
    pub diagnostics: Vec<Diagnostic>,
}

fn not_carried(message: String, hint: &str) -> Diagnostic {
    Diagnostic::new(Code::NotCarried, message).with_hint(hint)
}

impl Share {
    /// A warning for each setting that a layer cannot express, or gives another meaning.
    fn losses(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        if self.tag_mappings.iter().any(|tag| tag.confidence.is_some_and(|it| it < 1.0)) {
            warnings.push(not_carried(
                "some tags have a confidence below 1, and here all tags count alike".to_owned(),
                "remove the doubtful ones from `tags`",
            ));
        }
        let paths = self.edges.iter().filter(|edge| edge.source_type == Some(Source::Path));
        let paths = paths.map(|edge| (("document", &edge.target_doc_id), &edge.source_value));
        let zones = self.layer_rules.iter().map(|it| (("zone", &it.layer_name), &it.path_pattern));
        let mut globs = BTreeMap::<_, Vec<_>>::new();
        for (owner, glob) in paths.chain(zones) {
            globs.entry(owner).or_default().push(glob);
        }
        globs.retain(|_, globs| globs.len() > 1 && globs.iter().any(|it| it.starts_with('!')));
        warnings.extend(globs.keys().map(|(what, name)| {
            not_carried(
                format!(
                    "a glob with `!` now takes files from the {what} `{name}`; in Aegis it added \
                     every file that it does not match"
                ),
                "check its globs with `agent-ctx route --explain`",
            )
        }));
        let is_garbled = |document: &&Document| document.references().is_none();
        warnings.extend(self.documents.iter().filter(is_garbled).map(
            |Document { doc_id, .. }| {
                not_carried(
                    format!("the `source_refs_json` of `{doc_id}` is not a list of references"),
                    "to have it read live, give it `source` in place of its text",
                )
            },
        ));
        warnings
    }

    fn changes(self, warnings: &mut Vec<Diagnostic>) -> Vec<Change> {
        warnings.extend(self.losses());
        let edges = self.edges.into_iter().map(|edge| NewEdge {
            source_type: edge.source_type.unwrap_or(Source::Path),
            source_value: edge.source_value,
            edge_type: None,
            target_doc_id: edge.target_doc_id,
            priority: edge.priority,
        });
        let edges: Vec<_> = edges.collect();
        // A document takes the most common priority of its edges. Those edges then fit in its front
        // matter, and need no entry in `routes.yaml`.
        let mut priorities = HashMap::<_, BTreeMap<_, usize>>::new();
        for edge in &edges {
            let owner = if edge.source_type == Source::Doc {
                &edge.source_value
            } else {
                &edge.target_doc_id
            };
            *priorities.entry(owner.clone()).or_default().entry(edge.priority).or_default() += 1;
        }
        let mut tags = BTreeMap::<_, IndexSet<_>>::new();
        for Mapping { tag, doc_id, .. } in self.tag_mappings {
            tags.entry(doc_id).or_default().insert(tag);
        }
        let documents = self.documents.into_iter().map(|document| {
            Change::NewDoc(DocumentText {
                tags: tags.remove(&document.doc_id).into_iter().flatten().collect(),
                priority: priorities
                    .get(&document.doc_id)
                    .and_then(|counts| *counts.iter().max_by_key(|&(_, count)| count)?.0),
                source_refs: document.references().unwrap_or_default(),
                doc_id: document.doc_id,
                title: document.title,
                kind: document.kind,
                content: Some(document.content),
                source_path: document.source_path,
            })
        });
        let mut changes: Vec<_> = documents.collect();
        warnings.extend(tags.keys().map(|id| {
            not_carried(
                format!("`{id}` has tags, but no document has this id"),
                "correct its `doc_id`",
            )
        }));

        // A zone has a single priority, so it takes the lowest number among its rules.
        let mut ranks = BTreeMap::<_, BTreeSet<_>>::new();
        for rule in &self.layer_rules {
            let rank = rule.priority.unwrap_or(DEFAULT_PRIORITY);
            ranks.entry(rule.layer_name.clone()).or_default().insert(rank);
        }
        warnings.extend(ranks.iter().filter(|(_, ranks)| ranks.len() > 1).map(|(zone, _)| {
            not_carried(
                format!("the rules of `{zone}` differ in priority, and a zone has only one"),
                "the zone got the lowest number: check it in `.agent/routes.yaml`",
            )
        }));
        changes.extend(self.layer_rules.into_iter().map(
            |Rule { path_pattern, layer_name, .. }| {
                let priority = ranks[&layer_name].first().copied();
                Change::AddZone { layer_name, path_pattern, priority }
            },
        ));
        changes.extend(edges.into_iter().map(Change::AddEdge));
        changes
    }
}

impl Converted {
    /// Applies `change` unless the layer has it already, and counts it. A failure becomes a
    /// warning.
    fn apply(&mut self, editor: &mut Editor<'_>, change: &Change) {
        let graph = &editor.workspace.graph;
        let (counter, is_there) = match change {
            Change::NewDoc(text) => {
                let content = text.content.as_deref().unwrap_or_default().replace("\r\n", "\n");
                let is_there = graph.node(&text.doc_id).is_some_and(|Node { document, .. }| {
                    document.anchor.is_some()
                        || document.body.text == front_matter::trim_blank_lines(&content)
                });
                let has_source = text.source_path.is_some() || !text.source_refs.is_empty();
                if has_source && !is_there && editor.live_anchor(text).is_none() {
                    let id = &text.doc_id;
                    self.diagnostics.push(not_carried(
                        format!("`{id}` is a copy, as no single source of it holds this text now"),
                        "to have it read live, give it `source` in place of its text",
                    ));
                }
                (&mut self.documents, is_there)
            }
            Change::AddZone { layer_name, path_pattern, .. } => {
                let zone = graph.zones.get(layer_name);
                (&mut self.zones, zone.is_some_and(|(zone, _)| zone.paths.contains(path_pattern)))
            }
            _ => (&mut self.routes, false),
        };
        let outcome = if is_there { Ok(()) } else { editor.apply(change) };
        match outcome {
            Ok(()) => *counter += 1,
            Err(error) => self.diagnostics.push(
                Diagnostic::new(
                    Code::NotImported,
                    format!("cannot {change}: {}", one_line(&error)),
                )
                .with_hint("correct it in `aegis-share/`, and run the import again"),
            ),
        }
    }
}

/// Converts `aegis-share/`, with a warning for each item that cannot be imported. A second run
/// finds everything in the layer already, and writes nothing.
pub(crate) fn convert(place: &Place, settings: &Settings, is_dry_run: bool) -> Result<Converted> {
    let reader = Reader::new(place);
    let share = reader.share()?;
    if share.documents.is_empty() {
        if reader.is_ignored(BUNDLE)? || reader.is_ignored("source/documents")? {
            let message =
                format!("git ignores the documents in `{FOLDER}/`, so they are not imported");
            let error = Diagnostic::new(Code::Refused, message).in_file(place.show(FOLDER));
            return Err(error.with_hint(ignored::ADVICE).into());
        }
        let error = Diagnostic::new(Code::MissingFile, format!("`{FOLDER}/` has no documents"))
            .in_file(place.show(FOLDER));
        return Err(error
            .with_hint("run Aegis's `share-source-export` or `share-export` first")
            .into());
    }
    let (lock, state) = if is_dry_run {
        (place.lock(Access::Read, settings)?, State::transient()?)
    } else {
        let state = State::open(settings, place)?;
        (commit::lock(place, settings, &state)?, state)
    };
    let loaded =
        Compiler::new(settings.clone()).load_with_overlay(place, &lock, BTreeMap::new())?;
    let workspace = Workspace::new(place, settings, &state, &loaded, None)?;
    let mut editor = workspace.editor();
    let mut converted = Converted { diagnostics: reader.strays()?, ..Converted::default() };
    let changes = share.changes(&mut converted.diagnostics);
    editor.precompute_cycles(&changes);
    for change in &changes {
        converted.apply(&mut editor, change);
    }
    editor.add_manifest()?;
    converted.files = editor.changed()?.into_iter().map(|(file, _)| file.path).collect();
    converted.is_written = !is_dry_run && !converted.files.is_empty();
    if converted.is_written {
        editor.commit(&lock, Vec::new())?;
    } else {
        editor.validate(&lock)?;
    }
    Ok(converted)
}
