//! Runs the stages in order for a place: manifest, source, load, compose, emit, apply.

mod stage;
pub(crate) mod status;

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

use crate::{
    Place, ResolvedSource, Settings,
    apply::{Change, Ledger, Plan, Site},
    compose::{self, Composition},
    diagnostic::{Code, Diagnostic, Diagnostics, Error, Result, Severity, suggest},
    disk::{Access, Folder, Found, Guard, Kind},
    emit::{self, Artifacts},
    load,
    manifest::{Manifest, Org, Reference},
    model::{Layer, LayerKind},
    place::{LAYER, MANIFEST},
    source::{Pin, Resolver, Tree},
    text::{TextFile, name},
};

/// Compiles places. Each source is fetched and loaded once, however many places extend it, so
/// make a new one to see a source's later changes.
#[derive(Debug)]
pub struct Compiler {
    settings: Settings,
    resolver: Resolver,
    /// By the address of a tree that the resolver keeps alive, and the layer's label.
    layers: HashMap<(usize, String), Result<Arc<Layer>>>,
}

/// What a build did, or what a check found.
#[derive(Debug)]
pub struct Report {
    pub(crate) changes: Vec<Change>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) sources: Vec<ResolvedSource>,
    /// The pins that the lock had before.
    pub(crate) previous: Vec<Pin>,
    /// Whether the changes were made.
    pub(crate) applied: bool,
}

impl Report {
    /// The files that differ, or differed, sorted by path. Empty if the place was fresh.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Warnings and notes, less the warnings that the manifest allows.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

pub(crate) fn has_warnings(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Warning)
}

/// What one run is asked to do.
#[derive(Debug, Default)]
pub(crate) struct Request {
    /// `None` for a check.
    pub write: Option<WriteOptions>,
    /// Resolve each ref again, in place of keeping its locked commit.
    pub refresh: bool,
    /// A new `ref` for the source of each key, in the places that have it.
    pub new_refs: Vec<(String, Reference)>,
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct WriteOptions {
    pub force: bool,
    /// Write nothing if there is a warning.
    pub strict: bool,
    /// Add the result to the commit under way.
    pub stage: bool,
}

/// A place whose manifest and lock have been read, and which no build can change meanwhile.
struct Opened {
    folder: Folder,
    manifest: Manifest,
    manifest_bytes: Vec<u8>,
    ledger: Ledger,
    _guard: Guard,
}

/// A place's sources, and all that is derived from them.
struct Compiled {
    sources: Vec<ResolvedSource>,
    /// Each layer, with the tree and the folder in it that it came from.
    layers: Vec<(Arc<Tree>, String, Arc<Layer>)>,
    composition: Composition,
}

impl Compiler {
    /// A compiler that has loaded nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self { resolver: Resolver::new(settings.clone()), settings, layers: HashMap::new() }
    }

    /// The sources of `place`, at their locked commits. Those that the cache lacks are fetched.
    ///
    /// # Errors
    ///
    /// If the manifest or the lock is invalid, or a source cannot be reached.
    pub fn resolve(&mut self, place: &Place) -> Result<Vec<ResolvedSource>, Error> {
        let opened = self.open(place, Access::Read)?;
        let source =
            opened.manifest.org.as_ref().map(|org| self.source(place, &opened, org, false));
        Ok(source.transpose()?.into_iter().collect())
    }

    /// What the layers of `place` add up to. Writes nothing in the place.
    ///
    /// # Errors
    ///
    /// As [`resolve`](Self::resolve), and if a layer is invalid.
    pub fn compose(&mut self, place: &Place) -> Result<Composition, Error> {
        let opened = self.open(place, Access::Read)?;
        Ok(self.compile(place, &opened, false)?.composition)
    }

    /// Compares `place` with what a build would write, by content. Writes nothing in the place.
    ///
    /// # Errors
    ///
    /// As [`compose`](Self::compose), and if a settings file cannot be parsed.
    pub fn check(&mut self, place: &Place) -> Result<Report, Error> {
        self.run(place, &Request::default())
    }

    /// Writes the artifacts of `place` and its lock, and prunes what is no longer compiled.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check), and if a person's work would be lost. Nothing has then changed.
    pub fn build(&mut self, place: &Place) -> Result<Report, Error> {
        self.run(place, &Request { write: Some(WriteOptions::default()), ..Request::default() })
    }

