//! The named commands of `package.json`, Makefiles and justfiles.

use crate::text::{TextFile, json, name};

/// A kind of file that defines commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Runner {
    Package,
    Make,
    Just,
}

impl Runner {
    /// Whether the program reads a file of this name by itself.
    pub fn starts_from(self, file: &str) -> bool {
        match self {
            Self::Package => file == "package.json",
            Self::Make => ["Makefile", "makefile", "GNUmakefile"].contains(&file),
            Self::Just => file.trim_start_matches('.').eq_ignore_ascii_case("justfile"),
        }
    }

    /// The same, or because such a file includes it.
    pub fn reads(self, file: &str) -> bool {
        self.starts_from(file)
            || match self {
                Self::Package => false,
                Self::Make => {
                    name::stem(file, &["mk", "make"]).is_some() || file.starts_with("Makefile.")
                }
                Self::Just => name::stem(file, &["just"]).is_some(),
            }
    }

    /// The names that `file` defines, in its order. One of make may hold `%` or a variable.
    pub fn names(self, file: &TextFile) -> Vec<String> {
        let top_lines = || file.text.lines().filter(|line| !line.starts_with([' ', '\t', '#']));
        // What stands before the colon of a rule, as opposed to that of an assignment.
        let head = |line: &'_ str| {
            line.split_once(':')
                .filter(|(_, rest)| !rest.trim_start_matches(':').starts_with('='))
                .map(|(head, _)| head.to_owned())
        };
        match self {
            Self::Package => json::parse(file)
                .ok()
                .and_then(|package| Some(package["scripts"].as_object()?.keys().cloned().collect()))
                .unwrap_or_default(),
            Self::Make => {
                let heads = top_lines().filter_map(|line| {
                    line.strip_prefix(".PHONY:")
                        .filter(|names| !names.contains('$'))
                        .map(str::to_owned)
                        .or_else(|| head(line))
                });
                let heads: Vec<_> = heads.filter(|head| !head.contains('=')).collect();
                let names: indexmap::IndexSet<_> = heads
                    .iter()
                    .flat_map(|head| head.split_whitespace())
                    .filter(|name| !name.starts_with(['.', '\\']))
                    .collect();
                names.into_iter().map(str::to_owned).collect()
            }
            Self::Just => {
                let name = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                    ["alias", name, ":=", ..] | ["mod" | "mod?", name, ..] => Some(name.to_owned()),
                    _ => Some(
                        head(line)?.split_whitespace().next()?.trim_start_matches('@').to_owned(),
                    )
                    .filter(|name| !name.starts_with('[')),
                };
                top_lines().filter_map(name).collect()
            }
        }
    }
}
