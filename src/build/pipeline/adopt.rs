//! Opens a mirror that release 0.1.0 wrote, which records neither its source nor any label.
//!
//! Both are inferred from the place's own source as far as possible, until the next sync records
//! them.

use std::collections::HashMap;

use super::{Compiler, clearance::locked_commit, layers::Mount};
use crate::{
    base::{diagnostic::Result, text::Named},
    layers::{
        manifest::{Manifest, Source},
        place::Place,
        source::Commit,
    },
    model::{Field, Role},
    records::{
        backend::{Bindings, files::Files},
        decisions::closed_label,
        mirror::{Labels, Mirror},
    },
};

impl Compiler {
    /// Returns `mirror` with the labels that the place's source gives its records. `None` if the
    /// mirror's commits, bindings or records show that it belongs to another source.
    pub(super) fn adopt(
        &mut self,
        mut mirror: Mirror,
        place: &Place,
        manifest: &Manifest,
    ) -> Result<Option<Mirror>> {
        let Some(org) = &manifest.org else { return Ok(None) };
        let pinned = locked_commit(place, org)?;
        let commits: Vec<_> = mirror.state.commits().filter_map(Commit::parse).collect();
        let mut tree_at = |commit| self.resolver.resolve_offline(place, org, commit);

        let synced_tree = commits.iter().rev().find_map(|commit| tree_at(Some(commit)));
        let shares_commit = matches!(org.source, Some(Source::Git { .. }))
            && (synced_tree.is_some() || pinned.as_ref().is_some_and(|it| commits.contains(it)));
        if !commits.is_empty() && !shares_commit {
            return Ok(None);
        }
        let Some(tree) = synced_tree.or_else(|| tree_at(pinned.as_ref())) else {
            let followed = mirror.state.source.lines().next();
            let is_ours = shares_commit || followed.is_none_or(|it| it == manifest.source_label());
            return Ok(is_ours.then_some(mirror));
        };

        let mount = Mount::org(tree, org.id());
        let layer = mount.load()?;
        let Some(bindings) = Bindings::of(&layer)? else { return Ok(None) };
        if !shares_commit && bindings.digest().to_string() != mirror.state.bindings {
            return Ok(None);
        }
        if let Bindings::Files(folders) = bindings {
            let files = Files::new(&mount.tree, &layer, &folders);
            let Some(labels) = labels_from(files, &mirror, shares_commit)? else { return Ok(None) };
            mirror.relabel(labels);
        }
        Ok(Some(mirror))
    }
}

/// The label that `files` give each record of `mirror`. Unless the mirror `is_ours`, a record that
/// the files do not have word for word is closed to every reader, and the result is `None` if no
/// record matches.
fn labels_from(mut files: Files<'_>, mirror: &Mirror, is_ours: bool) -> Result<Option<Labels>> {
    let (mut labels, mut has_match) = (Labels::new(), false);
    for &role in Role::ALL {
        let originals = files.read(role)?;
        let originals: HashMap<_, _> = originals.iter().map(|it| (it.id.as_str(), it)).collect();
        for copy in mirror.all_records(role)? {
            let original = originals.get(copy.id.as_str());
            let compared = [Field::Title, role.body(), Field::Rationale];
            let is_same =
                original.is_some_and(|it| compared.iter().all(|&field| it[field] == copy[field]));
            has_match |= is_same;
            let label = if is_same || is_ours {
                original.map(|it| it.label.clone()).unwrap_or_default()
            } else {
                closed_label()
            };
            labels.insert((role, copy.id), label);
        }
    }
    Ok((is_ours || has_match || labels.is_empty()).then_some(labels))
}
