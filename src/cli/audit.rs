//! `audit`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{
    Exit, args,
    console::Console,
    mirror::{Subject, age},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        settings::Settings,
        text::Named,
    },
    build::pipeline::Compiler,
    model::{Field, Record, Role},
    records::decisions::audit::{self, Audit, Finding, Who},
};

pub(super) fn audit(args: &args::Org, settings: &Settings, console: &Console) -> Result<Exit> {
    let subject = Subject::find(args)?;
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
        let gaps = report.gaps.iter().map(
            |(check, reason)| json!({ "check": check, "number": *check as u8, "reason": reason }),
        );
        json!({
            "ok": report.findings.is_empty(),
            "org": org,
            "records": records.len(),
            "mirror": mirror.json(),
            "gaps": gaps.collect::<Value>(),
            "findings": report.findings.iter().map(finding_json).collect::<Value>(),
            "diagnostics": report.warnings,
        })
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
                    whereabouts(record)
                ))
            );
        }
        let who = if *who == Who::Anyone {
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
            "\n{}. Mend the records in the backend, then run `agent-ctx mirror`.",
            count(found, "finding")
        ),
    };
}

fn whereabouts(record: &Record) -> String {
    format!("[{}] {}", record.id, record.location)
}

fn finding_json(finding: &Finding<'_>) -> Value {
    let record = |record: &Record| {
        let day = Some(record.day()).filter(|day| !day.is_empty());
        json!({ "id": record.id, "title": record[Field::Title], "date": day, "status": record[Field::Status], "location": record.location })
    };
    json!({
        "check": finding.check,
        "number": finding.check as u8,
        "problem": finding.problem,
        "records": finding.records.iter().map(|it| record(it)).collect::<Value>(),
        "remedy": finding.remedy,
        "who": finding.who,
    })
}
