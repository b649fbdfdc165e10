//! Reads the ignore settings from git's configuration files, without starting git.
//!
//! The result may match too much: every `include` is followed whatever its condition, and every
//! `excludesFile` counts, not only the last. That is safe, since git itself confirms each match.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::base::{disk::worktrees, text::BOM};

/// The most configuration files to read. The limit ends a cycle of `include`s.
const MAX_FILES: usize = 64;

#[derive(Debug)]
pub(super) struct Config {
    /// The folder that holds the index.
    pub git_dir: PathBuf,
    /// The ignore files that apply to the whole repository, lowest precedence first.
    pub ignore_files: Vec<PathBuf>,
    pub ignores_case: bool,
    /// The configuration files that were looked for.
    pub files: Vec<PathBuf>,
}

impl Config {
    /// Reads the configuration of the repository or worktree at `top`.
    pub fn read(top: &Path) -> Self {
        let (git_dir, common_dir) = worktrees::git_dirs(top);
        let home = variable("HOME").or_else(env::home_dir).unwrap_or_default();
        let personal = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));

        let mut files = vec![variable("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into())];
        match variable("GIT_CONFIG_GLOBAL") {
            Some(global) => files.push(global),
            None => files.extend([personal.join("git/config"), home.join(".gitconfig")]),
        }
        files.push(common_dir.join("config"));
        if git_dir != common_dir {
            files.push(git_dir.join("config.worktree"));
        }

        let path = |from: &Path, value: &str| match value.strip_prefix("~/") {
            Some(rest) => home.join(rest),
            None => from.join(value),
        };
        let (mut ignore_files, mut ignores_case) = (vec![personal.join("git/ignore")], false);
        for index in 0..MAX_FILES {
            let Some(file) = files.get(index).cloned() else { break };
            for (section, key, value) in settings(&text(&file).unwrap_or_default()) {
                match (section.as_str(), key.as_str()) {
                    ("core", "excludesfile") => ignore_files.push(path(top, &value)),
                    ("core", "ignorecase") => ignores_case = value != "false",
                    ("include" | "includeif", "path") => {
                        files.push(path(file.parent().unwrap_or(top), &value));
                    }
                    _ => {}
                }
            }
        }
        ignore_files.push(common_dir.join("info/exclude"));
        Self { git_dir, ignore_files, ignores_case, files }
    }
}

/// The text of a file, or `None` if it cannot be read. Git skips such a file too.
pub(super) fn text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Each setting's section and key in lower case, and its value.
fn settings(text: &str) -> impl Iterator<Item = (String, String, String)> {
    let mut section = String::new();
    text.trim_start_matches(BOM).lines().filter_map(move |line| {
        let mut line = line.trim();
        if let Some(header) = line.strip_prefix('[') {
            section = header.split([' ', ']']).next()?.to_ascii_lowercase();
            line = header.split_once(']')?.1;
        }
        let (key, value) = line.split_once('=')?;
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => value.split(['#', ';']).next()?.trim(),
        };
        Some((section.clone(), key.trim().to_ascii_lowercase(), value.replace(r"\\", r"\")))
    })
}
