//! The named commands of `package.json`, Makefiles and justfiles.

use indexmap::IndexSet;

use crate::base::text::{TextFile, json, name};

/// A wildcard that matches any command name, for a file whose names cannot be determined.
pub(crate) const ANY: &str = "%";

/// A kind of file that defines commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Runner {
    Package,
    Make,
    Just,
}

impl Runner {
    pub const ALL: [Self; 3] = [Self::Package, Self::Make, Self::Just];

    /// Whether the runner reads a file of this name by default.
    pub fn starts_from(self, file: &str) -> bool {
        match self {
            Self::Package => file == "package.json",
            Self::Make => ["Makefile", "makefile", "GNUmakefile"].contains(&file),
            Self::Just => file.trim_start_matches('.').eq_ignore_ascii_case("justfile"),
        }
    }

    /// Whether the runner may read a file of this name, by default or through an include.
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

    /// The command names that `file` defines, in order. A name may contain `%` or a variable.
    pub fn names(self, file: &TextFile) -> Vec<String> {
        match self {
            Self::Package => match json::parse(file) {
                Ok(package) => {
                    let scripts = package["scripts"].as_object();
                    scripts.into_iter().flat_map(|scripts| scripts.keys().cloned()).collect()
                }
                // A broken top-level manifest could define any script. A nested one may be a test
                // fixture that is broken on purpose, so it defines none.
                Err(_) if file.name.contains('/') => Vec::new(),
                Err(_) => vec![ANY.to_owned()],
            },
            Self::Make => targets(&file.text),
            Self::Just => file.text.lines().filter_map(recipe).map(str::to_owned).collect(),
        }
    }
}

/// The text before the colon of a rule. `None` for any other line, such as a `:=` assignment.
fn rule_head(line: &str) -> Option<&str> {
    if line.starts_with([' ', '\t', '#']) {
        return None;
    }
    let (head, rest) = line.split_once(':')?;
    (!rest.trim_start_matches(':').starts_with('=')).then_some(head)
}

fn targets(makefile: &str) -> Vec<String> {
    #[rustfmt::skip]
    const DIRECTIVES: [&str; 8] =
        ["ifeq", "ifneq", "else", "export", "vpath", "$(error", "$(info", "$(warning"];
    let (text, mut names, mut is_in_define) =
        (makefile.replace("\\\n", " "), IndexSet::new(), false);
    for line in text.lines() {
        let written = match line.split([' ', '\t']).next().unwrap_or_default() {
            word @ ("define" | "endef") => {
                is_in_define = word == "define";
                None
            }
            // A macro or an external include could define a target of any name.
            "$(eval" | "$(foreach" => Some(ANY),
            "include" | "-include" if line.contains("$(shell") || line.contains(" /") => Some(ANY),
            word if is_in_define || DIRECTIVES.contains(&word) => None,
            ".PHONY:" | ".PHONY" => {
                line.split([':', '#']).nth(1).filter(|names| !names.contains('$'))
            }
            _ => rule_head(line).filter(|head| !head.contains('=')),
        };
        names.extend(written.into_iter().flat_map(str::split_whitespace));
    }
    names.into_iter().filter(|name| !name.starts_with('.')).map(str::to_owned).collect()
}

fn recipe(line: &str) -> Option<&str> {
    match line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        ["alias", name, ":=", ..] | ["mod" | "mod?", name, ..] => Some(name),
        _ => Some(rule_head(line)?.split_whitespace().next()?.trim_start_matches('@'))
            .filter(|name| !name.starts_with('[')),
    }
}
