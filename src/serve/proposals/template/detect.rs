//! What a project looks like: its stack, the template that fits, and that one's placeholders.

use std::{cmp::Reverse, path::Path};

use serde::Serialize;
use serde_json::{Value, json};

use super::format::{Placeholder, Policy, Signal, SignalKind, Strategy, Template, Values};
use crate::{
    base::{
        diagnostic::Diagnostic,
        repo::{Repository, stack::Ecosystem},
        text::{glob::Pattern, json, name},
    },
    serve::proposals::observation::word,
};

#[derive(Debug, Serialize)]
pub(super) struct Warning {
    pub severity: &'static str,
    pub message: String,
}

#[derive(Debug, Serialize)]
pub(super) struct DetectedStack {
    language: &'static str,
    package_manager: &'static str,
    detected_from: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    framework: Option<&'static str>,
}

pub(super) struct Project {
    repository: Repository,
    pub warnings: Vec<Warning>,
    pub evidence: Vec<Value>,
    pub profiles: Vec<Value>,
}

impl Project {
    pub fn at(root: &Path) -> Result<Self, Diagnostic> {
        let repository = Repository::read(root)?;
        Ok(Self { repository, warnings: Vec::new(), evidence: Vec::new(), profiles: Vec::new() })
    }

    fn path(&self, path: &str) -> Option<std::path::PathBuf> {
        Some(self.repository.root.join(name::resolve("", path)?))
    }

    fn json(&self, file: &str) -> Value {
        self.repository.text(file).and_then(|text| json::parse(&text).ok()).unwrap_or_default()
    }

    pub fn warn(&mut self, severity: &'static str, message: String) {
        self.warnings.push(Warning { severity, message });
    }

    /// The first stack that the repository has, in the words of the MCP tool's contract.
    pub fn stack(&self) -> DetectedStack {
        const FRAMEWORKS: [(&str, &str); 4] = [
            ("laravel/framework", "laravel"),
            ("symfony/framework-bundle", "symfony"),
            ("next", "next"),
            ("nuxt", "nuxt"),
        ];
        let detect = |it: Ecosystem| Some((it, it.detect(&self.repository, it.manifest())?));
        let found = Ecosystem::ALL.into_iter().find_map(detect);
        let (language, package_manager) = match found.as_ref().map(|(ecosystem, _)| ecosystem) {
            Some(Ecosystem::Cargo) => ("rust", "cargo"),
            Some(Ecosystem::Composer) => ("php", "composer"),
            Some(Ecosystem::Node) => ("typescript", "npm"),
            Some(Ecosystem::Python) => ("python", "pip"),
            Some(Ecosystem::Go) => ("go", "go mod"),
            None => ("unknown", "unknown"),
        };
        let detected_from = found.as_ref().map_or("none", |(ecosystem, _)| ecosystem.manifest());
        let stack = found.and_then(|(_, stack)| stack.ok()).unwrap_or_default();
        let framework = FRAMEWORKS.iter().find(|(package, _)| stack.uses(package));
        DetectedStack {
            language,
            package_manager,
            detected_from,
            framework: framework.map(|it| it.1),
        }
    }

    fn shows(&self, signal: &Signal) -> bool {
        let subject = signal.subject();
        match signal.kind {
            SignalKind::FileExists => self.path(subject).is_some_and(|path| path.exists()),
            SignalKind::DirExists => self.path(subject).is_some_and(|path| path.is_dir()),
            SignalKind::DirStructure => {
                let pattern = Pattern::new(subject.trim_end_matches('/'));
                let is_visible = |folder: &str| !folder.split('/').any(|it| it.starts_with('.'));
                self.repository.folders.iter().any(|it| is_visible(it) && pattern.matches(it))
            }
            SignalKind::PackageDependency => {
                let manifest = self.json(signal.file.as_deref().unwrap_or_default());
                let packages = &manifest[signal.key.as_deref().unwrap_or("dependencies")];
                let mut names = packages.as_object().into_iter().flat_map(|all| all.keys());
                !subject.is_empty() && names.any(|name| name.contains(subject))
            }
        }
    }

