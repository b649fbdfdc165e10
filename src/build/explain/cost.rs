//! What each engine loads at startup, what the store holds, and what was left out.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde::Serialize;

use crate::{
    base::text::name,
    build::{
        compose::{Composition, DropReason},
        emit::{Artifacts, Reason},
    },
    engines::{File, Target},
    layers::manifest::Manifest,
    model::{Command, Item, Kind, LayerId, Origin},
};

/// An estimate: tokenizers differ, and a quarter of the bytes is near for English.
pub(crate) fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(4)
}

#[derive(Debug, Serialize)]
pub(crate) struct Costs {
    pub budget: Option<usize>,
    pub engines: Vec<EngineCost>,
    pub on_demand: Vec<OnDemand>,
    pub left_out: Vec<LeftOut>,
    #[serde(rename = "lent")]
    pub parent_contexts: Vec<ParentContext>,
    pub members: Vec<MemberCost>,
}

/// What a member adds once an agent works in it.
#[derive(Debug, Serialize)]
pub(crate) struct MemberCost {
    pub folder: String,
    pub engines: Vec<EngineCost>,
}

#[derive(Debug, Serialize)]
pub(crate) struct EngineCost {
    pub target: &'static str,
    /// The context files that the engine sends to the model.
    pub files: Vec<String>,
    /// The size of the largest of `files`.
    pub file_bytes: usize,
    pub ceiling: Option<usize>,
    pub bytes: usize,
    pub tokens: usize,
    pub layers: Vec<Row>,
    pub items: Vec<Row>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Row {
    /// `None` for text that agent-ctx adds itself.
    pub layer: Option<String>,
    pub kind: &'static str,
    pub name: String,
    pub bytes: usize,
    pub tokens: usize,
}

impl Row {
    fn new(origin: Option<&Origin>, kind: &'static str, name: &str, bytes: usize) -> Self {
        let layer = origin.map(|origin| origin.layer.id.label.clone());
        Self { layer, kind, name: name.to_owned(), bytes, tokens: tokens(bytes) }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct OnDemand {
    pub id: String,
    pub path: String,
    pub layer: Option<String>,
    pub source: Option<String>,
    pub reason: Reason,
    /// How many lines with a rule the budget moved here, and did not keep in the context file.
    pub rule_lines: usize,
    pub bytes: usize,
    pub tokens: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct LeftOut {
    pub kind: &'static str,
    pub name: String,
    pub layer: String,
    pub source: String,
    /// `shadowed` or `excluded`.
    pub reason: &'static str,
    /// The file that shadows the item, or the key that excludes it.
    pub by: String,
}

/// A context file in a parent folder, which engines load as well as the place's own.
#[derive(Debug, Serialize)]
pub(crate) struct ParentContext {
    pub file: String,
    pub targets: Vec<&'static str>,
    pub bytes: usize,
    pub tokens: usize,
    /// The layers whose prose is in both files.
    pub repeated: Vec<String>,
    /// The `compose.context` that would leave the repeated layers to the parent's file.
    pub context: Option<Vec<&'static str>>,
}

impl Costs {
    pub fn new(
        manifest: &Manifest,
        composition: &Composition,
        artifacts: &Artifacts,
        parents: Vec<ParentContext>,
        other_context: impl Fn(Target) -> Vec<(String, usize)>,
    ) -> Self {
        let stored =
            artifacts.by_folder().flat_map(|(at, own)| own.store.iter().map(move |it| (at, it)));
        let members =
            composition.members.iter().zip(&artifacts.members).map(|(member, (_, own))| {
                let cost =
                    |&target| of_engine(target, &member.manifest, &member.composition, own, &[]);
                MemberCost {
                    folder: member.folder.clone(),
                    engines: manifest.targets.iter().map(cost).collect(),
                }
            });
        let on_demand = stored.map(|(folder, stored)| {
            let origin = stored.document().map(|document| &document.origin);
            let bytes = stored.content.bytes.len();
            OnDemand {
                id: stored.id.clone(),
                path: name::join(folder, &stored.path),
                layer: origin.map(|origin| origin.layer.id.label.clone()),
                source: origin.map(Origin::to_string),
                reason: stored.reason,
                rule_lines: stored.rule_lines,
                bytes,
                tokens: tokens(bytes),
            }
        });
        let left_out = composition.dropped.iter().map(|dropped| {
            let (reason, by) = match &dropped.why {
                DropReason::Shadowed(winner) => ("shadowed", winner.to_string()),
                DropReason::Excluded(key) => ("excluded", (*key).to_owned()),
            };
            let (layer, source) =
                (dropped.origin.layer.id.label.clone(), dropped.origin.to_string());
            LeftOut { kind: dropped.kind, name: dropped.name.clone(), layer, source, reason, by }
        });
        Self {
            budget: manifest.budget.as_ref().map(|budget| budget.value.bytes),
            engines: manifest
                .targets
                .iter()
                .map(|&target| {
                    of_engine(target, manifest, composition, artifacts, &other_context(target))
                })
                .collect(),
            on_demand: on_demand.collect(),
            left_out: left_out.collect(),
            parent_contexts: parents,
            members: members.collect(),
        }
    }
}

/// `others` are the files beside the generated context files that `target` loads at start.
fn of_engine(
    target: Target,
    manifest: &Manifest,
    composition: &Composition,
    artifacts: &Artifacts,
    others: &[(String, usize)],
) -> EngineCost {
    let is_hidden = others.iter().any(|(path, _)| Some(&**path) == target.context.hidden_by);
    let is_read = |file: &&File| {
        !is_hidden
            && Target::is_context_file(&file.path)
            && manifest.links.reach(target, &file.path)
    };
    let mut files: Vec<_> = artifacts.files.iter().filter(is_read).collect();
    if target.context.merges_copies {
        files.dedup_by(|a, b| Arc::ptr_eq(&a.content, &b.content));
    }
    let mut items = added_up(files.iter().flat_map(|file| parts(file)));

    items.extend(others.iter().map(|(path, bytes)| Row {
        layer: Some(LayerId::repo().label),
        ..Row::new(None, "document", path, *bytes)
    }));
    let described =
        |description: &str| if target.skills.sends_descriptions { description.len() } else { 0 };
    items.extend(listed(target, artifacts, &composition.items.skills, |skill| {
        described(&skill.description)
    }));
    // Other engines keep their commands from the model, unless they get them as skills.
    if target == Target::reference() || target.emulated.contains(&Command::NOUN) {
        items.extend(listed(target, artifacts, &composition.items.commands, |command| {
            described(&command.summary())
        }));
    }
    items.extend(listed(target, artifacts, &composition.items.subagents, |subagent| {
        subagent.description.len()
    }));

    let by_layer = |row: &Row| Row {
        kind: "layer",
        name: row.layer.clone().unwrap_or_else(|| "agent-ctx".to_owned()),
        ..row.clone()
    };
    let bytes = items.iter().map(|row| row.bytes).sum();
    EngineCost {
        target: target.name,
        files: files
            .iter()
            .map(|file| &file.path)
            .chain(others.iter().map(|it| &it.0))
            .cloned()
            .collect(),
        file_bytes: files.iter().map(|file| file.content.bytes.len()).max().unwrap_or(0),
        ceiling: target.context.ceiling.or(target.context.default_ceiling),
        bytes,
        tokens: tokens(bytes),
        layers: added_up(items.iter().map(by_layer)),
        items,
    }
}

/// A row for each span of a context file, attributed to the document that it belongs to.
fn parts(file: &File) -> Vec<Row> {
    let starts = || file.spans.iter().map(|span| span.start).chain([file.content.bytes.len()]);
    let mut rows =
        vec![Row::new(None, "generated", "header and contents", starts().next().unwrap_or(0))];
    let mut document = None;
    for (span, end) in file.spans.iter().zip(starts().skip(1)) {
        // A copied span may come from the file of a `source`, so it is attributed to the document
        // that the span before it names.
        document = if span.line.is_some() { document } else { span.origin.as_ref() };
        rows.push(match document {
            Some(origin) => Row::new(document, "document", &origin.path, end - span.start),
            None => Row::new(None, "generated", "index of the store", end - span.start),
        });
    }
    rows
}

/// A row for each item that reaches `target`. It counts the name and the description, which the
/// model gets so that it can choose one.
fn listed<T: Kind>(
    target: Target,
    artifacts: &Artifacts,
    items: &[Arc<Item<T>>],
    description: impl Fn(&T) -> usize,
) -> Vec<Row> {
    let read = artifacts.files.iter().filter(|file| target.reads(&file.path));
    let reached: HashSet<_> = read
        .filter_map(|file| file.origin_of(0))
        .map(|origin| (&origin.layer.id, &origin.path))
        .collect();
    let items = items.iter().filter(|item| {
        reached.contains(&(&item.origin.layer.id, &item.origin.path))
            || target.has_at_home(&item.targeting)
    });
    items
        .map(|item| {
            Row::new(Some(&item.origin), T::NOUN, &item.name, item.name.len() + description(item))
        })
        .collect()
}

/// Sums the rows that have the same layer, kind and name, in order of first appearance.
fn added_up(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let (mut sums, mut positions) = (Vec::<Row>::new(), HashMap::new());
    for row in rows {
        let position =
            *positions.entry((row.layer.clone(), row.kind, row.name.clone())).or_insert(sums.len());
        match sums.get_mut(position) {
            Some(sum) => {
                (sum.bytes, sum.tokens) = (sum.bytes + row.bytes, tokens(sum.bytes + row.bytes));
            }
            None => sums.push(row),
        }
    }
    sums
}
