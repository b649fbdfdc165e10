//! What one tool call would do, and whether a rule such as `Bash(git push *)` covers that.

use std::{cell::OnceCell, path::PathBuf};

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    paths::{Folders, NamedFile, PathRule},
    shell::{Command, Script},
};
use crate::{
    engines::contract::Call,
    model::{FileAccess, Tool},
};

/// How many folders that `cd` may have led to are tried for each path.
const MAX_FOLDERS: usize = 16;

pub(super) struct Action<'a> {
    pub call: &'a Call,
    /// Empty unless the tool is the shell.
    pub script: Script,
    /// Each command of the script as one text: as written, and with the bare name of its program.
    command_lines: Vec<[String; 2]>,
    pub folders: &'a Folders,
    read: OnceCell<Vec<NamedFile>>,
    changed: OnceCell<Vec<NamedFile>>,
}

impl<'a> Action<'a> {
    pub fn new(call: &'a Call, folders: &'a Folders) -> Result<Self, String> {
        let script = match call.text("command") {
            Some(line) if call.tool == "Bash" => Script::parse(line)?,
            _ => Script::default(),
        };
        let spellings = |command: &Command| {
            let bare =
                [command.program()].into_iter().chain(command.arguments().iter().map(|it| &**it));
            [command.words.join(" "), bare.collect::<Vec<_>>().join(" ")]
        };
        let command_lines = script.commands.iter().map(spellings).collect();
        Ok(Self {
            call,
            script,
            command_lines,
            folders,
            read: OnceCell::new(),
            changed: OnceCell::new(),
        })
    }

    /// Whether `rule`, as a restriction, concerns any part of this call.
    pub fn is_covered_by(&self, rule: &Tool) -> bool {
        let Some(scope) = rule.scope() else { return rule.names(&self.call.tool) };
        match rule.file_access() {
            Some(access) => {
                let files = self.files(access);
                !files.is_empty() && {
                    let rule = PathRule::new(scope, self.folders);
                    files.iter().any(|file| rule.covers(file))
                }
            }
            None if !rule.names(&self.call.tool) => false,
            None => match rule.name() {
                "Bash" => self.command_lines.iter().flatten().any(|it| matches_command(scope, it)),
                "WebFetch" => self.hosts().any(|host| matches_host(scope, &host)),
                "Agent" | "Task" => self.names(scope, "subagent_type"),
                "Skill" => self.names(scope, "skill"),
                // The meaning of this scope is unknown, so it counts for the whole tool.
                _ => true,
            },
        }
    }

    /// Whether `tools`, as a list of what is allowed, grants all of this call. With `reads_by_shell`,
    /// a tool for reading also grants the shell commands that only look.
    pub fn is_granted_by(&self, tools: &[Tool], reads_by_shell: bool) -> bool {
        let own = || tools.iter().filter(|tool| tool.names(&self.call.tool));
        if own().any(|tool| tool.scope().is_none()) {
            return true;
        }
        if self.call.tool != "Bash" {
            return own().any(|tool| self.is_covered_by(tool));
        }
        let may_look =
            reads_by_shell && tools.iter().any(|it| it.file_access() == Some(FileAccess::Read));
        let is_granted = |(command, [line, _]): (&Command, &[String; 2])| {
            (may_look && command.only_looks())
                || (own().next().is_some() && command.only_filters())
                || own().filter_map(Tool::scope).any(|scope| matches_command(scope, line))
        };
        self.script.outputs.is_empty()
            && self.script.commands.iter().zip(&self.command_lines).all(is_granted)
    }

    /// Whether this is one shell command with nothing around it, which an engine's own rule sees too.
    pub fn is_plain_command(&self) -> bool {
        matches!(&*self.command_lines, [[line, bare]] if line == bare && Some(&**line) == self.call.text("command"))
    }

    /// The files that this shell line prints.
    pub fn printed_files(&self) -> Vec<PathBuf> {
        let printers = self.script.commands.iter().filter(|command| command.prints_files());
        let mut paths = self.resolved(printers.flat_map(Command::files_read).collect());
        paths.retain(|path| path.is_file());
        paths
    }

