//! Converts Aegis's `aegis-share/` folder into a repo layer. The folder itself stays as it is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexSet;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    Learner, State,
    change::{Change, NewEdge, SourceRef, Text, unpacked},
    commit,
    editor::Editor,
    told, without_nulls,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{Access, Folder, Kind},
        settings::Settings,
        text::{TextFile, data, front_matter, json, name, yaml::Fields},
    },
    build::pipeline::Compiler,
    layers::{
        place::Place,
        source::{Ignored, ignored, litter::is_litter},
    },
    select::route::{DEFAULT_PRIORITY, Node, Source},
};

const FOLDER: &str = "aegis-share";
const BUNDLE: &str = "canonical.json";
const EXPORT_AGAIN: &str = "export it again, or correct it";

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

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Share {
    format_version: Option<u64>,
    documents: Vec<Document>,
    edges: Vec<Edge>,
    layer_rules: Vec<Rule>,
    tag_mappings: Vec<Mapping>,
}

#[derive(Debug, Deserialize)]
struct Document {
    doc_id: String,
    title: Option<String>,
    kind: Option<String>,
    #[serde(default)]
    content: String,
    source_path: Option<String>,
    #[serde(default)]
    source_refs_json: Value,
}

impl Document {
    fn references(&self) -> Option<Vec<SourceRef>> {
        serde_json::from_value(unpacked(&self.source_refs_json)).ok()
    }
}

#[derive(Debug, Deserialize)]
struct Edge {
    source_type: Option<Source>,
    source_value: String,
    target_doc_id: String,
    priority: Option<i64>,
}

#[derive(Debug, Deserialize)]
struct Rule {
    path_pattern: String,
    layer_name: String,
    priority: Option<i64>,
}

#[derive(Debug, Deserialize)]
struct Mapping {
    tag: String,
    doc_id: String,
    confidence: Option<f64>,
}

/// Reads `aegis-share/`, less what git ignores.
struct Reader<'a>(&'a Place, Folder, Ignored);

impl Reader<'_> {
    fn is_ignored(&self, path: &str) -> Result<bool> {
        let path = name::join(FOLDER, path);
        let Ok(Some(kind)) = self.1.kind(&path) else { return Ok(false) };
        Ok(self.2.contains(&path, kind == Kind::Folder)?)
    }

    fn text(&self, path: &str) -> Result<Option<TextFile>> {
        if self.is_ignored(path)? {
            return Ok(None);
        }
        let path = name::join(FOLDER, path);
        Ok(self.1.read_text(&path, &self.0.show(&path))?)
    }

    fn json<T: DeserializeOwned + Default>(&self, path: &str) -> Result<T> {
        let Some(file) = self.text(path)? else { return Ok(T::default()) };
        typed(&file, json::parse(&file).map_err(|error| error.with_hint(EXPORT_AGAIN))?)
    }

    /// The names in a folder that are not hidden, in order.
    fn names(&self, folder: &str) -> Vec<String> {
        let listed = self.1.list(&name::join(FOLDER, folder)).unwrap_or_default().into_iter();
        let mut names: Vec<_> = listed.filter_map(|(file, _)| file.into_string().ok()).collect();
        names.retain(|file| !file.starts_with('.') && !is_litter(file));
        names.sort();
        names
    }

    /// A warning for each file of the source tree that is not read, such as one with a wrong name.
    fn strays(&self) -> Result<Vec<Diagnostic>> {
        let known = ["documents", "edges", "layer-rules.json", "tag-mappings.json"];
        let paths = ["source", "source/edges", "source/documents"].into_iter().flat_map(|folder| {
            self.names(folder).into_iter().map(move |file| name::join(folder, &file))
        });
        let is_stray = |path: &str| match name::parent(path) {
            "source" => !known.contains(&name::leaf(path)),
            "source/edges" => !Source::ALL.map(edge_file).iter().any(|file| file == path),
            _ => name::stem(path, &["md"]).is_none(),
        };
        let mut warnings = Vec::new();
        for path in paths {
            let (message, hint) = if self.is_ignored(&path)? {
                ("git ignores this, so it is left as it is", ignored::ADVICE)
            } else if is_stray(&path) {
                ("Aegis has no file of this name", "rename it, and run the import again")
            } else {
                continue;
            };
            let file = self.0.show(&name::join(FOLDER, &path));
            warnings
                .push(Diagnostic::new(Code::NotImported, message).in_file(file).with_hint(hint));
        }
        Ok(warnings)
    }

    fn bundle(&self) -> Result<Share> {
        let share: Share = self.json(BUNDLE)?;
        match share.format_version {
            None | Some(1) => Ok(share),
            Some(other) => {
                let message = format!("this bundle has the format {other}, and only 1 is known");
                Err(Diagnostic::new(Code::Unsupported, message)
                    .in_file(self.0.show(&name::join(FOLDER, BUNDLE)))
                    .with_hint("run Aegis's `share-source-export`, or upgrade agent-ctx")
                    .into())
            }
        }
    }

    /// The source tree, which people edit, or else the bundle.
    fn share(&self) -> Result<Share> {
        let mut names = self.names("source/documents");
        names.retain(|file| name::stem(file, &["md"]).is_some());
        if names.is_empty() || self.is_ignored("source/documents")? {
            return self.bundle();
        }
        let mut share = Share {
            layer_rules: self.json("source/layer-rules.json")?,
            tag_mappings: self.json("source/tag-mappings.json")?,
            ..Share::default()
        };
        for file in names
            .iter()
            .filter_map(|file| self.text(&format!("source/documents/{file}")).transpose())
        {
            let file = file?;
            let page = front_matter::split(&file)?;
            // As they are written, so that a title such as `1.10` is not taken for a number.
            let fields = page.front_matter.fields().into_iter().flat_map(Fields::rest);
            let fields = fields.map(|value| {
                let data = value.as_text().map_or_else(|| value.to_json(), Value::from);
                (value.key().to_owned(), data)
            });
            let fields = fields.collect::<Map<_, _>>().into();
            share
                .documents
                .push(Document { content: page.body.to_owned(), ..typed(&file, fields)? });
        }
        for source in Source::ALL {
            let edges: Vec<Edge> = self.json(&edge_file(source))?;
            share
                .edges
                .extend(edges.into_iter().map(|edge| Edge { source_type: Some(source), ..edge }));
        }
        Ok(share)
    }
}

