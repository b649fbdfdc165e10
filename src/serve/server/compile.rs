//! Answers one request for context. Routing itself is pure, and this adds the rest: resolving
//! paths, asking the tagger, recording the audit and collecting notices.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    time::Instant,
};

use jiff::Timestamp;

use super::{ReaderView, Service};
use crate::{
    base::diagnostic::{Diagnostic, Result, count},
    build::emit::header,
    select::route::{Answer, Expanded, Request, Served},
    serve::proposals::{
        audit::{CompileAudit, TagSource},
        invalid, one_line,
    },
};

const MAX_LISTED: usize = 10_000;
const MAX_PLAN_BYTES: usize = 100_000;
const MAX_WORD_BYTES: usize = 1000;
/// An answer has a notice once this many observations are pending.
const MANY_OBSERVATIONS: usize = 5;
/// The most dead routes that get a notice.
const MAX_DEAD_ROUTES: usize = 5;

impl Service {
    pub fn compile<'a>(
        &mut self,
        current: &'a ReaderView,
        mut request: Request,
    ) -> Result<Answer<'a>> {
        check(&request)?;
        request.target_files = request
            .target_files
            .iter()
            .map(|file| self.place.inside(file))
            .collect::<Result<_, _>>()?;
        let (graph, mut notices) = (&current.graph, Vec::new());
        let has_tags = request.intent_tags.as_ref().is_some_and(|tags| !tags.is_empty());
        let mut tags_source = has_tags.then_some(TagSource::Agent);
        if let (None, Some(plan), Some(tagger)) =
            (&request.intent_tags, &request.plan, &mut self.tagger)
            && !graph.tags().is_empty()
        {
            match tagger.tags(plan, &graph.tags()) {
                Ok(tags) => {
                    request.intent_tags = Some(tags);
                    tags_source = Some(TagSource::Tagger);
                }
                Err(why) => notices
                    .push(format!("the tagger failed, so no document was chosen by tag: {why}")),
            }
        }

        let started = Instant::now();
        let mut answer = graph.answer(&request);
        let missing = answer.take_out(|served| current.breakage(served.doc_id).is_some());
        let constraint = missing.iter().find(|served| served.node.is_constraint());
        if let Some(broken) = constraint.and_then(|served| current.breakage(served.doc_id)) {
            return Err(broken.error().into());
        }
        let broken = current.broken.iter().filter(|broken| graph.node(&broken.id).is_some());
        notices.extend(broken.map(|broken| broken.error().one_line()));
        if !self.place.has_manifest() {
            (answer.snapshot_id, answer.knowledge_version) = (String::new(), 0);
            let warning = "this project is not initialised: run `agent-ctx import`, or \
                           `init_detect` on the admin surface";
            answer.warnings = vec![warning.to_owned()];
            return Ok(answer);
        } else if request.include_debug == Some(true) {
            answer.explain(graph, &request);
        }
        if tags_source.is_some() {
            // `expanded` is present even if the tagger chose no tag, to show that it answered.
            answer.expanded.get_or_insert_with(Expanded::default);
        }
        answer.compile_id = CompileAudit::new_id();
        if let Some(overrun) = &mut answer.trace.overrun {
            overrun.compile_id.clone_from(&answer.compile_id);
        }
        // An agent gets its context even where nothing can be recorded.
        let waiting = self.state().and_then(|state| {
            state.record(&CompileAudit::new(&request, &answer, tags_source, started.elapsed()))?;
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
                notices.extend((observations >= MANY_OBSERVATIONS).then(|| {
                    format!(
                        "{observations} observations are pending: `agent-ctx proposals process`"
                    )
                }));
            }
            Err(error) => {
                notices.push(format!("this compile is not in the audit: {}", one_line(&error)));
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
        notices.extend(current.dead_routes.iter().take(MAX_DEAD_ROUTES).map(Diagnostic::one_line));
        notices.extend(self.version_notice(current));
        answer.notices = notices;
        Ok(answer)
    }

    /// A notice if another version of agent-ctx built the context files.
    pub(super) fn version_notice(&self, current: &ReaderView) -> Option<String> {
        const OURS: &str = env!("CARGO_PKG_VERSION");
        let builder = current.loaded.manifest.targets.iter().find_map(|target| {
            let file = File::open(self.place.root().join(target.context_file())).ok()?;
            let line = BufReader::new(file.take(200)).lines().next()?.ok()?;
            header::version(&line).map(str::to_owned)
        });
        let builder = builder.filter(|version| version != OURS)?;
        Some(format!("the artifacts were built by agent-ctx {builder}, and this is {OURS}"))
    }
}

fn has_expired(served: &Served<'_>) -> bool {
    let object = served.node.document.governance.as_ref();
    let expiry = object.and_then(|object| object.expires.as_ref()?.0.as_ref());
    expiry.is_some_and(|expiry| expiry.at <= Timestamp::now())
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
                "keep each list under {MAX_LISTED} names, and each name under {MAX_WORD_BYTES} \
                 bytes"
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