    /// The folders that a text search looks through.
    pub fn searched_folders(&self) -> Vec<PathBuf> {
        match self.call.tool.as_str() {
            "Grep" if self.named_paths().is_empty() => vec![self.folders.current.clone()],
            "Grep" => self.resolved(self.named_paths()),
            _ => Vec::new(),
        }
    }

    fn files(&self, access: FileAccess) -> &[NamedFile] {
        let (cell, redirected, of_command): (_, _, fn(&Command) -> Vec<&str>) = match access {
            FileAccess::Read => (&self.read, &self.script.inputs, Command::files_read),
            FileAccess::Change => (&self.changed, &self.script.outputs, Command::files_changed),
        };
        cell.get_or_init(|| {
            let mut written: Vec<_> = self.script.commands.iter().flat_map(of_command).collect();
            written.extend(redirected.iter().map(String::as_str));
            // Claude Code's tools do not change a file that they may not read.
            let own = Tool::new(&self.call.tool).file_access();
            if own == Some(access) || own == Some(FileAccess::Change) {
                written.extend(self.named_paths());
            }
            self.resolved(written).into_iter().map(NamedFile::new).collect()
        })
    }

    /// The paths among the arguments of a tool for files. A search may have a list of them.
    fn named_paths(&self) -> Vec<&str> {
        let values = ["file_path", "notebook_path", "path"].map(|key| self.call.input.get(key));
        let listed = values.into_iter().flatten().flat_map(|value| match value {
            Value::Array(values) => values.as_slice(),
            one => std::slice::from_ref(one),
        });
        listed.filter_map(Value::as_str).collect()
    }

    /// Each of `written` from every folder that the call may be in by then.
    fn resolved(&self, written: Vec<&str>) -> Vec<PathBuf> {
        let start = self.call.text("workdir").unwrap_or_default();
        let mut last = self.folders.resolve(&self.folders.current, start);
        let mut folders = IndexSet::from([last.clone()]);
        let moves = self.script.commands.iter().filter(|it| matches!(it.program(), "cd" | "pushd"));
        for folder in moves.filter_map(|command| command.arguments().last()).take(MAX_FOLDERS) {
            // A subshell undoes its `cd`, so the next one may start from the first folder again.
            folders.insert(self.folders.resolve(&folders[0], folder));
            last = self.folders.resolve(&last, folder);
            folders.insert(last.clone());
        }
        let written: IndexSet<_> = written.into_iter().collect();
        let from = |folder| written.iter().map(move |path| self.folders.resolve(folder, path));
        folders.iter().map(PathBuf::as_path).flat_map(from).collect()
    }

    /// The host of each address in the call. One engine takes addresses inside a prompt.
    fn hosts(&self) -> impl Iterator<Item = String> {
        let text = self.call.text("url").or_else(|| self.call.text("prompt")).unwrap_or_default();
        let addresses =
            text.split_whitespace().filter_map(|word| word.find("http").map(|at| &word[at..]));
        addresses.filter_map(|address| {
            let url = reqwest::Url::parse(address.trim_end_matches([',', ')', '"'])).ok()?;
            Some(url.host_str()?.trim_end_matches('.').to_owned())
        })
    }

    fn names(&self, scope: &str, argument: &str) -> bool {
        self.call.text(argument).is_some_and(|name| matches_command(scope, name))
    }
}

/// `git push *` and `git push:*` match `git push` alone or with arguments, and not `git pushed`.
fn matches_command(scope: &str, line: &str) -> bool {
    match scope.strip_suffix(" *").or_else(|| scope.strip_suffix(":*")) {
        Some(start) if !start.contains('*') => {
            line.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        }
        Some(start) => matches_stars(start, line) || matches_stars(&format!("{start} *"), line),
        None => matches_stars(scope, line),
    }
}

fn matches_host(scope: &str, host: &str) -> bool {
    matches_stars(&scope.trim_start_matches("domain:").to_lowercase(), host)
}

/// Whether `text` is `pattern`, in which each `*` stands for any text.
fn matches_stars(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let find_next = |rest: &'_ str, part: &str| Some(rest.find(part)? + part.len());
    between.is_some_and(|rest| {
        middle.split('*').try_fold(0, |at, part| Some(at + find_next(&rest[at..], part)?)).is_some()
    })
}
