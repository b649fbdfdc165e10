//! The files of a package that are delivered beside its items: its licence, or its whole tree.

use std::collections::HashSet;

use super::{broken, choose::objection_to_file, layout::Layout, relocate::Relocation};
use crate::{
    base::{
        diagnostic::{Diagnostics, Severity},
        text::name,
    },
    engines::{self, MARKETPLACE},
    layers::{
        load::{
            files::{Entry, Files},
            layer_info,
            skill::asset,
        },
        source::Tree,
    },
    model::{Asset, LayerId},
};

/// The licence files at the top of the package, or else those of its repository.
pub(super) fn licence(tree: &Tree, files: &Files<'_>, layout: &Layout, id: &LayerId) -> Vec<Asset> {
    let in_folder = |files: &Files<'_>, folder: &str| {
        let listing = files.list(&files.find(folder).ok()??).ok()??;
        let is_licence = |entry: &&Entry| {
            let name = entry.name.to_uppercase();
            ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|it| name.starts_with(it))
        };
        let assets =
            listing.visible().filter(is_licence).filter_map(|it| asset(files, it, &it.name).ok());
        Some(assets.filter(|it| objection_to_file(it).is_none()).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    };
    let of_repository = || {
        let tree = tree.whole_commit()?;
        in_folder(&Files::new(&tree, "", &layer_info(&tree, "", id)), "")
    };
    in_folder(files, &layout.top)
        .or_else(|| in_folder(files, ""))
        .or_else(of_repository)
        .unwrap_or_default()
}

/// Every file of the package, and those of `licence` that it lacks.
pub(super) fn whole(
    files: &Files<'_>,
    layout: &Layout,
    relocation: &Relocation<'_>,
    licence: Vec<Asset>,
    found: &mut Diagnostics,
) -> Vec<Asset> {
    let mut own = Diagnostics::default();
    let top =
        files.find(&layout.top).ok().flatten().map(|top| files.list_if_folder(&top, &mut own));
    // Hidden folders set up the package's own repository, for git, for CI and for agents.
    let is_wanted = |entry: &Entry| {
        let is_hidden = entry.name.starts_with('.')
            && entry.name != name::parent(MARKETPLACE)
            && entry.name != ".apm";
        !is_hidden && !engines::is_generated_name(&entry.name)
    };
    let entries =
        files.walk(top.unwrap_or_default().into_entries().into_iter().filter(is_wanted), &mut own);

    let (mut assets, mut taken) = (Vec::new(), HashSet::new());
    for entry in entries
        .iter()
        .filter(|it| !it.name.starts_with(".git") && !engines::is_generated_name(&it.name))
    {
        let path = name::below(&entry.path, &layout.top).unwrap_or(&entry.path);
        let Some(mut asset) = own.keep(asset(files, entry, path)) else { continue };
        match objection_to_file(&asset) {
            Some(objection) => own.push(objection),
            None if taken.insert(name::folded(path).into_owned()) => {
                relocation.file(&mut asset);
                assets.push(asset);
            }
            None => {}
        }
    }
    assets.extend(licence.into_iter().filter(|it| !taken.contains(&*name::folded(&it.path))));
    let errors = own.into_iter().filter(|it| it.severity() == Severity::Error);
    found.extend(errors.map(|error| broken("a file", &error)));
    assets
}
