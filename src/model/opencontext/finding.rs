//! A finding: a diagnostic, under the code and the severity that OpenContext gives it.

use std::{num::NonZeroUsize, sync::Arc};

use serde::{Serialize, Serializer};

use super::{Check, Level, MANIFESTS, NonEmpty, ReportedFinding};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Location},
        text::{TextFile, data::Fault, yaml::Yaml},
    },
    model::paths::MANIFEST,
};

/// The YAML or JSON text of a file, kept so that a finding can look up the line of a field.
#[derive(Debug, Clone)]
pub(crate) struct Locator(pub Arc<TextFile>);

impl Locator {
    /// A locator over the first `end` bytes of `file`.
    pub fn new(file: &TextFile, end: usize) -> Self {
        Self(Arc::new(TextFile { name: file.name.clone(), text: file.text[..end].to_owned() }))
    }

    /// A locator with no text, which always points at the file as a whole.
    pub fn whole(name: String) -> Self {
        Self(Arc::new(TextFile { name, text: String::new() }))
    }

    pub fn file(&self) -> &str {
        &self.0.name
    }

    /// Locates the field at `path`. There is no excerpt, because whoever reads the report may not
    /// be allowed to read the file.
    fn locate(&self, path: &[String]) -> Location {
        if !path.is_empty()
            && !self.0.text.is_empty()
            && let Ok(yaml) = Yaml::parse(&self.0)
        {
            return yaml.locate(path).without_excerpt();
        }
        Location::file(self.file())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub code: Check,
    pub severity: Level,
    pub diagnostic: Diagnostic,
    /// The id of the object that this finding is about.
    pub id: Option<String>,
    /// The ids of all the objects involved, if there are several.
    pub ids: Option<Vec<String>>,
    /// The field at fault, as in `approval.roles`.
    pub field: Option<String>,
}

impl Finding {
    pub fn new(code: Check, message: impl Into<String>) -> Self {
        let ours = match code {
            Check::UnknownRole => Code::UnknownRole,
            Check::RoleCycle | Check::SupersessionCycle => Code::Cycle,
            Check::PathTraversal => Code::PathTraversal,
            Check::SourceUnavailable => Code::MissingFile,
            _ => Code::InvalidValue,
        };
        Self::with_code(code, Diagnostic::new(ours, message))
    }

    pub fn with_code(code: Check, diagnostic: Diagnostic) -> Self {
        let (severity, diagnostic) = (code.level(), diagnostic.without_excerpt());
        Self { code, severity, diagnostic, id: None, ids: None, field: None }
    }

    /// The finding for a schema violation.
    pub fn of_fault(code: Check, fault: &Fault, locator: &Locator) -> Self {
        let hint = fault.hint().unwrap_or_else(|| {
            "correct the value; `agent-ctx context schema` prints what is allowed".to_owned()
        });
        Self::new(code, fault.to_string())
            .located(locator.locate(&fault.path), fault.field())
            .with_remediation(hint)
    }

    /// Wraps a loader's diagnostic, and maps its code to the OpenContext one.
    pub fn of(diagnostic: Diagnostic) -> Self {
        let is_manifest = diagnostic.file().is_some_and(|file| {
            MANIFESTS.iter().chain([&MANIFEST]).any(|name| file.ends_with(name))
        });
        let code = match diagnostic.kind() {
            Code::EmptyCollection => {
                let finding = Self::with_code(Check::BrokenReference, diagnostic);
                return Self { severity: Level::Warning, ..finding };
            }
            Code::PathTraversal => Check::PathTraversal,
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
        Self::with_code(code, diagnostic)
    }

    fn located(self, location: Location, field: String) -> Self {
        let field = Some(field).filter(|field| !field.is_empty());
        Self { diagnostic: self.diagnostic.at(location), field, ..self }
    }

    /// Sets the location to the field at `path`, or to the whole file if `path` is empty.
    pub fn at(self, locator: &Locator, path: &[&str]) -> Self {
        let path: Vec<_> = path.iter().map(|&step| step.to_owned()).collect();
        self.located(locator.locate(&path), path.join("."))
    }

    pub fn with_remediation(self, remedy: impl Into<String>) -> Self {
        Self { diagnostic: self.diagnostic.with_hint(remedy), ..self }
    }

    /// Raises the severity to an error if `is_error`.
    pub fn escalated_if(self, is_error: bool) -> Self {
        Self { severity: if is_error { Level::Error } else { self.severity }, ..self }
    }

    pub fn message(&self) -> &str {
        self.diagnostic.message()
    }

    /// Converts the finding to a diagnostic, for a command other than `context`.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let hint = self.diagnostic.hint().unwrap_or("run `agent-ctx context validate` for details");
        self.diagnostic.clone().with_hint(hint)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { code, severity, diagnostic, id, ids, field } = self.clone();
        let reported = ReportedFinding {
            code,
            severity,
            message: NonEmpty(diagnostic.message().to_owned()),
            id,
            ids,
            file: diagnostic.file().map(str::to_owned),
            line: diagnostic.line().and_then(NonZeroUsize::new),
            column: diagnostic.column().and_then(NonZeroUsize::new),
            field,
            expected: None,
            actual: None,
            remediation: diagnostic.hint().map(str::to_owned),
        };
        reported.serialize(serializer)
    }
}

/// Turns `findings` into an error. Duplicates are dropped, because the standard reports some faults
/// under two codes.
pub(crate) fn refusal(findings: &[Finding]) -> Error {
    let mut diagnostics: Vec<_> = findings.iter().map(Finding::to_diagnostic).collect();
    diagnostics.dedup();
    Error::of(diagnostics)
}
