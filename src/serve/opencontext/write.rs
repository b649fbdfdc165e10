//! New objects and new versions. Each is a new file: nothing is ever overwritten.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::Loaded;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Result},
        disk::{self, Folder, FolderLock, Found, Transaction},
        text::{Named, TextFile, data, front_matter, name, yaml},
    },
    layers::load::{collection_base, project},
    model::opencontext::{
        Authority, Data, Decision, Header, Id, Inherited, Locator, Moment, Object, Ref, refusal,
        uri,
    },
};

/// The input of `context add` and `context supersede`.
#[derive(Debug)]
pub(crate) struct ObjectDraft<'a> {
    pub id: &'a str,
    pub fields: Data,
    /// The file to write, relative to the project's root. `None` chooses one from the id.
    pub file: Option<&'a str>,
    /// Whether the object may become `canonical` or `approved`.
    pub promotes: bool,
    pub now: Timestamp,
}

/// A file that is ready to be written.
#[derive(Debug)]
pub(crate) struct Prepared {
    /// Relative to the project's root.
    pub file: String,
    pub text: String,
    pub version: u64,
    pub is_decision: bool,
}

impl Prepared {
    /// Creates the file. `lock` must have been held since the project was read.
    pub fn write(&self, lock: &FolderLock) -> Result<()> {
        let mut transaction = Transaction::new(lock);
        transaction.write(&self.file, None, self.text.as_bytes());
        transaction.commit()
    }
}

fn refused(message: String, hint: &str) -> Error {
    Diagnostic::new(Code::Refused, message).with_hint(hint).into()
}

impl Loaded {
    pub fn add(&self, draft: &ObjectDraft<'_>) -> Result<Prepared> {
        let id = Id::try_from(draft.id.to_owned())
            .map_err(|why| refused(format!("`{}` is not a valid id", draft.id), why))?;
        if let Some(other) = self.knowledge.objects.iter().find(|other| other.id == id) {
            return Err(refused(
                format!("`{id}` is already in `{}`", other.file()),
                "give it a new version with `agent-ctx context supersede`",
            ));
        }
        let mut data = Data::from_iter([("id".to_owned(), draft.id.into())]);
        data.extend(draft.fields.clone());
        data.entry("authority").or_insert_with(|| Authority::Reference.name().into());
        if data.get("type").is_some_and(|kind| kind == Decision::KIND) {
            let statement = data.get("content").or(data.get("title")).cloned();
            data.extend(statement.map(|statement| ("decision".to_owned(), statement)));
        }
        self.prepare(draft, data, None, &self.default_path(&id))
    }

    /// The default file of a new object: in the collection that its id starts with, if there is
    /// one. With the collection `policies`, the id `policies.refunds` gives `refunds.md` in its
    /// folder.
    fn default_path(&self, id: &str) -> String {
        let own = self.parts.last();
        let (key, rest) = id.split_once('.').unwrap_or((id, "index"));
        let collection = own
            .and_then(|part| uri::path(part.policy.as_ref()?.collections.get(key)?.source(), None));
        let file = match &collection {
            Some(pattern) => name::join(collection_base(pattern), &rest.replace('.', "/")),
            None => {
                name::join(if self.is_place { "library" } else { "context" }, &id.replace('.', "/"))
            }
        };
        let ending = collection
            .as_deref()
            .filter(|pattern| project::is_data(pattern))
            .and_then(|pattern| pattern.rsplit('.').next());
        let folder = own
            .and_then(|part| part.folder.as_ref()?.strip_prefix(&self.root).ok())
            .map(disk::shown);
        name::join(&folder.unwrap_or_default(), &format!("{file}.{}", ending.unwrap_or("md")))
    }

