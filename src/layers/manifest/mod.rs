//! `.agent/manifest.yaml`: which layers a place extends, where they come from, and for which
//! engines it compiles. A [`Manifest`] is valid by construction.

mod allowance;
mod dependency;
mod folders;
mod keys;
mod package_list;
mod parse;
mod remote;
mod sources;

pub(crate) use allowance::Allowance;
pub(crate) use dependency::{Dependency, Org, Package, PackageOptions, Source};
pub(super) use keys::{ManifestKeys, PackageListKeys};
pub(crate) use package_list::PackageList;
pub(crate) use remote::{Reference, Remote};

use std::sync::Arc;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location, Result},
        text::{EditableText, TextFile, data::Spanned, edited, yaml},
    },
    engines::{Links, Target},
    model::{GENERAL, ItemPattern, LayerId, Statuses},
};

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting")]
pub(crate) struct Manifest {
    file: Arc<TextFile>,
    pub org: Option<Org>,
    /// Lowest precedence first.
    pub packages: Vec<Package>,
    /// Every extended layer but the packages, highest precedence first.
    pub precedence: Vec<LayerId>,
    /// The layers whose documents are compiled (`compose.context`).
    pub context: Vec<LayerId>,
    /// Whether the documents of packages are compiled too.
    pub has_package_prose: bool,
    /// Each entry of `compose.exclude` and `compose.skills.exclude`, with that key.
    pub excluded: Vec<(Spanned<ItemPattern>, &'static str)>,
    /// The role whose documents are compiled.
    pub role: Option<Spanned<String>>,
    /// In the order of the registry, whatever the order in the file.
    pub targets: Vec<Target>,
    pub allowed_warnings: Vec<Allowance>,
    /// The globs of the members' folders. One that starts with `!` takes folders out.
    pub members: Vec<Spanned<String>>,
    pub links: Links,
    /// Whether a context file that has no text is left out.
    pub is_minimal: bool,
    pub decisions_cache: bool,
    /// The folder of the place's own decision records.
    pub decisions: Option<String>,
    pub decision_statuses: Statuses,
    pub budget: Option<Spanned<Budget>>,
    pub store: Store,
    /// Whether every target gets `agent-ctx serve` as an MCP server.
    pub serves: bool,
    /// Whether engines may be made to call `agent-ctx hook`. It is false for `guards: native`.
    pub has_runner: bool,
}

/// The size limit of a context file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub bytes: usize,
    /// Whether the excess moves to the store. If not, it stops the build.
    pub overflows: bool,
}

/// Where the documents that are read on demand are kept.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Store {
    Repo,
    Home,
}

impl Manifest {
    pub fn parse(file: &TextFile) -> Result<Self> {
        let mut found = Diagnostics::default();
        let manifest = parse::manifest(file, &mut found);
        found.finish(manifest)
    }

