//! The shell script that engines call. It starts the runner, or stands in for a missing one.
//!
//! Without agent-ctx, a call runs unless it holds the literal words of a rule or a hook guards its
//! tool. Such a call is blocked, with the line that installs agent-ctx. Other hooks run untranslated.

use std::fmt::Write;

use indexmap::IndexSet;

use crate::{
    base::text::filled,
    engines::{
        PROJECT_VARIABLE, Target,
        contract::{Feature, HookContract, PATCH, Reply, Response, ToolForm},
        placeholders::ROOT_VARIABLE,
    },
    model::{FileAccess, Guards, Hook, Matcher, SCOPED_TOOLS, Tool, TranslatedHook},
};

const TEMPLATE: &str = include_str!("launcher.sh");

const INSTALL: &str = "This project guards this call with agent-ctx, which is not installed. Ask the user to install it: npm install --global agent-ctx";

/// The script for `guards`. `dispatches` are the events that each target is registered for.
pub(super) fn script(guards: &Guards, dispatches: &[(Target, &str)]) -> String {
    let mut branches = String::new();
    for &(target, event) in dispatches {
        let Some(contract) = target.hooks else { continue };
        let mut guards = guards.clone();
        guards.retain_for(target.name);
        guards.hooks.retain(|hook| hook.event == event);
        let _ = writeln!(branches, "'{} {event}')", target.name);
        for line in branch(&guards, contract, event) {
            let _ = writeln!(branches, "  {line}");
        }
        branches += "  ;;\n";
    }
    let values = [
        ("notice", guards.notice.clone()),
        ("variables", format!("{PROJECT_VARIABLE}=\"$PWD\" {ROOT_VARIABLE}=\"$PWD\"")),
        ("branches", branches.trim_end().to_owned()),
    ];
    filled(TEMPLATE, &values)
}

/// The lines for one event of one engine.
fn branch(guards: &Guards, contract: &HookContract, event: &str) -> Vec<String> {
    let (guarding, untranslated): (Vec<_>, Vec<_>) =
        guards.hooks.iter().partition(|_| event == Hook::BEFORE_TOOL);
    let mut concerns = IndexSet::new();
    if event == Hook::BEFORE_TOOL {
        let rules = guards.rules.iter().flat_map(|set| &set.tools);
        concerns.extend(rules.filter_map(|rule| rule_test(rule, contract)));
        concerns.extend(guarding.into_iter().flat_map(|hook| hook_tests(hook, contract)));
        concerns.extend(
            guards.subagents.iter().map(|subagent| {
                holds(&format!("\"agent_type\": *\"{}\"", literal(&subagent.name)))
            }),
        );
    }

    let mut lines = Vec::new();
    if !concerns.is_empty() {
        lines.push(format!(
            "block() {{ {}; }}",
            answer(&(contract.respond)(event, &Reply::deny(INSTALL)))
        ));
        lines.extend(concerns.iter().map(|test| format!("{test} && block")));
    }
    for hook in untranslated {
        let tests = hook_tests(hook, contract);
        if !tests.is_empty() {
            lines.push(format!("{{ {}; }} && run {}", tests.join(" || "), quoted(&hook.command)));
        }
    }
    lines.push(format!("finish {}", quoted(&(contract.respond)(event, &Reply::default()).stdout)));
    lines
}

fn answer(Response { stdout, stderr, code }: &Response) -> String {
    format!("answer {} {} {code}", quoted(stdout), quoted(stderr))
}

