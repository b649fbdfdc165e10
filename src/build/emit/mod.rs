//! Writes a composition in each engine's own formats, as values.
//!
//! Pure: the same composition gives the same bytes anywhere. What an engine cannot take comes
//! back as a warning that names the item, its file and the engine.

mod context;
mod guards;
pub(crate) mod header;
mod items;
mod members;
pub(crate) mod plain;
mod secrets;
mod store;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use rayon::prelude::*;

use items::{each, for_all_targets};
pub(crate) use store::{Reason, Stored};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity},
        text::name,
    },
    build::compose::{Composition, members::Member},
    engines::{
        Entry, File, SharedFile, SourceSpan, Target,
        blocks::ServerBlock,
        engine::Engine,
        once,
        output::{BuildInfo, Emitted, Output, Scope},
        placeholders, rules,
    },
    layers::{manifest::Manifest, source::ResolvedSource},
    model::{Asset, Content, Document, Excerpt, Item, Items, Origin, Server, Signature},
};

/// Everything that a build writes.
#[derive(Debug, Default)]
pub(crate) struct Artifacts {
    /// Sorted by path.
    pub files: Vec<File>,
    /// In the order in which a new file lists them.
    pub entries: Vec<Entry>,
    /// The shared files that the targets read, whether or not they get an entry.
    pub shared: BTreeSet<&'static SharedFile>,
    /// The files that agents read on demand. With `store: repo`, each is in `files` too.
    pub store: Vec<Stored>,
    /// For each `source` that names lines: its layer, the `source`, and what those lines hold.
    pub excerpts: BTreeSet<(String, String, Signature)>,
    /// The folder of each member, sorted, and its artifacts with paths from there.
    pub members: Vec<(String, Artifacts)>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Artifacts {
    /// The place's own artifacts under an empty folder, then those of each member.
    pub fn by_folder(&self) -> impl Iterator<Item = (&str, &Self)> {
        [("", self)].into_iter().chain(self.members.iter().map(|(folder, own)| (&**folder, own)))
    }

    /// The artifacts among which `path` would be, and its path there.
    pub fn holding<'p>(&self, path: &'p str) -> (&Self, &'p str) {
        let inside = |(folder, own)| Some((own, name::below(path, folder)?));
        self.by_folder().filter_map(inside).last().unwrap_or((self, path))
    }
}

pub(crate) fn emit(
    composition: &Composition,
    manifest: &Manifest,
    sources: &[ResolvedSource],
) -> Result<Artifacts> {
    let inherits = !composition.members.is_empty() && manifest.members_inherit();
    let scope = if inherits { Scope::PlaceWithMembers } else { Scope::Place };
    let mut found = Diagnostics::default();
    let of_member = |it: &Member| {
        let build = build_info(&it.composition.items, &it.manifest, Scope::Member);
        let guards = guards::of_member(&it.composition.items, &build);
        emit_folder(&it.composition, &it.manifest, (&[], None), &build, guards)
    };
    let emitted: Vec<_> = composition.members.par_iter().map(of_member).collect();
    let folders = composition.members.iter().map(|member| member.folder.clone());
    let members: Vec<_> =
        folders.zip(emitted).filter_map(|(at, own)| Some((at, found.keep(own)?))).collect();
    found.checkpoint()?;

    let build = build_info(&composition.items, manifest, scope);
    let (guards, for_members) = guards::emit(composition, &build);
    let index = inherits.then(|| members::index(composition, &members, manifest)).flatten();
    let mut place = emit_folder(composition, manifest, (sources, index), &build, guards)?;
    place.members = members;
    if inherits {
        found.extend(members::inherit(&mut place, &for_members, composition, manifest, &build));
        found.checkpoint()?;
    }
    place.diagnostics.extend(found);
    for (folder, member) in &mut place.members {
        // A source is named from the top of the place already, and an artifact from its member.
        let artifacts: HashSet<_> = member.files.iter().map(|file| file.path.as_str()).collect();
        let from_top =
            |file: &str| name::join(if artifacts.contains(file) { folder } else { "" }, file);
        place.diagnostics.extend(member.diagnostics.drain(..).map(|it| it.with_file(from_top)));
    }
    Ok(place)
}