    /// The org, then the packages.
    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        let packages = self.packages.iter().map(|package| &package.dependency);
        self.org.iter().map(|org| &org.dependency).chain(packages)
    }

    /// Whether the documents of `layer` are compiled.
    pub fn takes_prose_of(&self, layer: &LayerId) -> bool {
        if layer.is_package() {
            self.has_package_prose
        } else {
            layer.member_folder().is_some() || self.context.contains(layer)
        }
    }

    /// The scope of the decisions that the place gets: the names of its solutions, as in
    /// `backend, security`, or else the general scope.
    pub fn scope(&self) -> String {
        let solutions = self.org.iter().flat_map(|org| &org.solutions);
        let names: Vec<_> = solutions.map(|solution| solution.value.as_str()).collect();
        if names.is_empty() { GENERAL.to_owned() } else { names.join(", ") }
    }

    /// Whether the manifest accepts every warning of this code.
    pub fn allows(&self, code: Code) -> bool {
        self.allowed_warnings.iter().any(|allowed| allowed.covers_all(code))
    }

    /// Whether the manifest accepts this one warning.
    pub fn accepts(&self, found: &Diagnostic) -> bool {
        self.allowed_warnings.iter().any(|allowed| allowed.covers(found))
    }

    /// Whether members get the place's settings and skills for the engines that need copies.
    pub fn members_inherit(&self) -> bool {
        !self.is_minimal || self.targets.len() > 1 || self.dependencies().next().is_some()
    }

    /// The manifest by which the member in `folder` is built. The place's layers give it only
    /// their roles.
    pub fn for_member(&self, folder: &str) -> Self {
        Self {
            file: Arc::clone(&self.file),
            org: None,
            packages: Vec::new(),
            precedence: self.precedence.clone(),
            context: Vec::new(),
            has_package_prose: false,
            excluded: Vec::new(),
            role: self.role.clone(),
            targets: self.targets.clone(),
            allowed_warnings: self.allowed_warnings.clone(),
            members: Vec::new(),
            links: self.links.within(folder),
            is_minimal: true,
            decisions_cache: false,
            decisions: None,
            decision_statuses: Statuses::default(),
            budget: self.budget.clone(),
            store: Store::Repo,
            serves: false,
            has_runner: self.has_runner,
        }
    }

    /// A label such as `ref v2` or `local`, which distinguishes the sources that places follow for
    /// one org.
    pub fn source_label(&self) -> String {
        match self.org.as_ref().and_then(|org| org.source.as_ref()) {
            Some(Source::Git { reference, .. }) => format!("ref {}", reference.value),
            _ => "local".to_owned(),
        }
    }

    /// The manifest's path, as messages show it.
    pub fn file_name(&self) -> &str {
        &self.file.name
    }

    pub fn locate<T>(&self, written: &Spanned<T>) -> Location {
        self.file.locate(written.span.clone())
    }

    fn source_of(&self, key: &str) -> Option<&Source> {
        self.dependencies().find(|dependency| dependency.key() == key)?.source.as_ref()
    }

    /// The bytes `saved` with the `ref` of the source `key` replaced, and every other byte
    /// unchanged. `None` if there is no such git source.
    pub fn with_ref(&self, saved: &[u8], key: &str, new: &Reference) -> Result<Option<Vec<u8>>> {
        let Some(Source::Git { reference, .. }) = self.source_of(key) else {
            return Ok(None);
        };
        if reference.value == *new {
            return Ok(Some(saved.to_vec()));
        }

        let old = &self.file.text[reference.span.clone()];
        let spelled = match old.strip_suffix(['"', '\'']).and_then(|old| old.chars().next()) {
            Some(quote) if !new.as_str().contains(quote) => format!("{quote}{new}{quote}"),
            _ => yaml::scalar(new.as_str()),
        };
        let text = edited(&self.file.text, &[(reference.span.clone(), spelled)]);
        let file = EditableText::decode(&self.file.name, saved).ok();
        let edited = file.map(|file| file.saved_as(&text).into_bytes());

        let holds_the_ref = |bytes: &Vec<u8>| {
            let file = TextFile::decode(self.file.name.clone(), bytes.clone()).ok();
            let manifest = file.and_then(|file| Self::parse(&file).ok());
            let source = manifest.as_ref().and_then(|manifest| manifest.source_of(key));
            matches!(source, Some(Source::Git { reference, .. }) if reference.value == *new)
        };
        match edited.filter(holds_the_ref) {
            Some(bytes) => Ok(Some(bytes)),
            None => Err(Diagnostic::new(Code::Refused, "this `ref` cannot be rewritten in place")
                .at(self.locate(reference))
                .with_hint("edit it by hand, then run `agent-ctx refresh`")
                .into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(saved: &str, to: &str) -> String {
        let manifest =
            Manifest::parse(&TextFile::decode("m".into(), saved.into()).unwrap()).unwrap();
        let edited = manifest.with_ref(saved.as_bytes(), "org:a", &to.parse().unwrap());
        String::from_utf8(edited.unwrap().unwrap()).unwrap()
    }

    #[test]
    fn moving_a_ref_keeps_every_other_byte() {
        let block = "\u{feff}# é\r\nextends: [org: a]\r\nsources:\r\n  org:a:\r\n    repo: ../v1\r\n    ref: v1  # v1\r\n";
        assert_eq!(moved(block, "v2"), block.replace("ref: v1", "ref: v2"));
        assert_eq!(moved(block, "1.10"), block.replace("ref: v1", "ref: \"1.10\""));

        let flow = "extends: [org: a]\nsources: {\"org:a\": {ref: 'v1', repo: ../x}}";
        assert_eq!(moved(flow, "a,b}"), flow.replace("v1", "a,b}"));
    }
}
