//! The members of a monorepo: each is composed alone, under the roles of the place.

use std::{collections::HashSet, sync::Arc};

use rayon::prelude::*;

use super::Composition;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{glob, name},
    },
    layers::manifest::Manifest,
    model::{Document, Item, Items, Kind, Layer, Permissions, Targeting, Verdict, derived_id},
};

/// A folder of the place that has a layer of its own.
#[derive(Debug)]
pub(crate) struct Member {
    pub folder: String,
    pub manifest: Manifest,
    pub composition: Composition,
}

/// Composes each of `members`, and adds it to the `place` whose own layers are `layers`.
pub(crate) fn add(
    place: &mut Composition,
    manifest: &Manifest,
    layers: &[Arc<Layer>],
    members: &[Arc<Layer>],
) -> Result<()> {
    let with_policy = layers.iter().filter(|layer| layer.policy.is_some());
    let roles: Vec<_> = with_policy.map(|it| Arc::new(it.with_items(Items::default()))).collect();
    let compose = |layer: &Arc<Layer>| -> Result<_> {
        let folder = layer.id.member_folder().unwrap_or_default().to_owned();
        let manifest = manifest.for_member(&folder);
        let layers = [&roles[..], std::slice::from_ref(layer)].concat();
        Ok(Member {
            composition: super::compose(&manifest, &layers, &super::Decisions::default())?,
            folder,
            manifest,
        })
    };
    let mut found = Diagnostics::default();
    for member in members.par_iter().map(compose).collect::<Vec<_>>() {
        let Some(mut member) = found.keep(member) else { continue };
        let (own, above) = (&member.composition.items, &place.items);
        found.extend(replaced_locked(&own.skills, &above.skills));
        found.extend(replaced_locked(&own.commands, &above.commands));
        found.extend(replaced_locked(&own.subagents, &above.subagents));
        found.extend(replaced_locked(&own.servers, &above.servers));
        place
            .items
            .permissions
            .extend(own.permissions.iter().filter_map(|it| path_rules(it, &member.folder)));
        place.diagnostics.append(&mut member.composition.diagnostics);
        place.dropped.append(&mut member.composition.dropped);
        place.members.push(member);
    }
    found.checkpoint()
}

/// An engine prefers the nearer of two items with one name, which a locked item forbids.
fn replaced_locked<T: Kind>(own: &[Arc<Item<T>>], above: &[Arc<Item<T>>]) -> Vec<Diagnostic> {
    let error = |item: &Arc<Item<T>>| {
        let mut locked = above.iter().filter(|other| other.is_locked);
        let locked = locked.find(|other| name::folded(&other.name) == name::folded(&item.name))?;
        let layer = &locked.origin.layer.id.label;
        let message = format!("{locked} of {layer} is locked, and this file replaces it");
        let error = Diagnostic::new(Code::Locked, message).in_file(&item.origin);
        Some(error.with_hint("give this one another name"))
    };
    own.iter().filter_map(error).collect()
}

/// The rules by which a member guards its files. They hold wherever an agent starts.
fn path_rules(file: &Item<Permissions>, folder: &str) -> Option<Arc<Item<Permissions>>> {
    let restrictions = file.rules.iter().filter(|(verdict, ..)| *verdict != Verdict::Allow);
    let rules: Vec<_> = restrictions
        .filter_map(|(verdict, tool, only)| Some((*verdict, tool.in_member(folder)?, *only)))
        .collect();
    let targeting = Targeting { targets: file.targeting.targets.clone(), ..Targeting::default() };
    (!rules.is_empty())
        .then(|| Arc::new(Item { targeting, ..file.with_spec(Permissions { rules }) }))
}

/// A member's `layer` as routing needs it. Each document gets the member's folder before its id and
/// its globs, and one that is always delivered governs the whole folder.
pub(crate) fn for_routing(layer: &Layer) -> Layer {
    let folder = layer.id.member_folder().unwrap_or_default();
    let (prefix, below) =
        (derived_id(&format!("{folder}.md")), glob::beside(&name::join(folder, "_")));
    let top = below.trim_end_matches("/**");
    let own: HashSet<_> = layer.items.documents.iter().map(|document| &document.id).collect();
    let moved = |document: &Arc<Item<Document>>| {
        let mut document = Item::clone(document);
        let spec = &mut document.spec;
        for glob in &mut spec.paths {
            let (sign, rest) = glob.split_at(usize::from(glob.starts_with('!')));
            *glob = format!("{sign}{top}/{}", glob::spelled_out(rest));
        }
        let has_only_exceptions = spec.paths.iter().all(|glob| glob.starts_with('!'));
        if has_only_exceptions
            && (spec.is_scoped() || spec.delivery == crate::model::Delivery::Always)
        {
            spec.paths.insert(0, below.clone());
        }
        for id in spec.routing.depends_on.iter_mut().filter(|id| own.contains(&**id)) {
            *id = format!("{prefix}.{id}");
        }
        let id = format!("{prefix}.{}", spec.id);
        (spec.former_id, spec.declares_id) = (Some(std::mem::replace(&mut spec.id, id)), false);
        Arc::new(document)
    };
    let items = Items {
        documents: layer.items.documents.iter().map(moved).collect(),
        ..layer.items.clone()
    };
    Layer {
        linked: layer.linked.clone(),
        warnings: layer.warnings.clone(),
        ..layer.with_items(items)
    }
}
