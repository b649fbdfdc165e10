//! Reads and validates a manifest, reporting every error that it holds.

use std::{collections::HashSet, sync::Arc};

use super::{
    Budget, Dependency, Manifest, Org, Package, PackageOptions, Source, Store, folders,
    keys::{ComposeKeys, ExtendsKeys, GuardMode, LayerWord, ManifestKeys, Overflow, SourceKeys},
    sources,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics, quoted, suggest},
        text::{
            Named, TextFile,
            data::{Fault, Problem, Spanned},
            name,
            yaml::Yaml,
        },
    },
    engines::{Target, Targets},
    layers::version,
    model::{ItemPattern, LayerId, LayerKind},
};

const PERSONAL_MESSAGE: &str = "personal context is refused: in a committed manifest it would lock out colleagues and CI, and put one person's taste into the team's files";
const PERSONAL_HINT: &str =
    "remove `personal`, and keep that context in your dotfiles, where engines read it too";

pub(super) fn manifest(file: &TextFile, found: &mut Diagnostics) -> Option<Manifest> {
    let yaml = found.keep(Yaml::parse(file))?;
    let manifest = yaml.fields().and_then(|mut fields| {
        version::check(&mut fields, "manifests")?;
        let (keys, faults) = fields.salvage();
        let checker = Checker { file: Arc::new(file.clone()), yaml: &yaml, faults };
        for fault in &checker.faults {
            checker.report(fault);
        }
        let manifest = keys.map(|keys| checker.manifest(keys));
        fields.deny_unknown();
        manifest
    });
    found.extend(yaml.into_diagnostics());
    manifest
}

fn is_personal(word: &str) -> bool {
    word.split(':').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("personal"))
}

/// Checks the values of a manifest against each other.
struct Checker<'a> {
    file: Arc<TextFile>,
    yaml: &'a Yaml<'a>,
    /// The faults that the typed reader found. It has left out the values that they concern.
    faults: Vec<Fault>,
}

