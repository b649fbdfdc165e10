//! `proposals`: the admin's side of the loop, for a person at a terminal.

use std::{fmt::Write, path::PathBuf};

use serde_json::{Map, Value, json};

use super::{
    Exit,
    args::{self, Format},
    console::Console,
    table::{cell, table},
};
use crate::{
    base::{
        diagnostic::{Result, count, redact},
        settings::Settings,
    },
    serve::{
        proposals::{
            Learner, Page,
            observation::word,
            proposal::{Proposal, Status},
        },
        server::{Reader, Service},
    },
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
    /// The directory that holds .agent/manifest.yaml [default: the nearest at or above here]
    #[arg(long, global = true)]
    place: Option<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// List the proposals, the newest first
    List {
        /// Only those in this state
        #[arg(long, value_enum, default_value = "pending")]
        status: Status,
        /// Those in any state
        #[arg(long, conflicts_with = "status")]
        all: bool,
    },
    /// Show a proposal or a bundle, with its evidence and its diff
    Show {
        /// The id of a bundle or of a proposal, of which four digits will do
        id: String,
    },
    /// Apply a proposal or a bundle to the files. Review and commit the result in git
    Approve {
        /// The id of a bundle or of a proposal, of which four digits will do
        id: String,
    },
    /// Reject a proposal or a bundle. The same change is not proposed again
    Reject {
        /// The id of a bundle or of a proposal, of which four digits will do
        id: String,
        /// Why
        #[arg(long, default_value = "no reason was given")]
        reason: String,
    },
    /// Turn pending observations into proposals
    Process,
}

pub(super) fn proposals(args: &Args, settings: Settings, console: &Console) -> Result<Exit> {
    let mut service = Service::new(args::find(args.place.as_deref())?, settings, Reader::Owner);
    let mut report = service.learn(|learner| match &args.command {
        Command::List { status, all } => list(learner, Some(*status).filter(|_| !all), console),
        Command::Show { id } => show(learner, id, console),
        Command::Approve { id } => approve(learner, id, console),
        Command::Reject { id, reason } => reject(learner, id, reason, console),
        Command::Process => process(learner, console),
    })?;
    let is_fine = report["errors"].as_array().is_none_or(Vec::is_empty);
    (report["ok"], report["diagnostics"]) = (is_fine.into(), json!([]));
    console.json(|| report);
    Ok(if is_fine { Exit::Fine } else { Exit::Findings })
}

fn process(learner: &Learner<'_>, console: &Console) -> Result<Value> {
    let report = learner.process(None)?;
    for id in &report.proposal_ids {
        let summary = learner.proposal(id)?.summary;
        console.text(|| format!("proposed {id}: {summary}\n"));
    }
    console.text(|| {
        let skipped = report.skip_reasons.iter().filter(|it| !report.errors.contains(it));
        let skipped = skipped.map(|reason| ["skipped ", reason, "\n"]);
        let failed = report.errors.iter().map(|error| ["failed ", error, "\n"]);
        format!(
            "{}{} from {}; {} skipped\n",
            skipped.chain(failed).flatten().collect::<String>(),
            count(report.proposals_created, "new proposal"),
            count(report.proposing, "observation"),
            report.skipped
        )
    });
    Ok(json!(report))
}

fn list(learner: &Learner<'_>, status: Option<Status>, console: &Console) -> Result<Value> {
    let listed = learner.list_proposals(status, Page { limit: usize::MAX, offset: 0 })?;
    let row = |row: &Value| {
        let status = if row["outdated"] == true { &json!("outdated") } else { &row["status"] };
        let (id, bundle) = (&row["proposal_id"], &row["bundle_id"]);
        json!({ "id": id, "status": status, "bundle": bundle, "summary": row["summary"] })
    };
    let rows: Vec<_> = listed["proposals"].as_array().into_iter().flatten().map(row).collect();
    console.text(|| table(Format::Table, &rows, &["id", "status", "bundle", "summary"]));
    Ok(listed)
}

fn show(learner: &Learner<'_>, id: &str, console: &Console) -> Result<Value> {
    let members = learner.bundle(id)?;
    if members.is_empty() {
        return show_one(learner, id, console);
    }
    let members = members.iter().map(|member| show_one(learner, &member.id, console));
    Ok(json!({ "bundle_id": id, "proposals": members.collect::<Result<Vec<_>>>()? }))
}

fn show_one(learner: &Learner<'_>, id: &str, console: &Console) -> Result<Value> {
    // Masking comes before the evidence is cut short, which could leave half a token.
    let proposal = redact::tokens_in_json(learner.get_proposal(id)?);
    console.text(|| {
        let outdated = if proposal["outdated"] == true { ", outdated" } else { "" };
        let mut text = format!(
            "{} ({}{outdated}): {}\n",
            cell(&proposal["proposal_id"]),
            cell(&proposal["status"]),
            cell(&proposal["summary"])
        );
        text.extend(
            proposal["review_comment"].as_str().map(|comment| format!("  review: {comment}\n")),
        );
        for observation in proposal["evidence"].as_array().into_iter().flatten() {
            let words = ["review_comment", "correction", "summary", "title", "content"]
                .iter()
                .find_map(|key| observation["payload"].get(key));
            let words: String = words.map(cell).unwrap_or_default().chars().take(300).collect();
            let _ = writeln!(
                text,
                "  {} at {}: {words}",
                cell(&observation["event_type"]),
                cell(&observation["created_at"])
            );
        }
        if proposal["bases"].as_array().into_iter().flatten().any(|base| base["upstream"] == true) {
            text += "  this is for the org's source: approval writes a patch\n";
        }
        text + "\n"
    });
    console.diff(proposal["diff"].as_str().unwrap_or_default());
    Ok(proposal)
}

fn reject(learner: &Learner<'_>, id: &str, reason: &str, console: &Console) -> Result<Value> {
    let report = |Proposal { id, status, summary, .. }| {
        console.text(|| format!("{} {id}: {summary}\n", word(status)));
        json!({ "proposal_id": id, "status": status })
    };
    if learner.bundle(id)?.is_empty() {
        return learner.reject(id, reason).map(report);
    }
    let members: Value = learner.reject_bundle(id, reason)?.into_iter().map(report).collect();
    Ok(json!({ "bundle_id": id, "proposals": members }))
}

fn approve(learner: &Learner<'_>, id: &str, console: &Console) -> Result<Value> {
    let applied = if learner.bundle(id)?.is_empty() {
        learner.approve(id, &Map::new())
    } else {
        learner.approve_bundle(id)
    }?;
    for id in &applied.proposal_ids {
        console.diff(&learner.proposal(id)?.diff);
    }
    console.text(|| {
        let mut text = format!("approved {}\n", count(applied.proposal_ids.len(), "proposal"));
        text.extend((!applied.files.is_empty()).then(|| {
            format!(
                "wrote {}: run `agent-ctx build`, and commit the result for review\n",
                count(applied.files.len(), "file")
            )
        }));
        text.extend(applied.patch_file.iter().map(|patch| {
            format!(
                "the org's source is not written to: run `git apply {}` in its repository\n",
                patch.display()
            )
        }));
        text
    });
    Ok(json!(applied))
}
