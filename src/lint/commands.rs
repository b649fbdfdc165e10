//! Scripts, targets and recipes that no manifest of the repository defines.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::{
    page::Page,
    references::{is_hypothetical, is_placeholder},
};
use crate::{
    diagnostic::{Code, Diagnostic, nearest},
    facts::{Repository, tasks::Runner},
    text::markdown::{CodeKind, opening_fence},
};

/// Without `run`, these are surely scripts, and neither built in nor programs.
const USUAL_SCRIPTS: [&str; 10] =
    ["build", "test", "lint", "dev", "start", "typecheck", "format", "check", "e2e", "clean"];
const SHELLS: [&str; 7] = ["", "sh", "bash", "shell", "zsh", "console", "powershell"];

/// What each runner knows, from every manifest of the workspace. Read when it is first needed.
pub(super) struct Defined<'a>(&'a Repository, [OnceLock<Option<Vec<String>>>; 3]);

impl<'a> Defined<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self(repository, Default::default())
    }

    /// `None` if there is no telling.
    fn names(&self, runner: Runner) -> Option<&[String]> {
        let read = || {
            let files = self.0.texts_named(|file| runner.reads(file));
            // A Makefile may be generated.
            let is_generated = || {
                !self
                    .0
                    .texts_named(|file| {
                        ["CMakeLists.txt", "configure", "configure.ac"].contains(&file)
                    })
                    .is_empty()
            };
            (runner != Runner::Make || !is_generated())
                .then(|| files.iter().flat_map(|file| runner.names(file)).collect())
        };
        self.1[runner as usize].get_or_init(read).as_deref()
    }
}

/// Whether `defined`, which for make may have a `%` or a variable in it, could stand for `name`.
fn stands_for(defined: &str, name: &str) -> bool {
    match (defined.find(['%', '$']), defined.rfind(['%', ')', '}'])) {
        (Some(start), Some(end)) => {
            name.starts_with(&defined[..start]) && name.ends_with(&defined[end + 1..])
        }
        _ => defined == name,
    }
}

pub(super) fn unknown_commands(page: &Page, defined: &Defined<'_>) -> Vec<Diagnostic> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^[ \t`]*(?:\$ )?|(?:&&|;) *)(?:[A-Z_]+=\S* )*((npm|pnpm|yarn|bun|make|just)( run(?:-script)?)? +([^\s`;&]+))([^\n`;&#]*)").expect("the pattern is fixed")
    });
    let mut found = Vec::new();
    for code in page
        .outline()
        .code
        .iter()
        .filter(|code| page.is_prose() && page.is_about_here && code.kind != CodeKind::Indented)
    {
        let text = &page.body()[code.range.clone()];
        let is_block = text.contains('\n') && opening_fence(text).len() >= 3;
        if is_block
            && !SHELLS.contains(
                &text.lines().next().unwrap_or_default().trim_start_matches(['`', '~', ' ']).trim(),
            )
        {
            continue;
        }
        for call in CALL.captures_iter(text) {
            let (program, has_run, name, rest) =
                (&call[2], call.get(3).is_some(), &call[4], &call[5]);
            let is_script = name.contains(':') || USUAL_SCRIPTS.contains(&name);
            let runner = match program {
                "make" if !has_run => Runner::Make,
                "just" if !has_run => Runner::Just,
                "npm" | "pnpm" if has_run => Runner::Package,
                "npm" if name == "test" => Runner::Package,
                "pnpm" | "yarn" if is_script => Runner::Package,
                "bun" if has_run && is_script => Runner::Package,
                _ => continue,
            };
            // A flag may name another manifest, and a line of a plain block may be a sentence.
            let is_elsewhere = ["-C", "-f", "--file", "--directory", "--if-present", "--justfile"]
                .iter()
                .any(|flag| rest.split_whitespace().any(|word| word.starts_with(flag)));
            let is_name = name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || ":_-".contains(c))
                && !name.ends_with([':', '-'])
                && !is_placeholder(name);
            let is_sentence = runner != Runner::Package
                && ["sure", "a", "an", "the", "it", "run", "use"].contains(&name)
                && !rest.trim().is_empty();
            let name = name.split("::").next().unwrap_or(name);
            let Some(names) =
                defined.names(runner).filter(|_| is_name && !is_elsewhere && !is_sentence)
            else {
                continue;
            };
            let start = code.range.start + call.get(1).map_or(0, |call| call.start());
            if !names.iter().any(|defined| stands_for(defined, name))
                && !is_hypothetical(if is_block { "" } else { page.line_at(start) })
            {
                let hint = nearest(name, names.iter().map(String::as_str)).map_or_else(
                    || "correct the command, or define it".to_owned(),
                    |meant| format!("did you mean `{meant}`?"),
                );
                let file = ["`package.json`", "Makefile", "justfile"][runner as usize];
                found.push(page.finding(
                    Code::UnknownCommand,
                    start..start + call[1].len(),
                    format!("no {file} defines `{name}`"),
                    hint,
                ));
            }
        }
    }
    found
}
