//! `lint --format sarif`: findings as a SARIF 2.1.0 log, which code-scanning services read.

use std::{collections::BTreeSet, fmt::Write};

use serde::Serialize;

use super::lint::with_hint;
use crate::base::diagnostic::{Diagnostic, Severity};

#[derive(Serialize)]
pub(super) struct Log<'a> {
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Tool<'a>,
    column_kind: &'static str,
    results: Vec<RuleResult<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    driver: Driver<'a>,
}

#[derive(Serialize)]
struct Driver<'a> {
    name: &'static str,
    version: &'static str,
    rules: Vec<Rule<'a>>,
}

#[derive(Serialize)]
struct Rule<'a> {
    id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleResult<'a> {
    rule_id: &'a str,
    level: Severity,
    message: Message,
    locations: Vec<Location>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
    start_column: usize,
}

pub(super) fn log(findings: &[Diagnostic]) -> Log<'_> {
    let codes: BTreeSet<_> = findings.iter().map(Diagnostic::code).collect();
    let driver = Driver {
        name: "agent-ctx",
        version: env!("CARGO_PKG_VERSION"),
        rules: codes.into_iter().map(|id| Rule { id }).collect(),
    };
    let run = Run {
        tool: Tool { driver },
        column_kind: "unicodeCodePoints",
        results: findings.iter().map(result).collect(),
    };
    Log { version: "2.1.0", runs: [run] }
}

fn result(finding: &Diagnostic) -> RuleResult<'_> {
    let location = finding.file().map(|file| Location {
        physical_location: PhysicalLocation {
            artifact_location: ArtifactLocation { uri: percent_encoded(file) },
            region: Region {
                start_line: finding.line().unwrap_or(1),
                start_column: finding.column().unwrap_or(1),
            },
        },
    });
    RuleResult {
        rule_id: finding.code(),
        level: finding.severity(),
        message: Message { text: with_hint(finding) },
        locations: Vec::from_iter(location),
    }
}

fn percent_encoded(path: &str) -> String {
    let mut uri = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
    }
    uri
}
