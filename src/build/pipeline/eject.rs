//! `eject`: turns the artifacts into plain files, and moves the layers under the state directory.

use std::{fs, path::PathBuf};

use super::{Compiler, DecisionOptions, Opened, Request};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        disk::{self, Access, After, Before, Blob, Edit, Found, Kind, STAGING, Transaction},
        text::name,
    },
    build::{
        apply::{Change, Plan},
        compose::Composition,
        emit::{self, Artifacts},
    },
    layers::{
        load,
        manifest::{Allowance, Manifest, Store},
        place::Place,
    },
    model::{
        Origin, Tool, Verdict,
        paths::{LAYER, LOCK, MANIFEST},
    },
};

const PROGRAM: &str = "agent-ctx";

#[derive(Debug)]
pub(crate) struct Ejected {
    /// The artifacts that were rewritten or removed.
    pub changes: Vec<Change>,
    /// The folder that holds the layers now. `None` for a dry run.
    pub saved: Option<PathBuf>,
    /// The files of a layer that stay, because the plain files name them or they are no sources.
    pub kept: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Compiler {
    pub(crate) fn eject(
        &mut self,
        place: &Place,
        is_dry_run: bool,
        force: bool,
    ) -> Result<Ejected> {
        let mut opened = Opened::new(
            place,
            if is_dry_run { Access::Read } else { Access::Write },
            &self.settings,
        )?;
        let manifest = &mut opened.manifest;
        (manifest.has_runner, manifest.serves, manifest.store) = (false, false, Store::Repo);
        // Leaving is a person's decision, so a guard that needs the runner is named and does not stop it.
        manifest.allowed_warnings.push(Allowance::of(Code::UnenforcedRestriction));
        let request = Request {
            decisions: DecisionOptions { wanted: false, keep: true },
            ..Request::default()
        };
        let mut compiled = self.compile(&opened, &request)?;
        let mut diagnostics = drop_callers(&mut compiled.composition);
        let mut artifacts = emit::emit(&compiled.composition, &opened.manifest, &compiled.sources)?;
        emit::plain::strip(&mut artifacts);
        let unenforced =
            artifacts.diagnostics.iter().filter(|it| it.kind() == Code::UnenforcedRestriction);
        diagnostics.extend(unenforced.map(|it| {
            it.clone().with_hint("without agent-ctx, only the engine's own settings hold")
        }));

        diagnostics.extend(lost_in_members(&compiled.composition, &opened.manifest));
        let plan =
            Plan::new(&opened.site(), &artifacts, &compiled.sources, &mut Diagnostics::default())?;
        let layers: Vec<_> =
            artifacts.by_folder().map(|(folder, _)| name::join(folder, LAYER)).collect();
        let (kept, moved): (Vec<_>, Vec<_>) =
            layer_files(&opened, &layers)?.into_iter().partition(|(path, _)| {
                let is_linked = |(_, to): &(String, String)| name::at_or_below(path, to).is_some();
                // An engine or a person may keep files of their own in a layer's folder.
                let inside =
                    layers.iter().find_map(|layer| name::below(path, layer)).unwrap_or_default();
                let is_foreign = inside.contains('/')
                    && !load::is_source(inside)
                    && !load::source_paths().any(|it| name::below(inside, it).is_some());
                ![MANIFEST, LOCK].contains(&path.as_str())
                    && (is_foreign
                        || is_named(&artifacts, path)
                        || opened.manifest.links.0.iter().any(is_linked))
            });
        let mut saved = None;
        if !is_dry_run {
            diagnostics.extend(plan.apply(&opened.site(), &opened.lock, &self.settings, force)?);
            saved = Some(self.save(place, kept.iter().chain(&moved))?);
            remove(&opened, &moved, &layers)?;
        }
        let changes = plan.changes.into_iter().filter(|change| change.path() != LOCK).collect();
        Ok(Ejected {
            changes,
            saved,
            kept: kept.into_iter().map(|(path, _)| path).collect(),
            diagnostics,
        })
    }

    /// Copies `files` to a new folder under the state directory.
    fn save<'a>(
        &self,
        place: &Place,
        mut files: impl Iterator<Item = &'a (String, Blob)>,
    ) -> Result<PathBuf, Diagnostic> {
        let mut copy = || {
            let now = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f").to_string();
            let folder = self
                .settings
                .state()?
                .join("ejected")
                .join(Place::state_name(place.root()))
                .join(now);
            files.try_for_each(|(path, blob)| {
                disk::replace(&folder.join(path), &blob.bytes, false)?;
                fs::set_permissions(
                    folder.join(path),
                    fs::metadata(place.root().join(path))?.permissions(),
                )
            })?;
            disk::make_private(&folder).map(|()| folder)
        };
        copy().map_err(|error| {
            Diagnostic::io("save a copy of", place.show(LAYER), &error)
                .with_hint("choose a writable folder with `--state-dir` or `AGENT_STATE`")
        })
    }
}

