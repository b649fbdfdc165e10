//! A layer template: `manifest.yaml` and `documents/`, built in or in a folder.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk,
        text::{
            TextFile,
            data::{self, Fault},
            name,
            yaml::Yaml,
        },
    },
    select::route::Source,
    serve::proposals::{self, change::NewEdge},
};

macro_rules! built_in {
    ($($id:literal: $($document:literal),*;)*) => {
        [$((
            include_str!(concat!("../../../../templates/layers/", $id, "/manifest.yaml")),
            &[$(($document, include_str!(concat!("../../../../templates/layers/", $id, "/documents/", $document)))),*],
        )),*]
    };
}

const MANIFESTS: [&str; 2] = ["manifest.yaml", "manifest.yml"];

type Documents = &'static [(&'static str, &'static str)];

const BUILT_IN: [(&str, Documents); 3] = built_in! {
    "rust": "code.md", "tests.md";
    "typescript": "code.md", "tests.md";
    "python": "code.md", "tests.md";
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    #[serde(rename = "template_id")]
    pub id: String,
    #[serde(skip)]
    pub version: String,
    #[serde(skip)]
    pub is_built_in: bool,
    #[serde(default)]
    pub detect_signals: Signals,
    #[serde(default)]
    pub placeholders: IndexMap<String, Placeholder>,
    #[serde(default)]
    pub seed_documents: Vec<SeedDocument>,
    #[serde(default)]
    pub seed_edges: Vec<SeedEdge>,
    #[serde(default)]
    pub seed_layer_rules: Vec<SeedZone>,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "display_name")]
    _name: Option<IgnoredAny>,
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Signals {
    pub required: Vec<Signal>,
    pub boosters: Vec<Signal>,
    pub confidence_thresholds: Thresholds,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Thresholds {
    pub high: i64,
    pub medium: i64,
}

/// A fact about a repository that speaks for a template, such as a file that exists.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Signal {
    #[serde(rename = "type")]
    pub kind: SignalKind,
    path: Option<String>,
    pub file: Option<String>,
    pub key: Option<String>,
    #[serde(alias = "name")]
    pattern: Option<String>,
    #[serde(default)]
    pub weight: i64,
}

