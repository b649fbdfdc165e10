//! Converts Aegis's `aegis-share/` folder into a repo layer. The folder itself stays as it is.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Learner, State, approve,
    change::{Change, NewEdge, Text, unpacked},
    told,
};
use crate::{
    Compiler, Place, Settings,
    diagnostic::{Code, Diagnostic, Result},
    disk::{Folder, Found},
    route::Source,
    text::{TextFile, front_matter, json, name},
};

const FOLDER: &str = "aegis-share";

/// What the conversion wrote, or would write.
#[derive(Debug)]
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
    documents: Vec<Document>,
    edges: Vec<Edge>,
    layer_rules: Vec<Rule>,
    tag_mappings: Vec<Tag>,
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
struct Tag {
    tag: String,
    doc_id: String,
}

struct Reader<'a>(&'a Place, Folder);

impl Reader<'_> {
    fn text(&self, path: &str) -> Result<Option<TextFile>> {
        let (path, shown) = (name::join(FOLDER, path), self.0.show(&name::join(FOLDER, path)));
        match self.1.read(&path).map_err(|error| Diagnostic::io("read", &shown, &error))? {
            Found::File(blob) => Ok(Some(TextFile::decode(shown, blob.bytes)?)),
            Found::Missing => Ok(None),
            Found::Blocked { at, .. } => Err(Diagnostic::new(
                Code::BadLink,
                format!("`{at}` is a symbolic link or the wrong kind of file"),
            )
            .in_file(shown)
            .with_hint("put the file itself there")
            .into()),
        }
    }

    fn json<T: DeserializeOwned + Default>(&self, path: &str) -> Result<T> {
        self.text(path)?.map_or(Ok(T::default()), |file| typed(&file, json::parse(&file)?))
    }

    /// The source tree, which people edit, or else the bundle.
    fn share(&self) -> Result<Share> {
        let listed = self.1.list(&name::join(FOLDER, "source/documents")).unwrap_or_default();
        let mut names: Vec<_> = listed
            .into_iter()
            .filter_map(|(file, _)| file.into_string().ok())
            .filter(|file| name::stem(file, &["md"]).is_some())
            .collect();
        if names.is_empty() {
            return self.json("canonical.json");
        }
        names.sort();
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
            let mut fields = page.front_matter.to_json();
            // YAML takes an id or a title of digits for a number.
            for value in fields
                .as_object_mut()
                .into_iter()
                .flat_map(|fields| fields.values_mut())
                .filter(|value| value.is_number())
            {
                *value = value.to_string().into();
            }
            share
                .documents
                .push(Document { content: page.body.to_owned(), ..typed(&file, fields)? });
        }
        for source in Source::ALL {
            let edges: Vec<Edge> =
                self.json(&format!("source/edges/{}.json", source.edge_type().replace('_', "-")))?;
            share
                .edges
                .extend(edges.into_iter().map(|edge| Edge { source_type: Some(source), ..edge }));
        }
        Ok(share)
    }
}

fn typed<T: DeserializeOwned>(file: &TextFile, data: Value) -> Result<T> {
    let error = |error| {
        Diagnostic::new(Code::InvalidValue, format!("this is not as Aegis writes it: {error}"))
            .in_file(&file.name)
            .with_hint("export it again, or correct it")
    };
    Ok(serde_json::from_value(data).map_err(error)?)
}

impl Share {
    fn changes(self) -> Vec<Change> {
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
        let mut tags = HashMap::<_, Vec<_>>::new();
        for Tag { tag, doc_id } in self.tag_mappings {
            tags.entry(doc_id).or_default().push(tag);
        }
        let documents = self.documents.into_iter().map(|document| {
            Change::NewDoc(Text {
                tags: tags.remove(&document.doc_id).unwrap_or_default(),
                priority: priorities
                    .get(&document.doc_id)
                    .and_then(|counts| *counts.iter().max_by_key(|&(_, count)| count)?.0),
                source_refs: serde_json::from_value(unpacked(&document.source_refs_json))
                    .unwrap_or_default(),
                doc_id: document.doc_id,
                title: document.title,
                kind: document.kind,
                content: Some(document.content),
                source_path: document.source_path,
            })
        });
        let zones =
            self.layer_rules.into_iter().map(|Rule { path_pattern, layer_name, priority }| {
                Change::AddZone { layer_name, path_pattern, priority }
            });
        documents.chain(zones).chain(edges.into_iter().map(Change::AddEdge)).collect()
    }
}

/// What cannot be taken is a warning. A second run finds everything there, and writes nothing.
pub(crate) fn convert(place: &Place, settings: &Settings, is_dry_run: bool) -> Result<Converted> {
    let share = Reader(place, Folder::open(place.root())).share()?;
    if share.documents.is_empty() {
        let error = Diagnostic::new(Code::MissingFile, format!("`{FOLDER}/` has no documents"))
            .in_file(place.show(FOLDER));
        return Err(error
            .with_hint("run Aegis's `share-source-export` or `share-export` first")
            .into());
    }
    let state = if is_dry_run { State::transient()? } else { State::open(settings, place)? };
    approve::recover(place, settings, &state)?;
    let _guard = (!is_dry_run).then(|| approve::lock(place, settings)).transpose()?;
    let survey = Compiler::new(settings.clone()).survey(place)?;
    let learner = Learner::new(place, settings, &state, &survey, None)?;
    let mut editor = learner.editor();
    let mut converted = Converted {
        documents: 0,
        routes: 0,
        zones: 0,
        files: Vec::new(),
        is_written: false,
        diagnostics: Vec::new(),
    };
    for change in share.changes() {
        let (counter, is_there) =
            match &change {
                Change::NewDoc(text) => {
                    let ours = learner.graph.node(&text.doc_id).map(|node| &node.document);
                    let is_there = ours.is_some_and(|ours| {
                        ours.anchor.is_some()
                            || Some(&*ours.body.text)
                                == text.content.as_deref().map(front_matter::trim_blank_lines)
                    });
                    let has_source = text.source_path.is_some() || !text.source_refs.is_empty();
                    if has_source && !is_there && editor.live_anchor(text).is_none() {
                        let warning = Diagnostic::new(
                            Code::NotCarried,
                            format!(
                                "`{}` is a copy, as no single source of it holds this text now",
                                text.doc_id
                            ),
                        );
                        converted.diagnostics.push(warning.with_hint(
                            "to have it read live, give it `source` in place of its text",
                        ));
                    }
                    (&mut converted.documents, is_there)
                }
                Change::AddZone { .. } => (&mut converted.zones, false),
                _ => (&mut converted.routes, false),
            };
        match if is_there { Ok(()) } else { editor.apply(&change) } {
            Ok(()) => *counter += 1,
            Err(error) => converted.diagnostics.push(
                Diagnostic::new(Code::NotImported, format!("cannot {change}: {}", told(&error)))
                    .with_hint("mend it, and run the import again"),
            ),
        }
    }
    editor.add_manifest()?;
    converted.files = editor.changed()?.into_iter().map(|(file, _)| file.path).collect();
    converted.is_written = !is_dry_run && !converted.files.is_empty();
    if converted.is_written { editor.commit(Vec::new()).map(drop) } else { editor.try_out() }?;
    Ok(converted)
}
