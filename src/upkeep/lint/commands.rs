//! Reports scripts, Make targets and just recipes that no manifest in the repository defines.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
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
        TextFile,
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
    /// Each name with the folder of a file that defines it.
    by_folder: HashSet<(String, String)>,
}

/// A command that a page says to run.
pub(super) struct Call<'a> {
    pub runner: Runner,
    name: &'a str,
    /// From the program to the end of the name.
    range: Range<usize>,
    name_start: usize,
    /// Whether the name can only be that of a script, and not of a program or a built-in.
    is_certain: bool,
    /// Whether it runs in the page's own folder, and so not after a `cd` or with a filter.
    pub is_local: bool,
    /// The start of its code span, or `None` in a block.
    span: Option<usize>,
}

impl Call<'_> {
    pub fn name_range(&self) -> Range<usize> {
        self.name_start..self.name_start + self.name.len()
    }
}

impl<'a> DefinedCommands<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self { repository, by_runner: Default::default() }
    }

    pub fn anywhere(&self, call: &Call<'_>) -> bool {
        self.by(call.runner).may_hold(call.name)
    }

    /// Whether a manifest in the folder of `page`, above it, or in a folder that the page names, may
    /// define the command.
    pub fn at_home(&self, call: &Call<'_>, page: &LintPage) -> bool {
        let (home, names) = (page.home(), self.by(call.runner));
        let mut folders = name::ancestors(home).chain([home, ""]);
        let is_named = |(folder, name): &(String, String)| {
            name == call.name && page.body().contains(folder.as_str())
        };
        // A Makefile may include its targets from anywhere.
        call.runner != Runner::Package
            || folders.any(|it| names.by_folder.contains(&(it.to_owned(), call.name.to_owned())))
            || names.by_folder.iter().any(is_named)
    }

    fn by(&self, runner: Runner) -> &Names {
        self.by_runner[runner as usize].get_or_init(|| {
            let files = self.repository.texts_named(|file| runner.reads(file));
            let is_generated = runner == Runner::Make
                && self.repository.files.iter().any(|file| GENERATORS.contains(&name::leaf(file)));
            let of_file = |file: &TextFile| {
                let folder = name::parent(&file.name).to_owned();
                runner.names(file).into_iter().map(move |name| (folder.clone(), name))
            };
            let by_folder: HashSet<_> = files.iter().flat_map(of_file).collect();
            let names = by_folder.iter().map(|(_, name)| name.clone());
            let names = names.chain(is_generated.then(|| ANY.to_owned()));
            let (patterns, plain) = names.partition(|name| name.contains(['%', '$']));
            Names { plain, patterns, by_folder }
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

/// The runner and the name in a matched `call`, and whether the name must be that of a script.
fn parse_call<'a>(call: &Captures<'a>) -> Option<(Runner, &'a str, bool)> {
    let (has_run, name, rest) =
        (call.name("run").is_some(), call.name("name")?.as_str(), &call["rest"]);
    let is_script = name.contains(':') || USUAL_SCRIPTS.contains(&name);
    let (runner, is_certain) = match &call["program"] {
        "make" if !has_run => (Runner::Make, true),
        "just" if !has_run => (Runner::Just, true),
        "npm" if has_run || name == "test" => (Runner::Package, true),
        "pnpm" => (Runner::Package, has_run || is_script),
        "yarn" => (Runner::Package, is_script),
        "bun" if has_run => (Runner::Package, is_script),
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
    (is_name && !is_elsewhere && !is_sentence).then_some((
        runner,
        name.split("::").next()?,
        is_certain,
    ))
}

fn calls_in<'a>(page: &'a LintPage, code: &CodeRange) -> Vec<Call<'a>> {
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
        return Vec::new();
    }
    // After one of these, the block's commands run in another project.
    let leaves = ["git clone ", "cd ../", "cd ~", "cd /"].iter().filter_map(|sign| text.find(sign));
    let is_local = !["cd ", "--filter", "--workspace", "--prefix", " -w", " -F"]
        .iter()
        .any(|it| text.contains(it));
    let call = |found: Captures<'a>| {
        let ((runner, name, is_certain), at) = (parse_call(&found)?, code.range.start);
        let (whole, name_start) = (found.name("call")?, at + found.name("name")?.start());
        let (range, span) = (at + whole.start()..at + whole.end(), (!is_block).then_some(at));
        Some(Call { runner, name, range, name_start, is_certain, is_local, span })
    };
    CALL.captures_iter(&text[..leaves.min().unwrap_or(text.len())]).filter_map(call).collect()
}

pub(super) fn calls(page: &LintPage) -> Vec<Call<'_>> {
    page.outline().code.iter().flat_map(|code| calls_in(page, code)).collect()
}

/// The message for a command that does not exist.
pub(super) fn undefined(runner: Runner, name: &str) -> String {
    let file = match runner {
        Runner::Package => "`package.json`",
        Runner::Make => "Makefile",
        Runner::Just => "justfile",
    };
    format!("no {file} defines `{name}`")
}

pub(super) fn unknown_commands(page: &LintPage, defined: &DefinedCommands<'_>) -> Vec<Diagnostic> {
    if !page.is_prose() || !page.describes_this_repo {
        return Vec::new();
    }
    let is_unknown = |call: &Call<'_>| {
        call.is_certain
            && !defined.anywhere(call)
            && !call.span.is_some_and(|at| is_hypothetical(page, at))
    };
    let finding = |Call { runner, name, range, .. }: Call<'_>| {
        let hint = nearest(name, defined.by(runner).around(name)).map_or_else(
            || "correct the command, or define it".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        page.finding(Code::UnknownCommand, range, undefined(runner, name), hint)
    };
    calls(page).into_iter().filter(is_unknown).map(finding).take(MAX_FINDINGS).collect()
}
