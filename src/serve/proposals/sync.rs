//! Staleness. The text of a `source` is read live, so there is nothing to copy: what can go wrong
//! is an anchor that breaks, and code that moves on under a document.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Learner,
    documents::names_lines,
    observation::{EventType, Observation, word},
    state::{body, time},
};
use crate::{
    base::{
        diagnostic::Result,
        disk::{self, Access, Blob, Folder, Found},
        settings::Settings,
        text::{
            TextFile,
            digest::Digest,
            front_matter::{self, Block},
            name,
            yaml::Edit,
        },
    },
    build::pipeline::{Compiler, LoadedPlace},
    layers::{
        load::anchor::{self, Break},
        place::Place,
    },
    model::paths::LAYER,
    select::route::{Graph, Node, Source},
};

const ALGORITHM: &str = "staleness/1";
/// The most paths that one finding lists.
const MAX_LISTED: usize = 50;

/// A document of the repo layer whose `source` gives no text.
#[derive(Debug)]
pub(crate) struct Broken {
    id: String,
    anchor: String,
    kind: Break,
}

/// How things stood at the last scan.
#[derive(Debug, Serialize, Deserialize)]
struct Baseline {
    text: String,
    /// The document's `source` and its globs. A person who changes these has looked at it.
    declared: Vec<String>,
    /// The hash of the whole file of its `source`.
    source: Option<String>,
    /// The fingerprint of each file that its paths cover.
    files: BTreeMap<String, String>,
}

/// Loads `place` with stand-ins for the documents whose anchors are broken, which stop every other command.
pub(crate) fn load_place(place: &Place, settings: &Settings) -> Result<(LoadedPlace, Vec<Broken>)> {
    let lock = place.lock(Access::Read, settings)?;
    let error =
        match Compiler::new(settings.clone()).load_with_overlay(place, &lock, BTreeMap::new()) {
            Ok(loaded) => return Ok((loaded, Vec::new())),
            Err(error) => error,
        };
    let folder = Folder::open(place.root());
    let examine = |path: &str| {
        let file = TextFile::decode(path.to_owned(), bytes(&folder, path)?).ok()?;
        let Block::Closed(fields, _) = front_matter::find(&file.text) else { return None };
        let anchor = front_matter::split(&file).ok()?.front_matter.to_json()["source"].take();
        let anchor = anchor.as_str()?.trim().to_owned();
        let kind = anchor::text_of(&folder, &anchor).err()?;
        // It keeps its other fields, which say what it is called and who may know of it.
        let fields = Edit::Remove.apply(&file.text[fields], &["source"])?;
        let stand_in =
            Blob { bytes: (front_matter::enclose(&fields) + "-\n").into(), executable: None };
        Some(((path.to_owned(), stand_in), (path.to_owned(), (anchor, kind))))
    };
    let files: BTreeSet<_> = error.diagnostics().iter().filter_map(|found| found.file()).collect();
    let own = files.into_iter().filter(|path| name::below(path, LAYER).is_some());
    let (stand_ins, mut breaks): (_, BTreeMap<_, _>) = own.filter_map(examine).unzip();
    let loaded = Compiler::new(settings.clone()).load_with_overlay(place, &lock, stand_ins)?;
    let documents = loaded.corpus.documents.iter();
    let broken = documents.filter(|it| it.origin.layer.id.is_repo()).filter_map(|it| {
        let (anchor, kind) = breaks.remove(&name::join(LAYER, &it.origin.path))?;
        Some(Broken { id: it.id.clone(), anchor, kind })
    });
    let broken = broken.collect();
    Ok((loaded, broken))
}

/// For the languages that mark what a file offers, those lines. For any other file, all of it.
fn fingerprint(path: &str, bytes: &[u8]) -> String {
    let marks = [(["ts", "tsx", "js", "jsx", "mjs"].as_slice(), "export "), (&["rs"], "pub ")];
    let mark = marks.into_iter().find(|(endings, _)| name::stem(path, endings).is_some());
    let offered = mark.zip(str::from_utf8(bytes).ok()).map(|((_, mark), text)| {
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix(mark));
        lines
            .filter_map(|line| line.split(['(', '=', '<', ':']).next())
            .collect::<Vec<_>>()
            .join("\n")
    });
    Digest::of(offered.as_ref().map_or(bytes, |names| names.as_bytes())).short()
}

