//! Five checks of a decision log. Pure, linear in the size of the log, and it never repairs.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
};

use petgraph::{
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
};
use serde::Serialize;

use super::log::{Log, Replacement, spellings};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, count},
        text::{Named, name},
    },
    model::{Field, GENERAL, Record, Status},
};

/// The placeholder for the text of a record that the reader may not see.
const WITHHELD: &str = "(withheld)";

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Check {
    /// A record supersedes only older ones.
    Order = 1,
    /// No Active record is replaced by an older one.
    ActiveReplaced,
    /// A topic has one Active answer within a scope.
    Topic,
    /// Every chain of supersession ends in a live record.
    Chain,
    /// A projection, which restates another record, names a source that is still in force.
    Projection,
}

/// Who may apply a remedy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fixer {
    /// The fix is mechanical.
    Anyone,
    /// The fix needs a judgement by the log's owner.
    Owner,
}

#[derive(Debug)]
pub(crate) struct Finding<'a> {
    pub check: Check,
    pub problem: String,
    /// The records concerned. One that the reader may not see has only its id and its date.
    pub records: Vec<Cow<'a, Record>>,
    pub remedy: &'static str,
    pub who: Fixer,
}

#[derive(Debug, Default)]
pub(crate) struct Audit<'a> {
    /// The checks that could not be made in full, each with the reason.
    pub gaps: Vec<(Check, String)>,
    pub findings: Vec<Finding<'a>>,
    pub warnings: Vec<Diagnostic>,
}

/// Whether the audit of `records` needs the names of the activity and knowledge records.
pub(crate) fn needs_other_names(records: &[Record]) -> bool {
    records.iter().any(|record| is_projection(record) && !record[Field::Source].is_empty())
}

/// Runs every check on `records`.
///
/// `missing` lists the fields that the backend lacks, and `other_names` the names of the activity
/// and knowledge records. A record that is not `readable` is checked too, but never quoted.
pub(crate) fn audit<'a>(
    records: &'a [Record],
    missing: &[Field],
    other_names: &HashSet<&str>,
    readable: &dyn Fn(&Record) -> bool,
) -> Audit<'a> {
    let statuses: Vec<_> = records.iter().map(Record::status).collect();
    let mut auditor =
        Auditor { log: Log::new(records), statuses, missing, readable, audit: Audit::default() };
    auditor.missing_fields();
    auditor.order();
    auditor.topics();
    auditor.chains();
    auditor.projections(other_names);
    auditor.audit.gaps.sort_by_key(|gap| gap.0);
    auditor.audit.findings.sort_by_key(|finding| finding.check);
    auditor.audit
}

fn is_projection(record: &Record) -> bool {
    record[Field::Kind].lines().any(|kind| kind.eq_ignore_ascii_case("projection"))
}

struct Auditor<'a, 'b> {
    log: Log<'a>,
    statuses: Vec<Status>,
    missing: &'b [Field],
    readable: &'b dyn Fn(&Record) -> bool,
    audit: Audit<'a>,
}

