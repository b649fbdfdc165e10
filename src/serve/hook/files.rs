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
/// Other programs whose operands are files. For any program that is not listed, a bare word such as
/// `build` in `cargo build` is taken for a subcommand.
#[rustfmt::skip]
const TAKE_FILES: [&str; 24] = [
    "egrep", "jq", "find", "cut", "sort", "uniq", "wc", "diff", "cmp", "paste", "strings", "xxd", "od",
    "hexdump", "base64", "tar", "zip", "gzip", "source", ".", "dd", "file", "vim", "nano",
];
/// Programs whose first operand is a pattern or a script, and not a file.
const TAKE_A_PATTERN: [&str; 6] = ["grep", "egrep", "rg", "sed", "awk", "jq"];
/// The options of `grep` and `rg` whose value is no file.
#[rustfmt::skip]
const SEARCH_OPTIONS: [&str; 14] = [
    "-A", "-B", "-C", "-m", "-e", "-g", "-t", "-T", "--regexp", "--glob", "--iglob", "--type",
    "--type-not", "--include",
];

impl Command {
    /// The arguments that may be files: all but options, patterns and subcommands.
    fn operands(&self) -> Vec<&str> {
        let program = self.program();
        let is_search = matches!(program, "grep" | "egrep" | "rg");
        let is_no_file = |option: &str| {
            ["--exclude", "--ignore"]
                .iter()
                .any(|start| option.starts_with(start) && (is_search || option == *start))
                && !option.starts_with("--ignore-")
                || (is_search && SEARCH_OPTIONS.contains(&option))
                || (program == "sed" && option == "-e")
        };
        let gives_pattern = |word: &String| {
            ["-e", "-f", "--regexp", "--file=", "--files"]
                .iter()
                .any(|it| word.starts_with(it) && word != "--files-with-matches")
        };
        let mut lacks_pattern =
            TAKE_A_PATTERN.contains(&program) && !self.arguments().iter().any(gives_pattern);
        let (mut operands, mut words) = (Vec::new(), self.arguments().iter());
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((option, _)) if is_no_file(option) => {}
                // As in `--file=a`, `if=a` and `curl -F f=@a`.
                Some((key, value))
                    if key.starts_with("--") || program == "dd" || value.starts_with('@') =>
                {
                    operands.push(value);
                }
                _ if is_no_file(word) => drop(words.next()),
                _ if word.starts_with('-') || std::mem::take(&mut lacks_pattern) => {}
                // As in `git show HEAD:a`.
                _ if program == "git" => operands.extend(word.rsplit(':').next()),
                _ => operands.push(word),
            }
        }
        let takes_files =
            [&READERS[..], &TAKE_FILES, &WRITERS, &COPIERS].iter().any(|it| it.contains(&program));
        operands.retain(|word| takes_files || word.contains(['/', '.', '@', '\\']));
        operands.into_iter().map(|word| word.trim_start_matches('@')).collect()
    }

    /// Whether it is a `find` that does more than list names.
    fn finds_and_acts(&self) -> bool {
        let acts = |word: &String| {
            ["-exec", "-ok", "-delete", "-fprint", "-fls"].iter().any(|it| word.starts_with(it))
        };
        self.program() == "find" && self.arguments().iter().any(acts)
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
        let is_blind = (BLIND.contains(&self.program()) && !self.finds_and_acts())
            || (self.program() == "git" && BLIND_GIT_COMMANDS.contains(&subcommand));
        if self.is_wrapper || is_blind { Vec::new() } else { self.operands() }
    }

    /// The files that it is known to change.
    pub fn files_changed(&self) -> Vec<&str> {
        match self.program() {
            "dd" => self.arguments().iter().filter_map(|word| word.strip_prefix("of=")).collect(),
            program if COPIERS.contains(&program) => {
                let after_option = self.arguments().iter().skip_while(|word| *word != "-t").nth(1);
                after_option
                    .map(String::as_str)
                    .or_else(|| self.operands().pop())
                    .into_iter()
                    .collect()
            }
            program if WRITERS.contains(&program) || self.edits_in_place() => self.operands(),
            _ => Vec::new(),
        }
    }

    pub fn prints_files(&self) -> bool {
        READERS.contains(&self.program()) && !self.edits_in_place()
    }

    /// Whether it only reads or searches, so that a subagent with `Read` or `Grep` may run it.
    pub fn only_looks(&self) -> bool {
        const LOOKERS: [&str; 12] =
            ["ls", "wc", "cd", "pwd", "echo", "stat", "cut", "tr", "true", "diff", "file", "jq"];
        let has =
            |option: &str| self.arguments().iter().any(|it| it.split('=').next() == Some(option));
        // A script can write files too, so only one that prints lines counts, as in `1,20p` and `/a/,/b/p`.
        let prints_lines = |script: &String| {
            let mut outside_patterns = script.split('/').step_by(2).flat_map(str::chars);
            !script.contains('\\') && outside_patterns.all(|c| "0123456789,$p;".contains(c))
        };
        let mut scripts = self.arguments().iter().filter(|word| *word != "-n");
        match self.program() {
            "awk" => false,
            "find" => !self.finds_and_acts(),
            "sed" => {
                scripts.next().is_some_and(prints_lines) && scripts.all(|it| !it.starts_with('-'))
            }
            "sort" => !self
                .arguments()
                .iter()
                .any(|it| it.starts_with("--") || (it.starts_with('-') && it.contains('o'))),
            "uniq" => self.operands().len() < 2,
            program => (self.prints_files() || LOOKERS.contains(&program)) && !has("--pre"),
        }
    }

    /// Whether it only changes the folder, or passes on what a pipe gives it.
    pub fn only_filters(&self) -> bool {
        let has_no_file = self.operands().iter().all(|word| word.parse::<u32>().is_ok());
        let is_filter = matches!(self.program(), "head" | "tail" | "wc" | "sort" | "uniq" | "cat");
        self.program() == "cd" || (is_filter && has_no_file && self.only_looks())
    }
}
