//! The tools of both surfaces: the name, the arguments and the work of each.
//!
//! The words of the agent's tools are paid for in every request, so they are few.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::Service;
use crate::{
    base::{
        diagnostic::Result,
        text::{data, digest::Digest},
    },
    build::pipeline::{
        Compiler,
        recall::{self, Asked},
    },
    model::LayerKind,
    records::decisions::Clearance,
    select::{
        access::Terms,
        route::{Answer, Request},
    },
    serve::proposals::{
        Learner, Page, invalid,
        observation::{EventType, Import, Outcome, Report},
        plan::{Input, Plan},
        proposal::Status,
        recover, sync, without_nulls,
    },
};

type Fields = Map<String, Value>;

/// JSON as text. `Err` is a failure that has fields of its own.
pub(super) type Reply = std::result::Result<String, String>;

pub(super) struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether it leaves the place and all that people see as they are.
    pub is_read_only: bool,
    pub schema: fn() -> Fields,
    pub run: Box<Run>,
}

type Run = dyn Fn(&mut Service, Fields) -> Result<Reply> + Send + Sync;

impl Tool {
    fn raw<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: impl Fn(&mut Service, A) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        let run = move |service: &mut Service, arguments: Fields| {
            // Some models send `null` for what they leave out. A modification clears a field with it.
            let given = arguments.into_iter().filter(|(_, value)| !value.is_null());
            let given = given.map(|(key, value)| {
                let value = if key == "modifications" { value } else { without_nulls(value) };
                (key, value)
            });
            let arguments = data::read(&given.collect()).map_err(|fault| {
                invalid(
                    format!("in the arguments, {fault}"),
                    fault.hint().as_deref().unwrap_or("see the tool's schema"),
                )
            })?;
            run(service, arguments)
        };
        Self { name, description, is_read_only: true, schema: schema::<A>, run: Box::new(run) }
    }

    fn reading<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(&mut Service, A) -> Result<Value>,
    ) -> Self {
        Self::raw(name, description, move |service, arguments| {
            Ok(Ok(run(service, arguments)?.to_string()))
        })
    }

    fn writing<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(&mut Service, A) -> Result<Value>,
    ) -> Self {
        Self { is_read_only: false, ..Self::reading(name, description, run) }
    }
}

fn schema<A: JsonSchema>() -> Fields {
    let mut schema = std::mem::take(data::schema::<A>().ensure_object());
    schema.retain(|key, _| !["$schema", "title", "description"].contains(&key.as_str()));
    schema.entry("properties").or_insert_with(|| json!({}));
    schema
}