impl Checker<'_> {
    /// Reports a fault. A `personal` layer and `compose.skills.include` are refused by design, so
    /// their errors give the reason.
    fn report(&self, fault: &Fault) {
        let at = self.yaml.root().find(&fault.path);
        let is_about_layers =
            ["extends", "sources", "compose"].into_iter().any(|key| fault.is_within([key]));
        let is_unknown_key = matches!(fault.problem, Problem::UnknownKey(_));
        if is_about_layers && is_personal(at.key()) {
            at.reject_key(Code::Refused, PERSONAL_MESSAGE, PERSONAL_HINT);
        } else if is_about_layers && !is_unknown_key && at.as_text().is_some_and(is_personal) {
            at.reject::<()>(Code::Refused, PERSONAL_MESSAGE, PERSONAL_HINT);
        } else if fault.is_within(["compose", "skills", "include"]) {
            at.reject_key(
                Code::Refused,
                "`compose.skills.include` is refused: a skill added upstream must arrive everywhere until a place declines it",
                "list the skills that this place does not want under `compose.skills.exclude`",
            );
        } else {
            self.yaml.root().report(fault);
        }
    }

    /// Whether every value below `path` was read. A value that was left out has been reported
    /// already, so its absence must not cause a second error.
    fn was_fully_read<const N: usize>(&self, path: [&str; N]) -> bool {
        !self.faults.iter().any(|fault| fault.is_within(path))
    }

    fn manifest(&self, keys: ManifestKeys) -> Manifest {
        let (mut org, mut packages) = self.extends(keys.extends.unwrap_or_default());
        let of_org = org.iter_mut().map(|org| &mut org.dependency);
        let mut dependencies: Vec<_> =
            of_org.chain(packages.iter_mut().map(|package| &mut package.dependency)).collect();
        let known: Vec<_> = dependencies.iter().map(|dependency| dependency.key()).collect();
        for (key, source) in keys.sources.iter().flatten() {
            match known.iter().position(|known| known == key) {
                Some(at) => {
                    dependencies[at].source = self.source(key, source);
                    dependencies[at].subdir =
                        sources::subdir(self.yaml, source.value.subdir.as_ref());
                }
                None => self.refuse_source(key, source, &known),
            }
        }
        let mut extended = vec![LayerId::repo()];
        let solutions = org.iter().flat_map(|org| &org.solutions);
        extended.extend(solutions.rev().map(|solution| Org::solution_id(&solution.value)));
        extended.extend(org.as_ref().map(|org| org.id()));

        let ComposeKeys { precedence, mut context, exclude, skills, role } =
            keys.compose.unwrap_or_default();
        let precedence = precedence.and_then(|order| self.precedence(&order, &extended));
        let is_every_package = |word: &mut Spanned<LayerWord>| {
            word.value.kind == LayerKind::Package && word.value.name.is_none()
        };
        let has_package_prose =
            context.as_mut().is_none_or(|it| it.extract_if(.., is_every_package).count() > 0);
        let context = context.and_then(|words| self.layers(&words, &extended));
        let precedence = precedence.unwrap_or(extended);
        let skills = skills.and_then(|skills| skills.exclude).into_iter().flatten().map(|skill| {
            let name = name::composed(skill.value.trim()).into_owned();
            (skill.with(ItemPattern { kind: "skills", name }), "compose.skills.exclude")
        });
        let others = exclude.into_iter().flatten().map(|item| (item, "compose.exclude"));
        Manifest {
            file: Arc::clone(&self.file),
            org,
            packages,
            context: context.unwrap_or_else(|| precedence.clone()),
            has_package_prose,
            precedence,
            excluded: skills.chain(others).collect(),
            role: role.map(|role| role.with(role.value.trimmed())),
            targets: keys.targets.and_then(|it| self.targets(it)).unwrap_or_else(Target::defaults),
            allowed_warnings: keys.allow_warnings.unwrap_or_default(),
            members: folders::members(self.yaml, &keys.members.unwrap_or_default()),
            links: folders::links(self.yaml, &keys.links.unwrap_or_default()),
            is_minimal: keys.minimal.unwrap_or(false),
            decisions_cache: keys.decisions_cache.unwrap_or(false),
            decisions: keys.decisions.and_then(|it| folders::decisions(self.yaml, &it)),
            decision_statuses: keys.decision_statuses.into_iter().flatten().collect(),
            budget: keys.budget.map(|budget| {
                let overflows = budget.overflow == Some(Overflow::Store);
                budget.bytes.with(Budget { bytes: budget.bytes.value.0, overflows })
            }),
            store: keys.store.unwrap_or(Store::Repo),
            serves: keys.serve.unwrap_or(false),
            has_runner: keys.guards != Some(GuardMode::Native),
        }
    }

    fn dependency(&self, kind: LayerKind, name: Spanned<String>) -> Dependency {
        Dependency { kind, name, source: None, subdir: String::new(), file: Arc::clone(&self.file) }
    }

    fn extends(&self, entries: Vec<Spanned<ExtendsKeys>>) -> (Option<Org>, Vec<Package>) {
        let (mut orgs, mut solutions, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            let at = entry.with(());
            let ExtendsKeys { org, solution, package, only, prefix, trust, format, plugin } =
                entry.value;
            // A bad name is reported and still used, so that it causes no further errors.
            let checked = |name: Spanned<String>| {
                name.with(self.yaml.name(&name).unwrap_or(&name.value).to_owned())
            };
            orgs.extend(org.map(checked));
            solutions.extend(solution.map(checked));
            let options = PackageOptions {
                only,
                prefix: sources::prefix(self.yaml, prefix.as_ref()),
                is_trusted: trust == Some(true),
                format: format.map(|format| format.0.name),
                plugin,
            };
            if let Some(name) = package {
                let name = sources::package_name(self.yaml, &name);
                packages.push(Package {
                    dependency: self.dependency(LayerKind::Package, name),
                    options,
                });
            } else if options != PackageOptions::default() {
                let message = "`only`, `prefix`, `trust`, `format` and `plugin` are for a package";
                let hint = "indent the key below its `- package:`, or use `compose.exclude`";
                self.yaml.reject::<_, ()>(&at, Code::InvalidValue, message, hint);
            }
        }
        self.refuse_repeats(solutions.iter());
        self.refuse_repeats(packages.iter().map(|package| &package.dependency.name));
        (self.org(orgs, solutions), packages)
    }

    fn refuse_repeats<'n>(&self, names: impl Iterator<Item = &'n Spanned<String>>) {
        let mut seen = HashSet::new();
        for name in names.filter(|name| !seen.insert(name::folded(&name.value))) {
            let message = format!("`{}` is extended twice", name.value);
            self.yaml.reject_key(name, Code::InvalidValue, message, "remove one of the two");
        }
    }

    fn org(&self, names: Vec<Spanned<String>>, solutions: Vec<Spanned<String>>) -> Option<Org> {
        for other in names.iter().skip(1) {
            let hint = "remove one of the two, or take the other as a package with `format: layer`";
            self.yaml.reject_key(
                other,
                Code::InvalidValue,
                "a place extends at most one org",
                hint,
            );
        }
        match (names.into_iter().next(), solutions.first()) {
            (Some(name), _) => {
                Some(Org { dependency: self.dependency(LayerKind::Org, name), solutions })
            }
            (None, Some(solution)) if self.was_fully_read(["extends"]) => self.yaml.reject(
                solution,
                Code::MissingKey,
                "a solution is a folder of an org, and no org is extended",
                "add `- org: <name>` to `extends`",
            ),
            (None, _) => None,
        }
    }

    fn refuse_source(&self, key: &str, source: &Spanned<SourceKeys>, known: &[String]) {
        if is_personal(key) {
            return self.yaml.reject_key(source, Code::Refused, PERSONAL_MESSAGE, PERSONAL_HINT);
        }
        let hint = if key.starts_with("solution:") {
            "remove it: a solution comes from `solutions/` in its org's source".into()
        } else if known.is_empty() {
            "add `- org: <name>` to `extends`, and name the source `org:<name>`; likewise for a package".into()
        } else {
            suggest(key, &known.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let message = format!("`{key}` is not an extended org or package");
        self.yaml.reject_key(source, Code::UnknownKey, message, hint);
    }

    fn source(&self, key: &str, source: &Spanned<SourceKeys>) -> Option<Source> {
        let SourceKeys { repo, reference, path, .. } = &source.value;
        for (name, value) in [("repo", repo), ("ref", reference)] {
            match (value, path) {
                (Some(value), Some(_)) => self.yaml.reject_key(
                    value,
                    Code::InvalidValue,
                    format!("`{name}` and `path` exclude each other"),
                    "give either `repo` and `ref`, or `path`",
                ),
                (None, None)
                    if self.was_fully_read(["sources", key, name])
                        && self.was_fully_read(["sources", key, "path"]) =>
                {
                    self.yaml.reject_key(
                        source,
                        Code::MissingKey,
                        format!("`{name}` is missing"),
                        format!("add `{name}` with a value"),
                    );
                }
                _ => {}
            }
        }
        if let Some(path) = path {
            // A backslash would make the manifest work on Windows alone.
            return Some(Source::Path(path.with(path.value.replace('\\', "/"))));
        }
        sources::git((&self.file, self.yaml), repo.as_ref(), reference.as_ref())
    }

    /// The `extended` layers that each of `words` stands for, in that order. A kind stands for those
    /// of its layers that no other word names.
    fn layers(&self, words: &[Spanned<LayerWord>], extended: &[LayerId]) -> Option<Vec<LayerId>> {
        let names = |word: &LayerWord, id: &LayerId| {
            word.kind == id.kind && word.name.as_deref() == Some(id.name())
        };
        let (mut layers, mut is_valid) = (Vec::<LayerId>::new(), true);
        for written @ Spanned { value: word, .. } in words {
            let is_meant = |id: &&LayerId| match word.name {
                Some(_) => names(word, id),
                None => id.kind == word.kind && !words.iter().any(|other| names(&other.value, id)),
            };
            let mut meant = extended.iter().filter(is_meant).peekable();
            let (problem, hint) = match meant.peek() {
                None if word.kind == LayerKind::Package => (
                    "cannot be named here",
                    "packages are below the org, in the order of `extends`",
                ),
                None => ("is not extended", "remove it here, or add it to `extends`"),
                Some(id) if layers.contains(id) => ("is named twice", "remove one of the two"),
                Some(_) => {
                    layers.extend(meant.cloned());
                    continue;
                }
            };
            let message = format!("the {} layer {problem}", word.kind.name());
            self.yaml.reject::<_, ()>(written, Code::InvalidValue, message, hint);
            is_valid = false;
        }
        is_valid.then_some(layers)
    }

    fn precedence(
        &self,
        written: &Spanned<Vec<Spanned<LayerWord>>>,
        extended: &[LayerId],
    ) -> Option<Vec<LayerId>> {
        let order = self.layers(&written.value, extended)?;
        if order.len() == extended.len() || !self.was_fully_read(["compose", "precedence"]) {
            return Some(order);
        }
        let missing = extended.iter().filter(|id| !order.contains(id)).map(|id| &id.label);
        self.yaml.reject(
            written,
            Code::InvalidValue,
            format!("`precedence` leaves out {}", quoted(missing)),
            "name every layer, highest first; to drop a layer's prose, use `compose.context`",
        )
    }

    fn targets(&self, written: Spanned<Targets>) -> Option<Vec<Target>> {
        if written.value.0.is_empty() && self.was_fully_read(["targets"]) {
            return self.yaml.reject(
                &written,
                Code::InvalidValue,
                "`targets` is empty, so nothing would be built or checked",
                "name at least one engine, or remove `targets` for the default",
            );
        }
        Some(written.value.0)
    }
}
