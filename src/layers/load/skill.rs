//! Skills, in either layout: `skill.yaml`, `body.md` and `files/`, or `SKILL.md` among its assets.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::{conflict, prose},
    files::{Entry, Files, Listing},
    item::{self, ToolKeys},
    project,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Error, Location},
        text::{
            TextFile, as_text,
            data::{Spanned, Text},
            front_matter,
            front_matter::Block,
            line_breaks, name,
            yaml::Yaml,
        },
    },
    engines::Target,
    model::{
        Asset, Content, Item, Origin, Prose, Skill,
        opencontext::{Dialect, Label},
    },
};

pub(super) const PAGE: &str = "SKILL.md";
const LAYOUTS: &str = "a skill is a folder with `skill.yaml` and `body.md`, or with `SKILL.md`";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SkillKeys {
    /// What it does, and when to use it
    description: Spanned<Text>,
    /// Allows assets that are not text
    binary_assets: Option<bool>,
    /// Its folder below an engine's skills
    compile_to: Option<Spanned<String>>,
}

pub(super) fn load(
    files: &Files<'_>,
    folder: &Entry,
    found: &mut Diagnostics,
) -> Option<Item<Skill>> {
    let Some(listing) = found.keep(files.list(folder))? else {
        if !folder.is_readme() {
            let message = format!("`{}` is not compiled", folder.path);
            found.push(files.diagnostic(folder, Code::IgnoredFile, message).with_hint(LAYOUTS));
        }
        return None;
    };
    let loader = Loader { files, folder, listing: &listing };
    let (code, message) =
        match (listing.named(&["skill.yaml", "skill.yml"], found), listing.named(&[PAGE], found)) {
            (Some(fields), None) => return loader.split_layout(fields, found),
            (None, Some(page)) => return loader.page_layout(page, found),
            (Some(_), Some(_)) => (Code::NameClash, "has both `skill.yaml` and `SKILL.md`"),
            // Git keeps no empty folder, so a clone would not have this one.
            (None, None) if files.walk(listing.visible().cloned(), found).is_empty() => {
                return None;
            }
            (None, None) => (Code::MissingFile, "has neither `skill.yaml` nor `SKILL.md`"),
        };
    let message = format!("skill `{}` {message}", folder.name);
    found.push(files.diagnostic(folder, code, message).with_hint(LAYOUTS));
    None
}

/// Splits `compile_to` into an engine's skills folder, if it starts with one, and the skill's own
/// folder.
fn destination(
    yaml: &Yaml<'_>,
    written: &Spanned<String>,
) -> Option<(Option<&'static str>, String)> {
    let text = &written.value;
    let (home, path) =
        Target::skill_folders().find_map(|home| Some((home, name::below(text, home)?))).unzip();
    Some((home, item::portable_path(yaml, written, path.unwrap_or(text))?))
}

/// The label of one file of a skill, if it is a restriction. It then applies to the whole skill.
fn restriction(origin: &Origin, text: &str) -> Result<Option<Label>, Error> {
    let is_data = project::is_data(&origin.path);
    let fields = match front_matter::find(text) {
        _ if is_data => text,
        Block::Closed(inside, _) => &text[inside],
        Block::Absent | Block::Unclosed(_) => "",
    };
    // Look for a restricting word first. Most files have none and need not be parsed, and other
    // tools use a label's keys for other things.
    let signs = ["confidential", "restricted", "untrusted", "permissions"];
    let fields = fields.to_ascii_lowercase();
    if !signs.iter().any(|word| fields.contains(word)) {
        return Ok(None);
    }
    let file = TextFile::decode(origin.to_string(), text.into())?;
    Ok(Some(Label::of_file(&file, is_data)?).filter(Label::restricts))
}

pub(super) struct Loader<'a> {
    pub files: &'a Files<'a>,
    pub folder: &'a Entry,
    pub listing: &'a Listing,
}