macro_rules! arguments {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name { $($(#[$meta])* $field: $type),* }
    )*};
}

arguments! {
    Nothing {}
    Compile { compile_id: String }
    Window { window_hours: Option<u32> }
    Detect { project_root: String, skip_template: Option<bool> }
    Document { doc_id: String }
    Search { query: String, limit: Option<u32> }
    Recall { search: Option<String>, scope: Option<String>, limit: Option<u32> }
    Confirm { preview_hash: String }
    Proposals { status: Option<Status>, limit: Option<u32>, offset: Option<usize> }
    Proposal { proposal_id: String }
    Approval { proposal_id: String, modifications: Option<Fields> }
    Rejection { proposal_id: String, reason: String }
    Bundle { bundle_id: String }
    Archive { days: Option<u32> }
    Observations { event_type: Option<EventType>, outcome: Option<Outcome>, limit: Option<u32>, offset: Option<usize> }
    Process { event_type: Option<EventType> }
    Batch { items: Vec<Input> }
    Execute { import_plan: Option<Fields>, batch_plan: Option<Fields>, bundle_id: Option<String> }
    Anchors { doc_ids: Option<Vec<String>> }
}

fn within(name: &str, given: Option<u32>, default: u32, range: RangeInclusive<u32>) -> Result<u32> {
    let error = || {
        invalid(
            format!("`{name}` is out of range"),
            &format!("give a number from {} to {}", range.start(), range.end()),
        )
    };
    Some(given.unwrap_or(default)).filter(|number| range.contains(number)).ok_or_else(error)
}

fn page(limit: Option<u32>, offset: Option<usize>) -> Result<Page> {
    Ok(Page { limit: within("limit", limit, 20, 1..=100)? as usize, offset: offset.unwrap_or(0) })
}

/// None of these can change a layer.
pub(super) fn of_agents() -> Vec<Tool> {
    [routing(), lookup()].into_iter().flatten().collect()
}

fn routing() -> Vec<Tool> {
    vec![
        Tool::raw(
            "compile_context",
            "The documents that govern these files. Call it before you edit.",
            compile,
        ),
        Tool::writing(
            "observe",
            "Report missing or wrong context for review. Payload of compile_miss (give both related ids): {target_files, review_comment, missing_doc?, target_doc_id?}; of review_correction: {file_path, correction, target_doc_id?, proposed_content?}.",
            |service, report: Report| {
                Ok(json!({ "observation_id": service.state()?.observe(&service.place, report)? }))
            },
        ),
        Tool::reading(
            "get_compile_audit",
            "Why a compile gave what it did.",
            |service, it: Compile| {
                let current = service.current()?;
                let mut audit = service.state()?.audit(&it.compile_id)?;
                audit.hide(|id| current.withholds(id));
                Ok(audit.with_near_misses(&current.graph))
            },
        ),
        Tool::reading("get_known_tags", "The tags for intent_tags.", |service, Nothing {}| {
            let graph = &service.current()?.graph;
            let tags = json!(graph.tags());
            Ok(
                json!({ "tags": tags, "knowledge_version": graph.version(), "tag_catalog_hash": Digest::exact(tags.to_string().as_bytes()).to_string() }),
            )
        }),
        Tool::reading(
            "workspace_status",
            "Where agents have worked lately, and what is unresolved.",
            |service, it: Window| {
                let current = service.current()?;
                let mut status = service.learner(&current.loaded)?.workspace_status(within(
                    "window_hours",
                    it.window_hours,
                    24,
                    1..=168,
                )?)?;
                status["notices"] = service.other_builder(&current).into_iter().collect();
                Ok(status)
            },
        ),
        Tool::reading(
            "init_detect",
            "Preview a first layer from a template. Writes nothing.",
            |service, it: Detect| {
                let current = service.current()?;
                service.learner(&current.loaded)?.init_detect(
                    &service.template_dirs,
                    &it.project_root,
                    it.skip_template == Some(true),
                )
            },
        ),
    ]
}

fn lookup() -> Vec<Tool> {
    vec![
        Tool::reading(
            "get_document",
            "One document, by id or file name.",
            |service, it: Document| service.document(&it.doc_id),
        ),
        Tool::reading("search", "Find documents by their words.", |service, it: Search| {
            let current = service.current()?;
            let mut hits = current.loaded.corpus.knowledge.search(
                &current.scope,
                Terms::default(),
                &it.query.chars().take(1000).collect::<String>(),
            );
            hits.truncate(within("limit", it.limit, 10, 1..=100)? as usize);
            let results = hits.iter().map(|hit| {
                let mut result = json!(hit);
                result["doc_id"] = hit.id.as_str().into();
                result
            });
            Ok(json!({ "results": results.collect::<Value>() }))
        }),
        Tool::reading(
            "recall",
            "The org's decisions and activity since the build, or a search of them.",
            |service, it: Recall| {
                let current = service.current()?;
                let (manifest, layers) = (&current.loaded.manifest, &current.loaded.layers);
                let org_layer = layers.iter().find(|layer| layer.id.kind == LayerKind::Org);
                let org_policy = org_layer.and_then(|layer| layer.policy.as_ref());
                let reader = Clearance::new(current.scope.clone(), org_policy);
                let org = manifest.org.as_ref().ok_or_else(|| {
                    invalid("this place extends no org", "add `- org: <name>` to `extends`")
                })?;
                let asked = Asked {
                    scope: it.scope.as_deref(),
                    search: it.search.as_deref(),
                    limit: within("limit", it.limit, 10, 1..=100)?,
                };
                let (org, place) = (&org.name.value, Some((&service.place, manifest)));
                let mirror = Compiler::new(service.settings.clone()).require_mirror(
                    org,
                    place,
                    Some(&reader),
                )?;
                Ok(recall::recall_from(mirror, org, place, &asked)?.json())
            },
        ),
    ]
}

fn compile(service: &mut Service, request: Request) -> Result<Reply> {
    let (current, budget) = (service.current()?, request.budget());
    let mut answer = service.compile(&current, request)?;
    if let Some(overrun) = &answer.trace.overrun {
        return Ok(Err(json!(overrun).to_string()));
    }
    let text = |answer: &Answer<'_>| {
        serde_json::to_string(answer).expect("maps with text keys always serialize")
    };
    let whole = text(&answer);
    if whole.len() <= budget {
        return Ok(Ok(whole));
    }
    answer.notices.push(format!(
        "`max_inline_bytes` counts the texts alone: with all else, this answer has {} bytes",
        whole.len()
    ));
    Ok(Ok(text(&answer)))
}

