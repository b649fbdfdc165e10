//! `compose.exclude` and `compose.skills.exclude`, and the warning for an item that needs a skill which is left out.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{ComposeLog, DropReason, Dropped};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location},
        text::{
            name,
            spelling::{nearest, typo_of},
        },
    },
    engines::Target,
    layers::manifest::Manifest,
    model::{Item, ItemPattern, Items, Kind, Prose, Skill},
};

pub(super) fn apply(manifest: &Manifest, items: &mut Items, found: &mut ComposeLog) {
    remove(manifest, &mut items.documents, |document| &document.id, found);
    remove(manifest, &mut items.skills, |skill| &skill.name, found);
    remove(manifest, &mut items.commands, |command| &command.name, found);
    remove(manifest, &mut items.subagents, |subagent| &subagent.name, found);
    remove(manifest, &mut items.servers, |server| &server.name, found);
    remove(manifest, &mut items.hooks, |hook| &hook.name, found);
}

fn remove<T: Kind>(
    manifest: &Manifest,
    items: &mut Vec<Arc<Item<T>>>,
    name_of: fn(&Item<T>) -> &String,
    found: &mut ComposeLog,
) {
    let kind = ItemPattern::kind_of::<T>();
    let entries: Vec<_> =
        manifest.excluded.iter().filter(|(it, _)| it.value.kind == kind).collect();
    if entries.is_empty() {
        return;
    }
    let names: BTreeSet<_> = items.iter().map(|item| name_of(item).as_str()).collect();
    for (entry, _) in &entries {
        if !names.iter().any(|name| entry.value.matches(kind, name)) {
            found.push(unmatched(T::NOUN, &entry.value.name, &names).at(manifest.locate(entry)));
        }
    }
    items.retain(|item| {
        let excluding = entries.iter().find(|(entry, _)| entry.value.matches(kind, name_of(item)));
        excluding.map(|(_, key)| found.drop(item, DropReason::Excluded(key))).is_none()
    });
}

fn unmatched(noun: &str, name: &str, names: &BTreeSet<&str>) -> Diagnostic {
    let message = format!("`{name}` is excluded, but no layer has a {noun} of that name");
    // A typo or a path in place of the name is an error, since the unwanted item would be compiled.
    let name = name::leaf(name.trim_end_matches("/SKILL.md").trim_end_matches('/'));
    let name = name::stem(name, &["md", "yaml", "yml"]).unwrap_or(name);
    let code = match typo_of(name, names.iter().copied()) {
        Some(_) => Code::InvalidValue,
        None => Code::ExcludeUnmatched,
    };
    let hint = match nearest(name, names.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("remove the entry, or give the {noun}'s new name if it was renamed"),
    };
    Diagnostic::new(code, message).with_hint(hint)
}

/// Warns of each item that names the folder of a skill which is left out.
pub(super) fn check_references(manifest: &Manifest, items: &Items, found: &mut ComposeLog) {
    let is_left_out = |dropped: &&Dropped| {
        dropped.kind == Skill::NOUN && matches!(dropped.why, DropReason::Excluded(_))
    };
    let excluded: HashSet<_> =
        found.dropped.iter().filter(is_left_out).map(|dropped| dropped.name.as_str()).collect();
    if excluded.is_empty() {
        return;
    }
    let mut search = Search {
        excluded,
        folders: Target::skill_folders().collect(),
        found: &mut found.diagnostics,
    };
    for hook in &items.hooks {
        let commands: Vec<_> =
            manifest.targets.iter().map(|target| hook.command_for(target.name)).collect();
        search.values(hook, "the command of", commands.iter().map(String::as_str));
    }
    for server in &items.servers {
        search.values(server, "the command of", server.values());
    }
    for subagent in &items.subagents {
        search.values(subagent, "the prompt of", [subagent.prompt.as_str()]);
    }
    for skill in &items.skills {
        search.prose(skill, "the body of", &skill.body);
    }
    for command in &items.commands {
        search.prose(command, "the body of", &command.body);
    }
    for document in &items.documents {
        search.prose(document, "the text of", &document.body);
    }
}

/// Looks for the folders that excluded skills would have been compiled to.
struct Search<'a> {
    excluded: HashSet<&'a str>,
    folders: BTreeSet<&'static str>,
    found: &'a mut Diagnostics,
}

impl Search<'_> {
    fn values<'t, T: Kind>(
        &mut self,
        item: &Item<T>,
        part: &str,
        values: impl IntoIterator<Item = &'t str>,
    ) {
        let text = values.into_iter().collect::<Vec<_>>().join("\n");
        self.report(item, part, &text, |_| Location::file(&item.origin));
    }

    fn prose<T: Kind>(&mut self, item: &Item<T>, part: &str, prose: &Prose) {
        self.report(item, part, &prose.text, |offset| prose.locate(offset));
    }

    fn report<T: Kind>(
        &mut self,
        item: &Item<T>,
        part: &str,
        text: &str,
        locate: impl Fn(usize) -> Location,
    ) {
        let text = text.replace('\\', "/");
        let mut reported = HashSet::new();
        for folder in &self.folders {
            for (at, _) in text.match_indices(folder) {
                let Some(rest) = text[at + folder.len()..].strip_prefix('/') else { continue };
                let named = self.excluded.iter().filter(|name| starts_with_name(rest, name)).max();
                if let Some(name) = named.filter(|&name| reported.insert(*name)) {
                    let message = format!(
                        "{part} {item} names `{folder}/{name}/`, but skill `{name}` is excluded"
                    );
                    let hint =
                        "stop excluding the skill, or replace what depends on it in the repo layer";
                    self.found.push(
                        Diagnostic::new(Code::ExcludeReferenced, message)
                            .at(locate(at))
                            .with_hint(hint),
                    );
                }
            }
        }
    }
}

/// Whether `path` starts with `name` and not with a longer name. A dot may end a sentence.
fn starts_with_name(path: &str, name: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    path.strip_prefix(name).is_some_and(|rest| !rest.trim_start_matches('.').starts_with(goes_on))
}
