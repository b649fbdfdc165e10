//! The analyzers: from observations to proposals, by fixed rules. One that is skipped says why.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::{
    Learner,
    change::{Change, Hint, Text},
    editor::Editor,
    observation::{EventType, Observation, Outcome, word},
    payload::{Import, Merge, Miss, Payload},
    proposal::{Offer, Proposal, REJECTED, Status},
    state::time,
    told,
};
use crate::{
    base::{
        diagnostic::{Code, Error, Result},
        text::{glob, name, words},
    },
    model::opencontext::Filled,
    select::route::Source,
};

/// A route that a merge suggests comes after those that a person or a miss asked for.
const MERGE_PRIORITY: i64 = 150;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Processed {
    /// The observations that now back a proposal.
    #[serde(rename = "processed")]
    pub proposing: usize,
    pub skipped: usize,
    pub proposals_created: usize,
    pub proposal_ids: Vec<String>,
    pub errors: Vec<String>,
    /// Why each was skipped, after its id.
    pub skip_reasons: Vec<String>,
}

/// The changes that an observation calls for, or why there are none.
type Analysis = std::result::Result<Vec<Change>, String>;

/// Whether the fault is the machine's, so that the observation should wait for another try.
fn is_passing(error: &Error) -> bool {
    error.diagnostics().iter().any(|found| matches!(found.kind(), Code::State | Code::Io))
}

