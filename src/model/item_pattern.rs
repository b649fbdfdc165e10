//! The names by which a manifest chooses items, such as `skills/review` and `commands/*`.

use std::{fmt, str::FromStr};

use super::{Document, Kind};
use crate::base::text::{
    data::{self, Invalid},
    glob::Pattern,
    name,
};

const DOCUMENTS: &str = "documents";
const KINDS: [&str; 6] = ["skills", "commands", "subagents", "mcp", "hooks", DOCUMENTS];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ItemPattern {
    /// The folder of a kind of item, or `documents`.
    pub kind: &'static str,
    /// A name, or a document's id. `*` stands for any text.
    pub name: String,
}

impl ItemPattern {
    /// The word for the kind `T` in a pattern.
    pub fn kind_of<T: Kind>() -> &'static str {
        if T::NOUN == Document::NOUN { DOCUMENTS } else { T::FOLDER }
    }

    pub fn matches(&self, kind: &str, name: &str) -> bool {
        let by_wildcard = || Pattern::of_wildcards(&self.name.replace('*', "**")).matches(name);
        self.kind == kind && (self.name == name || (self.name.contains('*') && by_wildcard()))
    }
}

impl FromStr for ItemPattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim().trim_end_matches('/');
        let (kind, item) = match text.split_once('/') {
            Some(("agents", item)) => ("subagents", item),
            Some(parts) => parts,
            None if KINDS.contains(&text) => (text, "*"),
            None => {
                let hint = format!("write its kind before it, as in `skills/{text}`");
                return Err(Invalid::new(format!("`{text}` does not name an item"), hint));
            }
        };
        let kind = data::choose("kind of item", kind, KINDS.into_iter(), |kind| kind)?;
        Ok(Self { kind, name: name::composed(item).into_owned() })
    }
}

data::scalar!(ItemPattern, { "type": "string" });

impl fmt::Display for ItemPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
