//! The values that a document's front matter and `routes.yaml` have in common.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::everyday;
use crate::{
    base::text::{
        data::{self, Invalid, OneOrMore, Text, TextOrList},
        glob,
    },
    model::{Routing, derived_id, opencontext::Ref},
};

/// A normalized document id: `ADR 001` is read as `adr-001`.
pub(super) struct DocumentId(pub String);

impl FromStr for DocumentId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        everyday::id_of(text).map(Self).ok_or_else(|| {
            let hint = format!(
                "use letters, digits, `-` and `_`, with dots between the parts, as in `{}`",
                derived_id(&text.replace('.', "/"))
            );
            Invalid::new(format!("`{text}` cannot be an id"), hint)
        })
    }
}

data::scalar!(DocumentId, { "type": "string" });

/// The id of a document that another one needs, perhaps with a version, as in `money@2`.
pub(super) struct Dependency(String);

impl FromStr for Dependency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Ref::try_from(everyday::link_of(text)) {
            Ok(link) => Ok(Self(link.to_string())),
            Err(_) => text.parse().map(|DocumentId(id)| Self(id)),
        }
    }
}

data::scalar!(Dependency, { "type": "string" });

struct Glob(String);

impl FromStr for Glob {
    type Err = Invalid;

    fn from_str(pattern: &str) -> Result<Self, Invalid> {
        match glob::check(pattern) {
            Ok(()) => Ok(Self(pattern.to_owned())),
            Err(why) => Err(Invalid::new(
                format!("`{pattern}` is not a glob: {why}"),
                "write it from the top of the place, in quotes, as in `\"src/**/*.{ts,js}\"`",
            )),
        }
    }
}

data::scalar!(Glob, { "type": "string" });

/// Globs in a list, or in one text with commas between them.
#[derive(Default, JsonSchema)]
#[schemars(with = "TextOrList<Glob>", description = "")]
pub(super) struct Globs(pub Vec<String>);

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let globs: Vec<Glob> = match TextOrList::deserialize(deserializer)? {
            TextOrList::Text(text) => {
                let parsed: Result<_, _> = glob::split(&text).map(str::parse).collect();
                parsed.map_err(Invalid::into_error)?
            }
            TextOrList::List(globs) => globs,
        };
        Ok(Self(globs.into_iter().map(|glob| glob.0).collect()))
    }
}

/// Appends the three lists to those of `routing`.
pub(super) fn extend(
    routing: &mut Routing,
    zones: Option<OneOrMore<Text>>,
    commands: Option<OneOrMore<Text>>,
    depends_on: Option<OneOrMore<Dependency>>,
) {
    routing.zones.extend(zones.into_iter().flat_map(|list| list.0).map(|it| it.trimmed()));
    routing.commands.extend(commands.into_iter().flat_map(|list| list.0).map(|it| it.trimmed()));
    routing.depends_on.extend(depends_on.into_iter().flat_map(|list| list.0).map(|it| it.0));
}
