//! What passes between a place and its members: an index of their context files for the engines
//! that load no nested file, and copies for the engines that look no higher than where they start.

use std::{collections::HashSet, fmt::Write, sync::Arc};

use rayon::prelude::*;

use super::{Artifacts, require_enforcement};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::name,
    },
    build::compose::Composition,
    engines::{
        Entry, File, Target, inert_line,
        output::{BuildInfo, Emitted, Output, warning},
    },
    layers::manifest::Manifest,
    model::{Document, Item, LayerId, LayerInfo, Origin, Prose, Targeting, paths::LAYER},
};

const INDEX: &str = "\
# Folders with context of their own

Before you work in one of these folders, read its file, unless you have it already.
";

/// The document that lists the members' context files. `None` if every target finds them itself.
pub(super) fn index(
    composition: &Composition,
    members: &[(String, Artifacts)],
    manifest: &Manifest,
) -> Option<Arc<Item<Document>>> {
    let targets = &manifest.targets;
    let blind: Vec<_> = targets.iter().filter(|target| !target.context.loads_nested).collect();
    let mut text = INDEX.to_owned();
    for ((folder, artifacts), member) in members.iter().zip(&composition.members) {
        let links = &member.manifest.links;
        let written = artifacts.files.iter().map(|file| &*file.path);
        let mut paths = written.chain(links.sources().map(|(at, ..)| at));
        let is_read = |path: &&str| {
            Target::is_context_file(path) && blind.iter().any(|&&target| links.reach(target, path))
        };
        if let Some(path) = paths.find(is_read) {
            let _ = write!(text, "\n- `{}`", inert_line(&name::join(folder, path)));
        }
    }
    if text.len() == INDEX.len() {
        return None;
    }
    // An engine that reads several context files sends one copy only if they are the same.
    let is_for_all = targets.iter().any(|target| target.context.merges_copies);
    let shares_file = |target: &&Target| blind.iter().any(|it| target.reads(it.context.file));
    let readers =
        (!is_for_all).then(|| targets.iter().filter(shares_file).map(|it| it.name).collect());

    let prefix = manifest.file_name().trim_end_matches("manifest.yaml").to_owned();
    let layer = LayerInfo { id: LayerId::repo(), prefix, root: LAYER.to_owned(), is_pinned: false };
    let origin = Origin { layer: Arc::new(layer), path: "manifest.yaml".into() };
    let spec = Document {
        summary: Some("which folders have context of their own".to_owned()),
        is_verbatim: false,
        ..Document::new(
            "_members".to_owned(),
            Prose { text, origin: origin.clone(), first_line: 1 },
        )
    };
    let targeting = Targeting { targets: readers, ..Targeting::default() };
    Some(Arc::new(Item { targeting, ..Item::new(origin.path.to_string(), origin, spec) }))
}

/// Gives each member of `place` what an engine that starts there would lack. `extra` are entries
/// that only members get.
pub(super) fn inherit(
    place: &mut Artifacts,
    extra: &[Entry],
    composition: &Composition,
    manifest: &Manifest,
    build: &BuildInfo<'_>,
) -> Vec<Diagnostic> {
    let mut lost = Emitted::default();
    for &target in build.targets {
        let Some(inheritance) = target.engine().inheritance() else { continue };
        let entries = place.entries.iter().chain(extra);
        let entries: Vec<_> = entries.filter(|entry| entry.file == inheritance.settings).collect();
        let skills =
            inheritance.skills.map(|folder| skill_copies(target, folder, composition, build));
        place.members.par_iter_mut().zip(&composition.members).for_each(
            |((folder, own), member)| {
                let up = name::from_folder(folder, "");
                let adapted = |it: &&Entry| {
                    Some(it.with_value((inheritance.adapt)(it, up.trim_end_matches('/'))?))
                };
                let is_new = |new: &Entry| {
                    let replaces = |it: &Entry| !it.slot.is_list() || it.digest == new.digest;
                    !own.entries
                        .iter()
                        .any(|it| it.file == new.file && it.slot == new.slot && replaces(it))
                };
                let inherited: Vec<_> = entries.iter().filter_map(adapted).filter(is_new).collect();
                own.entries.splice(..0, inherited);

                let names: HashSet<_> =
                    member.composition.items.skills.iter().map(|it| &*it.name).collect();
                let copies = skills.iter().flatten().filter(|(name, _)| !names.contains(name));
                own.files.extend(copies.flat_map(|(_, files)| files.iter().cloned()));
                own.files.sort_by(|a, b| a.path.cmp(&b.path));
            },
        );
        let is_lost = |it: &&&Entry| it.slot.restricts() && (inheritance.adapt)(it, "..").is_none();
        for entry in entries.iter().filter(|it| !build.has_runner && is_lost(it)) {
            let problem = format!("does not enforce {} when it starts in a member", entry.value);
            let hint = "remove `guards: native` from the manifest";
            let warning = warning(target, Code::UnenforcedRestriction, &problem, hint);
            lost.diagnostics.push(warning.in_file(&entry.origin));
        }
    }
    require_enforcement(vec![lost], manifest).into_iter().flat_map(|it| it.diagnostics).collect()
}

/// The name and the files of each skill that `target` has, as a copy in `folder`.
fn skill_copies<'a>(
    target: Target,
    folder: &str,
    composition: &'a Composition,
    build: &BuildInfo<'_>,
) -> Vec<(&'a str, Vec<File>)> {
    let skills = composition.items.skills.iter().filter(|it| it.targeting.includes(target.name));
    let copies = skills.map(|skill| {
        let (mut emitted, home) = (Emitted::default(), name::join(folder, &skill.name));
        let mut out = Output::new(target, build, skill, &mut emitted);
        out.home = Some(&home);
        out.skill(skill);
        (skill.name.as_str(), emitted.files)
    });
    copies.collect()
}
