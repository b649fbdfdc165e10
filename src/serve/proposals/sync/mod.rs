//! `sync_docs`, which looks for stale documents.
//!
//! The text of a `source` is read live, so nothing needs to be copied. What can go wrong is that a
//! `source` breaks, or that the code under a document's `paths` changes and the document does not.

mod broken;

pub(crate) use broken::{Broken, load_place};

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Workspace,
    documents::names_lines,
    editor::to_value,
    observation::{EventType, Observation},
    payload::{Payload, Staleness},
    state::{self, to_json},
};
use crate::{
    base::{
        diagnostic::Result,
        disk::{self, Folder, Found},
        text::{digest::Digest, name},
    },
    layers::load::anchor::{self, AnchorError},
    model::opencontext::NonEmpty,
    select::route::{Graph, Node, Source},
};

const ALGORITHM: &str = "staleness/1";
/// The most paths that one finding lists.
const MAX_LISTED: usize = 50;

/// The reply of `sync_docs`.
#[derive(Debug, Serialize)]
pub(crate) struct SyncReport {
    /// How many documents have a `source`.
    checked: usize,
    /// How many of those sources work.
    up_to_date: usize,
    /// How many of the sources name a whole file.
    hash_sync_checked: usize,
    /// How many name a section or a range of lines.
    anchor_sync_checked: usize,
    /// The documents whose source file is missing, and the requested ids that do not exist.
    not_found: Vec<String>,
    /// The documents whose `source` is broken in another way.
    skipped_invalid_anchor: Vec<String>,
    anchor_sync_failures: Vec<AnchorFailure>,
    /// The documents that a person should read again.
    semantic_review_doc_ids: BTreeSet<String>,
    findings: Vec<Staleness>,
}

#[derive(Debug, Serialize)]
struct AnchorFailure {
    doc_id: String,
    kind: &'static str,
}

/// The state of a document and of the files that it governs, at the last scan.
#[derive(Debug, Serialize, Deserialize)]
struct Baseline {
    /// The hash of the document's text.
    text: String,
    /// The document's `source` and its globs. If they change, a person has reviewed the document.
    declared: Vec<String>,
    /// The hash of the whole file that its `source` names, by which a renamed file is recognised.
    source: Option<String>,
    /// The fingerprint of each file that its paths cover.
    files: BTreeMap<String, String>,
}

/// A hash of what matters in a file. For Rust, JavaScript and TypeScript that is the names on its
/// `pub` and `export` lines, and for any other file all of its bytes.
fn fingerprint(path: &str, bytes: &[u8]) -> String {
    let marks = [(["ts", "tsx", "js", "jsx", "mjs"].as_slice(), "export "), (&["rs"], "pub ")];
    let mark = marks.into_iter().find(|(endings, _)| name::stem(path, endings).is_some());
    let exported = mark.zip(str::from_utf8(bytes).ok()).map(|((_, mark), text)| {
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix(mark));
        lines
            .filter_map(|line| line.split(['(', '=', '<', ':']).next())
            .collect::<Vec<_>>()
            .join("\n")
    });
    Digest::of(exported.as_ref().map_or(bytes, |names| names.as_bytes())).short()
}