    pub(crate) fn run(&mut self, place: &Place, request: &Request) -> Result<Report> {
        let mut opened =
            self.open(place, if request.write.is_some() { Access::Write } else { Access::Read })?;
        let mut new_manifest = None;
        for (key, reference) in &request.new_refs {
            new_manifest = opened.move_ref(place, key, reference, new_manifest)?;
        }
        let (compiled, artifacts) = self.emit(place, &opened, request.refresh)?;

        let mut found = Diagnostics::default();
        found
            .extend(compiled.composition.diagnostics.iter().chain(&artifacts.diagnostics).cloned());
        let site = opened.site(place);
        let mut plan = Plan::new(&site, &artifacts, &compiled.sources, &mut found)?;
        if let Some(new) = new_manifest.filter(|new| *new != opened.manifest_bytes) {
            plan.rewrite_manifest(opened.manifest_bytes.clone(), new);
        }
        let allowed = &opened.manifest.allowed_warnings;
        let mut diagnostics: Vec<_> =
            found.into_iter().filter(|found| !allowed.contains(&found.kind())).collect();
        let previous = compiled
            .sources
            .iter()
            .flat_map(|source| opened.ledger.pins(&source.key))
            .cloned()
            .collect();

        let write = request.write.filter(|options| !(options.strict && has_warnings(&diagnostics)));
        let applied = match write {
            Some(options) => {
                self.write(place, opened, &compiled, &artifacts, &plan, options, &mut diagnostics)?
            }
            None => false,
        };
        Ok(Report {
            changes: plan.changes,
            diagnostics,
            sources: compiled.sources,
            previous,
            applied,
        })
    }

    /// Applies `plan`, and returns whether it did.
    #[expect(
        clippy::too_many_arguments,
        reason = "it is the last step of `run`, and needs all of it"
    )]
    fn write(
        &self,
        place: &Place,
        mut opened: Opened,
        compiled: &Compiled,
        artifacts: &Artifacts,
        plan: &Plan,
        options: WriteOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<bool> {
        let commit =
            options.stage.then(|| stage::Commit::open(place, &compiled.layers)).transpose()?;
        if let Some(note) =
            commit.as_ref().map(stage::Commit::unstaged_sources).transpose()?.flatten()
        {
            diagnostics.push(note);
            return Ok(false);
        }
        let mut found = Diagnostics::default();
        plan.apply(&opened.site(place), &self.settings, options.force, &mut found)?;
        diagnostics.extend(found);
        if let Some(commit) = commit {
            commit.stage(&mut opened.ledger, artifacts)?;
        }
        Ok(true)
    }

    fn open(&self, place: &Place, access: Access) -> Result<Opened> {
        let folder = Folder::open(place.root());
        let waiting =
            || self.settings.announce(&format!("waiting for another agent-ctx in {place}"));
        let guard = Guard::acquire(&folder.join(LAYER), access, waiting)
            .map_err(|error| Diagnostic::io("lock", place.show(LAYER), &error))?;

        let mut found = Diagnostics::default();
        let manifest_bytes = read_manifest(place, &folder)?;
        let manifest = found.keep(parse_manifest(place, &manifest_bytes));
        let ledger = found.keep(Ledger::read(place, &folder));
        if manifest.is_none() {
            // The repo layer does not depend on the manifest, so its errors can be told now.
            found.keep(load::layer(
                &own_tree(place),
                LAYER,
                LayerKind::Repo,
                LayerKind::Repo.name().to_owned(),
            ));
        }
        let (manifest, ledger) = found.finish(manifest.zip(ledger))?;
        Ok(Opened { folder, manifest, manifest_bytes, ledger, _guard: guard })
    }

    fn source(
        &mut self,
        place: &Place,
        opened: &Opened,
        org: &Org,
        refresh: bool,
    ) -> Result<ResolvedSource, Diagnostic> {
        // Under a registry no git runs, so there is nothing to refresh a pin from.
        let keeps_pin = !refresh || self.settings.registry.is_some();
        let locked = if keeps_pin { opened.ledger.pin(org)? } else { None };
        self.resolver.resolve(place, &opened.manifest, org, locked)
    }

    fn emit(
        &mut self,
        place: &Place,
        opened: &Opened,
        refresh: bool,
    ) -> Result<(Compiled, Artifacts)> {
        let compiled = self.compile(place, opened, refresh)?;
        let artifacts =
            emit::emit(&compiled.composition, &opened.manifest.targets, &compiled.sources)?;
        Ok((compiled, artifacts))
    }

    fn compile(&mut self, place: &Place, opened: &Opened, refresh: bool) -> Result<Compiled> {
        let mut found = Diagnostics::default();
        let mut sources = Vec::new();
        let mut wanted = Vec::new();
        if let Some(org) = &opened.manifest.org
            && let Some(source) = found.keep(self.source(place, opened, org, refresh))
        {
            wanted.push((Arc::clone(&source.tree), String::new(), LayerKind::Org, org.key()));
            if let Some((root, label)) =
                found.keep(solution(&opened.manifest, org, &source.tree)).flatten()
            {
                wanted.push((Arc::clone(&source.tree), root, LayerKind::Solution, label));
            }
            sources.push(source);
        }
        wanted.push((
            Arc::new(own_tree(place)),
            LAYER.to_owned(),
            LayerKind::Repo,
            LayerKind::Repo.name().to_owned(),
        ));

        let key = |tree: &Arc<Tree>, label: &str| (Arc::as_ptr(tree).addr(), label.to_owned());
        let loaded: Vec<_> = wanted
            .par_iter()
            .map(|(tree, root, kind, label)| match self.layers.get(&key(tree, label)) {
                Some(layer) => layer.clone(),
                None => load::layer(tree, root, *kind, label.clone()).map(Arc::new),
            })
            .collect();

        let mut layers = Vec::new();
        for ((tree, root, kind, label), layer) in wanted.into_iter().zip(loaded) {
            if kind != LayerKind::Repo {
                self.layers.insert(key(&tree, &label), layer.clone());
            }
            layers.extend(found.keep(layer).map(|layer| (tree, root, layer)));
        }
        found.checkpoint()?;
        let plain: Vec<_> = layers.iter().map(|(_, _, layer)| Arc::clone(layer)).collect();
        Ok(Compiled { sources, layers, composition: compose::compose(&opened.manifest, &plain)? })
    }
}

