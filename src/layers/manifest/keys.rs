//! The manifest as it is written.

use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Store;
use crate::{
    base::{
        diagnostic::{Code, Severity},
        text::{
            Named,
            data::{self, Invalid, Spanned, Text},
        },
    },
    engines::Targets,
    model::LayerKind,
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ManifestKeys {
    /// At most one org, and one solution of it
    pub(super) extends: Option<Vec<ExtendsKeys>>,
    /// Where the org comes from, under the key org:NAME
    pub(super) sources: Option<IndexMap<String, Spanned<SourceKeys>>>,
    pub(super) compose: Option<ComposeKeys>,
    /// The engines to build for
    pub(super) targets: Option<Spanned<Targets>>,
    /// The warnings that --strict accepts
    pub(super) allow_warnings: Option<Vec<WarningCode>>,
    /// Compiles the org's decisions that are in force
    pub(super) decisions_cache: Option<bool>,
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
}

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
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ComposeKeys {
    /// Every extended layer, the highest first
    pub precedence: Option<Spanned<Vec<Spanned<LayerKind>>>>,
    /// The layers that give prose
    pub context: Option<Vec<Spanned<LayerKind>>>,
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

pub(super) struct WarningCode(pub Code);

impl WarningCode {
    fn all() -> impl Iterator<Item = Code> + Clone {
        Code::listed().filter(|code| code.severity() == Severity::Warning)
    }
}

impl FromStr for WarningCode {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        data::choose("warning code", name, Self::all(), Code::name).map(Self)
    }
}

data::scalar!(WarningCode, { "enum": WarningCode::all().map(Code::name).collect::<Vec<_>>() });
