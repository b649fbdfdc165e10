//! The files that a shell command names, and whether it reads or changes them.

use super::shell::Command;

/// Programs that print files. In an engine with no tool for reading, these are its `Read`.
#[rustfmt::skip]
const READERS: [&str; 13] = [
    "cat", "head", "tail", "sed", "nl", "less", "more", "tac", "bat", "awk", "grep", "rg",
    "Get-Content",
];

/// Programs that look at a file's name or remove the file, and never at what it holds.
#[rustfmt::skip]
const BLIND: [&str; 20] = [
    "echo", "printf", "test", "[", "ls", "stat", "cd", "pushd", "rm", "rmdir", "ln", "touch", "mkdir",
    "chmod", "chown", "tee", "find", "du", "basename", "dirname",
];
const BLIND_GIT_COMMANDS: [&str; 6] = ["add", "status", "check-ignore", "rm", "commit", "ls-files"];

/// Programs that change each file that they name.
const WRITERS: [&str; 11] =
    ["rm", "rmdir", "mv", "touch", "mkdir", "chmod", "chown", "tee", "truncate", "shred", "unlink"];
/// Programs that change only the last file that they name.
const COPIERS: [&str; 5] = ["cp", "ln", "install", "rsync", "scp"];
/// Programs whose first operand is a pattern or a script, and not a file.
const TAKE_A_PATTERN: [&str; 6] = ["grep", "egrep", "rg", "sed", "awk", "jq"];

impl Command {
    /// The arguments that may be files: all but options, patterns and messages.
    fn operands(&self) -> Vec<&str> {
        let has_option = |option: &str| self.arguments().iter().any(|word| word == option);
        let mut skips_next = TAKE_A_PATTERN.contains(&self.program()) && !has_option("-f");
        let mut operands = Vec::new();
        for word in self.arguments() {
            match word.split_once('=') {
                // As in `--file=a` and `if=a`.
                Some((key, value)) if key.starts_with("--") || self.program() == "dd" => {
                    operands.push(value);
                }
                _ if word.starts_with('-') => {}
                _ if std::mem::take(&mut skips_next) => {}
                // As in `curl -d @a`.
                _ => operands.push(word.strip_prefix('@').unwrap_or(word)),
            }
        }
        operands
    }

    fn edits_in_place(&self) -> bool {
        let is_in_place = |word: &String| {
            word.starts_with("--in-place")
                || (word.starts_with('-') && !word.starts_with("--") && word.contains('i'))
        };
        matches!(self.program(), "sed" | "perl") && self.arguments().iter().any(is_in_place)
    }

    /// The files whose content it may read.
    pub fn files_read(&self) -> Vec<&str> {
        let subcommand = self.arguments().first().map_or("", String::as_str);
        let is_blind = BLIND.contains(&self.program())
            || (self.program() == "git" && BLIND_GIT_COMMANDS.contains(&subcommand));
        if self.is_wrapper || is_blind { Vec::new() } else { self.operands() }
    }

    /// The files that it is known to change.
    pub fn files_changed(&self) -> Vec<&str> {
        match self.program() {
            "dd" => self.arguments().iter().filter_map(|word| word.strip_prefix("of=")).collect(),
            program if COPIERS.contains(&program) => self.operands().pop().into_iter().collect(),
            program if WRITERS.contains(&program) || self.edits_in_place() => self.operands(),
            _ => Vec::new(),
        }
    }

    pub fn prints_files(&self) -> bool {
        READERS.contains(&self.program()) && !self.edits_in_place()
    }

    /// Whether it only reads or searches, so that a subagent with `Read` or `Grep` may run it.
    pub fn only_looks(&self) -> bool {
        const LOOKERS: [&str; 9] = ["ls", "wc", "cd", "pwd", "echo", "stat", "find", "cut", "true"];
        const ACTIONS: [&str; 6] = ["-exec", "-ok", "-delete", "-fprint", "-fls", "--pre"];
        let acts = |word: &String| ACTIONS.iter().any(|action| word.starts_with(action));
        // A script can write files too, so only one that prints lines counts, as in `sed -n 1,20p`.
        let prints_lines = |script: &String| script.chars().all(|c| "0123456789,$p;".contains(c));
        let mut scripts = self.arguments().iter().filter(|word| *word != "-n");
        match self.program() {
            "awk" => false,
            "sed" => {
                scripts.next().is_some_and(prints_lines) && scripts.all(|it| !it.starts_with('-'))
            }
            program => {
                (self.prints_files() || LOOKERS.contains(&program))
                    && !self.arguments().iter().any(acts)
            }
        }
    }
}
