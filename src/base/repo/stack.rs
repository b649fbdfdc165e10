//! The languages and package managers of a repository, from the manifests at its top.

use serde_json::Value;

use super::Repository;
use crate::base::{
    diagnostic::Diagnostic,
    text::{TextFile, json, toml},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ecosystem {
    Cargo,
    Composer,
    Node,
    Python,
    Go,
}

/// The language, tools and dependencies that one manifest declares.
#[derive(Debug, Default)]
pub(crate) struct Stack {
    pub language: &'static str,
    /// The edition or the version of the language or its runtime.
    pub version: Option<String>,
    /// The package manager, if a lock file or a setting names one.
    pub manager: Option<&'static str>,
    /// The name of a Go module.
    pub module: Option<String>,
    pub is_workspace: bool,
    pub dependencies: Vec<String>,
    pub dev_dependencies: Vec<String>,
}

impl Ecosystem {
    pub const ALL: [Self; 5] = [Self::Cargo, Self::Composer, Self::Node, Self::Python, Self::Go];

    pub fn manifest(self) -> &'static str {
        match self {
            Self::Cargo => "Cargo.toml",
            Self::Composer => "composer.json",
            Self::Node => "package.json",
            Self::Python => "pyproject.toml",
            Self::Go => "go.mod",
        }
    }

    /// Reads this ecosystem's manifest, which errors name as `shown`. `None` if there is none.
    pub fn detect(self, repository: &Repository, shown: &str) -> Option<Result<Stack, Diagnostic>> {
        let read = |file: TextFile| {
            Ok(match self {
                Self::Cargo => cargo(&toml::parse(&file)?.0.into()),
                Self::Composer => composer(&json::parse(&file)?),
                Self::Node => node(&json::parse(&file)?, repository),
                Self::Python => python(&toml::parse(&file)?.0.into(), repository),
                Self::Go => go(&file.text),
            })
        };
        Some(repository.decoded(self.manifest(), shown)?.and_then(read))
    }
}

impl Stack {
    pub fn uses(&self, package: &str) -> bool {
        self.dependencies.iter().chain(&self.dev_dependencies).any(|name| name == package)
    }
}

fn keys(map: &Value) -> Vec<String> {
    map.as_object().into_iter().flat_map(|map| map.keys()).cloned().collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn cargo(manifest: &Value) -> Stack {
    let workspace = &manifest["workspace"];
    Stack {
        language: "Rust",
        version: text(&manifest["package"]["edition"]).or(text(&workspace["package"]["edition"])),
        is_workspace: workspace["members"].is_array(),
        dependencies: [keys(&manifest["dependencies"]), keys(&workspace["dependencies"])].concat(),
        ..Stack::default()
    }
}

fn composer(manifest: &Value) -> Stack {
    Stack {
        language: "PHP",
        version: text(&manifest["require"]["php"]),
        manager: Some("Composer"),
        dependencies: keys(&manifest["require"]),
        ..Stack::default()
    }
}

fn node(manifest: &Value, repository: &Repository) -> Stack {
    const LOCKS: [(&str, &str); 5] = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package-lock.json", "npm"),
    ];
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let manager = (LOCKS.iter().find(|(_, name)| declared.starts_with(name)))
        .or(LOCKS.iter().find(|(lock, _)| repository.files.contains(*lock)));
    let stack = Stack {
        version: text(&manifest["engines"]["node"]),
        manager: manager.map(|&(_, name)| name),
        dependencies: keys(&manifest["dependencies"]),
        dev_dependencies: keys(&manifest["devDependencies"]),
        ..Stack::default()
    };
    let is_typed = repository.files.contains("tsconfig.json") || stack.uses("typescript");
    Stack { language: if is_typed { "TypeScript" } else { "JavaScript" }, ..stack }
}

fn python(manifest: &Value, repository: &Repository) -> Stack {
    let manager = ["uv", "poetry", "pdm"].into_iter().find(|name| {
        repository.files.contains(&format!("{name}.lock")) || manifest["tool"].get(name).is_some()
    });
    let requirements = manifest["project"]["dependencies"].as_array().into_iter().flatten();
    let names = requirements.filter_map(|line| {
        line.as_str()?.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next()
    });
    // Each package manager has a table of its own for tools, so any mention counts.
    let whole = manifest.to_string();
    let tools =
        ["pytest", "ruff", "mypy"].into_iter().filter(|it| whole.contains(&format!("\"{it}")));
    Stack {
        language: "Python",
        version: text(&manifest["project"]["requires-python"]),
        manager,
        dependencies: names.map(str::to_owned).collect(),
        dev_dependencies: tools.map(str::to_owned).collect(),
        ..Stack::default()
    }
}

fn go(manifest: &str) -> Stack {
    let value = |key: &str| {
        let mut values = manifest.lines().filter_map(|line| line.strip_prefix(key));
        Some(values.next()?.split_whitespace().next()?.to_owned())
    };
    Stack { language: "Go", version: value("go "), module: value("module "), ..Stack::default() }
}