impl Opened {
    fn site<'a>(&'a self, place: &'a Place) -> Site<'a> {
        Site { place, folder: &self.folder, ledger: &self.ledger }
    }

    /// Goes on as if the manifest had a new `ref`. Takes and returns its bytes, once edited.
    fn move_ref(
        &mut self,
        place: &Place,
        key: &str,
        reference: &Reference,
        edited: Option<Vec<u8>>,
    ) -> Result<Option<Vec<u8>>> {
        let current = edited.as_ref().unwrap_or(&self.manifest_bytes);
        let Some(bytes) = self.manifest.with_ref(current, key, reference)? else {
            return Ok(edited);
        };
        self.manifest = parse_manifest(place, &bytes)?;
        Ok(Some(bytes))
    }
}

/// The key of the git source of `place`, if it has one.
pub(crate) fn git_source_key(place: &Place) -> Result<Option<String>> {
    let manifest = parse_manifest(place, &read_manifest(place, &Folder::open(place.root()))?)?;
    Ok(manifest
        .org
        .filter(|org| matches!(org.source, Some(crate::manifest::Source::Git { .. })))
        .map(|org| org.key()))
}

fn own_tree(place: &Place) -> Tree {
    Tree::local(place.root(), &place.show(""))
}

fn read_manifest(place: &Place, folder: &Folder) -> Result<Vec<u8>, Diagnostic> {
    let shown = place.show(MANIFEST);
    match folder.read(MANIFEST).map_err(|error| Diagnostic::io("read", &shown, &error))? {
        Found::File(blob) => Ok(blob.bytes),
        Found::Missing => Err(Diagnostic::io("read", shown, &std::io::ErrorKind::NotFound.into())),
        Found::Blocked { at, .. } => Err(Diagnostic::new(Code::BadLink, format!("`{at}` is a symbolic link or the wrong kind of file"))
            .in_file(place.show(&at))
            .with_hint("a place needs a `.agent/` folder and a manifest of its own; share context through `extends`")),
    }
}

fn parse_manifest(place: &Place, bytes: &[u8]) -> Result<Manifest> {
    Manifest::parse(TextFile::decode(place.show(MANIFEST), bytes.to_vec())?)
}

/// The folder and the label of the solution that `org` extends, if it extends one.
fn solution(
    manifest: &Manifest,
    org: &Org,
    tree: &Tree,
) -> Result<Option<(String, String)>, Diagnostic> {
    const FOLDER: &str = "solutions";
    let Some(wanted) = &org.solution else { return Ok(None) };

    // The listing decides, since asking for the path would ignore letter case on some systems.
    let is_folder = matches!(tree.kind(FOLDER), Ok(Some(Kind::Folder)));
    let listed = if is_folder { tree.list(FOLDER).unwrap_or_default() } else { Vec::new() };
    let mut names: Vec<_> = listed
        .iter()
        .filter(|(_, kind)| *kind == Kind::Folder)
        .filter_map(|(name, _)| name.to_str())
        .collect();
    names.sort_unstable();
    let composed = name::composed(&wanted.value);
    if let Some(stored) = names.iter().find(|stored| name::composed(stored) == composed) {
        return Ok(Some((name::join(FOLDER, stored), format!("solution:{composed}"))));
    }
    let hint = if names.is_empty() {
        format!("create the folder `{FOLDER}/{composed}/` in the org's source")
    } else {
        suggest(&composed, &names)
    };
    let message = format!(
        "`{}` has no solution `{composed}`: there is no folder `{}{FOLDER}/{composed}`",
        org.key(),
        tree.prefix
    );
    Err(Diagnostic::new(Code::MissingFile, message).at(manifest.locate(wanted)).with_hint(hint))
}
