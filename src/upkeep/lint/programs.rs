//! Reports what an item needs in order to run, and will not find: scripts, tools, and folders
//! that only its author has.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    intent::{is_hypothetical, is_placeholder},
    page::{LintPage, MAX_FINDINGS, PageKind},
    references::{dead_path_hint, is_personal, is_short_form, resolves},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        repo::Repository,
        text::{name, pattern, spelling::nearest},
    },
    engines::{Target, has_file_ending},
    model::{Tool, paths::LAYER, split_tool_list},
};

const SCRIPT_ENDINGS: [&str; 12] =
    ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "mts", "rb", "php", "pl", "ps1"];
const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "python", "python3", "node", "tsx", "bun", "ruby", "php", "run"];

fn is_script(path: &str) -> bool {
    name::stem(path, &SCRIPT_ENDINGS).is_some()
}

/// The scripts of the project that the command `line` runs, each as written and as a path.
fn scripts_in(line: &str) -> Vec<(&str, String)> {
    static TOP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^(?:\$\{?(?:\w+_PROJECT_DIR|workspaceFolder)\}?|\{\{root\}\}|\.)"?/"#)
    });
    // After these, a path starts elsewhere, or the line copes with a missing file.
    static UNSURE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:^|[ ;&(])(?:cd|docker|ssh|-C|--directory|--cwd|--project|(?:test|\[\[?)(?: !)? -[efx]) ",
        )
    });
    if UNSURE.is_match(line) {
        return Vec::new();
    }
    let words: Vec<_> = line.split([' ', '\t', '\n', ';', '&', '|', '(', ')']).collect();
    let script = |(index, word): (usize, &&'_ str)| {
        let word = word.trim_matches(['"', '\'']);
        let is_run =
            index.checked_sub(1).is_none_or(|before| INTERPRETERS.contains(&words[before]));
        let (path, is_anchored) = match (TOP.find(word), word.strip_prefix("{{scripts}}/")) {
            (Some(top), _) => (word[top.end()..].to_owned(), true),
            (_, Some(script)) => (format!("{LAYER}/scripts/{script}"), true),
            _ => (word.to_owned(), false),
        };
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
        let is_wanted =
            if is_script(&path) { is_run || is_anchored } else { index == 0 && is_anchored };
        (is_plain && is_wanted && !path.starts_with(['/', '-'])).then_some((index, path))
    };
    let found = words.iter().enumerate().filter_map(script);
    found.map(|(index, path)| (name::leaf(words[index].trim_matches(['"', '\''])), path)).collect()
}

fn missing(path: &str, repository: &Repository) -> Diagnostic {
    Diagnostic::new(Code::DeadScript, format!("there is no `{path}`"))
        .with_hint(dead_path_hint(repository, path))
}

/// Reports the scripts that the hooks and servers of `page` run, and that do not exist.
pub(super) fn dead_scripts(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    let exists = |path: &str| {
        let mut starts = ["", page.home()].into_iter().map(|home| name::resolve(home, path));
        is_personal(path) || starts.any(|path| path.is_none_or(|path| repository.may_hold(&path)))
    };
    if !page.describes_this_repo {
        return Vec::new();
    }
    let dead = page
        .command_lines
        .iter()
        .flat_map(|line| scripts_in(line))
        .filter(|(_, path)| !exists(path));
    dead.take(MAX_FINDINGS)
        .map(|(written, path)| missing(&path, repository).at(page.find(written)))
        .collect()
}

