//! Detects a project's stack, the template that fits it best, and the values of that template's
//! placeholders.

use std::{cmp::Reverse, path::Path};

use serde::Serialize;
use serde_json::Value;

use super::format::{AmbiguityPolicy, Placeholder, Signal, SignalKind, Strategy, Template, Values};
use crate::base::{
    diagnostic::{Diagnostic, quoted},
    repo::{Repository, stack::Ecosystem},
    text::{Named, glob::Pattern, json, name},
};

#[derive(Debug, Serialize)]
pub(super) struct Warning {
    pub severity: WarningLevel,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum WarningLevel {
    Warn,
    /// `init_confirm` refuses a preview that has such a warning.
    Block,
}

/// A signal that matched, and the template that it belongs to.
#[derive(Debug, Serialize)]
pub(super) struct Evidence {
    signal_type: SignalKind,
    path: String,
    matched_profile: String,
}

/// How well a template fits.
#[derive(Debug, Serialize)]
pub(super) struct TemplateMatch {
    profile_id: String,
    score: i64,
    confidence: Confidence,
    match_reasons: Vec<String>,
    unmatched_signals: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Debug, Serialize)]
pub(super) struct DetectedStack {
    language: &'static str,
    package_manager: &'static str,
    detected_from: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    framework: Option<&'static str>,
}

/// Examines a repository, and collects what it finds for the preview.
pub(super) struct Detector {
    repository: Repository,
    pub warnings: Vec<Warning>,
    pub evidence: Vec<Evidence>,
    /// The templates whose required signals all match, the best first.
    pub profiles: Vec<TemplateMatch>,
}

impl Detector {
    pub fn at(root: &Path) -> Result<Self, Diagnostic> {
        let repository = Repository::read(root)?;
        Ok(Self { repository, warnings: Vec::new(), evidence: Vec::new(), profiles: Vec::new() })
    }

    fn path(&self, path: &str) -> Option<std::path::PathBuf> {
        Some(self.repository.root.join(name::resolve("", path)?))
    }

    /// Parses a JSON file of the repository. It is null if the file is missing or invalid.
    fn json(&self, file: &str) -> Value {
        self.repository.text(file).and_then(|text| json::parse(&text).ok()).unwrap_or_default()
    }

    pub fn blocking_warning(&self) -> Option<&Warning> {
        self.warnings.iter().find(|warning| warning.severity == WarningLevel::Block)
    }

    pub fn warn(&mut self, severity: WarningLevel, message: String) {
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
            framework: framework.map(|&(_, name)| name),
        }
    }

    fn matches(&self, signal: &Signal) -> bool {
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

    /// The template with the best score among those whose required signals all match.
    pub fn choose<'t>(
        &mut self,
        templates: impl Iterator<Item = &'t Template>,
    ) -> Option<&'t Template> {
        let mut fitting = Vec::new();
        for template in templates {
            let signals = &template.detect_signals;
            if !signals.required.iter().all(|signal| self.matches(signal)) {
                continue;
            }
            let (boosters, unmatched): (Vec<_>, Vec<_>) =
                signals.boosters.iter().partition(|signal| self.matches(signal));
            let (score, limits) = (
                boosters.iter().fold(0_i64, |sum, signal| sum.saturating_add(signal.weight)),
                &signals.confidence_thresholds,
            );
            let confidence = if score >= limits.high {
                Confidence::High
            } else if score >= limits.medium {
                Confidence::Medium
            } else {
                Confidence::Low
            };
            let matched: Vec<_> = signals.required.iter().chain(boosters).collect();
            self.evidence.extend(matched.iter().map(|signal| Evidence {
                signal_type: signal.kind,
                path: signal.subject().to_owned(),
                matched_profile: template.id.clone(),
            }));
            let describe =
                |signal: &Signal| format!("{}: {}", signal.kind.name(), signal.subject());
            let fit = TemplateMatch {
                profile_id: template.id.clone(),
                score,
                confidence,
                match_reasons: matched.into_iter().map(describe).collect(),
                unmatched_signals: unmatched.into_iter().map(describe).collect(),
            };
            fitting.push((template, fit));
        }
        // A team's own template wins over a built-in one, whatever their scores.
        fitting.sort_by_key(|(template, fit)| (template.is_built_in, Reverse(fit.score)));
        let [(best, fit), others @ ..] = fitting.as_slice() else { return None };
        if let Some((runner_up, rival_fit)) = others.first()
            && rival_fit.score == fit.score
            && runner_up.is_built_in == best.is_built_in
        {
            let level = match fit.confidence {
                Confidence::High => WarningLevel::Block,
                Confidence::Medium | Confidence::Low => WarningLevel::Warn,
            };
            self.warn(
                level,
                format!("the templates `{}` and `{}` fit equally well", best.id, runner_up.id),
            );
        }
        if fit.confidence == Confidence::Low {
            self.warn(
                WarningLevel::Warn,
                format!("the template `{}` fits with low confidence", best.id),
            );
        }
        let best = *best;
        self.profiles = fitting.into_iter().map(|(_, fit)| fit).collect();
        Some(best)
    }

    /// Detects the value of each placeholder of `template`.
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
                if existing.len() > 1
                    && placeholder.ambiguity_policy != Some(AmbiguityPolicy::First)
                {
                    self.warn(
                        WarningLevel::Block,
                        format!("`{name}` could be any of {}", quoted(&existing)),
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
            self.warn(WarningLevel::Block, format!("nothing was found for `{name}`"));
        }
        value
    }
}
