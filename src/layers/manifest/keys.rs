//! The manifest as it is written.

use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Allowance, Store};
use crate::{
    base::text::{
        Named,
        data::{self, Invalid, Spanned, Text},
        name,
    },
    engines::{PACKAGE_FORMATS, Targets, package::PackageFormat},
    model::{ItemPattern, KnownStatus, LayerKind},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ManifestKeys {
    /// At most one org, solutions of it, and packages. Within a kind, the lowest precedence first
    pub(super) extends: Option<Vec<Spanned<ExtendsKeys>>>,
    /// Where each comes from, under the key org:NAME or package:NAME
    pub(super) sources: Option<IndexMap<String, Spanned<SourceKeys>>>,
    pub(super) compose: Option<ComposeKeys>,
    /// The engines to build for
    pub(super) targets: Option<Spanned<Targets>>,
    /// The warnings that --strict accepts: a code, or CODE:ITEM for one item, as in leaked:skills/deploy
    pub(super) allow_warnings: Option<Vec<Allowance>>,
    /// Globs of the folders whose own .agent/ is a layer for that folder alone
    pub(super) members: Option<Vec<Spanned<Text>>>,
    /// Symbolic links and pointer files that stay as they are, each with the path that it leads to
    pub(super) links: Option<IndexMap<String, Spanned<Text>>>,
    /// Writes no empty context file. With one target and no org, members get no copy of the settings
    pub(super) minimal: Option<bool>,
    /// Compiles the org's decisions that are in force
    pub(super) decisions_cache: Option<bool>,
    /// The folder of this place's own decision records, such as docs/adr
    pub(super) decisions: Option<Spanned<Text>>,
    /// The known status, such as accepted, that each unusual one of those records stands for
    pub(super) decision_statuses: Option<IndexMap<String, KnownStatus>>,
    pub(super) budget: Option<BudgetKeys>,
    /// Where on-demand documents are kept
    pub(super) store: Option<Store>,
    /// Registers `agent-ctx serve` with every target
    pub(super) serve: Option<bool>,
    /// With native, no engine calls `agent-ctx hook`
    pub(super) guards: Option<GuardMode>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename = "way of guarding", rename_all = "lowercase")]
pub(super) enum GuardMode {
    Runner,
    Native,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExtendsKeys {
    /// The name of the org
    #[serde(default, deserialize_with = "data::present")]
    pub org: Option<Spanned<String>>,
    /// A folder under the org's solutions/
    #[serde(default, deserialize_with = "data::present")]
    pub solution: Option<Spanned<String>>,
    /// The name of a package
    #[serde(default, deserialize_with = "data::present")]
    pub package: Option<Spanned<String>>,
    /// Takes only these items of the package, such as skills/review and commands/*
    #[serde(default, deserialize_with = "data::present")]
    pub only: Option<Vec<ItemPattern>>,
    /// Goes before the name of each item of the package
    pub prefix: Option<Spanned<String>>,
    /// Lets the package's hooks and servers run, and its allow rules hold
    pub trust: Option<bool>,
    /// How the package is laid out. By default, the first format that fits
    pub format: Option<FormatName>,
    /// The entry of a marketplace
    pub plugin: Option<String>,
}

/// An org's `packages.yaml`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct PackageListKeys {
    /// The packages that every place gets
    pub(super) packages: Option<Vec<Spanned<ListedKeys>>>,
    /// Patterns of the URLs from which a place may add packages. By default, any
    #[serde(default, deserialize_with = "data::present")]
    pub(super) allow: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListedKeys {
    /// Its name
    #[serde(alias = "name")]
    pub package: Spanned<String>,
    /// A git URL with no credential
    pub repo: Spanned<String>,
    /// The full SHA of a commit
    #[serde(rename = "ref", alias = "commit")]
    pub reference: Spanned<String>,
    /// Its folder in the repository
    pub subdir: Option<Spanned<String>>,
    /// Takes only these items, such as skills/review and commands/*
    #[serde(default, deserialize_with = "data::present")]
    pub only: Option<Vec<ItemPattern>>,
    /// Goes before the name of each item
    pub prefix: Option<Spanned<String>>,
    /// Lets its hooks and servers run, and its allow rules hold
    pub trust: Option<bool>,
    /// How it is laid out. By default, the first format that fits
    pub format: Option<FormatName>,
    /// The entry of a marketplace
    pub plugin: Option<String>,
}

pub(super) struct FormatName(pub &'static PackageFormat);

impl FromStr for FormatName {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        data::choose("format", name, PACKAGE_FORMATS.iter(), |format| format.name).map(Self)
    }
}

data::scalar!(FormatName, { "enum": PACKAGE_FORMATS.iter().map(|it| it.name).collect::<Vec<_>>() });

/// A word of `precedence` or `context`: all layers of a kind, or one such as `solution:security`.
pub(super) struct LayerWord {
    pub kind: LayerKind,
    pub name: Option<String>,
}

impl FromStr for LayerWord {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (kind, own) =
            text.split_once(':').map_or((text, None), |(kind, own)| (kind, Some(own)));
        let kind = data::choose("layer", kind.trim(), LayerKind::ALL.iter().copied(), Named::name)?;
        Ok(Self { kind, name: own.map(|own| name::composed(own.trim()).into_owned()) })
    }
}

data::scalar!(LayerWord, { "type": "string", "pattern": "^(repo|org|solution|package)(:.+)?$" });

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{ "required": ["repo", "ref"] }, { "required": ["path"] }]))]
pub(super) struct SourceKeys {
    /// A git URL with no credential
    pub repo: Option<Spanned<String>>,
    /// A tag, a branch or a full SHA
    #[serde(rename = "ref")]
    pub reference: Option<Spanned<String>>,
    /// A folder, from the top of the place
    pub path: Option<Spanned<Text>>,
    /// The folder of the repository that holds the layer
    pub subdir: Option<Spanned<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ComposeKeys {
    /// Every extended layer, the highest first
    pub precedence: Option<Spanned<Vec<Spanned<LayerWord>>>>,
    /// The layers that give prose
    pub context: Option<Vec<Spanned<LayerWord>>>,
    /// The items that this place declines, such as mcp/handbook
    pub exclude: Option<Vec<Spanned<ItemPattern>>>,
    pub skills: Option<SkillsKeys>,
    /// Compiles only what this role may read. "*" is every reader
    #[serde(default, deserialize_with = "data::present")]
    pub role: Option<Spanned<Text>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SkillsKeys {
    /// The skills that this place declines
    pub exclude: Option<Vec<Spanned<Text>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BudgetKeys {
    /// The largest size of a context file
    pub bytes: Spanned<Bytes>,
    /// What happens to a larger one
    pub overflow: Option<Overflow>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Overflow {
    Fail,
    Store,
}

pub(super) struct Bytes(pub usize);

impl FromStr for Bytes {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        data::whole_number(text, "bytes", "bytes", u32::MAX).map(|bytes| Self(bytes as usize))
    }
}

data::scalar!(Bytes, { "type": "integer", "minimum": 1 });
