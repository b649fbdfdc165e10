//! `permissions.yaml`.

use std::{str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::{Files, Listing},
    item,
};
use crate::{
    base::{
        diagnostic::Diagnostics,
        text::{
            Named,
            data::{self, Invalid},
            yaml::{Fields, Value, Yaml},
        },
    },
    engines::Target,
    model::{Item, Permissions, Tool, Verdict},
};

const FILE: &str = "permissions.yaml";
pub(super) const FILES: [&str; 2] = [FILE, "permissions.yml"];

pub(super) fn load(
    files: &Files<'_>,
    top: &Listing,
    found: &mut Diagnostics,
) -> Option<Arc<Item<Permissions>>> {
    let entry = top.named(&FILES, found)?;
    let file = found.keep(files.text(entry))?;
    let yaml = found.keep(Yaml::parse(&file))?;
    let item = yaml.fields().map(|mut fields| {
        let mut rules = lists(&mut fields, None);
        for target in Target::all() {
            let block = fields.get(target.name).and_then(Value::fields);
            rules.extend(
                block.into_iter().flat_map(|mut block| lists(&mut block, Some(target.name))),
            );
        }
        let mut targeting = item::targeting(&mut fields);
        for (_, block) in &mut targeting.blocks {
            block.retain(|key, _| {
                !Verdict::ALL.iter().any(|verdict| key.eq_ignore_ascii_case(verdict.name()))
            });
        }
        fields.deny_unknown();
        Item { targeting, ..Item::new(FILE.to_owned(), files.origin(entry), Permissions { rules }) }
    });
    found.extend(yaml.into_diagnostics());
    item.map(Arc::new)
}

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct RuleKeys {
    /// Rules such as Bash(git status), for the calls that run without asking
    allow: Option<Vec<Rule>>,
    /// Rules for the calls that a person must confirm
    ask: Option<Vec<Rule>>,
    /// Rules for the calls that are refused
    deny: Option<Vec<Rule>>,
}

/// Takes the `allow`, `ask` and `deny` lists. They apply to `target`, or with `None` to every
/// engine.
fn lists(
    fields: &mut Fields<'_>,
    target: Option<&'static str>,
) -> Vec<(Verdict, Tool, Option<&'static str>)> {
    let mut keys: RuleKeys = fields.read().unwrap_or_default();
    let list = |verdict| {
        let rules = match verdict {
            Verdict::Allow => keys.allow.take(),
            Verdict::Ask => keys.ask.take(),
            Verdict::Deny => keys.deny.take(),
        };
        rules.into_iter().flatten().map(move |rule| (verdict, rule.0, target))
    };
    Verdict::ALL.iter().copied().flat_map(list).collect()
}

struct Rule(Tool);

/// A malformed rule is an error, because it would match nothing and so forbid nothing.
impl FromStr for Rule {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let tool = Tool::new(text);
        if tool.is_rule() {
            return Ok(Self(tool));
        }
        let hint = tool.misspelled_name().map_or_else(
            || "write each rule on its own, as `Tool` or `Tool(scope)`: `WebFetch`, `Bash(git push *)`, `Read(./.env)`".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        Err(Invalid::new(format!("`{tool}` is not a permission rule"), hint))
    }
}

data::scalar!(Rule, { "type": "string" });