impl Learner<'_> {
    /// Analyses what is pending, the oldest first. Two runs at once never share an observation.
    pub fn process(&self, kind: Option<EventType>) -> Result<Processed> {
        self.state.atomically(|| {
            let mut report = Processed::default();
            self.renew(&mut report)?;
            for observation in self.state.observations(kind, Some(Outcome::Pending))? {
                self.settle(&mut self.editor(), observation, None, &mut report)?;
            }
            if kind.is_none_or(|kind| kind == EventType::CompileMiss) {
                self.find_splits()?;
            }
            Ok(report)
        })
    }

    /// A change of routes means the same on any base, so it is proposed anew when its base changes.
    fn renew(&self, report: &mut Processed) -> Result<()> {
        let is_due = |old: &Proposal| old.payload.rewrites().is_none() && !self.is_fresh(old);
        let pending = self.state.proposals(Some(Status::Pending))?;
        for old in pending.iter().filter(|old| is_due(old)) {
            // A route may lead to a document that is pending itself.
            let mut editor = self.editor();
            for other in &pending {
                if let Change::NewDoc(text) = &other.payload
                    && old.doc_ids.contains(&text.doc_id)
                    && editor.apply(&other.payload).is_ok()
                {
                    editor.checkpoint()?;
                }
            }
            match editor.offer(old.payload.clone(), &[], old.bundle_id.as_deref()) {
                Ok(Offer::Dropped(why)) => self.state.save_proposal(
                    &old.clone().resolved(Status::Withdrawn, Some(why.to_owned())),
                )?,
                Ok(offer) => report.note(&offer),
                Err(error) if is_passing(&error) => return Err(error),
                // It may fit again on another branch.
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Analyses one observation, and returns what became of each of its changes.
    pub(super) fn settle(
        &self,
        editor: &mut Editor<'_>,
        observation: Observation,
        bundle: Option<&str>,
        report: &mut Processed,
    ) -> Result<Vec<Offer>> {
        let (mut offers, mut reasons) = (Vec::new(), BTreeSet::new());
        let payload = Payload::read(observation.event_type, &observation.payload, self.place)
            .map_err(|error| told(&error));
        let changes = payload
            .and_then(|payload| self.analyze(payload))
            .map_err(|reason| reasons.insert(reason));
        for change in changes.unwrap_or_default() {
            let is_new = matches!(change, Change::NewDoc(_));
            match editor.offer(change, std::slice::from_ref(&observation.id), bundle) {
                // The routes to a document go with it.
                Ok(Offer::Dropped(REJECTED)) if is_new => {
                    reasons.insert(REJECTED.to_owned());
                    break;
                }
                Ok(Offer::Dropped(why)) => drop(reasons.insert(why.to_owned())),
                Ok(offer) => offers.push(offer),
                Err(error) if is_passing(&error) || bundle.is_some() => return Err(error),
                Err(error) => {
                    report.errors.push(format!("{}: {}", observation.id, told(&error)));
                    reasons.insert(told(&error));
                }
            }
        }
        for offer in &offers {
            report.note(offer);
        }
        let (outcome, counter) = if offers.is_empty() {
            (Outcome::Skipped, &mut report.skipped)
        } else {
            (Outcome::Proposed, &mut report.proposing)
        };
        *counter += 1;
        let reason = Some(Vec::from_iter(reasons).join("; ")).filter(|reason| !reason.is_empty());
        let observation =
            Observation { outcome, reason, analyzed_at: Some(time(0)), ..observation };
        self.state.save_observation(&observation)?;
        if let Some(Observation { id, reason: Some(reason), outcome: Outcome::Skipped, .. }) =
            self.observed(observation)
        {
            report.skip_reasons.push(format!("{id}: {reason}"));
        }
        Ok(offers)
    }

    fn analyze(&self, payload: Payload) -> Analysis {
        let rewritten = |target: Option<Filled>, content: Option<Filled>| {
            let (id, content) = target.zip(content)?;
            Some(self.in_force(&id).map(|()| {
                vec![Change::UpdateDoc(Text {
                    doc_id: id.0,
                    content: Some(content.0),
                    ..Text::default()
                })]
            }))
        };
        match payload {
            Payload::Miss(miss) => self.of_miss(&miss),
            Payload::Merge(merge) => self.of_merge(&merge),
            Payload::Import(import) => Ok(self.of_import(import)),
            Payload::Correction(it) => rewritten(it.target_doc_id, it.proposed_content)
                .unwrap_or_else(|| Err("it proposes no text for a document".to_owned())),
            Payload::Note(note) => {
                let note = *note;
                let new = note.new_doc_hint.map(|hint| {
                    Change::NewDoc(Text {
                        doc_id: hint.doc_id,
                        title: Some(hint.title.0),
                        kind: Some(word(hint.kind)),
                        content: Some(note.content.0),
                        ..Text::default()
                    })
                });
                let other = || {
                    Some(new.into_iter().chain(note.proposal).collect::<Vec<_>>())
                        .filter(|changes| !changes.is_empty())
                        .ok_or_else(|| "it proposes nothing".to_owned())
                };
                rewritten(note.target_doc_id, note.proposed_content).unwrap_or_else(other)
            }
            Payload::Diagnostic => Err("it is a finding for a person to read".to_owned()),
        }
    }

    fn in_force(&self, id: &str) -> std::result::Result<(), String> {
        self.graph.node(id).map(drop).ok_or_else(|| format!("there is no document `{id}` in force"))
    }

    fn of_miss(&self, miss: &Miss) -> Analysis {
        let id = miss.missing_doc.as_deref().ok_or("it names no `missing_doc`")?;
        self.in_force(id)?;
        let uncovered = miss
            .target_files
            .iter()
            .filter(|file| !self.graph.edges_at(file).any(|edge| edge.link.target == id));
        let (excepted, uncovered): (Vec<_>, Vec<_>) =
            uncovered.partition(|file| self.excepts(id, file));
        match (uncovered.is_empty(), excepted.first()) {
            (false, _) => Ok(routes(uncovered.into_iter(), id, None)),
            (true, Some(file)) => Err(format!("a glob with `!` keeps `{id}` from `{file}`")),
            (true, None) => Err(format!("`{id}` has a route for these files")),
        }
    }

    /// Whether no route could bring the document `id` to `file`, as an exception wins over any.
    fn excepts(&self, id: &str, file: &str) -> bool {
        let links = self.links.values().filter(|it| it.source == Source::Path && it.target == id);
        links
            .filter_map(|link| link.value.strip_prefix('!'))
            .any(|it| glob::Pattern::new(it).matches(file))
    }

    /// Files that no route covers go to the document that governs the most other files of the
    /// merge, or else to the one whose title, tags and id share the most words with its summary.
    fn of_merge(&self, merge: &Merge) -> Analysis {
        let (mut votes, mut uncovered) = (BTreeMap::<&str, usize>::new(), Vec::new());
        for file in &merge.files_changed {
            let targets: HashSet<_> =
                self.graph.edges_at(file).map(|edge| edge.link.target.as_str()).collect();
            uncovered.extend(targets.is_empty().then_some(file));
            for target in targets {
                *votes.entry(target).or_default() += 1;
            }
        }
        if uncovered.is_empty() {
            return Err("every file has a route".to_owned());
        } else if votes.is_empty() {
            let summary = words::stems(&merge.summary);
            for node in &self.graph.nodes {
                let own = words::stems(&format!(
                    "{} {} {}",
                    node.title(),
                    node.document.id,
                    node.document.tags.join(" ")
                ));
                votes.insert(&node.document.id, own.intersection(&summary).count());
            }
        }
        votes
            .retain(|id, votes| *votes > 0 && !uncovered.iter().any(|file| self.excepts(id, file)));
        let best = votes.into_iter().rev().max_by_key(|&(_, votes)| votes);
        let (id, _) =
            best.ok_or("no document governs its other files, or shares a word with its summary")?;
        Ok(routes(uncovered.into_iter(), id, Some(MERGE_PRIORITY)))
    }

    fn of_import(&self, import: Import) -> Vec<Change> {
        let Import {
            doc_id, title, kind, content, edge_hints, tags, source_path, source_refs, ..
        } = import;
        let edges: Vec<_> =
            edge_hints.iter().map(|hint| Change::AddEdge(hint.to(&doc_id))).collect();
        let exists = self.documents.contains_key(doc_id.as_str());
        let text = Text {
            doc_id,
            title: Some(title.0),
            kind: (!exists).then(|| word(kind)),
            content,
            tags,
            priority: None,
            source_path,
            source_refs,
        };
        [if exists { Change::UpdateDoc(text) } else { Change::NewDoc(text) }]
            .into_iter()
            .chain(edges)
            .collect()
    }
}

impl Processed {
    fn note(&mut self, offer: &Offer) {
        if let Offer::Created(id) = offer {
            self.proposals_created += 1;
            self.proposal_ids.push(id.clone());
        }
    }
}

/// A route to `id` for the folder of each file, unless that lies in another of those folders.
fn routes<'a>(
    files: impl Iterator<Item = &'a String>,
    id: &str,
    priority: Option<i64>,
) -> Vec<Change> {
    let globs: BTreeSet<_> = files.map(|file| glob::beside(file)).collect();
    let is_enclosed = |glob: &str| {
        name::ancestors(glob).rev().skip(1).any(|above| globs.contains(&format!("{above}/**")))
    };
    globs
        .iter()
        .filter(|glob| !is_enclosed(glob))
        .map(|glob| Change::AddEdge(Hint::path(glob.clone(), priority).to(id)))
        .collect()
}
