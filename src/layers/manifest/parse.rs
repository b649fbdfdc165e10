//! Reads and validates a manifest, reporting every error that it holds.

use super::{
    Budget, Manifest, Org, Remote, Source, Store,
    keys::{ComposeKeys, ExtendsKeys, GuardMode, ManifestKeys, Overflow, SourceKeys},
    remote::RemoteError,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, quoted, suggest},
        text::{
            Named, TextFile,
            data::{Fault, Problem, Spanned},
            name,
            yaml::Yaml,
        },
    },
    engines::{Target, Targets},
    layers::version,
    model::{LayerId, LayerKind},
};

const PERSONAL_MESSAGE: &str = "personal context is refused: in a committed manifest it would lock out colleagues and CI, and put one person's taste into the team's files";
const PERSONAL_HINT: &str =
    "remove `personal`, and keep that context in your dotfiles, where engines read it too";

pub(super) fn manifest(file: &TextFile, found: &mut Diagnostics) -> Option<Manifest> {
    let yaml = found.keep(Yaml::parse(file))?;
    let manifest = yaml.fields().and_then(|mut fields| {
        version::check(&mut fields, "manifests")?;
        let (keys, faults) = fields.salvage();
        let checker = Checker { file, yaml: &yaml, faults };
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
    file: &'a TextFile,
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
        let mut org = self.org(keys.extends.unwrap_or_default());
        for (key, source) in keys.sources.iter().flatten() {
            match &mut org {
                Some(org) if org.key() == *key => org.source = self.source(key, source),
                org => self.refuse_source(key, source, org.as_ref()),
            }
        }
        let mut extended = vec![LayerId::repo()];
        extended.extend(org.as_ref().and_then(Org::solution_id));
        extended.extend(org.as_ref().map(Org::id));

        let ComposeKeys { precedence, context, skills, role } = keys.compose.unwrap_or_default();
        let precedence = precedence.and_then(|order| self.precedence(&order, &extended));
        let context = context.and_then(|kinds| self.layers(&kinds, &extended));
        let precedence = precedence.unwrap_or(extended);
        let excluded_skills = skills.and_then(|skills| skills.exclude).unwrap_or_default();
        Manifest {
            file: self.file.clone(),
            org,
            context: context.unwrap_or_else(|| precedence.clone()),
            precedence,
            excluded_skills: excluded_skills
                .iter()
                .map(|skill| skill.with(name::composed(skill.value.trim()).into_owned()))
                .collect(),
            role: role.map(|role| role.with(role.value.trimmed())),
            targets: keys.targets.and_then(|it| self.targets(it)).unwrap_or_else(Target::defaults),
            allowed_warnings: keys.allow_warnings.into_iter().flatten().map(|it| it.0).collect(),
            decisions_cache: keys.decisions_cache.unwrap_or(false),
            budget: keys.budget.map(|budget| {
                let overflows = budget.overflow == Some(Overflow::Store);
                budget.bytes.with(Budget { bytes: budget.bytes.value.0, overflows })
            }),
            store: keys.store.unwrap_or(Store::Repo),
            serves: keys.serve.unwrap_or(false),
            has_runner: keys.guards != Some(GuardMode::Native),
        }
    }

    fn org(&self, entries: Vec<ExtendsKeys>) -> Option<Org> {
        let (orgs, solutions): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|entry| (entry.org, entry.solution)).unzip();
        let (org, solution) =
            (self.at_most_one("org", orgs), self.at_most_one("solution", solutions));
        match (org, solution) {
            (Some(name), solution) => Some(Org { name, solution, source: None }),
            (None, Some(solution)) if self.was_fully_read(["extends"]) => self.yaml.reject(
                &solution,
                Code::MissingKey,
                "a solution is a folder of an org, and no org is extended",
                "add `- org: <name>` to `extends`",
            ),
            (None, _) => None,
        }
    }

    /// The first of `names`. A bad name is reported and still returned, so that it causes no
    /// further errors.
    fn at_most_one(
        &self,
        kind: &str,
        names: Vec<Option<Spanned<String>>>,
    ) -> Option<Spanned<String>> {
        let mut names = names.into_iter().flatten();
        let first = names.next()?;
        for other in names {
            let message = format!("a place extends at most one {kind}");
            self.yaml.reject_key(&other, Code::InvalidValue, message, "remove one of the two");
        }
        Some(first.with(self.yaml.name(&first).unwrap_or(&first.value).to_owned()))
    }

    fn refuse_source(&self, key: &str, source: &Spanned<SourceKeys>, org: Option<&Org>) {
        if is_personal(key) {
            return self.yaml.reject_key(source, Code::Refused, PERSONAL_MESSAGE, PERSONAL_HINT);
        }
        let hint = match org {
            _ if key.starts_with("solution:") => {
                "remove it: a solution comes from `solutions/` in its org's source".into()
            }
            Some(org) => suggest(key, &[&org.key()]),
            None => "add `- org: <name>` to `extends`, and name the source `org:<name>`".into(),
        };
        let message = format!("`{key}` is not an extended org");
        self.yaml.reject_key(source, Code::UnknownKey, message, hint);
    }

    fn source(&self, key: &str, source: &Spanned<SourceKeys>) -> Option<Source> {
        let SourceKeys { repo, reference, path } = &source.value;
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
        let repo = repo.as_ref().and_then(|url| self.remote(url));
        let reference = reference.as_ref().and_then(|name| match name.value.parse() {
            Ok(reference) => Some(name.with(reference)),
            Err(error) => {
                let hint = "write it as in `ref: v1.2` or `ref: main`";
                self.yaml.reject(name, Code::InvalidValue, format!("{error}"), hint)
            }
        });
        Some(Source::Git { repo: repo?, reference: reference? })
    }

    fn remote(&self, url: &Spanned<String>) -> Option<Spanned<Remote>> {
        match url.value.parse() {
            Ok(remote) => Some(url.with(remote)),
            Err(error @ RemoteError::Credentials) => {
                let hint = "give the URL with no user, password or query, and let a git credential helper or an ssh key sign in";
                let at = self.file.locate(url.span.clone()).without_excerpt();
                let error = Diagnostic::new(Code::Credentials, error.to_string());
                self.yaml.report(error.at(at).with_hint(hint));
                None
            }
            Err(error) => self.yaml.reject(
                url,
                Code::InvalidValue,
                error.to_string(),
                "write it as `https://host/team/context.git` or `git@host:team/context.git`",
            ),
        }
    }

    /// The `extended` layers of each of `kinds`, in that order.
    fn layers(&self, kinds: &[Spanned<LayerKind>], extended: &[LayerId]) -> Option<Vec<LayerId>> {
        let (mut layers, mut is_valid) = (Vec::<LayerId>::new(), true);
        for kind in kinds {
            let mut named = extended.iter().filter(|id| id.kind == kind.value).peekable();
            let (problem, hint) = match named.peek() {
                None => ("is not extended", "remove it here, or add it to `extends`"),
                Some(id) if layers.contains(id) => ("is named twice", "remove one of the two"),
                Some(_) => {
                    layers.extend(named.cloned());
                    continue;
                }
            };
            let message = format!("the {} layer {problem}", kind.value.name());
            self.yaml.reject::<_, ()>(kind, Code::InvalidValue, message, hint);
            is_valid = false;
        }
        is_valid.then_some(layers)
    }

    fn precedence(
        &self,
        written: &Spanned<Vec<Spanned<LayerKind>>>,
        extended: &[LayerId],
    ) -> Option<Vec<LayerId>> {
        let order = self.layers(&written.value, extended)?;
        if order.len() == extended.len() || !self.was_fully_read(["compose", "precedence"]) {
            return Some(order);
        }
        let missing = extended.iter().filter(|id| !order.contains(id)).map(|id| id.kind.name());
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