fn build_info<'a>(items: &'a Items, manifest: &'a Manifest, scope: Scope) -> BuildInfo<'a> {
    BuildInfo {
        targets: &manifest.targets,
        has_runner: manifest.has_runner,
        links: &manifest.links,
        scope,
        skill_names: items.skills.iter().map(|skill| skill.name.as_str()).collect(),
        command_names: items.commands.iter().map(|command| command.name.as_str()).collect(),
    }
}

/// The artifacts of the place itself, or of one member. `index` is the document that lists the members.
fn emit_folder(
    composition: &Composition,
    manifest: &Manifest,
    (sources, index): (&[ResolvedSource], Option<Arc<Item<Document>>>),
    build: &BuildInfo<'_>,
    guards: Emitted,
) -> Result<Artifacts> {
    let Items { documents, skills, commands, subagents, servers, .. } = &composition.items;
    let has_own_file = |it: &&Arc<Item<Document>>| it.is_scoped() || !it.targeting.homes.is_empty();
    let with_files: Vec<_> = documents.iter().filter(has_own_file).cloned().collect();
    let prose: Vec<_> = documents.iter().cloned().chain(index).collect();
    let (context, kinds) = rayon::join(
        || context::emit(&prose, servers, manifest, build, sources),
        || {
            [
                items::documents(&with_files, build),
                each(skills, build, |engine, item, out| engine.skill(item, out)),
                each(commands, build, |engine, item, out| engine.command(item, out)),
                each(servers, build, server),
                // Without the runner, a subagent's limits are restrictions like any other.
                match each(subagents, build, |engine, item, out| engine.subagent(item, out)) {
                    emitted if manifest.has_runner => emitted,
                    emitted => require_enforcement(emitted, manifest),
                },
                require_enforcement(hooks_and_rules(&composition.items, build), manifest),
                vec![guards, scripts(composition), records(composition)],
            ]
        },
    );

    let (context, store) = context?;
    let (mut files, mut entries, mut found) = (Vec::new(), Vec::new(), Diagnostics::default());
    for emitted in [context].into_iter().chain(kinds.into_iter().flatten()) {
        files.extend(emitted.files);
        entries.extend(emitted.entries);
        found.extend(emitted.diagnostics);
    }
    // A linked file of servers gets its entries through the file that it leads to.
    let is_linked = |file: &SharedFile| manifest.links.real(file.path).is_some();
    entries.retain(|entry| !is_linked(entry.file));
    let files = distinct_files(items::with_hook_files_joined(files), &mut found);
    let entries = distinct_entries(entries, &mut found);
    // A token is reported alone, since the other messages may quote the text that holds it.
    let mut leaks = Diagnostics::default();
    leaks.extend(secrets::check(&files, &entries, &store, manifest.allows(Code::Secret)));
    leaks.checkpoint()?;
    found.checkpoint()?;

    let shared = build
        .targets
        .iter()
        .flat_map(|it| it.shared)
        .copied()
        .filter(|it| !is_linked(it))
        .collect();
    let excerpt = |document: &Arc<Item<Document>>| {
        let Excerpt { source, signature, .. } = document.excerpt.clone()?;
        Some((document.origin.layer.id.label.clone(), source, signature))
    };
    let excerpts = documents.iter().filter_map(excerpt).collect();
    Ok(Artifacts {
        files,
        entries,
        shared,
        store,
        excerpts,
        members: Vec::new(),
        diagnostics: found.into_iter().collect(),
    })
}

fn server(engine: &dyn Engine, server: &Item<Server>, out: &mut Output<'_>) {
    out.check_block::<ServerBlock>();
    match placeholders::in_server(server, &server.origin) {
        Some(spec) => engine.server(&server.with_spec(spec), out),
        None => engine.server(server, out),
    }
}

/// What goes into each engine's own settings. The runner's part comes from [`guards::emit`].
fn hooks_and_rules(items: &Items, build: &BuildInfo<'_>) -> Vec<Emitted> {
    let hooks = items.hooks.iter().map(|hook| {
        let mut emitted = for_all_targets(hook, build, |_, hook, out| out.hook(hook));
        // An adapted hook does nothing in an engine that only borrows its file.
        if !build.adapts(hook) {
            once::check(hook, build, &mut emitted);
        }
        emitted
    });
    hooks.chain([rules::emit(&items.permissions, build)]).collect()
}