    /// The template with the best score among those whose required signals all show.
    pub fn choose<'t>(
        &mut self,
        templates: impl Iterator<Item = &'t Template>,
    ) -> Option<&'t Template> {
        let mut fitting = Vec::new();
        for template in templates {
            let signals = &template.detect_signals;
            if !signals.required.iter().all(|signal| self.shows(signal)) {
                continue;
            }
            let (boosters, unmatched): (Vec<_>, Vec<_>) =
                signals.boosters.iter().partition(|signal| self.shows(signal));
            let (score, limits) = (
                boosters.iter().fold(0_i64, |sum, signal| sum.saturating_add(signal.weight)),
                &signals.confidence_thresholds,
            );
            let confidence = if score >= limits.high {
                "high"
            } else if score >= limits.medium {
                "medium"
            } else {
                "low"
            };
            let matched: Vec<_> = signals.required.iter().chain(boosters).collect();
            self.evidence.extend(matched.iter().map(|signal| {
                let (kind, path) = (signal.kind, signal.subject());
                json!({ "signal_type": kind, "path": path, "matched_profile": template.id })
            }));
            let named = |signals: Vec<&Signal>| -> Value {
                signals.iter().map(|it| format!("{}: {}", word(it.kind), it.subject())).collect()
            };
            let profile = json!({
                "profile_id": template.id,
                "score": score,
                "confidence": confidence,
                "match_reasons": named(matched),
                "unmatched_signals": named(unmatched),
            });
            fitting.push((score, confidence, template, profile));
        }
        // A team's own template is meant more than one of ours.
        fitting.sort_by_key(|&(score, _, template, _)| (template.is_built_in, Reverse(score)));
        self.profiles = fitting.iter_mut().map(|(.., profile)| profile.take()).collect();
        let &(score, confidence, best, _) = fitting.first()?;
        if let Some((_, _, rival, _)) = fitting
            .get(1)
            .filter(|(other, _, rival, _)| *other == score && rival.is_built_in == best.is_built_in)
        {
            self.warn(
                if confidence == "high" { "block" } else { "warn" },
                format!("the templates `{}` and `{}` fit equally well", best.id, rival.id),
            );
        }
        if confidence == "low" {
            self.warn("warn", format!("the template `{}` fits with low confidence", best.id));
        }
        Some(best)
    }

    pub fn values(&mut self, template: &Template) -> Values {
        template
            .placeholders
            .iter()
            .map(|(name, placeholder)| (name.clone(), self.value(name, placeholder)))
            .collect()
    }

    fn value(&mut self, name: &str, placeholder: &Placeholder) -> Option<String> {
        let found = match placeholder.detect_strategy {
            Some(Strategy::FirstMatch) => {
                let existing: Vec<_> = placeholder
                    .candidates
                    .iter()
                    .filter(|path| self.path(path).is_some_and(|path| path.exists()))
                    .collect();
                if existing.len() > 1 && placeholder.ambiguity_policy != Some(Policy::First) {
                    self.warn(
                        "block",
                        format!(
                            "`{name}` could be any of {}",
                            crate::base::diagnostic::quoted(&existing)
                        ),
                    );
                }
                existing.first().map(|path| (*path).clone())
            }
            Some(Strategy::ComposerAutoload) => {
                let manifest = self.json("composer.json");
                let roots = manifest["autoload"]["psr-4"].as_object();
                let first = roots.and_then(|roots| roots.values().next());
                // A namespace has one folder, or a list of them.
                let folder = first.and_then(|first| first.as_str().or(first[0].as_str()));
                folder.and_then(|folder| name::resolve("", folder)).filter(|it| !it.is_empty())
            }
            Some(Strategy::PackageJsonField) => {
                let manifest = self.json("package.json");
                let field = |key: &String| key.split('.').fold(&manifest, |at, step| &at[step]);
                placeholder.candidates.iter().find_map(|key| field(key).as_str()).map(str::to_owned)
            }
            None => None,
        };
        let value = found.or_else(|| placeholder.default.clone());
        if value.is_none()
            && placeholder.required
            && placeholder.detect_strategy == Some(Strategy::FirstMatch)
        {
            self.warn("block", format!("nothing was found for `{name}`"));
        }
        value
    }
}
