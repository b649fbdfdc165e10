//! `permissions.yaml`.

use std::sync::Arc;

use super::files::{Files, Listing};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics},
        text::yaml::{Fields, Value, Yaml},
    },
    engines::Target,
    model::{Item, Permissions, Tool, Verdict},
};

pub(super) const FILES: [&str; 2] = ["permissions.yaml", "permissions.yml"];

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
        let mut targeting = super::targeting(&mut fields);
        for (_, block) in &mut targeting.blocks {
            block.retain(|key, _| {
                !Verdict::ALL.iter().any(|verdict| key.eq_ignore_ascii_case(verdict.name()))
            });
        }
        fields.deny_unknown();
        Item {
            targeting,
            ..Item::new(FILES[0].to_owned(), files.origin(entry), Permissions { rules })
        }
    });
    found.extend(yaml.into_diagnostics());
    item.map(Arc::new)
}

fn lists(
    fields: &mut Fields<'_>,
    target: Option<&'static str>,
) -> Vec<(Verdict, Tool, Option<&'static str>)> {
    let list = |verdict: Verdict| {
        let tools = fields.get(verdict.name()).and_then(|list| list.each(rule));
        tools.into_iter().flatten().map(move |tool| (verdict, tool, target))
    };
    Verdict::ALL.into_iter().flat_map(list).collect()
}

/// A rule that is not quite a tool would match nothing, and so forbid nothing.
fn rule(value: Value<'_>) -> Option<Tool> {
    let tool = Tool::new(value.filled_text()?);
    if tool.is_rule() {
        return Some(tool);
    }
    let hint = tool.slip().map_or_else(
        || "write each rule on its own, as `Tool` or `Tool(scope)`: `WebFetch`, `Bash(git push *)`, `Read(./.env)`".to_owned(),
        |meant| format!("did you mean `{meant}`?"),
    );
    value.reject(Code::InvalidValue, format!("`{tool}` is not a permission rule"), hint)
}
