//! Finds the format of a package, and in a marketplace the entry that is meant.

use serde_json::Value;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count, quoted, suggest},
        text::{json, name, yaml::Yaml},
    },
    engines::{
        MARKETPLACE, PACKAGE_FORMATS, marketplace_entries,
        package::{EntryLocation, EntrySource, MarketplaceEntry, PackageFormat},
    },
    layers::{
        load::{files::Files, layer_info},
        manifest::PackageOptions,
        source::Tree,
    },
    model::{LayerId, LayerKind},
};

/// The most entries of a marketplace that a hint lists.
const MAX_LISTED: usize = 30;

pub(super) struct Layout {
    pub format: &'static PackageFormat,
    /// The package's folder in the tree.
    pub top: String,
    /// Null if the package has none.
    pub manifest: Value,
    /// The file in the tree that holds the manifest.
    pub manifest_path: String,
}

/// What `add` needs to know of a repository before it can write the manifest.
#[derive(Debug, Default)]
pub(crate) struct Identity {
    /// The name that the package gives itself.
    pub name: Option<String>,
    /// The entry of the marketplace, if it is one.
    pub entry: Option<String>,
    /// Where the entry is if it is in another repository, and the skills to which it is limited.
    pub elsewhere: Option<(EntrySource, Vec<String>)>,
}

pub(crate) fn identify(tree: &Tree, plugin: Option<&str>) -> Result<Identity> {
    let info = layer_info(tree, "", &LayerId::named(LayerKind::Package, ""));
    let files = Files::new(tree, "", &info);
    let options = PackageOptions { plugin: plugin.map(str::to_owned), ..PackageOptions::default() };
    let (format, manifest) = detect(&files, &options)?;
    if format.manifest != MARKETPLACE {
        return Ok(Identity {
            name: manifest["name"].as_str().map(str::to_owned),
            ..Identity::default()
        });
    }
    let entry = entry(&files, &manifest, plugin)?;
    let (name, skills) = (Some(entry.name.to_owned()), entry.chosen_skills());
    let elsewhere =
        if let EntryLocation::Git(source) = entry.location { Some((source, skills)) } else { None };
    Ok(Identity { entry: name.clone(), name, elsewhere })
}

impl Layout {
    pub fn find(files: &Files<'_>, options: &PackageOptions) -> Result<Self, Diagnostic> {
        let (format, manifest) = detect(files, options)?;
        let manifest_path = format.manifest.to_owned();
        if format.manifest != MARKETPLACE {
            return Ok(Self { format, top: String::new(), manifest, manifest_path });
        }
        let entry = entry(files, &manifest, options.plugin.as_deref())?;
        let refuse = |problem: &str, hint: &str| {
            let message = format!("the plugin `{}` {problem}", entry.name);
            Diagnostic::new(Code::Unsupported, message)
                .in_file(files.origin_at(MARKETPLACE))
                .with_hint(hint)
        };
        let top = match &entry.location {
            EntryLocation::Folder(path) => name::resolve("", path).ok_or_else(|| {
                refuse("is outside its marketplace", "tell the marketplace's owner")
            })?,
            EntryLocation::Git(_) => {
                let hint =
                    "remove it from the manifest; `agent-ctx add --plugin` pins that repository";
                return Err(refuse("is in another repository", hint));
            }
            EntryLocation::Other(kind) => {
                let problem = format!("comes from `{kind}`, which cannot be pinned to a commit");
                return Err(refuse(&problem, "add the plugin's git repository instead"));
            }
        };
        let own =
            parsed(files, &name::join(&top, PACKAGE_FORMATS[0].manifest))?.unwrap_or_default();
        Ok(Self { format, manifest: entry.manifest(&own, top.is_empty()), top, manifest_path })
    }

    /// The path in the tree of `written`, unless that leaves the package.
    pub fn inside(&self, written: &str) -> Option<String> {
        Some(name::join(&self.top, &name::resolve("", written)?))
    }
}

/// The first format that fits, and the package's manifest in it.
fn detect(
    files: &Files<'_>,
    options: &PackageOptions,
) -> Result<(&'static PackageFormat, Value), Diagnostic> {
    let is_wanted = |format: &&PackageFormat| match (&options.plugin, options.format) {
        (Some(_), _) => format.manifest == MARKETPLACE,
        (None, wanted) => wanted.is_none_or(|name| name == format.name),
    };
    for format in PACKAGE_FORMATS.iter().filter(is_wanted) {
        match parsed(files, format.manifest)? {
            Some(manifest) if (format.accepts)(&manifest) || options.format.is_some() => {
                return Ok((format, manifest));
            }
            None if format.manifest.is_empty()
                || (options.format.is_some() && format.manifest != MARKETPLACE) =>
            {
                return Ok((format, Value::Null));
            }
            _ => {}
        }
    }
    let error = Diagnostic::new(Code::MissingFile, "this repository is no marketplace");
    Err(error
        .in_file(files.origin_at(MARKETPLACE))
        .with_hint("leave out `plugin`, or correct `subdir`"))
}

fn parsed(files: &Files<'_>, path: &str) -> Result<Option<Value>, Diagnostic> {
    let entry = if path.is_empty() { None } else { files.find(path)? };
    let Some(file) = entry.map(|entry| files.text(&entry)).transpose()? else { return Ok(None) };
    let is_json = name::stem(path, &["json"]).is_some();
    let value = if is_json { json::parse(&file)? } else { Yaml::parse(&file)?.to_json() };
    Ok(Some(if value.is_object() { value } else { Value::Null }))
}

/// The entry called `wanted`, or the only one.
fn entry<'a>(
    files: &Files<'_>,
    marketplace: &'a Value,
    wanted: Option<&str>,
) -> Result<MarketplaceEntry<'a>, Diagnostic> {
    let mut entries = marketplace_entries(marketplace);
    let names: Vec<_> = entries.iter().map(|entry| entry.name).collect();
    let only = (names.len() == 1).then_some(0);
    if let Some(at) = wanted.map_or(only, |wanted| names.iter().position(|name| *name == wanted)) {
        return Ok(entries.swap_remove(at));
    }
    let error = if let Some(wanted) = wanted {
        Diagnostic::new(Code::NotFound, format!("the marketplace has no plugin `{wanted}`"))
            .with_hint(suggest(wanted, &names))
    } else {
        let more = if names.len() > MAX_LISTED { ", and more" } else { "" };
        let hint =
            format!("choose one with `--plugin`: {}{more}", quoted(names.iter().take(MAX_LISTED)));
        Diagnostic::new(
            Code::MissingKey,
            format!("this marketplace has {}", count(names.len(), "plugin")),
        )
        .with_hint(hint)
    };
    Err(error.in_file(files.origin_at(MARKETPLACE)))
}
