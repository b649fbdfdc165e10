//! `add` and `remove`: each edits the manifest in memory and builds, so a failure changes nothing.

use serde_json::{Map, Value};

use super::{Compiler, Opened, Report, Request, WriteOptions};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, suggest},
        disk::Access,
        text::{
            TextFile, name,
            yaml::{Edit, Yaml},
        },
    },
    engines::package::EntrySource,
    layers::{
        load::package::{self, Identity},
        manifest::{PackageList, Reference, Remote},
        place::Place,
    },
    model::{ItemPattern, LayerId, LayerKind},
};

/// A package as the command line gives it.
#[derive(Debug, Clone)]
pub(crate) struct NewPackage {
    pub repo: Remote,
    pub reference: Option<Reference>,
    pub subdir: String,
    pub name: Option<String>,
    pub plugin: Option<String>,
    pub only: Vec<ItemPattern>,
    pub prefix: Option<String>,
    pub is_trusted: bool,
}

fn build_request() -> Request {
    Request { write: Some(WriteOptions::default()), ..Request::default() }
}

impl Compiler {
    /// Pins `new` and builds. Returns the id of its layer too. A place without a manifest gets one.
    pub(crate) fn add(&mut self, place: &Place, mut new: NewPackage) -> Result<(LayerId, Report)> {
        let lock = place.lock(Access::Write, &self.settings)?;
        let mut opened = if place.has_manifest() {
            Opened::under(place, lock)?
        } else {
            Opened::with_manifest(place, lock, b"")?
        };
        let (_, list) = self.org_source(&opened, false)?;

        let mut identity = self.identify(place, &list, &mut new)?;
        let name = new.name.clone().or(identity.name.as_deref().map(name::slug));
        if let Some((entry, skills)) = identity.elsewhere.take() {
            follow(&mut new, entry, &skills)?;
            identity = self.identify(place, &list, &mut new)?;
        }
        let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| new.default_name());
        let id = LayerId::named(LayerKind::Package, &name);
        if opened.manifest.dependencies().any(|dependency| dependency.id() == id) {
            let hint = format!(
                "move it with `agent-ctx refresh --ref {}=REF`, or choose another `--name`",
                id.label
            );
            let message = format!("this place has the package `{name}` already");
            return Err(Diagnostic::new(Code::NameClash, message).with_hint(hint).into());
        }

