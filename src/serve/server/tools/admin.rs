//! The tools that the admin surface adds: reviewing proposals, importing, and upkeep.

use serde::Serialize;
use serde_json::Value;

use super::{Fields, NoArguments, Reply, Tool, arguments, within};
use crate::{
    base::{diagnostic::Result, text::data},
    serve::{
        proposals::{
            Applied, Pagination, Workspace, invalid,
            modify::Modifications,
            observation::{EventType, ObservationOutcome},
            payload::Import,
            plan::{AnalysisInput, ImportPlan},
            proposal::ProposalStatus,
            recover,
            reject::Rejection,
            sync,
        },
        server::Service,
    },
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::writing("init_confirm", "Write the layer that init_detect previewed.", init_confirm),
        Tool::reading("list_proposals", "List proposals, the newest first.", list_proposals),
        Tool::reading(
            "get_proposal",
            "One proposal, with its diff and its evidence.",
            get_proposal,
        ),
        Tool::writing(
            "approve_proposal",
            "Apply a proposal to the files, or write a patch if they are the org's. Refused if \
             they have changed.",
            approve_proposal,
        ),
        Tool::writing("reject_proposal", "Reject a proposal for good.", reject_proposal),
        Tool::reading(
            "preflight_proposal_bundle",
            "Try a bundle of proposals, and write nothing.",
            preflight_proposal_bundle,
        ),
        Tool::writing(
            "approve_proposal_bundle",
            "Apply every pending proposal of a bundle, or none.",
            approve_proposal_bundle,
        ),
        Tool::reading(
            "check_upgrade",
            "What a newer version of the layer's template would change.",
            check_upgrade,
        ),
        Tool::writing(
            "apply_upgrade",
            "Propose the changes of check_upgrade. Local edits are kept.",
            apply_upgrade,
        ),
        Tool::writing(
            "archive_observations",
            "Archive analysed observations that are older than `days` (90).",
            archive_observations,
        ),
        Tool::reading("get_stats", "The size, the use and the health of the knowledge.", get_stats),
        Tool::reading(
            "list_observations",
            "List observations, the newest first, with why each was skipped.",
            list_observations,
        ),
        Tool::writing(
            "process_observations",
            "Turn pending observations into proposals.",
            process_observations,
        ),
        Tool::writing("import_doc", "Propose one document, with its routes and tags.", import_doc),
        Tool::reading(
            "analyze_doc",
            "Split a text into a plan of documents. Writes nothing.",
            analyze_doc,
        ),
        Tool::reading(
            "analyze_import_batch",
            "The same for several texts, with their overlap.",
            analyze_import_batch,
        ),
        Tool::writing(
            "execute_import_plan",
            "Propose a plan, edited or not, as one bundle.",
            execute_import_plan,
        ),
        Tool::writing(
            "sync_docs",
            "Check each `source`, and note documents whose code has changed.",
            sync_docs,
        ),
    ]
}

arguments! {
    ConfirmArgs { preview_hash: String }
    ListProposalsArgs { status: Option<ProposalStatus>, limit: Option<u32>, offset: Option<usize> }
    ProposalArgs { proposal_id: String }
    ApproveArgs { proposal_id: String, modifications: Option<Fields>, allow_cut: Option<bool> }
    RejectArgs { proposal_id: String, reason: String }
    BundleArgs { bundle_id: String }
    ApproveBundleArgs { bundle_id: String, allow_cut: Option<bool> }
    ArchiveArgs { days: Option<u32> }
    ListObservationsArgs {
        event_type: Option<EventType>,
        outcome: Option<ObservationOutcome>,
        limit: Option<u32>,
        offset: Option<usize>,
    }
    ProcessArgs { event_type: Option<EventType> }
    BatchArgs { items: Vec<AnalysisInput> }
    ExecuteArgs {
        import_plan: Option<Fields>,
        batch_plan: Option<Fields>,
        bundle_id: Option<String>,
    }
    SyncArgs { doc_ids: Option<Vec<String>> }
}

/// The reply of a tool that wrote to the layer, with the version that the knowledge has afterwards.
#[derive(Serialize)]
struct Written {
    #[serde(flatten)]
    applied: Applied,
    knowledge_version: u64,
    snapshot_id: String,
}

#[derive(Serialize)]
struct Proposed {
    proposal_ids: Vec<String>,
}

#[derive(Serialize)]
struct Archived {
    archived_count: usize,
}