/// A warning for each file of permissions whose rules on paths only the runner enforced from a member.
fn lost_in_members(composition: &Composition, manifest: &Manifest) -> Vec<Diagnostic> {
    if composition.members.is_empty() || !manifest.members_inherit() {
        return Vec::new();
    }
    let guards_a_path = |(verdict, tool, _): &(Verdict, Tool, _)| {
        *verdict != Verdict::Allow
            && tool.scope().is_some()
            && ["Read", "Edit", "Write"].contains(&tool.name())
    };
    let files =
        composition.items.permissions.iter().filter(|it| it.rules.iter().any(guards_a_path));
    let message = "an agent that starts in a member is no longer kept from the files outside it that these rules name";
    let warning = Diagnostic::new(Code::UnenforcedRestriction, message)
        .with_hint("start agents at the top of the repository");
    files.map(|file| warning.clone().in_file(&file.origin)).collect()
}

/// Takes out the hooks and the servers that run agent-ctx, with a warning for each.
fn drop_callers(composition: &mut Composition) -> Vec<Diagnostic> {
    let calls_us = |line: &str| {
        line.split(|c: char| c.is_whitespace() || ";&|(".contains(c)).any(|word| word == PROGRAM)
    };
    let warning = |item: String, origin: &Origin| {
        Diagnostic::new(Code::NotCarried, format!("{item} is left out, as it runs {PROGRAM}"))
            .in_file(origin)
    };
    let hooks = composition.items.hooks.extract_if(.., |hook| calls_us(&hook.command));
    let mut warnings: Vec<_> = hooks.map(|hook| warning(hook.to_string(), &hook.origin)).collect();
    let servers = composition.items.servers.extract_if(.., |server| calls_us(&server.target()));
    warnings.extend(servers.map(|server| warning(server.to_string(), &server.origin)));
    warnings.extend(
        composition.members.iter_mut().flat_map(|member| drop_callers(&mut member.composition)),
    );
    warnings
}

/// The regular files in the folders `layers`. A symbolic link stays where it is.
fn layer_files(opened: &Opened<'_>, layers: &[String]) -> Result<Vec<(String, Blob)>, Diagnostic> {
    let mut files = Vec::new();
    for layer in layers {
        let unreadable = |error| Diagnostic::io("read", opened.place.show(layer), &error);
        for (path, _) in opened.folder.walk(layer).map_err(unreadable)? {
            if let Found::File(blob) = opened.folder.read(&path).map_err(unreadable)?
                && name::below(&path, STAGING).is_none()
            {
                files.push((path, blob));
            }
        }
    }
    Ok(files)
}

/// Whether an artifact names the file at `path`.
fn is_named(artifacts: &Artifacts, path: &str) -> bool {
    let inside = &path[path.find(".agent/").unwrap_or_default()..];
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, inside.as_bytes()).is_some();
    artifacts.by_folder().any(|(_, own)| {
        own.files.iter().any(|file| holds(&file.content.bytes))
            || own.entries.iter().any(|entry| holds(entry.value.to_string().as_bytes()))
    })
}

/// Removes `files`, the manifest first, and then the folders of `layers` that are empty.
fn remove(
    opened: &Opened<'_>,
    files: &[(String, Blob)],
    layers: &[String],
) -> Result<(), Diagnostic> {
    let mut transaction = Transaction::new(&opened.lock);
    let (manifest, others): (Vec<_>, Vec<_>) =
        files.iter().filter(|(path, _)| path != LOCK).partition(|(path, _)| path == MANIFEST);
    for (path, blob) in manifest.into_iter().chain(others) {
        transaction.push(Edit { path, before: Before::File(&blob.bytes), after: After::Removed });
    }
    transaction.push(Edit { path: LOCK, before: Before::Unchecked, after: After::Removed });
    transaction.commit_artifacts(None)?;
    let entries = layers.iter().flat_map(|layer| opened.folder.walk(layer).unwrap_or_default());
    for (folder, _) in
        entries.filter(|(_, kind)| *kind == Kind::Folder).collect::<Vec<_>>().iter().rev()
    {
        // A folder that still holds something stays.
        let _ = fs::remove_dir(opened.folder.join(folder));
    }
    Ok(())
}
