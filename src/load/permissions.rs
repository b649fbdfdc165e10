//! `permissions.yaml`.

use std::sync::Arc;

use super::files::{Files, Listing};
use crate::{
    diagnostic::{Code, Diagnostics},
    model::{Item, Permissions, Tool, Verdict, split_tool_list},
    text::yaml::{Value, Yaml},
};

pub(super) const FILES: [&str; 2] = ["permissions.yaml", "permissions.yml"];

/// Names count letter for letter, so one of these in another case is a slip and no new tool.
#[rustfmt::skip]
const COMMON_TOOLS: [&str; 10] =
    ["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "WebSearch", "Skill", "Agent"];

pub(super) fn load(
    files: &Files<'_>,
    top: &Listing,
    found: &mut Diagnostics,
) -> Option<Arc<Item<Permissions>>> {
    let entry = top.named(&FILES, found)?;
    let file = found.keep(files.text(entry))?;
    let yaml = found.keep(Yaml::parse(&file))?;
    let item = yaml.fields().map(|mut fields| {
        let mut rules = Vec::new();
        for verdict in Verdict::ALL {
            let tools = fields.get(verdict.name()).and_then(|list| list.each(rule));
            rules.extend(tools.into_iter().flatten().map(|tool| (verdict, tool)));
        }
        let reach = super::reach(&mut fields);
        fields.deny_unknown();
        Item {
            name: FILES[0].to_owned(),
            origin: files.origin(entry),
            reach,
            spec: Permissions { rules },
        }
    });
    found.extend(yaml.into_diagnostics());
    item.map(Arc::new)
}

/// A rule that is not quite a tool would match nothing, and so forbid nothing.
fn rule(value: Value<'_>) -> Option<Tool> {
    let tool = Tool::new(value.filled_text()?);
    let is_name = |name: &str| {
        let is_word = name.chars().all(|c| c.is_alphanumeric() || "_-*.".contains(c));
        is_word && (name.starts_with(char::is_uppercase) || name.starts_with("mcp__"))
    };
    let is_one = split_tool_list(tool.as_str()).len() == 1;
    let is_closed = tool.as_str() == tool.name() || tool.as_str().ends_with(')');
    let meant = COMMON_TOOLS
        .into_iter()
        .find(|known| *known != tool.name() && known.eq_ignore_ascii_case(tool.name()));
    if is_name(tool.name()) && is_one && is_closed && meant.is_none() {
        return Some(tool);
    }
    let hint = meant.map_or_else(
        || "write each rule on its own, as `Tool` or `Tool(scope)`: `WebFetch`, `Bash(git push *)`, `Read(./.env)`".to_owned(),
        |meant| format!("did you mean `{meant}`?"),
    );
    value.reject(Code::InvalidValue, format!("`{tool}` is not a permission rule"), hint)
}