/// Runs `work` on the workspace, and replies with its result.
fn reply_with<T: Serialize>(
    service: &mut Service,
    work: impl FnOnce(&Workspace<'_>) -> Result<T>,
) -> Result<Reply> {
    Ok(Reply::success(&service.with_workspace(work)?))
}

/// Runs `work`, which writes to the layer, and then loads the place again for its new version.
fn write_layer(
    service: &mut Service,
    work: impl FnOnce(&Workspace<'_>) -> Result<Applied>,
) -> Result<Reply> {
    let applied = service.with_workspace(work)?;
    let graph = &service.current()?.graph;
    Ok(Reply::success(&Written {
        applied,
        knowledge_version: graph.version(),
        snapshot_id: graph.snapshot.to_string(),
    }))
}

fn page(limit: Option<u32>, offset: Option<usize>) -> Result<Pagination> {
    let limit = within("limit", limit, 20, 1..=100)? as usize;
    Ok(Pagination { limit, offset: offset.unwrap_or(0) })
}

fn init_confirm(service: &mut Service, ConfirmArgs { preview_hash }: ConfirmArgs) -> Result<Reply> {
    let folders = service.template_dirs.clone();
    write_layer(service, |workspace| workspace.init_confirm(&folders, &preview_hash))
}

fn list_proposals(
    service: &mut Service,
    ListProposalsArgs { status, limit, offset }: ListProposalsArgs,
) -> Result<Reply> {
    reply_with(service, |workspace| workspace.list_proposals(status, page(limit, offset)?))
}

fn get_proposal(
    service: &mut Service,
    ProposalArgs { proposal_id }: ProposalArgs,
) -> Result<Reply> {
    reply_with(service, |workspace| workspace.get_proposal(&proposal_id))
}

fn approve_proposal(service: &mut Service, args: ApproveArgs) -> Result<Reply> {
    let modifications = Modifications(args.modifications.unwrap_or_default());
    write_layer(service, |workspace| {
        workspace.approve(&args.proposal_id, &modifications, (args.allow_cut == Some(true)).into())
    })
}

fn reject_proposal(service: &mut Service, args: RejectArgs) -> Result<Reply> {
    let RejectArgs { proposal_id, reason } = args;
    reply_with(service, |workspace| workspace.reject(&proposal_id, &reason).map(Rejection::from))
}

fn preflight_proposal_bundle(
    service: &mut Service,
    BundleArgs { bundle_id }: BundleArgs,
) -> Result<Reply> {
    reply_with(service, |workspace| workspace.preflight(&bundle_id))
}

fn approve_proposal_bundle(service: &mut Service, args: ApproveBundleArgs) -> Result<Reply> {
    let ApproveBundleArgs { bundle_id, allow_cut } = args;
    let cuts = (allow_cut == Some(true)).into();
    write_layer(service, |workspace| workspace.approve_bundle(&bundle_id, cuts))
}

fn check_upgrade(service: &mut Service, _: NoArguments) -> Result<Reply> {
    let folders = service.template_dirs.clone();
    reply_with(service, |workspace| workspace.check_upgrade(&folders))
}

fn apply_upgrade(service: &mut Service, _: NoArguments) -> Result<Reply> {
    let folders = service.template_dirs.clone();
    let proposal_ids = service.with_workspace(|workspace| workspace.apply_upgrade(&folders))?;
    Ok(Reply::success(&Proposed { proposal_ids }))
}

fn archive_observations(service: &mut Service, ArchiveArgs { days }: ArchiveArgs) -> Result<Reply> {
    let archived_count = service.state()?.archive(within("days", days, 90, 1..=u32::MAX)?)?;
    Ok(Reply::success(&Archived { archived_count }))
}

fn get_stats(service: &mut Service, _: NoArguments) -> Result<Reply> {
    let current = service.current()?;
    let stats = service.workspace(&current.loaded)?.stats(&current.graph)?;
    Ok(Reply::success(&stats))
}

fn list_observations(
    service: &mut Service,
    ListObservationsArgs { event_type, outcome, limit, offset }: ListObservationsArgs,
) -> Result<Reply> {
    reply_with(service, |workspace| {
        workspace.list_observations(event_type, outcome, page(limit, offset)?)
    })
}

fn process_observations(
    service: &mut Service,
    ProcessArgs { event_type }: ProcessArgs,
) -> Result<Reply> {
    reply_with(service, |workspace| workspace.process(event_type))
}

fn import_doc(service: &mut Service, import: Import) -> Result<Reply> {
    reply_with(service, |workspace| workspace.import_doc(import))
}

fn analyze_doc(service: &mut Service, input: AnalysisInput) -> Result<Reply> {
    reply_with(service, |workspace| workspace.analyze_doc(input))
}

fn analyze_import_batch(service: &mut Service, args: BatchArgs) -> Result<Reply> {
    reply_with(service, |workspace| workspace.analyze_batch(args.items))
}

fn execute_import_plan(service: &mut Service, args: ExecuteArgs) -> Result<Reply> {
    let plans = match (args.import_plan, args.batch_plan) {
        (Some(plan), None) => Value::Array(vec![plan.into()]),
        (None, Some(mut batch)) => batch.remove("plans").unwrap_or_default(),
        _ => {
            return Err(invalid(
                "give exactly one of `import_plan` and `batch_plan`",
                "take it from `analyze_doc` or `analyze_import_batch`",
            ));
        }
    };
    let plans: Vec<ImportPlan> = data::read(&plans).map_err(|fault| {
        invalid(format!("the plan is invalid: {fault}"), "correct it, or analyse the text again")
    })?;
    reply_with(service, |workspace| workspace.execute(plans, args.bundle_id))
}

fn sync_docs(service: &mut Service, SyncArgs { doc_ids }: SyncArgs) -> Result<Reply> {
    recover(&service.place, &service.settings, service.state()?)?;
    let (loaded, broken) = sync::load_place(&service.place, &service.settings)?;
    let report = service.workspace(&loaded)?.sync(&broken, doc_ids.as_deref())?;
    Ok(Reply::success(&report))
}