/// Shell tests, of which one passes for each call that `hook` is for.
fn hook_tests(hook: &TranslatedHook, contract: &HookContract) -> Vec<String> {
    let Some(written) = &hook.matcher else { return vec!["true".to_owned()] };
    let matcher = Matcher::parse(written);
    if let Some(key) = Hook::cause_key(&hook.event) {
        let causes = written.replace(['^', '$'], "").replace("startup", "startup|new");
        return vec![holds(&format!("\"{key}\": *\"({causes})\""))];
    }
    let mut tests: Vec<_> =
        matcher.scoped.iter().filter_map(|it| rule_test(it, contract)).collect();
    tests.extend(is_any(contract, |neutral| matcher.matches_name(neutral)));
    if matcher.matches_name("Read") && contract.has(Feature::ReadsThroughShell) {
        tests.push(holds(&word("(cat|head|tail|sed|nl|less|more|awk|grep|rg)")));
    }
    tests.extend(
        matcher.servers().map(|server| format!("is {}", quoted(&format!(".*{}.*", loose(server))))),
    );
    let (prefix, separator) = contract.mcp;
    if (matcher.servers().next().is_none() || separator.is_empty())
        && (written.contains("mcp__") || matcher.matches_name("mcp__any__any"))
    {
        tests.push(format!("is {}", quoted(&format!("{prefix}.+{separator}.+"))));
    }
    tests
}

/// A shell test that passes for each call that `rule` could cover. `None` if the engine has none.
fn rule_test(rule: &Tool, contract: &HookContract) -> Option<String> {
    if let Some((server, tool)) = rule.mcp() {
        let name = format!(".*{}.*{}.*", loose(server), loose(tool.unwrap_or_default()));
        return Some(format!("is {}", quoted(&name)));
    }
    let is_tool = || is_any(contract, |neutral| rule.names(neutral));
    let Some(scope) = rule.scope() else { return is_tool() };
    let Some(access) = rule.file_access() else {
        let scope = scope.trim_start_matches("domain:").trim_end_matches(":*");
        let words =
            scope.split_whitespace().filter(|it| *it != "*").map(|it| word(&with_stars(it)));
        return Some(format!(
            "{} && {}",
            is_tool()?,
            holds(&words.collect::<Vec<_>>().join("(.*[^[:alnum:]])?"))
        ));
    };
    let names =
        scope.split('/').filter(|name| !matches!(*name, "" | "." | ".." | "~" | "*" | "**"));
    let names: Vec<_> = names.map(|name| format!("({})", word(&with_stars(name)))).collect();
    let names_it = holds(&names.join(".*"));
    // Any search could show a file that must not be read.
    match is_any(contract, |neutral| neutral == "Grep") {
        Some(is_search) if access == FileAccess::Read => {
            Some(format!("{{ {is_search} || {names_it}; }}"))
        }
        _ => Some(names_it),
    }
}

/// A shell test for the engine's tools that do the work of a tool that `is_wanted` accepts.
fn is_any(contract: &HookContract, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let is_it = |form: &&ToolForm| match form.neutral {
        PATCH => is_wanted("Edit") || is_wanted("Write"),
        neutral => is_wanted(neutral),
    };
    let mut names: Vec<_> = contract.tools.iter().filter(is_it).map(|form| form.own).collect();
    if contract.has(Feature::Reference) {
        names.extend(SCOPED_TOOLS.into_iter().filter(|name| is_wanted(name)));
    }
    (!names.is_empty()).then(|| format!("is {}", quoted(&names.join("|"))))
}

fn holds(pattern: &str) -> String {
    format!("holds {}", quoted(pattern))
}

/// `pattern` where no letter or digit touches it. The script doubles each sign between two words.
fn word(pattern: &str) -> String {
    format!("[^[:alnum:]]{pattern}[^[:alnum:]]")
}

/// A regular expression for `text`, in which `*`, and a glob's brackets and braces, are wildcards.
fn with_stars(text: &str) -> String {
    let mut depth = 0_usize;
    let parts = text.split(|c| {
        depth += usize::from(matches!(c, '[' | '{'));
        let is_wild = depth > 0 || matches!(c, '*' | '?' | '"' | '\'' | '\\');
        depth = depth.saturating_sub(usize::from(matches!(c, ']' | '}')));
        is_wild
    });
    let mut parts: Vec<_> = parts.map(literal).collect();
    parts.dedup_by(|next, last| next.is_empty() && last.is_empty());
    parts.join(".*")
}

/// A regular expression for a name that an engine may respell, as `prod_db` for `prod-db`.
fn loose(name: &str) -> String {
    name.split(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>().join(".*")
}

fn literal(text: &str) -> String {
    let escaped = |c| ".[\\()*+?{|^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

/// `text` as one word of shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