        let only: Vec<_> = new.only.iter().map(ToString::to_string).collect();
        let entry = mapping([
            ("package", name.into()),
            ("plugin", identity.entry.into()),
            ("only", Some(only).filter(|only| !only.is_empty()).into()),
            ("prefix", new.prefix.into()),
            ("trust", new.is_trusted.then_some(true).into()),
        ]);
        let source = mapping([
            ("repo", new.repo.as_str().into()),
            ("ref", new.reference.as_ref().map(Reference::as_str).into()),
            ("subdir", Some(new.subdir).filter(|subdir| !subdir.is_empty()).into()),
        ]);
        opened.edit_manifest(&[
            (Edit::Push(vec![entry]), &["extends"]),
            (Edit::Set(source), &["sources", &id.label]),
        ])?;
        let report = self.run_opened(opened, &build_request())?;
        Ok((id, report))
    }

    /// Chooses the `ref` of `new` if it has none, fetches it, and finds out what it is.
    fn identify(
        &mut self,
        place: &Place,
        list: &PackageList,
        new: &mut NewPackage,
    ) -> Result<Identity> {
        list.check_remote(&new.repo)?;
        let key = new.repo.to_string();
        let reference = if let Some(reference) = new.reference.take() {
            reference
        } else {
            let name =
                self.resolver.default_ref(place, &new.repo).map_err(|error| error.about(&key))?;
            name.parse().map_err(|error| invalid(&error, "choose one with `--ref`"))?
        };
        let pinned = self.resolver.pinned(place, &key, (&new.repo, &reference), &new.subdir, None);
        let (tree, _) = pinned.map_err(|error| error.about(&key))?;
        new.reference = Some(reference);
        package::identify(&tree, new.plugin.as_deref())
    }

    pub(crate) fn remove(&mut self, place: &Place, name: &str) -> Result<Report> {
        let mut opened = Opened::new(place, Access::Write, &self.settings)?;
        let name = name.strip_prefix("package:").unwrap_or(name);
        let file = TextFile::decode(String::new(), opened.current_manifest().to_vec())?;
        let root = Yaml::parse(&file)?.to_json();
        let under = |map: &Value, key: &str| {
            let found =
                map.as_object()?.iter().find(|(written, _)| written.eq_ignore_ascii_case(key));
            found.map(|(_, value)| value.clone())
        };
        let entries =
            under(&root, "extends").and_then(|it| it.as_array().cloned()).unwrap_or_default();
        let Some(at) =
            entries.iter().position(|entry| under(entry, "package").is_some_and(|it| it == name))
        else {
            return Err(self.no_such_package(&opened, name).into());
        };
        let (at, key) = (at.to_string(), LayerId::named(LayerKind::Package, name).label);
        let is_last_source =
            opened.manifest.dependencies().all(|it| it.source.is_none() || it.key() == key);
        // A key goes with its last entry, unless a comment would go along.
        let removed = |path: [&str; 2], is_last: bool| {
            let comments =
                |path: &[&str]| Some(Edit::Remove.apply(&file.text, path)?.matches('#').count());
            if is_last && comments(&path[..1]) >= comments(&path) { 1 } else { 2 }
        };
        let (entry, source) = (["extends", &at], ["sources", &key]);
        opened.edit_manifest(&[
            (Edit::Remove, &entry[..removed(entry, entries.len() == 1)]),
            (Edit::Remove, &source[..removed(source, is_last_source)]),
        ])?;
        self.run_opened(opened, &build_request())
    }

    fn no_such_package(&mut self, opened: &Opened<'_>, name: &str) -> Diagnostic {
        let list = self.org_source(opened, false).map(|(_, list)| list).unwrap_or_default();
        let names: Vec<_> =
            opened.manifest.packages.iter().map(|it| it.dependency.name.value.as_str()).collect();
        let hint = if list.packages.iter().any(|it| it.dependency.name.value == name) {
            "the org gives it to every place; decline its items with `compose.exclude`".to_owned()
        } else if names.is_empty() {
            "`agent-ctx status` lists the sources of this place".to_owned()
        } else {
            suggest(name, &names)
        };
        Diagnostic::new(Code::NotFound, format!("the manifest has no package `{name}`"))
            .with_hint(hint)
    }
}

impl NewPackage {
    /// The name of its folder, or else of its repository.
    fn default_name(&self) -> String {
        let repo =
            self.repo.as_str().trim_end_matches('/').trim_end_matches(".git").replace(':', "/");
        name::slug(name::leaf(&name::join(&repo, &self.subdir)))
    }
}

/// Points `new` at the repository that its marketplace names, of which the entry takes `skills`.
fn follow(new: &mut NewPackage, entry: EntrySource, skills: &[String]) -> Result<(), Diagnostic> {
    let hint = "tell the marketplace's owner, or add the plugin's own repository";
    let repo: Remote = entry.repo.parse().map_err(|error| invalid(&error, hint))?;
    if repo.is_local() && !new.repo.is_local() {
        return Err(invalid(&"the marketplace's entry names a repository on this machine", hint));
    }
    let reference = entry.reference.map(|name| name.parse()).transpose();
    new.reference = reference.map_err(|error| invalid(&error, hint))?;
    new.subdir = name::resolve("", &entry.subdir)
        .ok_or_else(|| invalid(&"the entry's path leaves its repository", hint))?;
    (new.repo, new.plugin) = (repo, None);
    if new.only.is_empty() {
        new.only =
            skills.iter().map(|name| ItemPattern { kind: "skills", name: name.clone() }).collect();
    }
    Ok(())
}

fn invalid(problem: &impl ToString, hint: &str) -> Diagnostic {
    Diagnostic::new(Code::InvalidValue, problem.to_string()).with_hint(hint)
}

/// The `pairs` that have a value.
fn mapping<const N: usize>(pairs: [(&str, Value); N]) -> Value {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
}
