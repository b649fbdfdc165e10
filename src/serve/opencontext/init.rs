//! `context init`: writes a starter OpenContext project, which passes the strictest validation.

use std::path::Path;

use jiff::Timestamp;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{self, FolderLock, Found, Transaction},
        settings::Settings,
        text::{filled, markdown::inert, name, yaml},
    },
    build::apply::backup,
    model::opencontext::{Moment, Namespace},
};

macro_rules! starter {
    ($($file:literal),*) => {
        [$(($file, include_str!(concat!("../../../templates/opencontext/", $file)))),*]
    };
}

const FILES: [(&str, &str); 8] = starter![
    "opencontext.yaml",
    "README.md",
    "context/mission.md",
    "context/organization.md",
    "context/glossary.md",
    "context/policies/refunds.md",
    "context/sops/refund.md",
    "context/decisions/adopt-opencontext.md"
];

#[derive(Debug)]
pub(crate) struct InitRequest<'a> {
    pub directory: &'a Path,
    pub id: Option<&'a str>,
    pub name: Option<&'a str>,
    /// Whether to replace existing files, after saving a copy of each.
    pub force: bool,
    pub now: Timestamp,
}

#[derive(Debug)]
pub(crate) struct InitReport {
    /// Each file, and whether it was written.
    pub files: Vec<(String, bool)>,
    /// A note for each replaced file, which says where its copy is.
    pub notes: Vec<Diagnostic>,
}

pub(crate) fn init(request: &InitRequest<'_>, settings: &Settings) -> Result<InitReport> {
    let root = std::path::absolute(request.directory)
        .map_err(|error| Diagnostic::io("open", request.directory.display(), &error))?;
    let root = disk::real_path(&root).unwrap_or(root);
    let folder_name =
        name::slug(&root.file_name().unwrap_or_default().to_string_lossy()).replace('_', "-");
    let id = match request.id {
        Some(id) => Namespace::try_from(id.to_owned())
            .map_err(|why| {
                Diagnostic::new(Code::InvalidValue, format!("`{id}` cannot be the id"))
                    .with_hint(why)
            })?
            .to_string(),
        None => Namespace::try_from(folder_name)
            .map_or_else(|_| "context".to_owned(), |id| id.to_string()),
    };
    let title = request.name.map(str::trim).filter(|title| !title.is_empty()).unwrap_or(&id);
    let now = Moment::of(request.now).text;
    let values = [
        ("now", now.clone()),
        ("id", yaml::scalar(&id)),
        ("name", yaml::scalar(title)),
        ("title", inert(title)),
    ];

    let lock = FolderLock::create(&root, "", |waiting| settings.announce(waiting))?;
    let folder = lock.folder();
    // The decision's file name starts with a date. Reuse the name from an earlier run, so that a
    // run on another day does not add a second decision.
    let earlier = folder
        .list("context/decisions")
        .unwrap_or_default()
        .into_iter()
        .filter_map(|(file, _)| file.into_string().ok());
    let decision = earlier
        .filter(|file| file.ends_with("-adopt-opencontext.md"))
        .min()
        .unwrap_or_else(|| format!("{}-adopt-opencontext.md", &now[.."YYYY-MM-DD".len()]));
    let (mut files, mut writes, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for (file, template) in FILES {
        let file = file.replace("adopt-opencontext.md", &decision);
        let old = match folder.read(&file).map_err(|error| Diagnostic::io("read", &file, &error))? {
            Found::Missing => None,
            Found::File(blob) if request.force => {
                notes.push(backup::save(settings, &root, &file, &file, &blob.bytes)?);
                Some(blob.bytes)
            }
            Found::File(_) | Found::Blocked { .. } => {
                files.push((file, false));
                continue;
            }
        };
        files.push((file.clone(), true));
        writes.push((file, old, filled(template, &values)));
    }
    let mut transaction = Transaction::new(&lock);
    for (file, old, text) in &writes {
        transaction.write(file, old.as_deref(), text.as_bytes());
    }
    transaction.commit()?;
    Ok(InitReport { files, notes })
}