    pub fn supersede(&self, draft: &ObjectDraft<'_>) -> Result<Prepared> {
        let old = Ref::try_from(draft.id.to_owned())
            .ok()
            .filter(|link| link.parts().1.is_none())
            .and_then(|link| self.knowledge.find(&link));
        let old = old.ok_or_else(|| {
            refused(
                format!("there is no valid object `{}`", draft.id),
                "`agent-ctx context list` shows the ids",
            )
        })?;
        let found =
            uri::path(old.file(), None).and_then(|path| Folder::open(&self.root).read(&path).ok());
        let (Some(Found::File(blob)), false) =
            (found, old.file() == self.knowledge.policy.locator().file())
        else {
            return Err(refused(
                format!("`{}` has no file of its own here", old.id),
                "give it a new version in the repository that holds it",
            ));
        };
        let (mut data, _) =
            project::written(&TextFile::decode(old.file().to_owned(), blob.bytes)?)?;
        // Copy the values that the old version inherited from its collection. The new file may lie
        // outside that collection, and must not become less restricted.
        let kept = ["id", "type", "layer", "authority", "classification", "trust", "owner"];
        data.extend(
            kept.into_iter().filter_map(|key| Some((key.to_owned(), old.data.get(key)?.clone()))),
        );
        if draft.fields.contains_key("content") {
            data.retain(|key, _| key != "content_uri" && key != "source");
        }
        data.extend(draft.fields.clone());
        data.shift_remove("superseded_by");
        let (version, next) = (old.version(), old.version().saturating_add(1));
        data.insert("version".to_owned(), next.into());
        data.insert("supersedes".to_owned(), vec![format!("{}@{version}", old.id)].into());

        let (stem, ending) = old.file().rsplit_once('.').unwrap_or((old.file(), "md"));
        let stem = stem.strip_suffix(&format!(".v{version}")).unwrap_or(stem);
        self.prepare(draft, data, Some(old.authority()), &format!("{stem}.v{next}.{ending}"))
    }

    /// Validates `data` and renders it. `previous` is the authority of the version that it
    /// supersedes, and `file` is used unless the draft names one.
    fn prepare(
        &self,
        draft: &ObjectDraft<'_>,
        mut data: Data,
        previous: Option<Authority>,
        file: &str,
    ) -> Result<Prepared> {
        data.insert("updated".to_owned(), Moment::of(draft.now).text.into());
        let written = draft.file.unwrap_or(file);
        let file = uri::path(written, Some(&self.root)).filter(|file| !file.is_empty());
        let file = file.ok_or_else(|| {
            refused(
                format!("`{written}` leads out of the root"),
                "name a file below the manifest's folder",
            )
        })?;

        // A layer's documents have keys that OpenContext lacks, and its decisions need fewer
        // fields. So in a place, only the rest is checked against the standard.
        let is_decision = data.get("type").is_some_and(|kind| kind == Decision::KIND);
        let mut checked = data.clone();
        if self.is_place {
            checked.retain(|key, _| {
                data::keys::<Header>().contains(&key.as_str())
                    && !(is_decision && ["type", "status"].contains(&key.as_str()))
            });
        }
        let (inherited, mut findings) = (
            Inherited { id: String::new(), kind: "document".to_owned(), defaults: [None; 2] },
            Vec::new(),
        );
        let object = Object::new(checked, &inherited, Locator::whole(file.clone()), &mut findings);
        let object = match object {
            Some(object) if findings.is_empty() => object,
            _ => return Err(refusal(&findings)),
        };
        let authority = object.authority();
        if authority <= Authority::Approved
            && previous.is_none_or(|previous| authority < previous)
            && !draft.promotes
        {
            return Err(refused(
                format!("`{}` would become {authority}", object.id),
                "pass `--promote` if that is meant",
            ));
        }
        check_vacant(&self.root, &file)?;
        Ok(Prepared { text: render(&file, data), file, version: object.version(), is_decision })
    }
}

/// Fails if something is at `file` already, or the path to it goes through a symbolic link.
fn check_vacant(root: &Path, file: &str) -> Result<(), Diagnostic> {
    let folder = Folder::open(root);
    let in_the_way =
        match folder.read(file).map_err(|error| Diagnostic::io("read", file, &error))? {
            Found::Missing => return Ok(()),
            Found::File(_) => file.to_owned(),
            Found::Blocked { at, .. } => at,
        };
    Err(Diagnostic::new(Code::InTheWay, format!("`{in_the_way}` is in the way"))
        .in_file(in_the_way)
        .with_hint("move it, or name another file with `--file`"))
}

/// Renders an object as JSON, YAML or Markdown, according to the extension of `file`.
fn render(file: &str, mut data: Data) -> String {
    if name::stem(file, &["json"]).is_some() {
        return format!("{:#}\n", Value::Object(data));
    } else if project::is_data(file) {
        return yaml::to_source(&data);
    }
    let body =
        data.get("content").and_then(Value::as_str).map(|text| format!("\n{}\n", text.trim_end()));
    data.retain(|key, _| key != "content" || body.is_none());
    front_matter::enclose(&yaml::to_string(&data)) + &body.unwrap_or_default()
}
