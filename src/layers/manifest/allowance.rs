//! An entry of `allow_warnings`: a code, and perhaps the one item for which it is accepted.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::base::{
    diagnostic::{Code, Diagnostic, Severity},
    text::{
        Named,
        data::{self, Invalid},
        name,
    },
};

#[derive(Debug, Clone)]
pub(crate) struct Allowance {
    code: Code,
    /// The end of the item's path, such as `skills/deploy`. The file's extension may be left out.
    item: Option<String>,
}

impl Allowance {
    fn codes() -> impl Iterator<Item = Code> + Clone {
        Code::listed().filter(|code| code.severity() == Severity::Warning)
    }

    pub fn of(code: Code) -> Self {
        Self { code, item: None }
    }

    pub fn covers_all(&self, code: Code) -> bool {
        self.item.is_none() && self.code.name() == code.name()
    }

    pub fn covers(&self, found: &Diagnostic) -> bool {
        let names = |item: &String| {
            let file = format!("/{}", found.file().unwrap_or_default().replace(':', "/"));
            let stem = name::stem(&file, &["md", "yaml", "yml"]).unwrap_or(&file);
            let item = format!("/{}", item.trim_start_matches("documents/"));
            [&file, stem].iter().any(|path| path.ends_with(&item))
                || (item.contains("skills/") && file.contains(&format!("{item}/")))
                || file.contains(&format!("/skills{item}/"))
        };
        self.code.name() == found.kind().name() && self.item.as_ref().is_none_or(names)
    }
}

impl FromStr for Allowance {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (code, item) = text.trim().split_once([':', ' ']).unwrap_or((text.trim(), ""));
        let code = data::choose("warning code", code, Self::codes(), Code::name)?;
        let item = name::composed(item.trim().trim_end_matches('/')).into_owned();
        Ok(Self { code, item: Some(item).filter(|item| !item.is_empty()) })
    }
}

/// With a space after the colon, YAML reads the entry as a map.
impl<'de> Deserialize<'de> for Allowance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => Some(text),
            Value::Object(map) if map.len() == 1 => {
                map.iter().find_map(|(code, item)| Some(format!("{code}:{}", item.as_str()?)))
            }
            _ => None,
        };
        let hint = "write a code such as `leaked`, or `leaked:skills/deploy` for one item";
        let text = text.ok_or_else(|| Invalid::new("this is no warning code", hint));
        text.and_then(|text| text.parse()).map_err(Invalid::into_error)
    }
}

data::described!(Allowance, {
    "anyOf": [
        { "enum": Allowance::codes().map(Code::name).collect::<Vec<_>>() },
        { "type": "string", "pattern": "^[a-z-]+:.+$" },
        { "type": "object", "minProperties": 1, "maxProperties": 1 },
    ]
});
