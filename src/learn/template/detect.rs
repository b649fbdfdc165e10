//! What a project looks like: its stack, the template that fits, and that one's placeholders.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::format::{Placeholder, Signal, SignalKind, Strategy, Template, Values};
use crate::text::{TextFile, glob::Pattern, json, name};

#[derive(Debug, Serialize)]
pub(super) struct Warning {
    pub severity: &'static str,
    pub message: String,
}

pub(super) struct Project<'a> {
    pub root: &'a Path,
    pub warnings: Vec<Warning>,
    pub evidence: Vec<Value>,
    pub profiles: Vec<Value>,
}

impl Project<'_> {
    fn at(&self, path: &str) -> Option<std::path::PathBuf> {
        Some(self.root.join(name::resolve("", path)?))
    }

    fn json(&self, file: &str) -> Value {
        let text = || TextFile::decode(file.to_owned(), std::fs::read(self.at(file)?).ok()?).ok();
        text().and_then(|text| json::parse(&text).ok()).unwrap_or_default()
    }

    fn warn(&mut self, severity: &'static str, message: String) {
        self.warnings.push(Warning { severity, message });
    }

    pub fn stack(&self) -> Value {
        let stacks = [
            ("Cargo.toml", "rust", [].as_slice()),
            (
                "composer.json",
                "php",
                &[("laravel/framework", "laravel"), ("symfony/framework-bundle", "symfony")],
            ),
            ("package.json", "typescript", &[("next", "next"), ("nuxt", "nuxt")]),
            ("pyproject.toml", "python", &[]),
            ("go.mod", "go", &[]),
        ];
        let Some((file, language, frameworks)) =
            stacks.into_iter().find(|(file, ..)| self.root.join(file).is_file())
        else {
            return json!({ "language": "unknown" });
        };
        let manifest = if frameworks.is_empty() { Value::Null } else { self.json(file) };
        let is_used = |package: &str| {
            ["require", "dependencies", "devDependencies"]
                .iter()
                .any(|key| manifest[key].get(package).is_some())
        };
        json!({ "language": language, "framework": frameworks.iter().find(|(package, _)| is_used(package)).map(|(_, name)| name), "detected_from": [file] })
    }

    fn shows(&self, signal: &Signal) -> bool {
        let subject = signal.path.as_deref().or(signal.pattern.as_deref()).unwrap_or_default();
        match signal.kind {
            SignalKind::FileExists => self.at(subject).is_some_and(|path| path.is_file()),
            SignalKind::DirExists => self.at(subject).is_some_and(|path| path.is_dir()),
            SignalKind::DirStructure => {
                let (pattern, depth) = (
                    Pattern::new(subject.trim_end_matches('/')),
                    if subject.contains("**") { 8 } else { subject.split('/').count() },
                );
                let walk = ignore::WalkBuilder::new(self.root)
                    .git_global(false)
                    .require_git(false)
                    .max_depth(Some(depth))
                    .build()
                    .flatten();
                let mut folders =
                    walk.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
                folders.any(|entry| {
                    entry
                        .path()
                        .strip_prefix(self.root)
                        .is_ok_and(|path| pattern.matches(&crate::disk::shown(path)))
                })
            }
            SignalKind::PackageDependency => {
                let manifest = self.json(signal.file.as_deref().unwrap_or_default());
                manifest[signal.key.as_deref().unwrap_or("dependencies")]
                    .get(signal.pattern.as_deref().unwrap_or_default())
                    .is_some()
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
            let boosters: Vec<_> =
                signals.boosters.iter().filter(|signal| self.shows(signal)).collect();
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
            self.evidence.extend(signals.required.iter().chain(boosters).map(|signal| json!({ "template_id": template.id, "signal": signal.path.as_ref().or(signal.pattern.as_ref()), "weight": signal.weight })));
            fitting.push((score, confidence, template));
        }
        // A team's own template is meant more than one of ours.
        fitting
            .sort_by_key(|&(score, _, template)| (template.is_built_in, std::cmp::Reverse(score)));
        self.profiles = fitting.iter().map(|(score, confidence, template)| json!({ "profile_id": template.id, "score": score, "confidence": confidence })).collect();
        let &(score, confidence, best) = fitting.first()?;
        if let Some((.., rival)) = fitting
            .get(1)
            .filter(|(other, _, rival)| *other == score && rival.is_built_in == best.is_built_in)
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
                    .filter(|path| self.at(path).is_some_and(|path| path.exists()))
                    .collect();
                if existing.len() > 1 && placeholder.ambiguity_policy.as_deref() == Some("block") {
                    self.warn(
                        "block",
                        format!(
                            "`{name}` could be any of {}",
                            crate::diagnostic::quoted(&existing)
                        ),
                    );
                }
                existing.first().map(|path| (*path).clone())
            }
            Some(Strategy::ComposerAutoload) => self.json("composer.json")["autoload"]["psr-4"]
                .as_object()
                .and_then(|roots| Some(roots.keys().next()?.trim_end_matches('\\').to_owned())),
            Some(Strategy::PackageJsonField) => {
                let pointer = format!(
                    "/{}",
                    placeholder.field.as_deref().unwrap_or("name").replace('.', "/")
                );
                self.json("package.json")
                    .pointer(&pointer)
                    .and_then(Value::as_str)
                    .map(str::to_owned)
            }
            None => None,
        };
        let value = found.or_else(|| placeholder.default.clone());
        if value.is_none() && placeholder.required {
            self.warn("block", format!("nothing was found for `{name}`"));
        }
        value
    }
}
