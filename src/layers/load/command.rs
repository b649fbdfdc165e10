//! `commands/**/*.md`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::{conflict, prose},
    files::{Entry, Files, Listing},
    item::{self, ToolKeys},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::{
            data::{Spanned, Text},
            front_matter, name,
            yaml::Yaml,
        },
    },
    model::{Command, Item, Prose, opencontext::Dialect},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CommandKeys {
    /// What it does
    description: Option<Spanned<Text>>,
}

pub(super) fn all(
    files: &Files<'_>,
    folder: &Listing,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<Command>>> {
    let entries = files.walk(folder.visible().cloned(), found);
    let entries = entries.iter().filter(|entry| !entry.is_readme() && !entry.path.contains("/."));
    super::load_items(entries, found, |entry, found| load(files, entry, found))
}

fn load(files: &Files<'_>, entry: &Entry, found: &mut Diagnostics) -> Option<Item<Command>> {
    let (_, inside) = entry.path.split_once('/')?;
    let Some(path) = name::stem(inside, &["md"]) else {
        // An org's repository may well have a folder of this name for its own code.
        if name::stem(inside, &["toml", "yaml", "yml", "markdown", "mdc", "mdx", "txt"]).is_some() {
            let warning = files.diagnostic(
                entry,
                Code::IgnoredFile,
                format!("`{}` is not compiled", entry.path),
            );
            found
                .push(warning.with_hint("each command is one Markdown file, `commands/<name>.md`"));
        }
        return None;
    };
    found.keep(path.split('/').try_for_each(name::check_visible).map_err(|why| {
        files
            .diagnostic(entry, Code::InvalidName, format!("`{path}` cannot be a name: {why}"))
            .with_hint(name::ADVICE)
    }))?;

    let file = front_matter::with_free_text(found.keep(files.text(entry))?);
    let page = found.keep(front_matter::split(&file))?;
    let body = prose(&file, &page, files.origin(entry));
    assemble(page.front_matter, body, path, found)
}

/// The command called `path`, from its front matter and its body.
pub(super) fn assemble(
    yaml: Yaml<'_>,
    body: Prose,
    path: &str,
    found: &mut Diagnostics,
) -> Option<Item<Command>> {
    let origin = body.origin.clone();
    found.extend(conflict(&body));
    let item = yaml.fields().map(|mut fields| {
        let description = fields.read::<CommandKeys>().and_then(|keys| keys.description);
        let description = description.map(|text| fields.yaml().sentence(&text).trim().to_owned());
        let tools: ToolKeys = fields.read().unwrap_or_default();
        let allowed_tools = tools.allowed_tools.map(|tools| tools.0);
        let disallowed_tools = tools.disallowed_tools.map(|tools| tools.0);
        let (targeting, is_locked) = (item::targeting(&mut fields), item::is_locked(&mut fields));
        let (label, is_draft) = item::label_and_status(&mut fields.clone(), Dialect::Shared);
        let extra = item::unread(fields, Code::UnknownKey);
        // Commands with the same name for different engines are saved as `review.<target>.md`.
        let path =
            name::stem(path, targeting.targets.as_deref().unwrap_or_default()).unwrap_or(path);
        let spec = Command { description, allowed_tools, disallowed_tools, extra, body };
        Item {
            targeting,
            label,
            is_draft,
            is_locked,
            ..Item::new(name::composed(path).into_owned(), origin.clone(), spec)
        }
    });
    found.extend(yaml.into_diagnostics());
    // An engine's block may hold the prompt.
    if item
        .as_ref()
        .is_some_and(|item| item.body.text.is_empty() && item.targeting.blocks.is_empty())
    {
        let message = format!("`{}` has no prompt, and is not compiled", origin.path);
        let hint = "write what the agent is to do, below any front matter";
        found.push(Diagnostic::new(Code::IgnoredFile, message).in_file(origin).with_hint(hint));
        return None;
    }
    item
}
