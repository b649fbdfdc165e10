//! An org's `packages.yaml`: the packages that every place gets, and the sources that are allowed.

use std::sync::Arc;

use super::{
    Dependency, Package, PackageOptions, Remote, Source,
    keys::{ListedKeys, PackageListKeys},
    sources,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, quoted},
        text::{TextFile, glob::Pattern, yaml::Yaml},
    },
    layers::version,
    model::LayerKind,
};

#[derive(Debug, Default)]
pub(crate) struct PackageList {
    pub packages: Vec<Package>,
    /// `None` allows any source.
    allowed: Option<Vec<String>>,
    file_name: String,
}

impl PackageList {
    pub const FILES: [&str; 2] = ["packages.yaml", "packages.yml"];

    pub fn parse(file: TextFile) -> Result<Self> {
        let (file, mut found) = (Arc::new(file), Diagnostics::default());
        let yaml = Yaml::parse(&file)?;
        let list = yaml.fields().and_then(|mut fields| {
            version::check(&mut fields, "lists of packages")?;
            let keys = fields.read::<PackageListKeys>();
            fields.deny_unknown();
            let PackageListKeys { packages, allow } = keys?;
            let packages = packages.into_iter().flatten().map(|it| package(&file, &yaml, it.value));
            Some(Self {
                packages: packages.collect(),
                allowed: allow,
                file_name: file.name.clone(),
            })
        });
        found.extend(yaml.into_diagnostics());
        found.finish(list)
    }

    /// Refuses a package of a place if its source is outside the allowed ones.
    pub fn check(&self, package: &Dependency) -> Result<(), Diagnostic> {
        let checked = match &package.source {
            Some(Source::Git { repo, .. }) => self.check_remote(&repo.value),
            Some(Source::Path(path)) => self.check_address(&path.value),
            None => Ok(()),
        };
        checked.map_err(|error| error.at(package.locate(&package.name)))
    }

    pub fn check_remote(&self, remote: &Remote) -> Result<(), Diagnostic> {
        self.check_address(&remote.canonical_url().unwrap_or_else(|| remote.to_string()))
    }

    fn check_address(&self, address: &str) -> Result<(), Diagnostic> {
        let Some(patterns) = &self.allowed else { return Ok(()) };
        if patterns.iter().any(|pattern| allows(pattern, address)) {
            return Ok(());
        }
        let allowed = if patterns.is_empty() { "none".to_owned() } else { quoted(patterns) };
        let message = format!("the org allows no package from `{address}`");
        let hint = format!("it allows {allowed}; ask for a change to `{}`", self.file_name);
        Err(Diagnostic::new(Code::PackageNotAllowed, message).with_hint(hint))
    }
}

/// Whether `address`, which is a canonical URL or a path, is among those of `pattern`.
fn allows(pattern: &str, address: &str) -> bool {
    let canonical = pattern.parse::<Remote>().ok().and_then(|it| it.canonical_url());
    let pattern = canonical.as_deref().unwrap_or(pattern).trim_end_matches('/');
    // A wildcard must not stand for `..`, which a server would resolve.
    let steps_up = |text: &str| text.split('/').filter(|part| *part == "..").count();
    steps_up(address) == steps_up(pattern)
        && !address.to_ascii_lowercase().contains("%2e")
        && Pattern::of_wildcards(pattern).matches(address)
}

fn package(file: &Arc<TextFile>, yaml: &Yaml<'_>, keys: ListedKeys) -> Package {
    let ListedKeys { package, repo, reference, subdir, only, prefix, trust, format, plugin } = keys;
    let written = reference.value.trim();
    if !matches!(written.len(), 40 | 64) || !written.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = "an org pins a package to a commit, so that every place gets the same files";
        yaml.reject::<_, ()>(&reference, Code::InvalidValue, message, "give the commit's full SHA");
    }
    Package {
        dependency: Dependency {
            kind: LayerKind::Package,
            name: sources::package_name(yaml, &package),
            source: sources::git((file, yaml), Some(&repo), Some(&reference)),
            subdir: sources::subdir(yaml, subdir.as_ref()),
            file: Arc::clone(file),
        },
        options: PackageOptions {
            only,
            prefix: sources::prefix(yaml, prefix.as_ref()),
            is_trusted: trust == Some(true),
            format: format.map(|format| format.0.name),
            plugin,
        },
    }
}
