//! `audit`, which checks the decision logs of a place and of its org.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use super::{
    Exit, args,
    console::Console,
    json::CommandJson,
    mirror::{SelectedOrg, age},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        settings::Settings,
        text::Named,
    },
    build::pipeline::recall::Logs,
    model::{Field, Record, Role},
    records::{
        decisions::audit::{self, Audit, Finding, Fixer},
        mirror::Mirror,
    },
};

#[derive(Serialize)]
struct AuditJson<'a> {
    org: Option<&'a str>,
    records: usize,
    mirror: Option<Value>,
    gaps: Vec<GapJson<'a>>,
    findings: Vec<FindingJson<'a>>,
}

/// A check that could not be made in full.
#[derive(Serialize)]
struct GapJson<'a> {
    check: &'static str,
    number: u8,
    reason: &'a str,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    check: &'static str,
    number: u8,
    problem: &'a str,
    records: Vec<RecordJson<'a>>,
    remedy: &'a str,
    who: Fixer,
}

#[derive(Serialize)]
struct RecordJson<'a> {
    id: &'a str,
    title: &'a str,
    date: Option<&'a str>,
    status: &'a str,
    location: &'a str,
}

/// One log, read for its audit.
struct Subject<'a> {
    /// `None` for the place's own log.
    org: Option<&'a str>,
    mirror: &'a Mirror,
    records: Vec<Record>,
    missing: &'a [Field],
}

impl<'a> Subject<'a> {
    fn all(Logs { own, of_org }: &'a Logs) -> Result<Vec<Self>> {
        let own = own.iter().map(|log| (None, log));
        let mut subjects = Vec::new();
        for (org, mirror) in own.chain(of_org.iter().map(|(org, it)| (Some(org.as_str()), it))) {
            match mirror.state.roles.get(&Role::Decisions) {
                Some(pulled) => {
                    let records = mirror.all_records(Role::Decisions)?;
                    subjects.push(Self { org, mirror, records, missing: &pulled.missing });
                }
                None if subjects.is_empty() => {
                    let message =
                        format!("the mirror of `{}` has no decision log", org.unwrap_or_default());
                    let hint =
                        "bind `decision-log` in the org's `_schema.md`, and run `agent-ctx mirror`";
                    return Err(Diagnostic::new(Code::Mirror, message).with_hint(hint).into());
                }
                None => {}
            }
        }
        Ok(subjects)
    }

    fn audit(&self) -> Result<Audit<'_>> {
        let Self { mirror, records, missing, .. } = self;
        let others =
            if audit::needs_other_names(records) { mirror.other_names()? } else { Vec::new() };
        let others = others.iter().flat_map(|names| names.lines()).collect();
        let readable = |record: &Record| mirror.admits(Role::Decisions, &record.id, &record.label);
        Ok(audit::audit(records, missing, &others, &readable))
    }

    fn text(&self, report: &Audit<'_>) -> String {
        let read = count(self.records.len(), "decision");
        let (mut text, remedy) = match self.org {
            Some(org) => (
                format!("Read {read} of {org}. The mirror was synced {}.\n", age(self.mirror)),
                "Correct the records in the backend, then run `agent-ctx mirror`.",
            ),
            None => (format!("Read {read} of this repository.\n"), "Correct the records."),
        };
        describe(report, &mut text);
        match report.findings.len() {
            0 => text + "\nThe log is sound.\n",
            found => format!("{text}\n{}. {remedy}\n", count(found, "finding")),
        }
    }
}

pub(super) fn audit(args: &args::Org, settings: &Settings, console: &Console) -> Result<Exit> {
    let logs = SelectedOrg::find(args)?.logs(settings)?;
    let subjects = Subject::all(&logs)?;
    let reports = subjects.iter().map(Subject::audit).collect::<Result<Vec<_>>>()?;
    let warnings: Vec<_> = reports.iter().flat_map(|report| report.warnings.clone()).collect();
    let is_sound = reports.iter().all(|report| report.findings.is_empty());

    console.diagnostics(&warnings);
    console.text(|| {
        let texts = subjects.iter().zip(&reports).map(|(subject, report)| subject.text(report));
        texts.collect::<Vec<_>>().join("\n")
    });
    console.json(|| {
        let gaps = reports.iter().flat_map(|report| &report.gaps);
        let gaps = gaps.map(|(check, reason)| GapJson {
            check: check.name(),
            number: *check as u8,
            reason,
        });
        let fields = AuditJson {
            org: logs.of_org.as_ref().map(|(org, _)| org.as_str()),
            records: subjects.iter().map(|subject| subject.records.len()).sum(),
            mirror: logs.of_org.as_ref().map(|(_, mirror)| mirror.json()),
            gaps: gaps.collect(),
            findings: reports.iter().flat_map(|it| &it.findings).map(finding_json).collect(),
        };
        CommandJson { ok: is_sound, fields, diagnostics: &warnings }
    });
    Ok(if is_sound { Exit::Fine } else { Exit::Findings })
}

fn describe(report: &Audit<'_>, text: &mut String) {
    for (check, reason) in &report.gaps {
        let _ = writeln!(
            text,
            "Check {} ({}) was not made in full: {reason}.",
            *check as u8,
            check.name()
        );
    }
    if report.gaps.is_empty() {
        text.push_str("All five checks were made in full.\n");
    }
    let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for Finding { check, problem, records, remedy, who } in &report.findings {
        let _ = writeln!(text, "\nCheck {} ({}): {}", *check as u8, check.name(), line(problem));
        for record in records {
            let day = if record.day().is_empty() { "undated" } else { record.day() };
            let _ = writeln!(
                text,
                "  - {}",
                line(&format!(
                    "{} ({day}, {}) {}",
                    record[Field::Title],
                    record[Field::Status],
                    location(record)
                ))
            );
        }
        let who = if *who == Fixer::Anyone {
            "anyone, as the fix is mechanical"
        } else {
            "the decision's owner, as it is a choice"
        };
        let _ = writeln!(text, "  remedy: {remedy}\n  who: {who}");
    }
}

fn location(record: &Record) -> String {
    format!("[{}] {}", record.id, record.location)
}

fn finding_json<'a>(finding: &'a Finding<'_>) -> FindingJson<'a> {
    let records = finding.records.iter().map(|record| RecordJson {
        id: &record.id,
        title: &record[Field::Title],
        date: Some(record.day()).filter(|day| !day.is_empty()),
        status: &record[Field::Status],
        location: &record.location,
    });
    FindingJson {
        check: finding.check.name(),
        number: finding.check as u8,
        problem: &finding.problem,
        records: records.collect(),
        remedy: finding.remedy,
        who: finding.who,
    }
}
