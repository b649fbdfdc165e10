//! Merges the permission rules of all layers for one engine. The strictest verdict wins.

use std::{collections::HashSet, sync::Arc};

use super::{
    Target,
    output::{BuildInfo, Emitted, Output},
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

pub(crate) fn emit(layers: &[Arc<Item<Permissions>>], build: &BuildInfo<'_>) -> Emitted {
    let mut emitted = Emitted::default();
    let Some(first) = layers.first() else { return emitted };
    for &target in build.targets {
        target.engine().permissions(
            &for_target(layers, target),
            &mut Output::new(target, build, first, &mut emitted),
        );

        // If two layers give the same setting, the higher layer wins.
        let mut settings = Emitted::default();
        for layer in layers.iter().rev().filter(|layer| layer.targeting.includes(target.name)) {
            let mut out = Output::new(target, build, layer, &mut settings);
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

/// The rules for `target`, weakest verdict first, without those that a stricter rule covers.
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
    /// Warns that the engine cannot represent `rule`.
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

    /// Translates `rules` for the engine, and warns of each one for which `translate` returns
    /// `None`.
    ///
    /// An `allow` is left out too if an untranslatable `ask` or `deny` would have narrowed it.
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
            if !would_weaken && let Some(terms) = translate(rule) {
                kept.push((*rule, terms));
            } else {
                if rule.verdict != Verdict::Allow {
                    lost.push(rule.tool);
                }
                self.warn_of_rule(rule);
            }
        }
        kept.reverse();
        kept
    }
}

const RESTRICT: &str =
    "restrict it in that engine's own settings, or block it with a `PreToolUse` hook";
