//! `proposals`: reviewing proposals at a terminal, as the admin tools do over MCP.

use std::{fmt::Write, path::PathBuf};

use serde::Serialize;

use super::{
    Exit,
    args::{self, Format},
    console::Console,
    json::FieldsFirstJson,
    table::{single_line, table},
};
use crate::{
    base::{
        diagnostic::{Result, count, redact},
        settings::Settings,
        text::Named,
    },
    serve::{
        proposals::{
            Applied, Cuts, Pagination, Workspace,
            analyze::Processed,
            modify::Modifications,
            observation::Observation,
            proposal::{Proposal, ProposalStatus},
            reject::Rejection,
            show::{ObservationList, ProposalDetails, ProposalList},
        },
        server::{Reader, Service},
    },
};

/// `show` cuts the words of each observation to this many characters.
const MAX_EVIDENCE_CHARACTERS: usize = 300;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: ProposalsCommand,
    /// The directory that holds .agent/manifest.yaml [default: the nearest at or above here]
    #[arg(long, global = true)]
    place: Option<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum ProposalsCommand {
    /// List the proposals, the newest first
    List {
        /// Only those in this state
        #[arg(long, value_enum, default_value = "pending")]
        status: ProposalStatus,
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
        /// Approve a new text even if it removes most of its document
        #[arg(long)]
        allow_cut: bool,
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
    /// List what agents have reported, the newest first, and why it led to no proposal
    Observations,
    /// Take observations off the lists. Nothing is deleted
    Dismiss {
        /// The id of an observation, of which four digits will do
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

/// The fields that each subcommand prints with `--format json`.
#[derive(Serialize)]
#[serde(untagged)]
enum ProposalsJson {
    List(ProposalList),
    Show(OneOrBundle<Box<ProposalDetails>>),
    Approve(Applied),
    Reject(OneOrBundle<Rejection>),
    Process(Processed),
    Observations(ObservationList),
    Dismiss { dismissed: Vec<String> },
}

/// The result for an id, which may be that of a proposal or of a bundle.
#[derive(Serialize)]
#[serde(untagged)]
enum OneOrBundle<T> {
    One(T),
    Bundle { bundle_id: String, proposals: Vec<T> },
}

/// A row of the table that `list` prints.
#[derive(Serialize)]
struct ListRow<'a> {
    id: &'a str,
    status: &'static str,
    bundle: Option<&'a str>,
    summary: &'a str,
}

pub(super) fn proposals(args: &Args, settings: Settings, console: &Console) -> Result<Exit> {
    let mut service = Service::new(args::find(args.place.as_deref())?, settings, Reader::Owner);
    let fields = service.with_workspace(|workspace| match &args.command {
        ProposalsCommand::List { status, all } => {
            let status = if *all { None } else { Some(*status) };
            list(workspace, status, console).map(ProposalsJson::List)
        }
        ProposalsCommand::Show { id } => show(workspace, id, console).map(ProposalsJson::Show),
        ProposalsCommand::Approve { id, allow_cut } => {
            approve(workspace, id, (*allow_cut).into(), console).map(ProposalsJson::Approve)
        }
        ProposalsCommand::Reject { id, reason } => {
            reject(workspace, id, reason, console).map(ProposalsJson::Reject)
        }
        ProposalsCommand::Process => process(workspace, console).map(ProposalsJson::Process),
        ProposalsCommand::Observations => {
            observations(workspace, console).map(ProposalsJson::Observations)
        }
        ProposalsCommand::Dismiss { ids } => {
            let dismissed = workspace.dismiss(ids)?;
            console.text(|| format!("dismissed {}\n", count(dismissed.len(), "observation")));
            Ok(ProposalsJson::Dismiss { dismissed })
        }
    })?;
    let has_errors = matches!(&fields, ProposalsJson::Process(report) if !report.errors.is_empty());
    console.json(|| FieldsFirstJson { fields, ok: !has_errors, diagnostics: &[] });
    Ok(if has_errors { Exit::Findings } else { Exit::Fine })
}

fn process(workspace: &Workspace<'_>, console: &Console) -> Result<Processed> {
    let report = workspace.process(None)?;
    for id in &report.proposal_ids {
        let summary = workspace.proposal(id)?.summary;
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
    Ok(report)
}

fn list(
    workspace: &Workspace<'_>,
    status: Option<ProposalStatus>,
    console: &Console,
) -> Result<ProposalList> {
    let list = workspace.list_proposals(status, Pagination { limit: usize::MAX, offset: 0 })?;
    let rows = list.proposals.iter().map(|proposal| ListRow {
        id: &proposal.proposal_id,
        status: if proposal.outdated { "outdated" } else { proposal.status.name() },
        bundle: proposal.bundle_id.as_deref(),
        summary: &proposal.summary,
    });
    let rows: Vec<_> = rows.collect();
    console.text(|| table(Format::Table, &rows, &["id", "status", "bundle", "summary"]));
    Ok(list)
}

fn observations(workspace: &Workspace<'_>, console: &Console) -> Result<ObservationList> {
    #[derive(Serialize)]
    struct Row<'a> {
        id: &'a str,
        event: &'static str,
        outcome: &'static str,
        says: String,
        reason: Option<&'a str>,
    }

    let list =
        workspace.list_observations(None, None, Pagination { limit: usize::MAX, offset: 0 })?;
    let rows = list.observations.iter().map(|row| &row.observation).map(|it| Row {
        id: &it.id,
        event: it.event_type.name(),
        outcome: it.outcome.name(),
        says: words_of(it),
        reason: it.reason.as_deref(),
    });
    let rows: Vec<_> = rows.collect();
    console.text(|| table(Format::Table, &rows, &["id", "event", "outcome", "says", "reason"]));
    Ok(list)
}

/// Masks tokens first, as one that is cut short or joined into one line may not be recognised.
fn masked_line(text: &str) -> String {
    single_line(&redact::tokens(text))
}

fn words_of(observation: &Observation) -> String {
    let words = masked_line(&observation.description().unwrap_or_default());
    words.chars().take(MAX_EVIDENCE_CHARACTERS).collect()
}

fn show(
    workspace: &Workspace<'_>,
    id: &str,
    console: &Console,
) -> Result<OneOrBundle<Box<ProposalDetails>>> {
    let show_one = |id: &str| {
        let proposal = workspace.get_proposal(id)?;
        console.text(|| describe(&proposal));
        console.diff(&proposal.diff);
        Ok(Box::new(proposal))
    };
    let members = workspace.bundle(id)?;
    if members.is_empty() {
        return show_one(id).map(OneOrBundle::One);
    }
    let proposals = members.iter().map(|member| show_one(&member.id)).collect::<Result<_>>()?;
    Ok(OneOrBundle::Bundle { bundle_id: id.to_owned(), proposals })
}

/// The lines above a proposal's diff: its summary, the review comment and the evidence.
fn describe(proposal: &ProposalDetails) -> String {
    let outdated = if proposal.outdated { ", outdated" } else { "" };
    let (id, status) = (&proposal.proposal_id, proposal.status.name());
    let mut text = format!("{id} ({status}{outdated}): {}\n", masked_line(&proposal.summary));
    if let Some(comment) = &proposal.review_comment {
        let _ = writeln!(text, "  review: {}", redact::tokens(comment));
    }
    for observation in &proposal.evidence {
        let words = words_of(observation);
        let (event, time) = (observation.event_type.name(), &observation.created_at);
        let _ = writeln!(text, "  {event} at {time}: {words}");
    }
    if proposal.bases.iter().any(|base| base.upstream) {
        text += "  this is for the org's source: approval writes a patch\n";
    }
    text + "\n"
}

fn reject(
    workspace: &Workspace<'_>,
    id: &str,
    reason: &str,
    console: &Console,
) -> Result<OneOrBundle<Rejection>> {
    let report = |proposal: Proposal| {
        let Proposal { id, status, summary, .. } = &proposal;
        console.text(|| format!("{} {id}: {summary}\n", status.name()));
        Rejection::from(proposal)
    };
    if workspace.bundle(id)?.is_empty() {
        return Ok(OneOrBundle::One(report(workspace.reject(id, reason)?)));
    }
    let proposals = workspace.reject_bundle(id, reason)?.into_iter().map(report).collect();
    Ok(OneOrBundle::Bundle { bundle_id: id.to_owned(), proposals })
}

fn approve(workspace: &Workspace<'_>, id: &str, cuts: Cuts, console: &Console) -> Result<Applied> {
    let applied = if workspace.bundle(id)?.is_empty() {
        workspace.approve(id, &Modifications::default(), cuts)?
    } else {
        workspace.approve_bundle(id, cuts)?
    };
    for id in &applied.proposal_ids {
        console.diff(&workspace.proposal(id)?.diff);
    }
    console.text(|| {
        let mut text = format!("approved {}\n", count(applied.proposal_ids.len(), "proposal"));
        text.extend((!applied.files.is_empty()).then(|| {
            format!(
                "wrote {}: run `agent-ctx build`, and commit the result for review\n",
                count(applied.files.len(), "file")
            )
        }));
        text.extend(applied.saved.iter().map(|note| format!("{note}\n")));
        text.extend(applied.patch_file.iter().map(|patch| {
            format!(
                "the org's source is not written to: run `git apply {}` in its repository\n",
                patch.display()
            )
        }));
        text
    });
    Ok(applied)
}