/// Runs what writes to the layer, and adds the version that the knowledge has after that.
fn applying<T: serde::Serialize>(
    service: &mut Service,
    work: impl FnOnce(&Learner<'_>) -> Result<T>,
) -> Result<Value> {
    let mut result = json!(service.learn(work)?);
    let graph = &service.current()?.graph;
    (result["knowledge_version"], result["snapshot_id"]) =
        (graph.version().into(), graph.snapshot.to_string().into());
    Ok(result)
}

pub(super) fn of_admins() -> Vec<Tool> {
    [review(), upkeep()].into_iter().flatten().collect()
}

fn review() -> Vec<Tool> {
    vec![
        Tool::writing(
            "init_confirm",
            "Write the layer that init_detect previewed.",
            |service, it: Confirm| {
                let folders = service.template_dirs.clone();
                applying(service, |learner| learner.init_confirm(&folders, &it.preview_hash))
            },
        ),
        Tool::reading(
            "list_proposals",
            "List proposals, the newest first.",
            |service, it: Proposals| {
                service
                    .learn(|learner| learner.list_proposals(it.status, page(it.limit, it.offset)?))
            },
        ),
        Tool::reading(
            "get_proposal",
            "One proposal, with its diff and its evidence.",
            |service, it: Proposal| service.learn(|learner| learner.get_proposal(&it.proposal_id)),
        ),
        Tool::writing(
            "approve_proposal",
            "Apply a proposal to the files, or write a patch if they are the org's. Refused if they have changed.",
            |service, it: Approval| {
                applying(service, |learner| {
                    learner.approve(&it.proposal_id, &it.modifications.unwrap_or_default())
                })
            },
        ),
        Tool::writing(
            "reject_proposal",
            "Reject a proposal for good.",
            |service, it: Rejection| {
                let proposal =
                    service.learn(|learner| learner.reject(&it.proposal_id, &it.reason))?;
                Ok(json!({ "proposal_id": proposal.id, "status": proposal.status }))
            },
        ),
        Tool::reading(
            "preflight_proposal_bundle",
            "Try a bundle of proposals, and write nothing.",
            |service, it: Bundle| service.learn(|learner| learner.preflight(&it.bundle_id)),
        ),
        Tool::writing(
            "approve_proposal_bundle",
            "Apply every pending proposal of a bundle, or none.",
            |service, it: Bundle| {
                applying(service, |learner| learner.approve_bundle(&it.bundle_id))
            },
        ),
        Tool::reading(
            "check_upgrade",
            "What a newer version of the layer's template would change.",
            |service, Nothing {}| {
                let folders = service.template_dirs.clone();
                service.learn(|learner| learner.check_upgrade(&folders))
            },
        ),
        Tool::writing(
            "apply_upgrade",
            "Propose the changes of check_upgrade. Local edits are kept.",
            |service, Nothing {}| {
                let folders = service.template_dirs.clone();
                Ok(
                    json!({ "proposal_ids": service.learn(|learner| learner.apply_upgrade(&folders))? }),
                )
            },
        ),
    ]
}

fn upkeep() -> Vec<Tool> {
    vec![
        Tool::writing(
            "archive_observations",
            "Archive analysed observations that are older than `days` (90).",
            |service, it: Archive| {
                Ok(
                    json!({ "archived_count": service.state()?.archive(within("days", it.days, 90, 1..=u32::MAX)?)? }),
                )
            },
        ),
        Tool::reading(
            "get_stats",
            "The size, the use and the health of the knowledge.",
            |service, Nothing {}| {
                let current = service.current()?;
                service.learner(&current.loaded)?.stats(&current.graph)
            },
        ),
        Tool::reading(
            "list_observations",
            "List observations, the newest first, with why each was skipped.",
            |service, it: Observations| {
                service.learn(|learner| {
                    learner.list_observations(it.event_type, it.outcome, page(it.limit, it.offset)?)
                })
            },
        ),
        Tool::writing(
            "process_observations",
            "Turn pending observations into proposals.",
            |service, it: Process| {
                Ok(json!(service.learn(|learner| learner.process(it.event_type))?))
            },
        ),
        Tool::writing(
            "import_doc",
            "Propose one document, with its routes and tags.",
            |service, import: Import| service.learn(|learner| learner.import_doc(import)),
        ),
        Tool::reading(
            "analyze_doc",
            "Split a text into a plan of documents. Writes nothing.",
            |service, input: Input| Ok(json!(service.learn(|learner| learner.analyze_doc(input))?)),
        ),
        Tool::reading(
            "analyze_import_batch",
            "The same for several texts, with their overlap.",
            |service, it: Batch| service.learn(|learner| learner.analyze_batch(it.items)),
        ),
        Tool::writing(
            "execute_import_plan",
            "Propose a plan, edited or not, as one bundle.",
            execute,
        ),
        Tool::writing(
            "sync_docs",
            "Check each `source`, and note documents whose code has changed.",
            |service, it: Anchors| {
                recover(&service.place, &service.settings, service.state()?)?;
                let (loaded, broken) = sync::load_place(&service.place, &service.settings)?;
                service.learner(&loaded)?.sync(&broken, it.doc_ids.as_deref())
            },
        ),
    ]
}

fn execute(service: &mut Service, it: Execute) -> Result<Value> {
    let plans = match (it.import_plan, it.batch_plan) {
        (Some(plan), None) => json!([plan]),
        (None, Some(mut batch)) => batch.remove("plans").unwrap_or_default(),
        _ => {
            return Err(invalid(
                "give exactly one of `import_plan` and `batch_plan`",
                "take it from `analyze_doc` or `analyze_import_batch`",
            ));
        }
    };
    let plans: Vec<Plan> = data::read(&plans).map_err(|fault| {
        invalid(format!("the plan is invalid: {fault}"), "correct it, or analyse the text again")
    })?;
    service.learn(|learner| learner.execute(plans, it.bundle_id))
}
