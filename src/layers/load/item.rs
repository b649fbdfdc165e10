//! The keys that several kinds of item have: `name`, `targets`, a label, and lists of tools.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::everyday;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::{
            data::{self, Invalid, OneOrMore, Spanned, Text, TextOrList},
            name,
            spelling::typo_of,
            yaml::{Fields, Value, Yaml},
        },
    },
    engines::{Links, Target, Targets},
    model::{
        Targeting, Tool,
        opencontext::{Dialect, Label, Status},
        split_tool_list,
    },
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NameKey {
    /// By default, the name of its file or folder
    name: Option<Spanned<String>>,
}

/// Takes the item's `name`. `default` is the name of its file or folder.
pub(super) fn name(
    fields: &mut Fields<'_>,
    default: &str,
    found: &mut Diagnostics,
) -> Option<String> {
    let (written, yaml) = (fields.read::<NameKey>()?.name, fields.yaml());
    let name = match &written {
        Some(written) => yaml.name(written)?,
        None => found.keep(name::check_visible(default).map(|()| default).map_err(|why| {
            Diagnostic::new(Code::InvalidName, format!("`{default}` cannot be a name: {why}"))
                .in_file(yaml.file_name())
                .with_hint(name::ADVICE)
        }))?,
    };
    Some(name::composed(name).into_owned())
}