fn edge_file(source: Source) -> String {
    format!("source/edges/{}.json", source.edge_type().replace('_', "-"))
}

fn not_carried(message: String, hint: &str) -> Diagnostic {
    Diagnostic::new(Code::NotCarried, message).with_hint(hint)
}

fn typed<T: DeserializeOwned>(file: &TextFile, fields: Value) -> Result<T> {
    let error = |fault| {
        Diagnostic::new(Code::InvalidValue, format!("this is not as Aegis writes it: {fault}"))
            .in_file(&file.name)
            .with_hint(EXPORT_AGAIN)
    };
    Ok(data::read(&without_nulls(fields)).map_err(error)?)
}

impl Share {
    /// A warning for each thing that a layer cannot say, or reads in another way.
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
                format!("a glob with `!` now takes files from the {what} `{name}`, where it added the others"),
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
        // A document takes the priority that most of its edges have, so that they can stand in it.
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
            Change::NewDoc(Text {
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
            not_carried(format!("`{id}` has tags, and is no document"), "correct its `doc_id`")
        }));

        // A zone has one priority, and takes the best that its rules have.
        let mut ranks = BTreeMap::<_, BTreeSet<_>>::new();
        for rule in &self.layer_rules {
            let rank = rule.priority.unwrap_or(DEFAULT_PRIORITY);
            ranks.entry(rule.layer_name.clone()).or_default().insert(rank);
        }
        warnings.extend(ranks.iter().filter(|(_, ranks)| ranks.len() > 1).map(|(zone, _)| {
            not_carried(
                format!("the rules of `{zone}` differ in priority, and a zone has only one"),
                "it has the lowest number: check that in `routes.yaml`",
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
    /// Applies `change`, unless the layer has it already, and counts it or says why not.
    fn take(&mut self, editor: &mut Editor<'_>, change: &Change) {
        let graph = &editor.learner.graph;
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
        match if is_there { Ok(()) } else { editor.apply(change) } {
            Ok(()) => *counter += 1,
            Err(error) => self.diagnostics.push(
                Diagnostic::new(Code::NotImported, format!("cannot {change}: {}", told(&error)))
                    .with_hint("mend it, and run the import again"),
            ),
        }
    }
}

/// What cannot be taken is a warning. A second run finds everything there, and writes nothing.
pub(crate) fn convert(place: &Place, settings: &Settings, is_dry_run: bool) -> Result<Converted> {
    let reader = Reader(place, Folder::open(place.root()), Ignored::in_place(place.root()));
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
    let learner = Learner::new(place, settings, &state, &loaded, None)?;
    let mut editor = learner.editor();
    let mut converted = Converted { diagnostics: reader.strays()?, ..Converted::default() };
    let changes = share.changes(&mut converted.diagnostics);
    editor.foresee(&changes);
    for change in &changes {
        converted.take(&mut editor, change);
    }
    editor.add_manifest()?;
    converted.files = editor.changed()?.into_iter().map(|(file, _)| file.path).collect();
    converted.is_written = !is_dry_run && !converted.files.is_empty();
    if converted.is_written {
        editor.commit(&lock, Vec::new()).map(drop)
    } else {
        editor.try_out(&lock)
    }?;
    Ok(converted)
}