impl Auditor<'_, '_> {
    /// Returns `text`, which all of `records` share, or a placeholder if the reader may see none of
    /// them.
    fn quote<'t>(&self, records: &[usize], text: &'t str) -> &'t str {
        let is_readable = |&index: &usize| (self.readable)(&self.log.records[index]);
        if records.iter().any(is_readable) { text } else { WITHHELD }
    }

    fn report(
        &mut self,
        check: Check,
        problem: impl Into<String>,
        records: &[usize],
        remedy: &'static str,
        who: Fixer,
    ) {
        let shown = |&index: &usize| {
            let record = &self.log.records[index];
            if (self.readable)(record) {
                return Cow::Borrowed(record);
            }
            let mut outline = Record::new(record.id.clone(), String::new());
            record[Field::Date].clone_into(&mut outline[Field::Date]);
            WITHHELD.clone_into(&mut outline[Field::Title]);
            WITHHELD.clone_into(&mut outline[Field::Status]);
            Cow::Owned(outline)
        };
        let records = records.iter().map(shown).collect();
        self.audit.findings.push(Finding { check, problem: problem.into(), records, remedy, who });
    }

    /// Notes that `check` skipped `number` items, unless the backend's lack of `field` explains
    /// that.
    fn gap(&mut self, check: Check, field: Field, number: usize, noun: &str, reason: &str) {
        if number > 0 && !self.missing.contains(&field) {
            self.audit.gaps.push((check, format!("{} {reason}", count(number, noun))));
        }
    }

    fn missing_fields(&mut self) {
        use Field::{Date, Kind, Scope, Source, Status, SupersededBy, Supersedes, Topic};
        let needs: [(Check, &[Field]); 5] = [
            (Check::Order, &[Date, Supersedes, SupersededBy]),
            (Check::ActiveReplaced, &[Date, Status, Supersedes, SupersededBy]),
            (Check::Topic, &[Topic, Status, Scope]),
            (Check::Chain, &[Status, Supersedes, SupersededBy]),
            (Check::Projection, &[Kind, Source]),
        ];
        for (check, fields) in needs {
            let lacking: Vec<_> = fields
                .iter()
                .filter(|field| self.missing.contains(field))
                .map(|field| field.name())
                .collect();
            if !lacking.is_empty() {
                self.audit.gaps.push((check, format!("the backend has no {}", lacking.join(", "))));
            }
        }
    }

    fn order(&mut self) {
        let (mut undated, mut undated_active) = (0, 0);
        for replacement @ Replacement { old, new } in self.log.replacements.clone() {
            let (replaced, replacing) = (&self.log.records[old], &self.log.records[new]);
            let is_active = self.statuses[old] == Status::Active;
            if replaced.day().is_empty() || replacing.day().is_empty() {
                undated += 1;
                undated_active += usize::from(is_active);
            } else if replacing.is_older_than(replaced) {
                let remedy = "correct the dates, or turn the link around";
                self.report(
                    Check::Order,
                    "the first record supersedes the second, which is newer",
                    &[new, old],
                    remedy,
                    Fixer::Owner,
                );
                if is_active {
                    let remedy =
                        "decide which of the two holds, then remove the link or change the status";
                    self.report(
                        Check::ActiveReplaced,
                        "the first record is Active, but the older second one replaces it",
                        &[old, new],
                        remedy,
                        Fixer::Owner,
                    );
                }
            }
            if is_active && self.log.has_taken_effect(replacement) {
                let message = format!(
                    "`{}` is still Active, but `{}` has replaced it, so agents are not told of it",
                    self.quote(&[old], &replaced[Field::Title]),
                    self.quote(&[new], &replacing[Field::Title])
                );
                self.audit.warnings.push(Diagnostic::new(Code::StaleStatus, message).with_hint(
                    "set its status to Superseded; this needs no decision by its owner",
                ));
            }
        }
        self.gap(Check::Order, Field::Date, undated, "link", "to or from a record with no date");
        self.gap(
            Check::ActiveReplaced,
            Field::Date,
            undated_active,
            "link",
            "to or from a record with no date",
        );
    }

    fn topics(&mut self) {
        let (mut answers, mut without_topic) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for (index, record) in self
            .log
            .records
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.statuses[index] == Status::Active)
        {
            without_topic += usize::from(record[Field::Topic].is_empty());
            // A projection restates an answer, so it does not count as a second one.
            if is_projection(record) {
                continue;
            }
            for topic in record[Field::Topic].lines().map(name::folded) {
                for scope in record.audience().split('\n') {
                    answers.entry((topic.clone(), scope.to_owned())).or_default().push(index);
                }
            }
        }
        for ((topic, scope), mut records) in answers {
            records.dedup();
            if records.len() < 2 {
                continue;
            }
            let scope = if scope.is_empty() { GENERAL } else { &scope };
            let (topic, scope) = (self.quote(&records, &topic), self.quote(&records, scope));
            let problem = format!(
                "the topic `{topic}` has {} Active answers in the scope `{scope}`",
                records.len()
            );
            // Where the log already says which one replaces the other, nothing is left to choose.
            let is_settled = |old, new| {
                let replacement = Replacement { old, new };
                self.log.replacements.binary_search(&replacement).is_ok()
                    && self.log.has_taken_effect(replacement)
            };
            let (remedy, who) = match records[..] {
                [a, b] if is_settled(a, b) != is_settled(b, a) => {
                    ("set the status of the replaced record to Superseded", Fixer::Anyone)
                }
                _ => ("choose the one that holds, and let it supersede the others", Fixer::Owner),
            };
            self.report(Check::Topic, problem, &records, remedy, who);
        }
        self.gap(Check::Topic, Field::Topic, without_topic, "Active record", "with no topic");
    }

    fn chains(&mut self) {
        let size = self.log.records.len();
        let mut has_successor = vec![false; size];
        for (index, field, link) in self.log.dangling.clone() {
            has_successor[index] |= field == Field::SupersededBy;
            let link = self.quote(&[index], link);
            let problem = format!("{} names `{link}`, which is not in the log", field.name());
            self.report(
                Check::Chain,
                problem,
                &[index],
                "point the link at the right record, or restore that record",
                Fixer::Anyone,
            );
        }

        let mut graph = DiGraph::<(), (), usize>::with_capacity(size, self.log.replacements.len());
        for _ in 0..size {
            graph.add_node(());
        }
        for &Replacement { old, new } in &self.log.replacements {
            graph.add_edge(NodeIndex::new(old), NodeIndex::new(new), ());
            has_successor[old] = true;
        }
        for component in kosaraju_scc(&graph) {
            if component.len() > 1 || graph.contains_edge(component[0], component[0]) {
                let mut records: Vec<_> = component.into_iter().map(NodeIndex::index).collect();
                records.sort_unstable();
                self.report(
                    Check::Chain,
                    "supersession runs in a cycle",
                    &records,
                    "decide which record holds, and remove the link that replaces it",
                    Fixer::Owner,
                );
            }
        }

        // A record with a live successor is fine, even if other successors were only proposed.
        let is_settled = |old| {
            graph
                .neighbors(NodeIndex::new(old))
                .any(|new| self.statuses[new.index()] != Status::Other)
        };
        let is_orphan: Vec<_> = (0..size)
            .map(|old| self.statuses[old] == Status::Superseded && !is_settled(old))
            .collect();
        for index in (0..size).filter(|&index| is_orphan[index]) {
            let mut records = vec![index];
            records.extend(graph.neighbors(NodeIndex::new(index)).map(NodeIndex::index));
            if !has_successor[index] {
                let remedy = "link the record that replaces it, or give it another status";
                self.report(
                    Check::Chain,
                    "a Superseded record has no successor",
                    &records,
                    remedy,
                    Fixer::Owner,
                );
            } else if records.len() > 1 {
                let remedy = "make the successor Active, or bring the first record back";
                self.report(
                    Check::Chain,
                    "the first record is Superseded, but its successor is not a live record",
                    &records,
                    remedy,
                    Fixer::Owner,
                );
            }
        }
    }

    fn projections(&mut self, other_names: &HashSet<&str>) {
        let (in_force, mut outside) = (self.log.in_force(), 0);
        for (index, record) in self.log.records.iter().enumerate() {
            // A projection that has itself been retired restates nothing any more.
            if !is_projection(record)
                || self.statuses[index] == Status::Superseded
                || self.missing.contains(&Field::Source)
            {
                continue;
            }
            if record[Field::Source].is_empty() {
                self.report(
                    Check::Projection,
                    "a projection names no source",
                    &[index],
                    "fill in Source with what it restates",
                    Fixer::Anyone,
                );
            }
            for source in record[Field::Source].lines() {
                match self.log.find(source) {
                    Some(found) if !in_force[found] && self.statuses[found] != Status::Other => {
                        let remedy = "restate the source's successor, or retire the projection";
                        self.report(
                            Check::Projection,
                            "the first record restates the second, which is superseded",
                            &[index, found],
                            remedy,
                            Fixer::Owner,
                        );
                    }
                    Some(_) => {}
                    None if spellings(source).any(|name| other_names.contains(name)) => {}
                    None if record.has_inner_source => {
                        let source = self.quote(&[index], source);
                        let problem = format!("a projection's source `{source}` does not exist");
                        self.report(
                            Check::Projection,
                            problem,
                            &[index],
                            "point Source at the right record, or restore that record",
                            Fixer::Anyone,
                        );
                    }
                    None => outside += 1,
                }
            }
        }
        self.gap(Check::Projection, Field::Source, outside, "source", "outside the mirror");
    }
}
