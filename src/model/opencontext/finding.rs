//! Findings: how they are made and located, and how they read as diagnostics.

use std::{num::NonZeroUsize, sync::Arc};

use super::{Check, Filled, Finding, Level, MANIFESTS};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Location},
        text::{TextFile, data::Fault, name, yaml::Yaml},
    },
    model::paths::MANIFEST,
};

/// The YAML or JSON of a file, kept to find the line of a field should a finding need it.
#[derive(Debug, Clone)]
pub(crate) struct Locator(pub Arc<TextFile>);

impl Locator {
    /// For the first `end` bytes of `file`.
    pub fn new(file: &TextFile, end: usize) -> Self {
        Self(Arc::new(TextFile { name: file.name.clone(), text: file.text[..end].to_owned() }))
    }

    /// For a file of which no field is ever at fault.
    pub fn whole(name: String) -> Self {
        Self(Arc::new(TextFile { name, text: String::new() }))
    }

    pub fn file(&self) -> &str {
        &self.0.name
    }

    fn position(&self, path: &[String]) -> (Option<usize>, Option<usize>) {
        if path.is_empty() || self.0.text.is_empty() {
            return (None, None);
        }
        Yaml::parse(&self.0).map_or((None, None), |yaml| yaml.locate(path).position())
    }
}

impl Finding {
    pub fn new(code: Check, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.level(),
            message: Filled(message.into()),
            id: None,
            ids: None,
            file: None,
            line: None,
            column: None,
            field: None,
            expected: None,
            actual: None,
            remediation: None,
        }
    }

    /// A fault against a schema.
    pub fn of_fault(code: Check, fault: &Fault, locator: &Locator) -> Self {
        let finding = Self {
            field: Some(fault.field()).filter(|field| !field.is_empty()),
            ..Self::new(code, fault.to_string())
        };
        let hint = fault
            .hint
            .as_deref()
            .unwrap_or("correct the value; `agent-ctx context schema` prints what is allowed");
        finding.located(locator, &fault.path).with_remedy(hint)
    }

    /// What a loader reported. Its excerpt stays out, as the file may not be for all.
    pub fn of_error(error: &Diagnostic) -> Self {
        let is_manifest = error.file().is_some_and(|file| {
            MANIFESTS.iter().chain([&MANIFEST]).any(|name| file.ends_with(name))
        });
        let code = match error.kind() {
            Code::BadLink if error.message().contains("out of") => Check::PathTraversal,
            Code::BadLink
            | Code::Io
            | Code::MissingFile
            | Code::NotContent
            | Code::NoSource
            | Code::Git
            | Code::Cache => Check::SourceUnavailable,
            Code::UnknownRole => Check::UnknownRole,
            Code::Cycle if is_manifest => Check::RoleCycle,
            _ if is_manifest => Check::ManifestInvalid,
            Code::NameClash => Check::DuplicateId,
            _ => Check::SchemaInvalid,
        };
        Self {
            file: error.file().map(str::to_owned),
            line: error.line().and_then(NonZeroUsize::new),
            column: error.column().and_then(NonZeroUsize::new),
            remediation: error.hint().map(str::to_owned),
            ..Self::new(code, error.message())
        }
    }

    /// The warning of a layer about a collection that has no files, if `warning` is that.
    pub fn of_warning(warning: &Diagnostic) -> Option<Self> {
        let is_in_manifest = MANIFESTS.contains(&name::leaf(warning.file()?));
        (is_in_manifest && warning.kind() == Code::IgnoredFile).then(|| Self {
            code: Check::BrokenReference,
            severity: Level::Warning,
            ..Self::of_error(warning)
        })
    }

    fn located(self, locator: &Locator, path: &[String]) -> Self {
        let (line, column) = locator.position(path);
        let [line, column] = [line, column].map(|number| number.and_then(NonZeroUsize::new));
        Self { file: Some(locator.file().to_owned()), line, column, ..self }
    }

    /// Puts it at the field that `path` leads to, or with none at the file.
    pub fn at(self, locator: &Locator, path: &[&str]) -> Self {
        let path: Vec<_> = path.iter().map(|&step| step.to_owned()).collect();
        Self {
            field: Some(path.join(".")).filter(|field| !field.is_empty()),
            ..self.located(locator, &path)
        }
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remediation: Some(remedy.into()), ..self }
    }

    pub fn raised_if(self, is_error: bool) -> Self {
        Self { severity: if is_error { Level::Error } else { self.severity }, ..self }
    }

    /// As what stops a build, or warns in one.
    pub fn diagnostic(&self) -> Diagnostic {
        self.diagnostic_of(match self.code {
            _ if self.severity < Level::Error => Code::IgnoredFile,
            Check::UnknownRole => Code::UnknownRole,
            Check::RoleCycle | Check::SupersessionCycle => Code::Cycle,
            Check::PathTraversal => Code::BadLink,
            Check::SourceUnavailable => Code::MissingFile,
            _ => Code::InvalidValue,
        })
    }

    pub fn diagnostic_of(&self, code: Code) -> Diagnostic {
        let hint = self.remediation.as_deref().unwrap_or("`agent-ctx context validate` says more");
        let diagnostic = Diagnostic::new(code, &*self.message).with_hint(hint);
        match (&self.file, self.line) {
            (Some(file), Some(line)) => diagnostic.at(Location::line(file, line.get())),
            (Some(file), None) => diagnostic.in_file(file),
            (None, _) => diagnostic,
        }
    }
}

/// The error of `findings`, each told once: the standard adds a second code to some faults.
pub(crate) fn refusal(findings: &[Finding]) -> Error {
    let mut diagnostics: Vec<_> = findings.iter().map(Finding::diagnostic).collect();
    diagnostics.dedup();
    Error::of(diagnostics)
}
