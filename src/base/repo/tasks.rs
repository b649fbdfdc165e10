//! The named commands of `package.json`, Makefiles and justfiles.

use indexmap::IndexSet;

use crate::base::text::{TextFile, json, name};

/// The name that stands for every name, where there is no telling.
pub(crate) const ANY: &str = "%";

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

    /// The names that `file` defines, in its order. One may hold `%` or a variable.
    pub fn names(self, file: &TextFile) -> Vec<String> {
        match self {
            Self::Package => match json::parse(file) {
                Ok(package) => {
                    let scripts = package["scripts"].as_object();
                    scripts.into_iter().flat_map(|scripts| scripts.keys().cloned()).collect()
                }
                // One further down may well be broken on purpose, for a test.
                Err(_) => Vec::from_iter((!file.name.contains('/')).then(|| ANY.to_owned())),
            },
            Self::Make => targets(&file.text),
            Self::Just => file.text.lines().filter_map(recipe).map(str::to_owned).collect(),
        }
    }
}

/// What stands before the colon of a rule, as opposed to that of an assignment.
fn head(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '#']))?;
    (!rest.trim_start_matches(':').starts_with('=')).then_some(head)
}

fn targets(makefile: &str) -> Vec<String> {
    #[rustfmt::skip]
    const NO_RULES: [&str; 8] =
        ["ifeq", "ifneq", "else", "export", "vpath", "$(error", "$(info", "$(warning"];
    let (text, mut names, mut is_text) = (makefile.replace("\\\n", " "), IndexSet::new(), false);
    for line in text.lines() {
        let written = match line.split([' ', '\t']).next().unwrap_or_default() {
            word @ ("define" | "endef") => {
                is_text = word == "define";
                None
            }
            // What a macro or a file from elsewhere defines could have any name.
            "$(eval" | "$(foreach" => Some(ANY),
            "include" | "-include" if line.contains("$(shell") || line.contains(" /") => Some(ANY),
            word if is_text || NO_RULES.contains(&word) => None,
            ".PHONY:" | ".PHONY" => {
                line.split([':', '#']).nth(1).filter(|names| !names.contains('$'))
            }
            _ => head(line).filter(|head| !head.contains('=')),
        };
        names.extend(written.into_iter().flat_map(str::split_whitespace));
    }
    names.into_iter().filter(|name| !name.starts_with('.')).map(str::to_owned).collect()
}

fn recipe(line: &str) -> Option<&str> {
    match line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        ["alias", name, ":=", ..] | ["mod" | "mod?", name, ..] => Some(name),
        _ => Some(head(line)?.split_whitespace().next()?.trim_start_matches('@'))
            .filter(|name| !name.starts_with('[')),
    }
}
