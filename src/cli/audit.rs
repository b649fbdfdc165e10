//! `audit`, which checks an org's decision log.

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
    build::pipeline::Compiler,
    model::{Field, Record, Role},
    records::decisions::audit::{self, Audit, Finding, Fixer},
};

#[derive(Serialize)]
struct AuditJson<'a> {
    org: &'a str,
    records: usize,
    mirror: Value,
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

pub(super) fn audit(args: &args::Org, settings: &Settings, console: &Console) -> Result<Exit> {
    let subject = SelectedOrg::find(args)?;
    let org = &subject.org;
    let mirror = Compiler::new(settings.clone()).require_mirror(org, subject.place(), None)?;
    let Some(pulled) = mirror.state.roles.get(&Role::Decisions) else {
        let error =
            Diagnostic::new(Code::Mirror, format!("the mirror of `{org}` has no decision log"));
        return Err(error
            .with_hint("bind `decision-log` in the org's `_schema.md`, and run `agent-ctx mirror`")
            .into());
    };
    let records = mirror.all_records(Role::Decisions)?;
    let others =
        if audit::needs_other_names(&records) { mirror.other_names()? } else { Vec::new() };
    let readable = |record: &Record| mirror.admits(Role::Decisions, &record.id, &record.label);
    let report = audit::audit(
        &records,
        &pulled.missing,
        &others.iter().flat_map(|names| names.lines()).collect(),
        &readable,
    );

    console.diagnostics(&report.warnings);
    console.text(|| {
        let mut text = format!(
            "Read {} of {org}. The mirror was synced {}.\n",
            count(records.len(), "decision"),
            age(&mirror)
        );
        describe(&report, &mut text);
        text
    });
    console.json(|| {
        let gaps = report.gaps.iter().map(|(check, reason)| GapJson {
            check: check.name(),
            number: *check as u8,
            reason,
        });
        let fields = AuditJson {
            org,
            records: records.len(),
            mirror: mirror.json(),
            gaps: gaps.collect(),
            findings: report.findings.iter().map(finding_json).collect(),
        };
        CommandJson { ok: report.findings.is_empty(), fields, diagnostics: &report.warnings }
    });
    Ok(if report.findings.is_empty() { Exit::Fine } else { Exit::Findings })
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
    let _ = match report.findings.len() {
        0 => writeln!(text, "\nThe log is sound."),
        found => writeln!(
            text,
            "\n{}. Correct the records in the backend, then run `agent-ctx mirror`.",
            count(found, "finding")
        ),
    };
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
