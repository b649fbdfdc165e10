//! Merges the permission rules of all layers for one engine. The strictest verdict wins.

use std::{collections::HashSet, sync::Arc};

use super::{
    Target,
    output::{BuildInfo, Emitted, Output},
};
use crate::{
    base::diagnostic::Code,
    model::{Item, Origin, Permissions, Tool, ToolSet, Verdict},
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
pub(crate) fn for_target(layers: &[Arc<Item<Permissions>>], target: Target) -> Vec<Rule<'_>> {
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

    let (mut stricter, mut standing) = (ToolSet::default(), Vec::new());
    for equals in rules.chunk_by(|a, b| a.verdict == b.verdict).rev() {
        standing.push(
            equals.iter().copied().filter(|it| !stricter.covers(it.tool)).collect::<Vec<_>>(),
        );
        for rule in equals {
            stricter.insert(rule.tool);
        }
    }
    standing.into_iter().rev().flatten().collect()
}

impl Output<'_> {
    /// Warns that the engine cannot represent `rule`.
    fn warn_of_rule(&mut self, rule: &Rule<'_>) {
        // An engine with no hooks is warned of once, for all rules.
        if self.target.hooks.is_none() {
            return;
        }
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

    /// Translates `rules` for the engine's own settings, and warns of each one that neither those
    /// nor the runner enforce.
    ///
    /// An `allow` is left out too if an unenforced `ask` or `deny` would have narrowed it.
    pub fn translated<'r, T>(
        &mut self,
        rules: &[Rule<'r>],
        translate: impl Fn(&Rule<'r>) -> Option<T>,
    ) -> Vec<(Rule<'r>, T)> {
        let (mut lost, mut kept) = (ToolSet::default(), Vec::new());
        for rule in rules.iter().rev() {
            let is_allowance = rule.verdict == Verdict::Allow;
            let terms =
                if is_allowance && lost.overlaps(rule.tool) { None } else { translate(rule) };
            // No engine's own rule sees through `CI=1 git push`, or through `cat .env`.
            let needs_parser = !is_allowance
                && rule.tool.scope().is_some()
                && (rule.tool.name() == "Bash" || rule.tool.file_access().is_some());
            if (terms.is_none() || needs_parser) && !self.build.runner_judges(self.target, rule) {
                self.warn_of_rule(rule);
                if terms.is_none() && !is_allowance {
                    lost.insert(rule.tool);
                }
            }
            kept.extend(terms.map(|terms| (*rule, terms)));
        }
        kept.reverse();
        kept
    }
}

const RESTRICT: &str = "remove `guards: native` if the manifest has it; or restrict it in that engine's own settings, and accept this in `allow_warnings`";