/// Turns each warning of an unenforced restriction into an error, unless the manifest accepts it.
/// A target with no hooks can enforce nothing, so its warnings stay.
fn require_enforcement(mut emitted: Vec<Emitted>, manifest: &Manifest) -> Vec<Emitted> {
    let could_enforce = |found: &Diagnostic| {
        Target::all().any(|target| target.hooks.is_some() && found.target() == Some(target.name))
    };
    for found in emitted.iter_mut().flat_map(|emitted| &mut emitted.diagnostics) {
        if found.kind() == Code::UnenforcedRestriction
            && could_enforce(found)
            && !manifest.accepts(found)
        {
            *found = found.clone().with_severity(Severity::Error);
        }
    }
    emitted
}

fn scripts(composition: &Composition) -> Emitted {
    let file = |script: &Asset| {
        File::copy_of(script, name::join(&script.origin.layer.id.scripts_folder(), &script.path))
    };
    Emitted { files: composition.scripts.iter().map(file).collect(), ..Emitted::default() }
}

/// The whole text of each decision that the context file shortens.
fn records(composition: &Composition) -> Emitted {
    let block = composition
        .items
        .documents
        .iter()
        .find(|it| it.is_decisions && !it.origin.layer.id.is_repo());
    let file = |(path, text): (&String, &String)| {
        let spans = block.iter().map(|block| SourceSpan::made(0, &block.origin));
        File::new(path.clone(), Content::new(text.clone()), spans.collect())
    };
    Emitted { files: composition.records.iter().map(file).collect(), ..Emitted::default() }
}

/// A note for each approval that people must give in an engine, now that `paths` have been written.
pub(crate) fn approvals<'a>(
    targets: &[Target],
    paths: &(impl Iterator<Item = &'a str> + Clone),
) -> Vec<Diagnostic> {
    let all = targets
        .iter()
        .flat_map(|target| target.approvals.iter().map(move |approval| (target, approval)));
    all.filter(|(_, (place, _))| paths.clone().any(|path| name::at_or_below(path, place).is_some()))
        .map(|(target, (_, what))| {
            Diagnostic::new(Code::NeedsApproval, format!("{target} {what}")).for_target(target.name)
        })
        .collect()
}

/// Sorts `files` by path and removes duplicates. Targets may share a file, but two items may not.
fn distinct_files(mut files: Vec<File>, found: &mut Diagnostics) -> Vec<File> {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|later, first| {
        let same_path = later.path == first.path;
        if same_path && later.content != first.content {
            found.push(clash(&later.path, later.origin_of(0), first.origin_of(0)));
        }
        same_path
    });
    // Two item names may compile to paths that differ only in case, which some file systems treat
    // as one.
    let mut seen = HashMap::new();
    for file in files.iter().filter(|file| once::skill_part(&file.path).is_none()) {
        if let Some(first) = seen.insert(name::folded(&file.path), file) {
            found.push(clash(&file.path, file.origin_of(0), first.origin_of(0)));
        }
    }
    files
}

fn distinct_entries(mut entries: Vec<Entry>, found: &mut Diagnostics) -> Vec<Entry> {
    let mut seen = HashMap::new();
    entries.retain(|entry| {
        // A key holds one value, and a list holds each value once.
        let value = entry.slot.is_list().then_some(entry.digest);
        let key = (entry.file.path, entry.slot.clone(), value);
        let Some((digest, origin)) = seen.insert(key, (entry.digest, entry.origin.clone())) else {
            return true;
        };
        if digest != entry.digest {
            found.push(clash(
                &format!("{} in {}", entry.slot, entry.file.path),
                Some(&entry.origin),
                Some(&origin),
            ));
        }
        false
    });
    entries
}

fn clash(artifact: &str, one: Option<&Origin>, other: Option<&Origin>) -> Diagnostic {
    let [one, other] =
        [one, other].map(|origin| origin.map(ToString::to_string).unwrap_or_default());
    Diagnostic::new(
        Code::NameClash,
        format!("`{one}` and `{other}` would both be compiled to `{artifact}`"),
    )
    .in_file(one)
    .with_hint(format!("rename one: {}", name::ADVICE))
}
