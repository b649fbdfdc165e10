//! Reads Aegis's files: the tree `source/` that people edit, or the bundle `canonical.json`.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{Folder, Kind},
        text::{TextFile, data, front_matter, json, name, yaml::Fields},
    },
    layers::{
        place::Place,
        source::{Ignored, ignored, litter::is_litter},
    },
    select::route::Source,
    serve::proposals::{change::SourceRef, without_nulls},
};

pub(super) const FOLDER: &str = "aegis-share";
pub(super) const BUNDLE: &str = "canonical.json";
const EXPORT_AGAIN: &str = "export it again, or correct it";

/// The knowledge in `aegis-share/`, in the shape of Aegis's `canonical.json`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Share {
    format_version: Option<u64>,
    pub documents: Vec<Document>,
    pub edges: Vec<Edge>,
    pub layer_rules: Vec<Rule>,
    pub tag_mappings: Vec<Mapping>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Document {
    pub doc_id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    #[serde(default)]
    pub content: String,
    pub source_path: Option<String>,
    #[serde(default)]
    source_refs_json: Value,
}

impl Document {
    /// The document's source references. `None` if they are malformed.
    pub fn references(&self) -> Option<Vec<SourceRef>> {
        SourceRef::parse_list(&self.source_refs_json).ok()
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Edge {
    pub source_type: Option<Source>,
    pub source_value: String,
    pub target_doc_id: String,
    pub priority: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    pub path_pattern: String,
    pub layer_name: String,
    pub priority: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Mapping {
    pub tag: String,
    pub doc_id: String,
    pub confidence: Option<f64>,
}

/// Reads the files in `aegis-share/` that git does not ignore.
pub(super) struct Reader<'a> {
    place: &'a Place,
    folder: Folder,
    ignored: Ignored,
}

impl<'a> Reader<'a> {
    pub fn new(place: &'a Place) -> Self {
        Self { place, folder: Folder::open(place.root()), ignored: Ignored::in_place(place.root()) }
    }

    pub fn is_ignored(&self, path: &str) -> Result<bool> {
        let path = name::join(FOLDER, path);
        let Ok(Some(kind)) = self.folder.kind(&path) else { return Ok(false) };
        Ok(self.ignored.contains(&path, kind == Kind::Folder)?)
    }

    fn text(&self, path: &str) -> Result<Option<TextFile>> {
        if self.is_ignored(path)? {
            return Ok(None);
        }
        let path = name::join(FOLDER, path);
        Ok(self.folder.read_text(&path, &self.place.show(&path))?)
    }

    fn json<T: DeserializeOwned + Default>(&self, path: &str) -> Result<T> {
        let Some(file) = self.text(path)? else { return Ok(T::default()) };
        typed(&file, json::parse(&file).map_err(|error| error.with_hint(EXPORT_AGAIN))?)
    }

    /// The sorted names in `folder`, without hidden files and editors' leftovers.
    fn names(&self, folder: &str) -> Vec<String> {
        let listed = self.folder.list(&name::join(FOLDER, folder)).unwrap_or_default().into_iter();
        let mut names: Vec<_> = listed.filter_map(|(file, _)| file.into_string().ok()).collect();
        names.retain(|file| !file.starts_with('.') && !is_litter(file));
        names.sort();
        names
    }

    /// A warning for each file of the source tree that is not read, such as one with a wrong name.
    pub fn strays(&self) -> Result<Vec<Diagnostic>> {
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
            let file = self.place.show(&name::join(FOLDER, &path));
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
                    .in_file(self.place.show(&name::join(FOLDER, BUNDLE)))
                    .with_hint("run Aegis's `share-source-export`, or upgrade agent-ctx")
                    .into())
            }
        }
    }

    /// Reads `source/`, which people edit. If that has no documents, reads the bundle instead.
    pub fn share(&self) -> Result<Share> {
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
            // Scalars are read as they are written, so that a title such as `1.10` is not taken for
            // a number.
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

fn typed<T: DeserializeOwned>(file: &TextFile, fields: Value) -> Result<T> {
    let error = |fault| {
        Diagnostic::new(Code::InvalidValue, format!("this is not as Aegis writes it: {fault}"))
            .in_file(&file.name)
            .with_hint(EXPORT_AGAIN)
    };
    Ok(data::read(&without_nulls(fields)).map_err(error)?)
}