impl Signal {
    /// The path, the glob or the package name that the signal looks for.
    pub fn subject(&self) -> &str {
        self.path.as_deref().or(self.pattern.as_deref()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum SignalKind {
    FileExists,
    DirExists,
    DirStructure,
    PackageDependency,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Placeholder {
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
    pub required: bool,
    pub detect_strategy: Option<Strategy>,
    /// The paths to try. For `package_json_field` they are dotted keys, such as `directories.lib`.
    pub candidates: Vec<String>,
    pub ambiguity_policy: Option<AmbiguityPolicy>,
    pub default: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Strategy {
    FirstMatch,
    ComposerAutoload,
    PackageJsonField,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AmbiguityPolicy {
    First,
    Block,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeedDocument {
    pub doc_id: String,
    pub title: String,
    pub kind: String,
    pub file: String,
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeedEdge {
    source_type: Source,
    pub source_value: String,
    edge_type: Option<String>,
    target_doc_id: String,
    priority: Option<i64>,
    pub when: Option<When>,
}

impl SeedEdge {
    pub fn with(&self, source_value: String) -> NewEdge {
        NewEdge {
            source_type: self.source_type,
            source_value,
            edge_type: self.edge_type.clone(),
            target_doc_id: self.target_doc_id.clone(),
            priority: self.priority,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeedZone {
    pub path_pattern: String,
    pub layer_name: String,
    pub priority: Option<i64>,
    pub when: Option<When>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected `all`, `any`, `not`, or `placeholder` with `operator`")]
pub(super) enum When {
    All { all: Vec<When> },
    Any { any: Vec<When> },
    Not { not: Box<When> },
    Test { placeholder: String, operator: Operator, value: Option<String> },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operator {
    IsNull,
    IsNotNull,
    Equals,
}

/// The value of each placeholder, or `None` if none was found.
pub(super) type Values = BTreeMap<String, Option<String>>;

impl When {
    pub fn holds(&self, values: &Values) -> bool {
        match self {
            Self::All { all } => all.iter().all(|when| when.holds(values)),
            Self::Any { any } => any.iter().any(|when| when.holds(values)),
            Self::Not { not } => !not.holds(values),
            Self::Test { placeholder, operator, value } => {
                let found = values.get(placeholder).and_then(Option::as_ref);
                match operator {
                    Operator::IsNull => found.is_none(),
                    Operator::IsNotNull => found.is_some(),
                    Operator::Equals => found == value.as_ref(),
                }
            }
        }
    }
}

impl Template {
    /// The built-in templates and those in `folders`, by id. Of two with one id, the later wins.
    pub fn all(folders: &[PathBuf]) -> Result<BTreeMap<String, Self>> {
        let mut templates = Vec::new();
        for (manifest, documents) in BUILT_IN {
            let document = |file: &str| {
                Ok(documents
                    .iter()
                    .find(|(name, _)| *name == file)
                    .map_or("", |(_, text)| text)
                    .replace("\r\n", "\n"))
            };
            templates.push(Self {
                is_built_in: true,
                ..Self::parse(
                    &TextFile::decode("manifest.yaml".to_owned(), manifest.into())?,
                    document,
                )?
            });
        }
        for folder in folders {
            let listed = folder
                .read_dir()
                .map_err(|error| Diagnostic::io("read", folder.display(), &error))?;
            let mut roots: Vec<_> = listed
                .flatten()
                .map(|entry| entry.path())
                .chain([folder.clone()])
                .filter_map(|root| {
                    let manifest =
                        MANIFESTS.iter().map(|name| root.join(name)).find(|it| it.is_file())?;
                    Some((root, manifest))
                })
                .collect();
            if roots.is_empty() {
                let error = Diagnostic::new(Code::MissingFile, "this folder has no template")
                    .in_file(disk::shown(folder))
                    .with_hint("put a `manifest.yaml` in it, or in a folder right below it");
                return Err(error.into());
            }
            roots.sort();
            for (root, manifest) in roots {
                let document = |file: &str| {
                    let inside = name::resolve("", file).ok_or_else(|| {
                        proposals::invalid(
                            format!("`{file}` leads out of the template"),
                            "name a file in `documents/`",
                        )
                    })?;
                    Ok(read(&root.join("documents").join(inside))?.text)
                };
                templates.push(Self::parse(&read(&manifest)?, document)?);
            }
        }
        Ok(templates.into_iter().map(|template| (template.id.clone(), template)).collect())
    }

    fn parse(manifest: &TextFile, document: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let yaml = Yaml::parse(manifest)?;
        let invalid = |fault: Fault| {
            Diagnostic::new(Code::InvalidValue, format!("this template is invalid: {fault}"))
                .at(yaml.locate(&fault.path))
                .with_hint(fault.hint().as_deref().unwrap_or("`docs/proposals.md` has the format"))
        };
        let mut template: Self =
            data::read(&proposals::without_nulls(yaml.to_json())).map_err(invalid)?;
        // The version is read as it is written, so that `1.10` is not `1.1`.
        let version = yaml.fields().and_then(|mut fields| fields.get("version")?.as_text());
        let version = version.ok_or_else(|| invalid(Fault::new(&["version"], "it is not text")))?;
        version.clone_into(&mut template.version);
        for seed in &mut template.seed_documents {
            seed.text = document(&seed.file)?;
        }
        Ok(template)
    }
}

fn read(path: &Path) -> Result<TextFile> {
    let bytes =
        std::fs::read(path).map_err(|error| Diagnostic::io("read", path.display(), &error))?;
    Ok(TextFile::decode(disk::shown(path), bytes)?)
}
