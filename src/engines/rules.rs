//! Permission rules: the layers' lists added up for one engine, with deny winning.

use std::{collections::HashSet, sync::Arc};

use super::{
    Target,
    output::{Emitted, Output, Setting},
};
use crate::{
    base::diagnostic::Code,
    model::{Item, Origin, Permissions, Tool, Verdict},
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rule<'a> {
    pub verdict: Verdict,
    pub tool: &'a Tool,
    pub origin: &'a Origin,
}

pub(crate) fn emit(layers: &[Arc<Item<Permissions>>], setting: &Setting<'_>) -> Emitted {
    let mut emitted = Emitted::default();
    let Some(first) = layers.first() else { return emitted };
    for &target in setting.targets {
        target.engine().permissions(
            &for_target(layers, target),
            &mut Output::new(target, setting, first, &mut emitted),
        );

        // Of two layers that give one setting, the higher wins.
        let mut settings = Emitted::default();
        for layer in layers.iter().rev().filter(|layer| layer.targeting.includes(target.name)) {
            let mut out = Output::new(target, setting, layer, &mut settings);
            target.engine().permission_settings(&mut out);
            out.finish();
        }
        let mut seen = HashSet::new();
        emitted
            .entries
            .extend(settings.entries.into_iter().filter(|entry| seen.insert(entry.slot.clone())));
        emitted.diagnostics.extend(settings.diagnostics);
    }
    emitted
}

/// The rules for `target`, weakest verdict first, less those that a stronger one overrules.
fn for_target(layers: &[Arc<Item<Permissions>>], target: Target) -> Vec<Rule<'_>> {
    let layers = layers.iter().filter(|layer| layer.targeting.includes(target.name));
    let rules = layers.flat_map(|layer| {
        layer
            .rules
            .iter()
            .filter(|(.., only)| only.is_none_or(|only| only == target.name))
            .map(|(verdict, tool, _)| Rule { verdict: *verdict, tool, origin: &layer.origin })
    });
    let mut seen = HashSet::new();
    let mut rules: Vec<_> =
        rules.filter(|rule| seen.insert((rule.verdict, rule.tool.as_str()))).collect();
    rules.sort_by_key(|rule| rule.verdict);

    let stronger = |verdict| &rules[rules.partition_point(|rule| rule.verdict <= verdict)..];
    let stands =
        |rule: &&Rule<'_>| !stronger(rule.verdict).iter().any(|other| other.tool.covers(rule.tool));
    rules.iter().filter(stands).copied().collect()
}

impl Output<'_> {
    /// For a rule that the engine cannot be given.
    pub fn warn_of_rule(&mut self, rule: &Rule<'_>) {
        let tool = rule.tool;
        let (code, problem, hint) = match rule.verdict {
            Verdict::Allow => (
                Code::UngrantedTools,
                format!("is not told to allow `{tool}`, so it may still ask"),
                "grant it in that engine's own settings",
            ),
            Verdict::Ask => (
                Code::UnenforcedRestriction,
                format!("does not enforce `ask: {tool}`: it may do that without asking"),
                RESTRICT,
            ),
            Verdict::Deny => (
                Code::UnenforcedRestriction,
                format!("does not enforce `deny: {tool}`: it can still do that"),
                RESTRICT,
            ),
        };
        self.warn_at(rule.origin, code, &problem, hint);
    }

    /// The rules in the engine's terms, after a warning for each that `translate` has none for.
    ///
    /// An allowance is held back too if a restriction that is lost would have narrowed it.
    pub fn translated<'r, T>(
        &mut self,
        rules: &[Rule<'r>],
        translate: impl Fn(&Rule<'r>) -> Option<T>,
    ) -> Vec<(Rule<'r>, T)> {
        let mut lost: Vec<&Tool> = Vec::new();
        let mut kept = Vec::new();
        for rule in rules.iter().rev() {
            let would_weaken =
                rule.verdict == Verdict::Allow && lost.iter().any(|tool| tool.may_meet(rule.tool));
            if let Some(terms) = translate(rule).filter(|_| !would_weaken) {
                kept.push((*rule, terms));
            } else {
                lost.extend((rule.verdict != Verdict::Allow).then_some(rule.tool));
                self.warn_of_rule(rule);
            }
        }
        kept.reverse();
        kept
    }
}

const RESTRICT: &str =
    "restrict it in that engine's own settings, or block it with a `PreToolUse` hook";
