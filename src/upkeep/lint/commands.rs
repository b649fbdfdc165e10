//! Reports scripts, Make targets and just recipes that no manifest in the repository defines.

use std::{
    collections::BTreeSet,
    sync::{LazyLock, OnceLock},
};

use regex::{Captures, Regex};

use super::{
    intent::{is_hypothetical, is_placeholder},
    page::{LintPage, MAX_FINDINGS},
};
use crate::base::{
    diagnostic::{Code, Diagnostic},
    repo::{
        Repository,
        tasks::{ANY, Runner},
    },
    text::{
        markdown::{CodeKind, CodeRange, opening_fence},
        name,
        spelling::nearest,
    },
};

/// Names that are scripts even without `run`, as in `pnpm build`, and not built-ins or programs.
const USUAL_SCRIPTS: [&str; 8] =
    ["build", "test", "lint", "dev", "start", "typecheck", "format", "e2e"];
const SHELLS: [&str; 7] = ["", "sh", "bash", "shell", "zsh", "console", "powershell"];
/// If the repository has one of these files, its Makefile may be generated and define any target.
const GENERATORS: [&str; 3] = ["CMakeLists.txt", "configure", "configure.ac"];

/// The commands that the repository's manifests define. Each runner's are read on first use.
pub(super) struct DefinedCommands<'a> {
    repository: &'a Repository,
    /// Indexed by [`Runner`].
    by_runner: [OnceLock<Names>; 3],
}

struct Names {
    plain: BTreeSet<String>,
    /// The names that contain a `%` wildcard or a variable.
    patterns: BTreeSet<String>,
}

impl<'a> DefinedCommands<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self { repository, by_runner: Default::default() }
    }

    fn by(&self, runner: Runner) -> &Names {
        self.by_runner[runner as usize].get_or_init(|| {
            let files = self.repository.texts_named(|file| runner.reads(file));
            let is_generated = runner == Runner::Make
                && self.repository.files.iter().any(|file| GENERATORS.contains(&name::leaf(file)));
            let names = files.iter().flat_map(|file| runner.names(file));
            let names = names.chain(is_generated.then(|| ANY.to_owned()));
            let (patterns, plain) = names.partition(|name| name.contains(['%', '$']));
            Names { plain, patterns }
        })
    }
}

impl Names {
    /// Up to 200 names that sort next to `name`. This bounds the search for a spelling suggestion.
    fn around(&self, name: &str) -> impl Iterator<Item = &str> {
        let (before, after) =
            (self.plain.range(..name.to_owned()), self.plain.range(name.to_owned()..));
        before.rev().take(100).chain(after.take(100)).map(String::as_str)
    }

    fn may_hold(&self, name: &str) -> bool {
        let stands_for_it = |pattern: &String| {
            let start = pattern.split(['%', '$']).next().unwrap_or_default();
            let end = pattern.rsplit_once(['%', ')', '}']).map_or("", |(_, end)| end);
            name.starts_with(start) && name.ends_with(end)
        };
        self.plain.contains(name) || self.patterns.iter().any(stands_for_it)
    }
}

/// The runner and the command name in a matched `call`, or `None` if it may not be such a call.
fn parse_call<'a>(call: &Captures<'a>) -> Option<(Runner, &'a str)> {
    let (has_run, name, rest) =
        (call.name("run").is_some(), call.name("name")?.as_str(), &call["rest"]);
    let is_script = name.contains(':') || USUAL_SCRIPTS.contains(&name);
    let runner = match &call["program"] {
        "make" if !has_run => Runner::Make,
        "just" if !has_run => Runner::Just,
        "npm" | "pnpm" if has_run => Runner::Package,
        "npm" if name == "test" => Runner::Package,
        "pnpm" | "yarn" if is_script => Runner::Package,
        "bun" if has_run && is_script => Runner::Package,
        _ => return None,
    };
    // A flag may name another manifest, and a line of a plain block may be a sentence.
    let is_elsewhere = ["-C", "-f", "--file", "--directory", "--if-present", "--justfile"]
        .iter()
        .any(|flag| rest.split_whitespace().any(|word| word.starts_with(flag)));
    let is_sentence = runner != Runner::Package
        && ["sure", "a", "an", "the", "it", "run", "use"].contains(&name)
        && !rest.trim().is_empty();
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || ":_-".contains(c))
        && !name.ends_with([':', '-'])
        && !is_placeholder(name);
    (is_name && !is_elsewhere && !is_sentence).then_some((runner, name.split("::").next()?))
}

fn of_code(
    page: &LintPage,
    code: &CodeRange,
    defined: &DefinedCommands<'_>,
    found: &mut Vec<Diagnostic>,
) {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?m)(?:^[ \t`]*(?:\$ )?|(?:&&|;) *)(?:[A-Z_]+=\S* )*";
        let call =
            r"(?<program>npm|pnpm|yarn|bun|make|just)(?<run> run(?:-script)?)? +(?<name>[^\s`;&]+)";
        crate::base::text::pattern(&format!(r"{start}(?<call>{call})(?<rest>[^\n`;&#]*)"))
    });
    let text = &page.body()[code.range.clone()];
    let is_block = text.contains('\n') && opening_fence(text).len() >= 3;
    let language = text.lines().next().unwrap_or_default().trim_start_matches(['`', '~', ' ']);
    if code.kind == CodeKind::Indented || (is_block && !SHELLS.contains(&language.trim())) {
        return;
    }
    // After one of these, the block's commands run in another project.
    let leaves = ["git clone ", "cd ../", "cd ~", "cd /"].iter().filter_map(|sign| text.find(sign));
    let unknown =
        CALL.captures_iter(&text[..leaves.min().unwrap_or(text.len())]).filter_map(|call| {
            let ((runner, name), at) = (parse_call(&call)?, call.name("call")?.range());
            let names = defined.by(runner);
            if names.may_hold(name) || (!is_block && is_hypothetical(page, code.range.start)) {
                return None;
            }
            let hint = nearest(name, names.around(name)).map_or_else(
                || "correct the command, or define it".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            );
            let file = match runner {
                Runner::Package => "`package.json`",
                Runner::Make => "Makefile",
                Runner::Just => "justfile",
            };
            let range = code.range.start + at.start..code.range.start + at.end;
            Some(page.finding(
                Code::UnknownCommand,
                range,
                format!("no {file} defines `{name}`"),
                hint,
            ))
        });
    found.extend(unknown.take(MAX_FINDINGS - found.len()));
}

pub(super) fn unknown_commands(page: &LintPage, defined: &DefinedCommands<'_>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if page.is_prose() && page.describes_this_repo {
        for code in &page.outline().code {
            of_code(page, code, defined, &mut found);
        }
    }
    found
}