impl Learner<'_> {
    /// Checks the documents `ids`, or all. A finding is recorded once, and then is the new baseline.
    pub fn sync(&self, broken: &[Broken], ids: Option<&[String]>) -> Result<Value> {
        let is_wanted = |id: &String| ids.is_none_or(|ids| ids.contains(id)) && !self.is_hidden(id);
        let is_sound = |id: &String| !broken.iter().any(|broken| broken.id == *id);
        let mut nodes: Vec<_> = self.graph.nodes.iter().collect();
        nodes.retain(|node| is_wanted(&node.document.id) && is_sound(&node.document.id));
        let broken: Vec<_> = broken.iter().filter(|broken| is_wanted(&broken.id)).collect();
        let findings = self.scan(&nodes, &broken)?;
        let review = findings.iter().filter(|finding| finding["level"] != 2);
        let review: BTreeSet<_> = review.filter_map(|finding| finding["doc_id"].as_str()).collect();

        let sound: Vec<_> =
            nodes.iter().filter_map(|node| node.document.anchor.as_deref()).collect();
        let anchors: Vec<_> = sound
            .iter()
            .copied()
            .chain(broken.iter().map(|broken| broken.anchor.as_str()))
            .collect();
        let whole = anchors.iter().filter(|anchor| anchor::file_of(anchor).1).count();
        let (missing, invalid): (Vec<&Broken>, Vec<_>) =
            broken.iter().partition(|broken| broken.kind == Break::NoFile);
        let unknown = ids
            .into_iter()
            .flatten()
            .filter(|id| self.graph.node(id).is_none() || self.is_hidden(id));
        let absent: Vec<_> = missing.iter().map(|broken| &broken.id).chain(unknown).collect();
        let failures = invalid.iter().map(|it| json!({ "doc_id": it.id, "kind": it.kind }));
        Ok(json!({
            "checked": anchors.len(),
            "up_to_date": sound.len(),
            "hash_sync_checked": whole,
            "anchor_sync_checked": anchors.len() - whole,
            "proposals_created": [],
            "skipped_pending": [],
            "not_found": absent,
            "skipped_invalid_anchor": invalid.iter().map(|broken| &broken.id).collect::<Vec<_>>(),
            "anchor_sync_failures": failures.collect::<Value>(),
            "semantic_review_doc_ids": review,
            "multi_source_doc_ids": [],
            "findings": findings,
        }))
    }

    /// Records what is new about these documents, and returns all that it found.
    fn scan(&self, nodes: &[&Node], broken: &[&Broken]) -> Result<Vec<Value>> {
        let (folder, files) = (Folder::open(self.place.root()), self.files());
        let hash = |path: &str| bytes(&folder, path).map(|bytes| Digest::of(bytes).short());
        let mut linked = linked(&self.graph, &folder, &files);
        let mut globs = BTreeMap::<_, Vec<_>>::new();
        for edge in self.graph.edges.iter().filter(|edge| edge.link.source == Source::Path) {
            globs.entry(edge.link.target.as_str()).or_default().push(edge.link.value.clone());
        }
        self.state.atomically(|| {
            let noted = self.state.observations(Some(EventType::StalenessDetected), None)?;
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
                let found = self.baseline(id)?.map(|before| drift(node, &before, &now));
                revised.insert(id, matches!(found, Some(None)));
                findings.extend(found.flatten().into_iter().flatten());
                self.state.execute(
                    "INSERT OR REPLACE INTO baselines (id, body) VALUES (?1, ?2)",
                    (id, body(&now)),
                )?;
            }
            for Broken { id, anchor, kind } in broken {
                let had = self
                    .baseline(id)?
                    .and_then(|baseline| baseline.source)
                    .filter(|_| *kind == Break::NoFile);
                let mut found = finding(
                    id,
                    2,
                    &word(kind),
                    &format!("its `source`, `{anchor}`, gives no text"),
                    &[anchor::file_of(anchor).0],
                );
                if let Some(moved) = files.iter().find(|file| had.is_some() && hash(file) == had) {
                    (found["kind"], found["rename_candidate_path"]) =
                        (json!("rename_candidate"), json!(moved));
                }
                findings.push(found);
            }
            for finding in findings
                .iter()
                .filter(|&finding| !noted.iter().any(|other| other.payload == *finding))
            {
                self.state.save_observation(&Observation::new(
                    EventType::StalenessDetected,
                    finding.clone(),
                ))?;
            }
            // A finding is answered by an anchor that works again, or by an edit of its document.
            let is_mended = |other: &Observation| {
                let scanned = other.payload["doc_id"].as_str().and_then(|id| revised.get(id));
                scanned.is_some_and(|&is_revised| is_revised || other.payload["level"] == 2)
            };
            for other in noted.into_iter().filter(is_mended) {
                self.state
                    .save_observation(&Observation { archived_at: Some(time(0)), ..other })?;
            }
            Ok(findings)
        })
    }

    fn baseline(&self, id: &str) -> Result<Option<Baseline>> {
        Ok(self.state.records("SELECT body FROM baselines WHERE id = ?1", [id])?.pop())
    }

    /// The files of the place that git would not ignore, less the hidden ones.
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

    /// For each document, the level of each finding that is not archived.
    pub(super) fn stale(&self) -> Result<BTreeSet<(String, u64)>> {
        let findings = self.state.observations(Some(EventType::StalenessDetected), None)?;
        let level = |finding: &Observation| {
            Some((
                finding.payload["doc_id"].as_str()?.to_owned(),
                finding.payload["level"].as_u64()?,
            ))
        };
        Ok(findings.iter().filter_map(level).filter(|(id, _)| !self.is_hidden(id)).collect())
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
        let bytes = (!ids.is_empty()).then(|| bytes(folder, file))??;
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

fn own_source(node: &Node) -> Option<&str> {
    let document = &node.document;
    (document.anchor.is_some() && document.origin.layer.id.is_repo())
        .then_some(&*document.body.origin.path)
}

fn finding(id: &str, level: u8, kind: &str, detail: &str, paths: &[&str]) -> Value {
    json!({
        "doc_id": id,
        "level": level,
        "kind": kind,
        "detail": detail,
        "algorithm_version": ALGORITHM,
        "paths": paths[..paths.len().min(MAX_LISTED)],
    })
}

/// What has changed under a document. `None` if a person has changed the document itself.
fn drift(node: &Node, before: &Baseline, now: &Baseline) -> Option<Vec<Value>> {
    let id = &node.document.id;
    if before.declared != now.declared {
        return None;
    } else if before.text != now.text {
        // A range of lines may only have slipped.
        let is_range = node.document.anchor.as_deref().is_some_and(names_lines);
        let path = own_source(node).filter(|_| is_range)?;
        let detail = format!("the lines of its `source` hold another text, {}", now.text);
        return Some(vec![finding(id, 1, "hash_mismatch", &detail, &[path])]);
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
            3,
            kind,
            "the files that it governs have changed, and it has not",
            &files.into_iter().map(String::as_str).collect::<Vec<_>>(),
        )
    });
    Some(findings.collect())
}
