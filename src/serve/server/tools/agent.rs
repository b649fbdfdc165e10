//! The tools of the agent surface. None of them can change a layer.
//!
//! Their descriptions are part of every request to the model, so they are kept short.

use serde::Serialize;

use super::{NoArguments, Reply, Tool, arguments, within};
use crate::{
    base::{diagnostic::Result, text::digest::Digest},
    build::pipeline::{
        Compiler,
        recall::{self, RecallQuery},
    },
    model::LayerKind,
    records::decisions::Clearance,
    select::{
        access::{Terms, relevance::Hit},
        route::Request,
    },
    serve::{
        proposals::{observation::NewObservation, to_json},
        server::{
            Service,
            fit::{self, Shortened},
        },
    },
};

/// `search` ignores the rest of a longer query.
const MAX_QUERY_CHARACTERS: usize = 1000;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reading(
            "compile_context",
            "The documents that govern these files. Call it before you edit.",
            compile_context,
        ),
        Tool::writing("observe", "Report missing or wrong context for review.", observe),
        Tool::reading("get_compile_audit", "Why a compile gave what it did.", get_compile_audit),
        Tool::reading("get_known_tags", "The tags for intent_tags.", get_known_tags),
        Tool::reading(
            "workspace_status",
            "Where agents have worked lately, and what is unresolved.",
            workspace_status,
        ),
        Tool::reading(
            "init_detect",
            "Preview a first layer from a template. Writes nothing.",
            init_detect,
        ),
        Tool::reading(
            "get_document",
            "One document, by id or file name. If it gives next_offset, call again with that offset.",
            get_document,
        ),
        Tool::reading("search", "Find documents by their words.", search),
        Tool::reading(
            "recall",
            "Decisions and activity since the build, or a search of them.",
            recall,
        ),
    ]
}

arguments! {
    AuditArgs { compile_id: String }
    StatusArgs { window_hours: Option<u32> }
    DetectArgs { project_root: String, skip_template: Option<bool> }
    DocumentArgs { doc_id: String, offset: Option<usize>, max_inline_bytes: Option<usize> }
    SearchArgs { query: String, limit: Option<u32> }
    RecallArgs { search: Option<String>, scope: Option<String>, limit: Option<u32> }
}

#[derive(Serialize)]
struct Observed {
    observation_id: String,
}

#[derive(Serialize)]
struct KnownTags<'a> {
    tags: &'a [&'a str],
    knowledge_version: u64,
    tag_catalog_hash: String,
}

#[derive(Serialize)]
struct SearchResults<'a> {
    results: Vec<SearchResult<'a>>,
}

/// A hit as `context search` prints it, with its id again under the key that the other tools use.
#[derive(Serialize)]
struct SearchResult<'a> {
    #[serde(flatten)]
    hit: &'a Hit,
    doc_id: &'a str,
}

fn compile_context(service: &mut Service, request: Request) -> Result<Reply> {
    let request = Request { room: Some(service.max_reply), ..request };
    let (current, budget, cap) = (service.current()?, request.budget(), request.cap());
    let mut answer = service.compile(&current, request)?;
    if let Some(overrun) = &answer.trace.overrun {
        return Ok(Reply::failure(overrun));
    }
    let text = to_json(&answer);
    if text.len() <= budget {
        return Ok(Reply::Success(text));
    } else if let Some(cap) = cap {
        answer.shorten(cap);
        return Ok(Reply::success(&answer));
    }
    answer.notices.push(format!(
        "`max_inline_bytes` counts the texts alone: with all else, this answer has {} bytes",
        text.len()
    ));
    Ok(Reply::success(&answer))
}

fn observe(service: &mut Service, observation: NewObservation) -> Result<Reply> {
    let observation_id = service.state()?.observe(&service.place, observation)?;
    Ok(Reply::success(&Observed { observation_id }))
}

fn get_compile_audit(service: &mut Service, AuditArgs { compile_id }: AuditArgs) -> Result<Reply> {
    let current = service.current()?;
    let mut audit = service.state()?.audit(&compile_id)?;
    audit.hide(|id| current.withholds(id));
    Ok(Reply::success(&audit.with_near_misses(&current.graph)))
}

fn get_known_tags(service: &mut Service, _: NoArguments) -> Result<Reply> {
    let graph = &service.current()?.graph;
    let tags = graph.tags();
    Ok(Reply::success(&KnownTags {
        tags: &tags,
        knowledge_version: graph.version(),
        tag_catalog_hash: Digest::exact(to_json(&tags).as_bytes()).to_string(),
    }))
}

fn workspace_status(
    service: &mut Service,
    StatusArgs { window_hours }: StatusArgs,
) -> Result<Reply> {
    let current = service.current()?;
    let workspace = service.workspace(&current.loaded)?;
    let hours = within("window_hours", window_hours, 24, 1..=168)?;
    let notices = Vec::from_iter(service.version_notice(&current));
    Ok(Reply::success(&workspace.workspace_status(hours, notices)?))
}

fn init_detect(service: &mut Service, args: DetectArgs) -> Result<Reply> {
    let DetectArgs { project_root, skip_template } = args;
    let current = service.current()?;
    let preview = service.workspace(&current.loaded)?.init_detect(
        &service.template_dirs,
        &project_root,
        skip_template == Some(true),
    )?;
    Ok(Reply::success(&preview))
}

fn get_document(service: &mut Service, args: DocumentArgs) -> Result<Reply> {
    let DocumentArgs { doc_id, offset, max_inline_bytes } = args;
    service.document(&doc_id, offset.unwrap_or(0), max_inline_bytes.unwrap_or(service.max_reply))
}

fn search(service: &mut Service, SearchArgs { query, limit }: SearchArgs) -> Result<Reply> {
    let current = service.current()?;
    let query: String = query.chars().take(MAX_QUERY_CHARACTERS).collect();
    let mut hits = current.loaded.corpus.knowledge.search(&current.scope, Terms::default(), &query);
    hits.retain(|hit| current.breakage(&hit.id).is_none());
    hits.truncate(within("limit", limit, 10, 1..=100)? as usize);
    let results = hits.iter().map(|hit| SearchResult { hit, doc_id: &hit.id }).collect();
    let (results, left_out) = fit::leading(results, service.max_reply, |it| to_json(it).len());
    Ok(Reply::success(&Shortened { reply: SearchResults { results }, left_out }))
}

fn recall(service: &mut Service, RecallArgs { search, scope, limit }: RecallArgs) -> Result<Reply> {
    let current = service.current()?;
    let (manifest, layers) = (&current.loaded.manifest, &current.loaded.layers);
    let org_layer = layers.iter().find(|layer| layer.id.kind == LayerKind::Org);
    let org_policy = org_layer.and_then(|layer| layer.policy.as_ref());
    let reader = Clearance::new(current.scope.clone(), org_policy);
    let asked = RecallQuery {
        scope: scope.as_deref(),
        search: search.as_deref(),
        limit: within("limit", limit, 10, 1..=100)?,
    };
    let org = manifest.org.as_ref().map(|org| org.name.value.as_str());
    let place = Some((&service.place, manifest));
    let logs = Compiler::new(service.settings.clone()).logs(org, place, Some(&reader))?;
    let mut report = recall::recall(logs, place, &asked)?;
    let items = std::mem::take(&mut report.items);
    let room = service.max_reply.saturating_sub(to_json(&report.json()).len());
    let left_out;
    (report.items, left_out) = fit::leading(items, room, |item| to_json(&item.json()).len());
    Ok(Reply::success(&Shortened { reply: report.json(), left_out }))
}
