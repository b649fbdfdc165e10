//! A document's `paths` in the dialect of an engine's rule files.
//!
//! In a source, a glob starts at the top of the place. An engine that cannot match the same files
//! gets no rule file, and finds the document through the index.

use crate::base::text::{glob, name};

/// How an engine matches the globs of a rule file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GlobDialect {
    /// As lines of `.gitignore`, after a last `/**` is taken off. A match on a folder covers all in it.
    Gitignore,
    /// From the top of the place, but a glob with no `/` matches a file name at any depth.
    Basename,
}

impl GlobDialect {
    /// Globs that match in this dialect what `paths` match in a source, if there are any.
    pub fn exact(self, paths: &[String]) -> Option<Vec<String>> {
        paths.iter().map(|path| self.one(glob::spelled_out(path))).collect()
    }

    fn one(self, glob: String) -> Option<String> {
        let stem = glob.strip_suffix("/**").unwrap_or(&glob);
        match self {
            // Neither dialect can take files out of another glob's matches.
            _ if glob.starts_with('!') => None,
            _ if glob == "**" => Some(glob),
            Self::Basename => glob.contains('/').then_some(glob),
            Self::Gitignore if name::leaf(&glob) == "*" && !glob.ends_with("**/*") => None,
            Self::Gitignore if stem != glob && (!stem.contains('/') || stem.ends_with('*')) => {
                Some(glob + "/*")
            }
            Self::Gitignore if !glob.contains('/') => Some(format!("/{glob}")),
            Self::Gitignore => Some(glob),
        }
    }

    /// The name that the engine's `glob` also matches below the top, where a source would not.
    pub fn floating_name(self, glob: &str) -> Option<&str> {
        let name = match self {
            Self::Gitignore => glob.trim_end_matches("/**").trim_end_matches('/'),
            Self::Basename => glob,
        };
        (!name.contains('/') && !name.starts_with('!') && name != "**").then_some(name)
    }
}
