//! The commands that report findings.

use std::{convert::identity, path::Path};

use super::{Answer, Failure, Session, answer, args::Strict};
use crate::{
    base::{
        diagnostic::{Diagnostic, count},
        disk,
        text::TextFile,
    },
    cli::Exit,
    layers::load::project,
    model::opencontext::{Check, EventKind, Finding, Kind, Level, Outcome, Report},
    select::access::{
        Scope,
        health::{AGEING, CONFLICTS},
    },
};

fn fails(findings: &[Finding], from: Level) -> bool {
    findings.iter().any(|finding| finding.severity >= from)
}

impl Strict {
    fn level(self) -> Level {
        if self.strict { Level::Warning } else { Level::Error }
    }
}

impl Session<'_> {
    /// Validates the project, or reports why it cannot be loaded. With `is_health`, this also runs
    /// the checks that depend on the time, such as expiry.
    fn examine(&self, strict: Strict, is_health: bool) -> Result<Report, Failure> {
        let project = self.project()?;
        let mut loaded = match project.read() {
            Ok(loaded) => loaded,
            Err(findings) => return Ok(Report::new(findings, 0)),
        };
        project.fetch(&mut loaded);
        let findings = loaded.knowledge.examine(strict.strict, is_health.then(|| self.at()));
        Ok(loaded.knowledge.report(findings, is_health.then_some(self.now)))
    }

    fn render_report(&self, report: &Report, has_failed: bool) -> (String, Exit) {
        let text = || {
            let counts = report.counts.iter().map(|counts| {
                format!(
                    "{}, {}, {}",
                    count(counts.objects, "object"),
                    count(counts.errors, "error"),
                    count(counts.warnings, "warning")
                )
            });
            let summary: Vec<_> =
                counts.chain(report.score.map(|score| format!("score {}", score.0))).collect();
            let verdict = if has_failed { "failed" } else { "ok" };
            format!(
                "{}{verdict}: {}\n",
                answer::findings(self.format, &report.findings),
                summary.join(", ")
            )
        };
        (
            answer::render(self.format, report, text),
            if has_failed { Exit::Findings } else { Exit::Fine },
        )
    }

    pub(super) fn validate(&self, strict: Strict) -> Answer {
        let mut report = self.examine(strict, false)?;
        report.ok = !fails(&report.findings, strict.level());
        Ok(self.render_report(&report, !report.ok))
    }

    pub(super) fn validate_file(&self, kind: Kind, file: &Path) -> Answer {
        let name = disk::shown(file);
        let bytes = std::fs::read(file)
            .map_err(|error| Failure(Exit::Absent, Diagnostic::io("read", &name, &error).into()))?;
        let code =
            if kind == Kind::Manifest { Check::ManifestInvalid } else { Check::SchemaInvalid };
        let findings = match TextFile::decode(name, bytes).and_then(|file| project::written(&file))
        {
            Ok((data, locator)) => kind
                .faults(&data.into())
                .iter()
                .map(|fault| Finding::of_fault(code, fault, &locator))
                .collect(),
            Err(error) => vec![Finding::with_code(code, error)],
        };
        let report = Report::new(findings, 1);
        Ok(self.render_report(&report, !report.ok))
    }

    pub(super) fn doctor(&self, strict: Strict, min_score: Option<f64>) -> Answer {
        let report = self.examine(strict, true)?;
        let is_low = report.score.zip(min_score).is_some_and(|(score, minimum)| score.0 < minimum);
        Ok(self.render_report(
            &report,
            fails(&report.findings, strict.level()) || is_low || (strict.strict && !report.ok),
        ))
    }

    pub(super) fn conflicts(&self, strict: Strict) -> Answer {
        let loaded = self.load(false)?;
        let mut findings = loaded.knowledge.examine(false, None);
        findings.retain(|finding| CONFLICTS.contains(&finding.code));
        if !findings.is_empty() {
            let ids = findings
                .iter()
                .flat_map(|finding| finding.id.iter().chain(finding.ids.iter().flatten()));
            self.record(
                &loaded,
                (EventKind::Conflict, Outcome::Allowed),
                &Scope::local().consumer,
                &ids.map(String::as_str),
                identity,
            );
        }
        Ok(self.render_findings(&findings, strict, "no conflicts\n"))
    }

    pub(super) fn stale(&self, strict: Strict) -> Answer {
        let mut findings = self.load(false)?.knowledge.examine(false, Some(self.at()));
        findings.retain(|finding| AGEING.contains(&finding.code));
        Ok(self.render_findings(&findings, strict, "nothing is stale\n"))
    }

    /// Renders a list of findings, or the text `if_none` for an empty one.
    fn render_findings(
        &self,
        findings: &[Finding],
        strict: Strict,
        if_none: &str,
    ) -> (String, Exit) {
        let text = || {
            if findings.is_empty() {
                if_none.to_owned()
            } else {
                answer::findings(self.format, findings)
            }
        };
        let has_failed = fails(findings, if strict.strict { Level::Info } else { Level::Error });
        (
            answer::render(self.format, &findings, text),
            if has_failed { Exit::Findings } else { Exit::Fine },
        )
    }
}