/// Returns `path` if each of its parts is a portable name. An error is located at `written`, the
/// value that contains it.
pub(super) fn portable_path(
    yaml: &Yaml<'_>,
    written: &Spanned<String>,
    path: &str,
) -> Option<String> {
    match path.split('/').try_for_each(name::check_visible) {
        Ok(()) => Some(name::composed(path).into_owned()),
        Err(why) => {
            let message = format!("`{path}` cannot be a path: {why}");
            yaml.reject(written, Code::InvalidName, message, name::ADVICE)
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct LockedKey {
    /// If true, a higher layer must not replace or exclude it
    locked: Option<bool>,
}

/// Takes `locked`.
pub(super) fn is_locked(fields: &mut Fields<'_>) -> bool {
    let key = fields.read::<LockedKey>();
    fields.refuse_near_miss("locked", |_| false);
    key.is_some_and(|key| key.locked == Some(true))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TargetsKey {
    /// The engines that get it. By default, all
    #[serde(default, deserialize_with = "data::present")]
    targets: Option<Targets>,
    /// The paths at which engines had it before import. They get it there, and nowhere else
    keep_at: Option<OneOrMore<Home>>,
}

/// A path at which some engine reads an item.
struct Home(String);

impl FromStr for Home {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let can_hold = |path: &String| {
            Target::could_write(path) || Target::could_write(&name::join(path, super::skill::PAGE))
        };
        let path = name::resolve("", &name::composed(text));
        path.filter(|path| can_hold(path) && Links::input_at(path).is_some()).map(Self).ok_or_else(
            || {
                let hint =
                    "name a file or a skill's folder that an engine reads, or remove `keep_at`";
                Invalid::new(format!("no engine reads an item at `{text}`"), hint)
            },
        )
    }
}

data::scalar!(Home, { "type": "string" });

/// Takes `targets`, and the block of each engine.
pub(super) fn targeting(fields: &mut Fields<'_>) -> Targeting {
    let (targets, homes) =
        fields.read::<TargetsKey>().map(|it| (it.targets, it.keep_at)).unwrap_or_default();
    let block = |target: Target| {
        let keys = fields.get(target.name)?.fields()?.rest();
        Some((target.name, keys.map(|value| (value.key().to_owned(), value.to_json())).collect()))
    };
    Targeting {
        targets: targets.map(|targets| targets.0.iter().map(|target| target.name).collect()),
        blocks: Target::all().filter_map(block).collect(),
        homes: homes.into_iter().flat_map(|it| it.0).map(|home| home.0).collect(),
        is_in_place: false,
    }
}

/// Whether `value` is the name of an engine, or a list.
pub(super) fn names_target(value: Value<'_>) -> bool {
    value.is_like(Target::all().map(|target| target.name)) || value.to_json().is_array()
}

/// Takes an item's label. The Agent Skills format keeps keys that it does not define under
/// `metadata`, so a label there counts too.
pub(super) fn label(fields: &mut Fields<'_>, dialect: Dialect) -> Label {
    let label = Label::read(fields, dialect);
    let metadata = fields.clone().take("metadata").filter(|value| value.is_map());
    match metadata.and_then(Value::fields) {
        Some(mut metadata) => label.stricter(&Label::read(&mut metadata, Dialect::Data)),
        None => label,
    }
}

/// Whether front matter has `draft: true`, as site generators write it.
pub(super) fn says_draft(fields: &Fields<'_>) -> bool {
    fields.clone().take("draft").and_then(Value::as_text) == Some("true")
}

/// Takes the label of an item that is not a document. Also returns whether the item is held back,
/// as by `status: draft` or `delivery: never`.
pub(super) fn label_and_status(fields: &mut Fields<'_>, dialect: Dialect) -> (Label, bool) {
    let label = label(fields, dialect);
    // Skills have statuses such as `preview`, which say nothing about being in force.
    let status = fields.get("status").and_then(|value| match dialect {
        Dialect::Ours => everyday::known_status(value),
        _ => everyday::status_of(value.as_text()?),
    });
    fields.refuse_near_miss("status", everyday::is_like_status);
    let is_never = fields.clone().take("delivery").is_some_and(|value| value.is_like(["never"]));
    (
        label,
        is_never || says_draft(fields) || status.is_some_and(|status| status != Status::Approved),
    )
}

/// Tools in a list, or in one text.
#[derive(Deserialize, JsonSchema)]
#[serde(from = "TextOrList<Text>")]
#[schemars(with = "TextOrList<Text>", description = "")]
pub(crate) struct Tools(pub Vec<Tool>);

impl From<TextOrList<Text>> for Tools {
    fn from(written: TextOrList<Text>) -> Self {
        Self(match written {
            TextOrList::Text(text) => split_tool_list(&text),
            TextOrList::List(texts) => texts.iter().flat_map(|it| split_tool_list(it)).collect(),
        })
    }
}

/// The tools of a skill or a command.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct ToolKeys {
    /// The tools that it may use without asking
    pub allowed_tools: Option<Tools>,
    /// The tools that it must not use
    pub disallowed_tools: Option<Tools>,
}

/// The remaining keys, which are passed to engines as they are. A misspelled restriction is an
/// error, because it would restrict nothing. A misspelled `allowed-tools` merely grants nothing,
/// and is reported with `code`.
pub(super) fn unread(
    mut fields: Fields<'_>,
    code: Code,
) -> serde_json::Map<String, serde_json::Value> {
    let all = fields.clone().rest();
    for value in fields.take_if(|value| typo_of(value.key(), ["allowed-tools"]).is_some()) {
        let message = format!("unknown key `{}`", value.key());
        value.reject_key(code, message, "did you mean `allowed-tools`?");
    }
    fields.refuse_near_miss("targets", names_target);
    fields.refuse_near_miss("disallowed-tools", |_| false);
    fields.refuse_near_miss("disable-model-invocation", |_| false);
    // An engine ignores a switch that is written as text, such as `"true"` or `yes`.
    let says = |value: Value<'_>, words: [&str; 3]| {
        value.as_text().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text)))
    };
    let json = |value: Value<'_>| match value.key() {
        "disable-model-invocation" | "user-invocable" if says(value, ["true", "yes", "on"]) => {
            true.into()
        }
        "disable-model-invocation" | "user-invocable" if says(value, ["false", "no", "off"]) => {
            false.into()
        }
        _ => value.to_json(),
    };
    all.map(|value| (value.key().to_owned(), json(value))).collect()
}
