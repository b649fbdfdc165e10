//! Lists the agent files that `import` does not read: nested context files, personal files, plugins
//! and scripts.

use std::collections::BTreeSet;

use super::{ImportPlan, Left, Survey};
use crate::{
    base::text::name,
    engines::{self, Target},
    layers::load,
    model::paths::{COMMON_FOLDERS, LAYER},
};

const OTHER_TOOL: &str =
    "agent-ctx has no target for the tool that reads it, and that tool still does";
const IN_LAYER: &str = "an engine reads it there, and a build does not: move each file into `.agent/` or `.agent/commands/`";

/// What engines and other tools read at the top of a place, and `import` does not.
#[rustfmt::skip]
const UNREAD: [(&str, &str); 24] = [
    (".agent/rules", IN_LAYER), (".agent/workflows", IN_LAYER),
    (".github/chatmodes", "agent-ctx has no source format for it, so it was not imported"),
    (".aiassistant", OTHER_TOOL), (".aider.conf.yml", OTHER_TOOL), (".amazonq", OTHER_TOOL),
    (".augment", OTHER_TOOL), (".cline", OTHER_TOOL), (".clinerules", OTHER_TOOL),
    (".continue", OTHER_TOOL), (".factory", OTHER_TOOL), (".goosehints", OTHER_TOOL),
    (".junie", OTHER_TOOL), (".kilocode", OTHER_TOOL), (".kiro", OTHER_TOOL), (".qwen", OTHER_TOOL),
    (".roo", OTHER_TOOL), (".rules", OTHER_TOOL), (".trae", OTHER_TOOL), (".windsurf", OTHER_TOOL),
    (".windsurfrules", OTHER_TOOL), ("CRUSH.md", OTHER_TOOL), ("QWEN.md", OTHER_TOOL), ("WARP.md", OTHER_TOOL),
];

impl ImportPlan<'_> {
    /// Lists the sources that are in the layer's folder before it is one, as an engine's skills may be.
    pub(super) fn list_early_sources(&mut self) {
        const REASON: &str =
            "it is in the layer's folder already, so a build gives it to every target";
        if self.existing.is_none() {
            let sources = load::source_paths().map(|path| name::join(LAYER, path));
            let present = sources.filter(|path| self.walker.find(path).is_some());
            self.left.extend(present.map(|path| Left::other(&path, REASON)));
        }
    }

    pub(super) fn list_leftovers(&mut self, survey: &Survey) {
        let is_input = |path: &str| {
            COMMON_FOLDERS.contains(&path) || Target::inputs().any(|input| input.path == path)
        };
        let listed: BTreeSet<_> = self.left.iter().map(|left| left.path.clone()).collect();
        let found: BTreeSet<_> = self
            .candidates
            .iter()
            .flat_map(|candidate| &candidate.occurrences)
            .map(|occurrence| &occurrence.node)
            .flat_map(|node| [node.path.clone(), node.real.clone()])
            .collect();
        let is_known = |path: &String| {
            let bare = path.trim_end_matches('/');
            let (folder, leaf) = (name::parent(bare), name::leaf(bare));
            let is_adopted =
                Target::is_context_file(leaf) && self.members.iter().any(|(at, _)| at == folder);
            let of_member = self.lock.members.get(folder).is_some_and(|own| {
                own.files
                    .iter()
                    .map(|it| &it.path)
                    .chain(own.entries.iter().map(|it| &it.file))
                    .any(|it| name::at_or_below(it, leaf).is_some())
            });
            let is_linked = |(at, to): &(String, String)| {
                name::at_or_below(path, at).or(name::at_or_below(path, to)).is_some()
            };
            listed.contains(path)
                || found.contains(path)
                || self.lock.file(path).next().is_some()
                || is_adopted
                || of_member
                || self.links.0.iter().any(is_linked)
        };

        let mut others = Vec::new();
        for folder in
            engine_folders().into_iter().filter_map(|folder| self.walker.find(folder)?.ok())
        {
            for node in
                self.walker.list(&folder).into_iter().flatten().filter(|node| !is_input(&node.path))
            {
                // A folder that builds write to is listed file by file.
                let is_mixed =
                    node.is_folder && Target::all().any(|target| target.owns(&node.path));
                let parts = if is_mixed {
                    self.walker.list(&node).into_iter().flatten().collect()
                } else {
                    vec![node]
                };
                others.extend(parts.into_iter().filter(|node| !is_known(&node.path)).map(|node| {
                    let reason = reason(&node.path);
                    Left::other(
                        &format!("{}{}", node.path, if node.is_folder { "/" } else { "" }),
                        reason,
                    )
                }));
            }
        }
        others.extend(
            self.nested(survey)
                .into_iter()
                .filter(|left| !is_known(&left.path) && !is_input(&left.path)),
        );
        let unread = UNREAD.iter().filter(|(path, _)| self.walker.find(path).is_some());
        others.extend(unread.map(|(path, reason)| Left::other(path, *reason)));
        self.left.extend(others);
    }

    /// The context files and engine folders in the rest of the place. Nested places are skipped.
    fn nested(&self, survey: &Survey) -> Vec<Left> {
        let (paths, folders) = (survey.paths.iter().cloned(), engine_folders());
        // The walk skips what git ignores, as it does personal files. So list the root folder too.
        let top = self
            .walker
            .folder
            .list("")
            .into_iter()
            .flatten()
            .filter_map(|(entry, _)| entry.into_string().ok());
        let left = |path: String| match (name::parent(&path), name::leaf(&path)) {
            (_, file) if Target::all().any(|it| it.context.hidden_by == Some(file)) => {
                Some(Left::other(
                    &path,
                    "an engine reads it in place of the context file beside it, which then has no effect there",
                ))
            }
            (_, file) if engines::is_generated_name(file) && file.matches('.').count() > 1 => {
                Some(Left::other(&path, "it is personal"))
            }
            ("", file) if engines::is_generated_name(file) => Some(Left::other(
                &path,
                "engines expect this file name in a different letter case: rename it",
            )),
            (_, file) if engines::is_generated_name(file) => Some(Left::other(
                &path,
                "it is a sample, or not a file that this place adopts, so it keeps its text",
            )),
            (above, folder) if !above.is_empty() && folders.contains(folder) => Some(Left::other(
                &format!("{path}/"),
                "an engine that starts in that folder still reads it",
            )),
            _ => None,
        };
        paths.chain(top).filter_map(left).collect()
    }
}

/// The folders at the top of a place that hold nothing but engines' files.
pub(super) fn engine_folders() -> BTreeSet<&'static str> {
    let folders = Target::skill_folders().map(name::parent);
    folders.filter(|folder| *folder != ".github").collect()
}

/// Why a file or folder inside an engine's folder is not imported.
fn reason(path: &str) -> &'static str {
    match name::leaf(path) {
        file if file.contains(".local.") => "it is personal",
        "hooks" => "hooks run these scripts by path, so they stay here",
        _ if path.contains("/plugin") => {
            "agent-ctx has no source format for plugins, so it was not imported"
        }
        _ => "agent-ctx has no source format for it, so it was not imported",
    }
}
