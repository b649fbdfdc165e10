//! One request for context, with all around it that is not pure: paths, tagger, audit and notices.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    time::Instant,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Current, Desk, Reader};
use crate::{
    Compiler,
    diagnostic::{Result, count},
    emit::{Stored, header},
    learn::{audit::Audit, invalid, not_found, told},
    route::{Answer, Request, Served},
    text::name,
};

const MAX_LISTED: usize = 10_000;
const MAX_PLAN_BYTES: usize = 100_000;
const MAX_WORD_BYTES: usize = 1000;
/// This many waiting observations are worth a notice.
const MANY: usize = 5;

impl Desk {
    pub fn compile<'a>(
        &mut self,
        current: &'a Current,
        mut request: Request,
    ) -> Result<Answer<'a>> {
        check(&request)?;
        request.target_files = request
            .target_files
            .iter()
            .map(|file| self.place.inside(file))
            .collect::<Result<_, _>>()?;
        let (graph, mut notices) = (&current.graph, Vec::new());
        let mut chooser =
            request.intent_tags.as_ref().filter(|tags| !tags.is_empty()).map(|_| "agent");
        if let (None, Some(plan), Some(tagger)) =
            (&request.intent_tags, &request.plan, &mut self.tagger)
            && !graph.tags().is_empty()
        {
            match tagger.tags(plan, &graph.tags()) {
                Ok(tags) => (request.intent_tags, chooser) = (Some(tags), Some("slm")),
                Err(why) => notices
                    .push(format!("the tagger failed, so no document was chosen by tag: {why}")),
            }
        }

        let started = Instant::now();
        let mut answer = graph.answer(&request);
        if !self.place.has_manifest() {
            (answer.snapshot_id, answer.knowledge_version) = (String::new(), 0);
            answer.warnings = vec!["this project is not initialised: run `agent-ctx import`, or `init_detect` on the admin surface".to_owned()];
            return Ok(answer);
        } else if request.include_debug == Some(true) {
            answer.explain(graph, &request);
        }
        answer.compile_id = Audit::new_id();
        if let Some(overrun) = &mut answer.trace.overrun {
            overrun.compile_id.clone_from(&answer.compile_id);
        }
        // An agent gets its context even where nothing can be recorded.
        let waiting = self.state().and_then(|state| {
            state.record(&Audit::new(&request, &answer, chooser, started.elapsed()))?;
            Ok((state.pending_proposals()?, state.pending_observations()?))
        });
        match waiting {
            Ok((proposals, observations)) => {
                notices.extend((proposals > 0).then(|| {
                    format!(
                        "{} waiting for review: `agent-ctx proposals list`",
                        count(proposals, "pending proposal")
                    )
                }));
                notices.extend((observations >= MANY).then(|| {
                    format!(
                        "{observations} observations are pending: `agent-ctx proposals process`"
                    )
                }));
            }
            Err(error) => {
                notices.push(format!("this compile is not in the audit: {}", told(&error)));
            }
        }
        let irrelevant = answer.trace.irrelevant.len();
        notices.extend(
            (irrelevant > 0)
                .then(|| format!("`min_relevance` left out {}", count(irrelevant, "document"))),
        );
        notices.extend(
            current
                .withheld
                .iter()
                .map(|withheld| format!("this reader's knowledge has {withheld}")),
        );
        notices.extend(
            answer
                .served()
                .filter(|served| has_expired(served))
                .map(|served| format!("`{}` has expired", served.doc_id)),
        );
        answer.notices = notices;
        Ok(answer)
    }

    /// A document by its id, or a file of the store by its name.
    pub(super) fn document(&mut self, wanted: &str) -> Result<Value> {
        let current = self.current()?;
        let stem = name::leaf(wanted.trim());
        let stem = name::stem(stem, &["md"]).unwrap_or(stem);
        let graph = &current.graph;
        if let Some(node) = graph.node(wanted).or_else(|| graph.node(stem)) {
            let mut served = Served::new(node, 0, None);
            served.inline();
            return Ok(json!(served));
        }
        // Sections and the index exist in a build alone, and a build is for the manifest's role.
        let is_its_reader = self.reader == Reader::Role(None)
            || self.reader
                == Reader::Role(
                    current.survey.manifest.role.as_ref().map(|role| role.value.clone()),
                );
        let store = Compiler::new(self.settings.clone())
            .stored(&self.place)
            .map(|(_, store)| store)
            .unwrap_or_default();
        let is_readable = |stored: &&Stored| {
            is_its_reader
                || stored.document().is_some_and(|document| {
                    document.is_verbatim
                        && graph
                            .node(&document.id)
                            .is_some_and(|node| node.document.body.text == document.body.text)
                })
        };
        let stored = store.iter().filter(is_readable).find(|stored| {
            stored.id == stem || name::stem(name::leaf(&stored.path), &["md"]) == Some(stem)
        });
        let stored = stored.ok_or_else(|| {
            not_found(
                "document",
                wanted,
                "give a `doc_id` or the name of a file of the store, or try `search`",
            )
        })?;
        Ok(
            json!({ "doc_id": stored.id, "content": String::from_utf8_lossy(&stored.content.bytes) }),
        )
    }

    /// The release that built the context files, if that is not this one.
    pub(super) fn other_builder(&self, current: &Current) -> Option<String> {
        current.survey.manifest.targets.iter().find_map(|target| {
            let file = File::open(self.place.root().join(target.context_file())).ok()?;
            let line = BufReader::new(file.take(200)).lines().next()?.ok()?;
            header::version(&line)
                .filter(|version| *version != env!("CARGO_PKG_VERSION"))
                .map(str::to_owned)
        })
    }
}

fn has_expired(served: &Served<'_>) -> bool {
    let expiry = served
        .node
        .document
        .governed("expires")
        .and_then(Value::as_str)
        .and_then(|text| text.parse::<Timestamp>().ok());
    expiry.is_some_and(|expiry| expiry <= Timestamp::now())
}

fn check(request: &Request) -> Result<()> {
    let lists =
        [request.target_layers.as_ref(), request.intent_tags.as_ref()].into_iter().flatten();
    let mut words = lists.clone().flatten().chain(&request.command);
    if lists.chain([&request.target_files]).any(|list| list.len() > MAX_LISTED)
        || words.any(|word| word.len() > MAX_WORD_BYTES)
    {
        Err(invalid(
            "the request is too large",
            &format!(
                "keep each list under {MAX_LISTED} names, and each name under {MAX_WORD_BYTES} bytes"
            ),
        ))
    } else if request.plan.as_ref().is_some_and(|plan| plan.len() > MAX_PLAN_BYTES) {
        Err(invalid(
            format!("`plan` is over the limit of {MAX_PLAN_BYTES} bytes"),
            "say it in a few sentences",
        ))
    } else if request.min_relevance.is_some_and(|minimum| !(0.0..=1.0).contains(&minimum)) {
        Err(invalid("`min_relevance` is out of range", "give a number from 0 to 1"))
    } else {
        Ok(())
    }
}