impl Workspace<'_> {
    /// Checks the documents `ids`, or all of them. Each finding is recorded once, as an
    /// observation, and the present state becomes the baseline for the next scan.
    pub fn sync(&self, broken: &[Broken], ids: Option<&[String]>) -> Result<SyncReport> {
        let is_wanted = |id: &String| ids.is_none_or(|ids| ids.contains(id)) && !self.is_hidden(id);
        let is_sound = |id: &String| !broken.iter().any(|broken| broken.id == *id);
        let mut nodes: Vec<_> = self.graph.nodes.iter().collect();
        nodes.retain(|node| is_wanted(&node.document.id) && is_sound(&node.document.id));
        let broken: Vec<_> = broken.iter().filter(|broken| is_wanted(&broken.id)).collect();
        let findings = self.scan(&nodes, &broken)?;
        let review = findings.iter().filter(|finding| finding.level != Staleness::SOURCE_BROKEN);
        let review = review.map(|finding| finding.doc_id.0.clone()).collect();

        let sound: Vec<_> =
            nodes.iter().filter_map(|node| node.document.anchor.as_deref()).collect();
        let anchors: Vec<_> = sound
            .iter()
            .copied()
            .chain(broken.iter().map(|broken| broken.anchor.as_str()))
            .collect();
        let files = anchors.iter().map(|anchor| anchor::file_of(anchor));
        let whole = files.filter(|&(_, is_whole)| is_whole).count();
        let (missing, invalid): (Vec<&Broken>, Vec<_>) =
            broken.iter().partition(|broken| broken.kind == AnchorError::NoFile);
        let unknown = ids
            .into_iter()
            .flatten()
            .filter(|id| self.graph.node(id).is_none() || self.is_hidden(id));
        let failure =
            |it: &&Broken| AnchorFailure { doc_id: it.id.clone(), kind: it.finding_kind() };
        Ok(SyncReport {
            checked: anchors.len(),
            up_to_date: sound.len(),
            hash_sync_checked: whole,
            anchor_sync_checked: anchors.len() - whole,
            not_found: missing.iter().map(|broken| &broken.id).chain(unknown).cloned().collect(),
            skipped_invalid_anchor: invalid.iter().map(|broken| broken.id.clone()).collect(),
            anchor_sync_failures: invalid.iter().map(failure).collect(),
            semantic_review_doc_ids: review,
            findings,
        })
    }

    /// Returns all findings for these documents. It also records the new ones, archives those that
    /// are resolved, and stores new baselines.
    fn scan(&self, nodes: &[&Node], broken: &[&Broken]) -> Result<Vec<Staleness>> {
        let (folder, files) = (Folder::open(self.place.root()), self.files());
        let hash = |path: &str| bytes(&folder, path).map(|bytes| Digest::of(bytes).short());
        let mut linked = linked(&self.graph, &folder, &files);
        let mut globs = BTreeMap::<_, Vec<_>>::new();
        for edge in self.graph.edges.iter().filter(|edge| edge.link.source == Source::Path) {
            globs.entry(edge.link.target.as_str()).or_default().push(edge.link.value.clone());
        }
        self.state.atomically(|| {
            let recorded = self.recorded_findings()?;
            // For each document that was scanned, whether a person has changed it since.
            let (mut findings, mut revised) = (Vec::new(), BTreeMap::new());
            for node in nodes {
                let id = node.document.id.as_str();
                let mut declared = globs.remove(id).unwrap_or_default();
                declared.extend(node.document.anchor.clone());
                let now = Baseline {
                    text: node.hash.short(),
                    declared,
                    source: own_source(node).and_then(hash),
                    files: linked.remove(id).unwrap_or_default(),
                };
                let mut is_revised = false;
                if let Some(before) = self.baseline(id)? {
                    match drift(node, &before, &now) {
                        Some(drifted) => findings.extend(drifted),
                        None => is_revised = true,
                    }
                }
                revised.insert(id, is_revised);
                self.state.execute(
                    "INSERT OR REPLACE INTO baselines (id, body) VALUES (?1, ?2)",
                    (id, to_json(&now)),
                )?;
            }
            for broken in broken {
                let Broken { id, anchor, kind, .. } = broken;
                let detail = format!("its `source`, `{anchor}`, gives no text");
                let (file, _) = anchor::file_of(anchor);
                let mut found =
                    finding(id, Staleness::SOURCE_BROKEN, broken.finding_kind(), &detail, &[file]);
                if *kind == AnchorError::NoFile
                    && let Some(old) = self.baseline(id)?.and_then(|baseline| baseline.source)
                    && let Some(moved) = files.iter().find(|file| hash(file).as_ref() == Some(&old))
                {
                    found.kind = NonEmpty("rename_candidate".to_owned());
                    found.rename_candidate_path = Some(moved.clone());
                }
                findings.push(found);
            }
            for finding in &findings {
                if !recorded.iter().any(|(_, other)| other == finding) {
                    let observation =
                        Observation::new(EventType::StalenessDetected, to_value(finding));
                    self.state.save_observation(&observation)?;
                }
            }
            // A finding is resolved by an edit of its document, or by a `source` that works again.
            for (mut observation, finding) in recorded {
                if let Some(&is_revised) = revised.get(&*finding.doc_id)
                    && (is_revised || finding.level == Staleness::SOURCE_BROKEN)
                {
                    observation.archived_at = Some(state::now());
                    self.state.save_observation(&observation)?;
                }
            }
            Ok(findings)
        })
    }

    /// The findings that are not archived, each with the observation that holds it.
    fn recorded_findings(&self) -> Result<Vec<(Observation, Staleness)>> {
        let mut findings = Vec::new();
        for observation in self.state.observations(Some(EventType::StalenessDetected), None)? {
            if let Ok(Payload::Staleness(finding)) = observation.parse_payload() {
                findings.push((observation, finding));
            }
        }
        Ok(findings)
    }

    fn baseline(&self, id: &str) -> Result<Option<Baseline>> {
        Ok(self.state.records("SELECT body FROM baselines WHERE id = ?1", [id])?.pop())
    }

    /// The regular files of the place, without hidden ones, build output and what git ignores.
    ///
    /// `Repository` does not fit: it also lists hidden files, links and `target/`, and it
    /// normalises names to NFC, under which a file on Linux may not open.
    fn files(&self) -> Vec<String> {
        let root = self.place.root();
        let is_ours = |entry: &ignore::DirEntry| {
            entry.depth() == 0
                || !["node_modules", "target", "vendor", "dist"]
                    .iter()
                    .any(|name| entry.file_name() == *name)
        };
        let walk =
            disk::walk(root).hidden(true).filter_entry(is_ours).sort_by_file_name(Ord::cmp).build();
        let files =
            walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files.filter_map(|entry| Some(disk::shown(entry.path().strip_prefix(root).ok()?))).collect()
    }

    /// The document and the level of each finding that is not archived, and that the caller may
    /// see.
    pub(super) fn stale(&self) -> Result<BTreeSet<(String, u8)>> {
        let findings = self.recorded_findings()?.into_iter();
        let levels = findings.map(|(_, finding)| (finding.doc_id.0, finding.level));
        Ok(levels.filter(|(id, _)| !self.is_hidden(id)).collect())
    }
}