impl Loader<'_> {
    fn split_layout(&self, entry: &Entry, found: &mut Diagnostics) -> Option<Item<Skill>> {
        let body_entry = self.listing.named(&["body.md"], found);
        let assets_entry = self.listing.named(&["files"], found);
        let used = [Some(entry), body_entry, assets_entry];
        let strays = self
            .listing
            .visible()
            .filter(|other| !used.iter().flatten().any(|u| u.name == other.name));
        for stray in self.files.walk(strays.filter(|stray| !stray.is_readme()).cloned(), found) {
            let message = format!("`{}` is not compiled", stray.path);
            let hint = "beside `skill.yaml`, a skill's assets go in `files/`";
            found.push(self.files.diagnostic(&stray, Code::IgnoredFile, message).with_hint(hint));
        }

        let body = self.body(body_entry, found);
        let assets =
            assets_entry.map(|assets| self.files.list_if_folder(assets, found)).unwrap_or_default();
        let root = assets_entry.unwrap_or(self.folder);
        let file = found.keep(self.files.text(entry))?;
        let yaml = found.keep(Yaml::parse(&file))?;
        self.assemble(entry, yaml, body, (root, assets.all()), found)
    }

    fn body(&self, entry: Option<&Entry>, found: &mut Diagnostics) -> Option<Prose> {
        let Some(entry) = entry else {
            let message = format!("skill `{}` has no `body.md`", self.folder.name);
            let file = format!("{}/body.md", self.files.origin(self.folder));
            let hint = "write the skill's instructions in `body.md`, beside `skill.yaml`";
            found.push(Diagnostic::new(Code::MissingFile, message).in_file(file).with_hint(hint));
            return None;
        };
        let file = found.keep(self.files.text(entry))?;
        Some(prose(&file, &front_matter::Page::whole(&file), self.files.origin(entry)))
    }

    fn page_layout(&self, entry: &Entry, found: &mut Diagnostics) -> Option<Item<Skill>> {
        let file = front_matter::with_free_text(found.keep(self.files.text(entry))?);
        let page = found.keep(front_matter::split(&file))?;
        let body = prose(&file, &page, self.files.origin(entry));
        let assets = self.listing.all().filter(|other| other.name != entry.name);
        self.assemble(entry, page.front_matter, Some(body), (self.folder, assets), found)
    }

    /// Builds a skill from its fields, its body, and the `entries` of its assets folder `root`.
    pub fn assemble<'e>(
        &self,
        entry: &Entry,
        yaml: Yaml<'_>,
        body: Option<Prose>,
        (root, entries): (&Entry, impl Iterator<Item = &'e Entry>),
        found: &mut Diagnostics,
    ) -> Option<Item<Skill>> {
        let origin = self.files.origin(entry);
        found.extend(body.as_ref().and_then(conflict));
        let item = yaml.fields().and_then(|mut fields| {
            let name = item::name(&mut fields, &self.folder.name, found);
            let keys = fields.read::<SkillKeys>();
            let tools: ToolKeys = fields.read().unwrap_or_default();
            let (targeting, is_locked) =
                (item::targeting(&mut fields), item::is_locked(&mut fields));
            // The label stays among the keys that go to `SKILL.md`.
            let (label, is_draft) = item::label_and_status(&mut fields.clone(), Dialect::Shared);
            let extra = item::unread(fields, Code::UnsupportedKey);
            let keys = keys?;
            let (home, compile_to) = keys.compile_to.and_then(|it| destination(&yaml, &it)).unzip();
            let assets = self.assets(root, entries, keys.binary_assets == Some(true), found);
            let body = body?;
            let texts =
                assets.iter().filter_map(|it| Some((&it.origin, as_text(&it.content.bytes)?)));
            let label = texts
                .chain([(&body.origin, body.text.as_str())])
                .filter_map(|(origin, text)| found.keep(restriction(origin, text))?)
                .fold(label, |label, other| label.stricter(&other));
            let spec = Skill {
                description: yaml.sentence(&keys.description).trim().to_owned(),
                allowed_tools: tools.allowed_tools.map(|tools| tools.0),
                disallowed_tools: tools.disallowed_tools.map(|tools| tools.0),
                extra,
                body,
                assets,
                compile_to,
                home: home.flatten(),
            };
            Some(Item { targeting, label, is_draft, is_locked, ..Item::new(name?, origin, spec) })
        });
        found.extend(yaml.into_diagnostics());
        item
    }

    fn assets<'e>(
        &self,
        root: &Entry,
        entries: impl Iterator<Item = &'e Entry>,
        allow_binary: bool,
        found: &mut Diagnostics,
    ) -> Vec<Asset> {
        let entries = self.files.walk(entries.cloned(), found);
        let paths =
            entries.iter().filter_map(|entry| Some((entry, name::below(&entry.path, &root.path)?)));
        let mut spellings = HashMap::from([(name::folded(PAGE), PAGE)]);
        let assets = paths.filter_map(|(entry, path)| {
            for part in name::ancestors(path).chain([path]) {
                let other = *spellings.entry(name::folded(part)).or_insert(part);
                if other != part || part == PAGE {
                    let message = format!("`{part}` and `{other}` would be one file in the compiled skill");
                    let hint = "rename one: macOS and Windows ignore letter case, and `SKILL.md` is generated";
                    found.push(self.files.diagnostic(entry, Code::NameClash, message).with_hint(hint));
                    return None;
                }
            }
            let asset = found.keep(asset(self.files, entry, path))?;
 if !allow_binary {
 found.keep(self.refuse_binary(&asset))?;
 }
 Some(asset)
        });
        assets.collect()
    }

    fn refuse_binary(&self, asset: &Asset) -> Result<(), Diagnostic> {
        let bytes = &asset.content.bytes;
        let Err(error) = str::from_utf8(bytes) else { return Ok(()) };
        let message =
            format!("asset `{}` of skill `{}` is not UTF-8 text", asset.path, self.folder.name);
        Err(Diagnostic::new(Code::BinaryAsset, message)
            .at(Location::line(&asset.origin, line_breaks(&bytes[..error.valid_up_to()]) + 1))
            .with_hint("if it belongs in every repository, give the skill `binary_assets: true`"))
    }
}

/// Reads a file that is delivered as it is, at `path` in its folder.
pub(super) fn asset(files: &Files<'_>, entry: &Entry, path: &str) -> Result<Asset, Diagnostic> {
    for part in path.split('/') {
        name::check(part).map_err(|why| {
            let message = format!("`{part}` cannot be the name of an asset: {why}");
            files.diagnostic(entry, Code::InvalidName, message).with_hint(name::ADVICE)
        })?;
    }
    let blob = files.read(entry)?;
    Ok(Asset {
        path: path.to_owned(),
        origin: files.origin(entry),
        content: Content::new(blob.bytes),
        executable: blob.executable,
        real_path: files.real_path(entry),
    })
}