/// Reports the files that a skill names in its own folder, and that are not there.
pub(super) fn dead_assets(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s`"'=()]+"#));
    static OWN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:\$\{?\w*SKILL_DIR\}?|\{baseDir\})/"));
    if page.kind != PageKind::Skill {
        return Vec::new();
    }
    let (body, folder) = (page.body(), name::parent(&page.path));
    let words = page.outline().code.iter().flat_map(|code| {
        let start = code.range.start;
        WORD.find_iter(&body[code.range.clone()])
            .map(move |word| start + word.start()..start + word.end())
    });
    let finding = |range: std::ops::Range<usize>| {
        let (before, word) =
            (body[..range.start].trim_end_matches([' ', '"']), &body[range.clone()]);
        let variable = OWN.find(word);
        let path = word[variable.map_or(0, |it| it.end())..].trim_start_matches("./");
        let top = path.split('/').next()?;
        let is_run = before.ends_with('`') || INTERPRETERS.iter().any(|it| before.ends_with(it));
        let is_own = variable.is_some()
            || (["scripts", "references", "assets"].contains(&top)
                && repository.folders.contains(&name::join(folder, top)))
            || (top == "scripts" && is_script(path) && is_run);
        let is_dead = is_own
            && (has_file_ending(path) || is_script(path))
            && !is_placeholder(path)
            && !resolves(repository, page, path)
            && !is_short_form(path, page, repository)
            && !is_hypothetical(page, range.start);
        is_dead.then(|| missing(path, repository).at(page.locate(range)))
    };
    words.filter_map(finding).take(MAX_FINDINGS).collect()
}

/// Reports the tools that `page` names, and that no engine has.
pub(super) fn unknown_tools(page: &LintPage, _: &Repository) -> Vec<Diagnostic> {
    let keys = ["allowed-tools", "disallowed-tools", "tools", "disallowedTools"];
    let lists = keys.iter().filter_map(|key| page.keys.get(*key));
    // A file in another engine's own folder has that engine's names for tools.
    let is_foreign = !page.readers.is_empty() && !page.readers.contains(&Target::reference());
    if is_foreign && !page.is_source {
        return Vec::new();
    }
    let lists =
        lists.flat_map(|list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice));
    let listed = lists.filter_map(|list| list.as_str()).flat_map(split_tool_list);
    let finding = |tool: Tool| {
        let name = tool.name();
        let is_word =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_word && !name.starts_with("mcp_") && !Tool::BUILT_IN.contains(&name)).then(|| {
            let hint = nearest(name, Tool::BUILT_IN).map_or_else(
                || "name a built-in tool, or a server's as `mcp__server__tool`".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            );
            let message = format!("there is no tool `{name}`, so this has no effect");
            Diagnostic::new(Code::UnknownTool, message).at(page.find(name)).with_hint(hint)
        })
    };
    listed.chain(page.tools.iter().cloned()).filter_map(finding).take(MAX_FINDINGS).collect()
}

/// Reports paths in one person's home directory.
pub(super) fn home_paths(page: &LintPage, _: &Repository) -> Vec<Diagnostic> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:^|[\s"'`=(:]|file://)((?:/Users/|/home/|[A-Z]:[\\/]+Users[\\/]+)([\w.-]+))[\\/]"#,
        )
    });
    /// Stand-ins, and the accounts that every container or CI machine of a kind has.
    #[rustfmt::skip]
    const NOBODY: [&str; 25] = [
        "admin", "alex", "alice", "app", "bob", "coder", "dev", "developer", "ec2-user", "jane", "john",
        "linuxbrew", "me", "node", "runner", "shared", "someone", "test", "ubuntu", "user",
        "username", "vagrant", "vscode", "you", "public",
    ];
    if !page.describes_this_repo || (page.kind == PageKind::Raw && page.command_lines.is_empty()) {
        return Vec::new();
    }
    let finding = |found: regex::Captures<'_>| {
        let (home, person) = (found.get(1)?, &found[2]);
        let in_body = home.start().checked_sub(page.file.text.len() - page.body().len());
        let is_example =
            page.kind != PageKind::Raw && in_body.is_some_and(|at| is_hypothetical(page, at));
        (!NOBODY.contains(&&*person.to_lowercase()) && !is_placeholder(person) && !is_example).then(
            || {
                let message = format!("`{}` is one person's home directory", home.as_str());
                let hint = "write the path from the top of the project, or from `~`";
                Diagnostic::new(Code::HomePath, message)
                    .at(page.file.locate(home.range()))
                    .with_hint(hint)
            },
        )
    };
    HOME.captures_iter(&page.file.text).filter_map(finding).take(MAX_FINDINGS).collect()
}