fn bytes(folder: &Folder, path: &str) -> Option<Vec<u8>> {
    if let Ok(Found::File(blob)) = folder.read(path) { Some(blob.bytes) } else { None }
}

/// For each document, the fingerprints of those of `files` that its paths cover.
fn linked<'a>(
    graph: &'a Graph,
    folder: &Folder,
    files: &[String],
) -> BTreeMap<&'a str, BTreeMap<String, String>> {
    let covered = files.par_iter().filter_map(|file| {
        let ids: Vec<_> = graph.edges_at(file).map(|edge| edge.link.target.as_str()).collect();
        if ids.is_empty() {
            return None;
        }
        let bytes = bytes(folder, file)?;
        Some((file, fingerprint(file, &bytes), ids))
    });
    let mut linked = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (file, print, ids) in covered.collect::<Vec<_>>() {
        for id in ids {
            linked.entry(id).or_default().insert(file.clone(), print.clone());
        }
    }
    linked
}

/// The file that the document's `source` names, if it has one and is in the repo layer.
fn own_source(node: &Node) -> Option<&str> {
    let document = &node.document;
    (document.anchor.is_some() && document.origin.layer.id.is_repo())
        .then_some(&*document.body.origin.path)
}

fn finding(id: &str, level: u8, kind: &str, detail: &str, paths: &[&str]) -> Staleness {
    Staleness {
        doc_id: NonEmpty(id.to_owned()),
        level,
        kind: NonEmpty(kind.to_owned()),
        detail: NonEmpty(detail.to_owned()),
        algorithm_version: NonEmpty(ALGORITHM.to_owned()),
        paths: Some(paths.iter().take(MAX_LISTED).map(|&path| path.to_owned()).collect()),
        rename_candidate_path: None,
    }
}

/// The findings for a document between two scans. `None` if a person has changed the document
/// itself, which resolves its earlier findings.
fn drift(node: &Node, before: &Baseline, now: &Baseline) -> Option<Vec<Staleness>> {
    let id = &node.document.id;
    if before.declared != now.declared {
        return None;
    } else if before.text != now.text {
        // A new text is a person's edit, unless `source` names a range of lines. Then lines may
        // only have been added or removed above that range.
        if !node.document.anchor.as_deref().is_some_and(names_lines) {
            return None;
        }
        let path = own_source(node)?;
        let detail = format!("the lines of its `source` hold another text, {}", now.text);
        return Some(vec![finding(
            id,
            Staleness::LINES_CHANGED,
            "hash_mismatch",
            &detail,
            &[path],
        )]);
    }
    let (old, new) = (&before.files, &now.files);
    let groups = [
        (
            "linked_file_added",
            new.keys().filter(|file| !old.contains_key(*file)).collect::<Vec<_>>(),
        ),
        ("linked_file_removed", old.keys().filter(|file| !new.contains_key(*file)).collect()),
        (
            "symbol_drift",
            new.iter()
                .filter(|(file, print)| old.get(*file).is_some_and(|old| old != *print))
                .map(|(file, _)| file)
                .collect(),
        ),
    ];
    let groups = groups.into_iter().filter(|(_, files)| !files.is_empty());
    let findings = groups.map(|(kind, files)| {
        finding(
            id,
            Staleness::CODE_CHANGED,
            kind,
            "the files that it governs have changed, and it has not",
            &files.into_iter().map(String::as_str).collect::<Vec<_>>(),
        )
    });
    Some(findings.collect())
}
