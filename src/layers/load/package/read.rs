//! Turns the parts of a package into items, through the engines' readers and the layer's loaders.

use std::{collections::HashSet, sync::Arc};

use indexmap::IndexSet;
use serde_json::Value;

use super::{Contents, broken, choose::Inspect, is_grant, layout::Layout};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Severity, quoted},
        text::{
            Named, TextFile, front_matter, json, line_breaks, name, toml,
            yaml::{Fields, Yaml, lenient},
        },
    },
    engines::{
        Target, notice,
        package::Part,
        read::{ItemKind, Keys, Page, Reading, Setting, Translation, without_ending},
    },
    layers::{
        load::{
            self, command, document,
            files::{Entry, Files, Listing},
            hook, permissions, server, subagent, with_keys, yaml_item,
        },
        manifest::PackageOptions,
    },
    model::{
        Delivery, Document, DropReason, Dropped, Item, ItemPattern, LayerId, Origin, Permissions,
        Prose, Tool, Verdict, derived_id,
    },
};

/// Each item that a package has, loaded or not, under the name by which `only` chooses it.
pub(super) type Seen = IndexSet<(&'static str, String)>;

pub(super) struct Reader<'a> {
    pub files: &'a Files<'a>,
    pub layout: &'a Layout,
    pub id: &'a LayerId,
    pub contents: Contents,
    pub found: &'a mut Diagnostics,
    /// The files and folders that have been read. A manifest may name a default one again.
    pub visited: HashSet<String>,
    options: &'a PackageOptions,
    seen: Seen,
}

impl<'a> Reader<'a> {
    pub fn new(
        files: &'a Files<'a>,
        layout: &'a Layout,
        options: &'a PackageOptions,
        id: &'a LayerId,
        found: &'a mut Diagnostics,
    ) -> Self {
        let (contents, visited, seen) = Default::default();
        Self { files, layout, id, contents, found, visited, options, seen }
    }

    pub fn read(mut self) -> (Contents, Seen) {
        let manifest = self.files.origin_at(&self.layout.manifest_path);
        for part in (self.layout.format.parts)(&self.layout.manifest) {
            match part {
                Part::Skills(path) => self.skills_at(&path),
                Part::SkillsAnywhere => self.skills_anywhere(),
                Part::Pages(owner, path, ending, read) => self.pages(owner, &path, ending, read),
                Part::Settings(owner, path, read) => self.settings_files(owner, &path, read),
                Part::Inline(owner, settings) => self.settings(owner, &manifest, settings),
                Part::Context(path) => self.context(&path),
                Part::Layer(has_prose) => self.layer_folders(has_prose),
                Part::UnreadPath(path, what) => {
                    if let Some(entry) = self.find(path) {
                        self.note(
                            &self.files.origin(&entry),
                            &format!("`{path}`, which holds {what},"),
                        );
                    }
                }
                Part::UnreadKey(what) => self.note(&manifest, &what),
            }
        }
        if self.seen.is_empty() {
            self.skills_at("");
        }
        (self.contents, self.seen)
    }

    /// Whether a build wrote `file` into a folder that is also read as a source of the place.
    pub fn is_artifact(&self, file: &TextFile) -> bool {
        self.id.is_repo() && file.text.lines().any(notice::is_notice)
    }

    fn note(&mut self, origin: &Origin, what: &str) {
        let message =
            format!("{what} is left out of `{}`, as agent-ctx has no such thing", self.id.label);
        self.found.push(Diagnostic::new(Code::LeftOut, message).in_file(origin));
    }

    /// Reports each error that `step` meets as a part that is left out.
    pub fn tolerating<T>(&mut self, what: &str, step: impl FnOnce(&mut Diagnostics) -> T) -> T {
        let mut own = Diagnostics::default();
        let result = step(&mut own);
        let tolerated =
            |it: Diagnostic| if it.severity() == Severity::Error { broken(what, &it) } else { it };
        self.found.extend(own.into_iter().map(tolerated));
        result
    }

    /// The file or folder at `path` in the package.
    pub fn find(&mut self, path: &str) -> Option<Entry> {
        let (files, layout) = (self.files, self.layout);
        let leaves = || {
            Diagnostic::new(Code::PathTraversal, "it is outside the package")
                .in_file(files.origin_at(&layout.manifest_path))
        };
        let entry = layout.inside(path).ok_or_else(leaves).and_then(|path| files.find(&path));
        self.tolerating(&format!("`{path}`"), |found| found.keep(entry))?
    }

    pub fn list(&mut self, folder: &Entry) -> Listing {
        let files = self.files;
        self.tolerating(&format!("`{}`", folder.path), |found| files.list_if_folder(folder, found))
    }

    /// Loads one item, unless `only` leaves it out. An error leaves out that item alone.
    pub fn take<T: Inspect>(
        &mut self,
        name: &str,
        origin: &Origin,
        load: impl FnOnce(&mut Diagnostics) -> Option<Item<T>>,
    ) -> Option<Item<T>> {
        let kind = ItemPattern::kind_of::<T>();
        let what = format!("{} `{name}`", T::NOUN);
        let is_new = self.seen.insert((kind, name::folded(name).into_owned()));
        let is_taken = |only: &Vec<ItemPattern>| only.iter().any(|it| it.matches(kind, name));
        if !self.options.only.as_ref().is_none_or(is_taken) {
            let (name, origin, why) =
                (name.to_owned(), origin.clone(), DropReason::Excluded("only"));
            self.contents.left_out.push(Dropped {
                kind: T::NOUN,
                name,
                origin,
                is_locked: false,
                why,
            });
            return None;
        }
        if !is_new {
            let message =
                format!("this {what} is left out, as the package has another of that name");
            self.found.push(Diagnostic::new(Code::LeftOut, message).in_file(origin));
            return None;
        }
        let mut own = Diagnostics::default();
        let item = load(&mut own);
        own.extend(item.as_ref().and_then(super::choose::objection));
        let (errors, others): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|it| it.severity() == Severity::Error);
        if let Some(error) = errors.first() {
            self.found.push(broken(&what, error));
            return None;
        }
        self.found.extend(others);
        item
    }

    /// The files with `ending` at or below `path` that have not been read, each with its name there.
    fn files_at(&mut self, path: &str, ending: &str) -> Vec<(String, Entry)> {
        let Some(top) = self.find(path) else { return Vec::new() };
        let files = self.files;
        let entries =
            self.tolerating("a file", |found| files.walk([top.clone()].into_iter(), found));
        let named = |entry: Entry| {
            let inside = name::below(&entry.path, &top.path).unwrap_or(&entry.name);
            let is_hidden =
                entry.path != top.path && inside.split('/').any(|part| part.starts_with('.'));
            let stem = without_ending(inside, ending)?.to_owned();
            (!is_hidden && !entry.is_readme()).then_some((stem, entry))
        };
        entries.into_iter().filter_map(named).collect()
    }

    pub fn text(&mut self, entry: &Entry) -> Option<TextFile> {
        let text = self.files.text(entry);
        self.tolerating(&format!("`{}`", entry.path), |found| found.keep(text))
    }

    pub fn pages(&mut self, owner: Target, path: &str, ending: &str, read: fn(Page) -> Reading) {
        for (name, entry) in self.files_at(path, ending) {
            let file =
                if self.visited.insert(entry.path.clone()) { self.text(&entry) } else { None };
            let Some(file) = file.filter(|file| !self.is_artifact(file)) else { continue };
            let origin = self.files.origin(&entry);
            let page = if ending == ".toml" {
                toml::parse(&file).map(|(keys, _)| Page { name, keys, body: String::new() })
            } else {
                let (head, body) = lenient::split(&file.text);
                Ok(Page { name, keys: head.keys, body: body.to_owned() })
            };
            let unusable = |why| Diagnostic::new(Code::InvalidValue, why).in_file(&origin);
            let reading =
                page.and_then(|page| self.translate(page, read, &origin).map_err(unusable));
            if let Some(item) =
                self.tolerating(&format!("`{}`", entry.path), |found| found.keep(reading))
            {
                let body = prose(&file, &item.body, origin);
                self.page(owner, &entry, &item, body);
            }
        }
    }

    /// Reads `page`. A package's subagent loses the keys that run or grant something, with `trust`
    /// too, as it does when its own engine loads it from a plugin.
    fn translate(&mut self, mut page: Page, read: fn(Page) -> Reading, origin: &Origin) -> Reading {
        let granting: Vec<_> = page.keys.keys().filter(|key| is_grant(key)).cloned().collect();
        let limits = page.keys.get("permissionMode").is_some_and(|mode| mode == "plan");
        if self.id.is_repo() || granting.is_empty() || limits {
            return read(page);
        }
        let whole = read(Page {
            name: page.name.clone(),
            keys: page.keys.clone(),
            body: page.body.clone(),
        })?;
        if whole.kind != ItemKind::Subagent {
            return Ok(whole);
        }
        let message = format!(
            "{} of subagent `{}` is left out, as a package's subagent cannot have that",
            quoted(&granting),
            whole.name
        );
        self.found.push(Diagnostic::new(Code::LeftOut, message).in_file(origin));
        page.keys.retain(|key, _| !is_grant(key));
        read(page)
    }

    fn page(&mut self, owner: Target, entry: &Entry, item: &Translation, body: Prose) {
        let (mut keys, origin, name) = (item.source_keys(owner), body.origin.clone(), &item.name);
        keys.shift_remove("compile_to");
        if item.is_own && !self.id.is_repo() && item.kind != ItemKind::Document {
            let message =
                format!("`{name}` reaches {} alone, as it depends on that engine", owner.title);
            self.found.push(Diagnostic::new(Code::LeftOut, message).in_file(&origin));
        }
        match item.kind {
            ItemKind::Command => {
                let command = self.take(name, &origin, |found| {
                    found.keep(portable(name, &origin))?;
                    with_keys(&keys, &origin, found, |file, found| {
                        command::assemble(found.keep(Yaml::parse(file))?, body, name, found)
                    })
                });
                self.contents.commands.extend(command);
            }
            ItemKind::Subagent => {
                keys.insert("prompt".to_owned(), body.text.into());
                let subagent = self.yaml_item(name, &keys, &origin, subagent::read);
                self.contents.subagents.extend(subagent);
            }
            _ if self.id.is_repo() && item.is_own => self.document(entry, name, keys, body),
            _ => self.document(entry, name, item.fields.clone(), body),
        }
    }

    fn yaml_item<T: Inspect>(
        &mut self,
        name: &str,
        keys: &Keys,
        origin: &Origin,
        read: fn(&mut Fields<'_>) -> Option<T>,
    ) -> Option<Item<T>> {
        self.take(name, origin, |found| {
            with_keys(keys, origin, found, |file, found| {
                yaml_item(file, name, origin.clone(), found, read)
            })
        })
    }

    fn document(&mut self, entry: &Entry, name: &str, mut keys: Keys, body: Prose) {
        if !keys.contains_key("paths") {
            keys.entry("delivery").or_insert_with(|| Delivery::Always.name().into());
        }
        let (files, origin) = (self.files, body.origin.clone());
        let id = derived_id(&name::join(
            if self.id.is_repo() { "" } else { self.id.name() },
            &format!("{name}.md"),
        ));
        let document = self.take::<Document>(&id, &origin, |found| {
            with_keys(&keys, &origin, found, |file, found| {
                let page =
                    TextFile { name: file.name.clone(), text: front_matter::enclose(&file.text) };
                document::load_text(files, None, entry, None, page, found)
            })
            .map(|item| Item { spec: Document { id: id.clone(), body, ..item.spec }, ..item })
        });
        self.contents.documents.extend(document);
    }

    pub fn context(&mut self, path: &str) {
        let Some(entry) = self.find(path) else { return };
        let Some(file) = self.text(&entry) else { return };
        let body = prose(&file, lenient::split(&file.text).1, self.files.origin(&entry));
        self.document(&entry, "context", Keys::new(), body);
    }

    fn settings_files(&mut self, owner: Target, path: &str, read: fn(&Value) -> Vec<Setting>) {
        for (_, entry) in self.files_at(path, ".json") {
            let is_new = self.visited.insert(format!("{}:{}", owner.name, entry.path));
            let Some(file) = is_new.then(|| self.text(&entry)).flatten() else { continue };
            let root = self
                .tolerating(&format!("`{}`", entry.path), |found| found.keep(json::parse(&file)));
            self.settings(
                owner,
                &self.files.origin(&entry),
                root.as_ref().map(read).unwrap_or_default(),
            );
        }
    }

    fn settings(&mut self, owner: Target, origin: &Origin, settings: Vec<Setting>) {
        let mut rules = Vec::new();
        for Setting { slot, reading, .. } in settings {
            let reading =
                reading.map_err(|why| Diagnostic::new(Code::Unsupported, why).in_file(origin));
            let Some(item) =
                self.tolerating(&format!("`{}`", slot.outline()), |found| found.keep(reading))
            else {
                continue;
            };
            let keys = item.source_keys(owner);
            match item.kind {
                ItemKind::Server => {
                    let server = self.yaml_item(&item.name, &keys, origin, server::read);
                    self.contents.servers.extend(server);
                }
                ItemKind::Hook => {
                    // A hook has no name of its own, so it gets one that no other layer has.
                    let stem = format!("{}-{}", self.id.name(), item.name);
                    let mut names = (1..usize::MAX)
                        .map(|at| if at == 1 { stem.clone() } else { format!("{stem}-{at}") });
                    let name = names
                        .find(|name| !self.seen.contains(&("hooks", name.clone())))
                        .unwrap_or_default();
                    let hook = self.yaml_item(&name, &keys, origin, hook::read);
                    self.contents.hooks.extend(hook);
                }
                _ => rules.extend(item.fields.iter().filter_map(|(verdict, tool)| {
                    Some((Verdict::named(verdict)?, Tool::new(tool.as_str()?), None))
                })),
            }
        }
        if !rules.is_empty() {
            self.contents.permissions.push(Item::new(
                "permissions".to_owned(),
                origin.clone(),
                Permissions { rules },
            ));
        }
    }

    /// Reads the folders and files that only a layer has. With `has_prose`, its root Markdown too.
    fn layer_folders(&mut self, has_prose: bool) {
        let (files, top) = (self.files, self.list(&self.files.root()));
        // Restrictions always hold, so a file of them that cannot be read stops the build.
        let permissions = permissions::load(files, &top, self.found).and_then(Arc::into_inner);
        self.contents.permissions.extend(permissions);

        let subagents = self.items_in("subagents", subagent::ENDINGS, |entry, found| {
            subagent::load(files, entry, found)
        });
        self.contents.subagents.extend(subagents);
        let servers = self.items_in("mcp", load::YAML, |entry, found| {
            load::yaml_file(files, entry, found, server::read)
        });
        self.contents.servers.extend(servers);
        let hooks = self.items_in("hooks", load::YAML, |entry, found| {
            load::yaml_file(files, entry, found, hook::read)
        });
        self.contents.hooks.extend(hooks);

        let is_prose = |entry: &&Entry| {
            has_prose && document::is_document(&entry.name) && !files.is_folder(entry)
        };
        let library = self.files_at("library", ".md").into_iter();
        let at_top =
            top.visible().filter(is_prose).map(|entry| (entry.name.clone(), entry.clone()));
        for (path, entry) in at_top.chain(library.map(|(stem, entry)| (stem + ".md", entry))) {
            let document = self.take(&derived_id(&path), &files.origin(&entry), |found| {
                let file = found.keep(files.text(&entry))?;
                document::load_text(files, None, &entry, None, file, found)
            });
            self.contents.documents.extend(document);
        }
    }

    /// The items of a layer's `folder`, which has a file with one of `endings` for each.
    fn items_in<T: Inspect>(
        &mut self,
        folder: &str,
        endings: &[&str],
        load: impl Fn(&Entry, &mut Diagnostics) -> Option<Item<T>>,
    ) -> Vec<Item<T>> {
        let listing = self.find(folder).map(|folder| self.list(&folder)).unwrap_or_default();
        let entries = listing.visible().filter(|entry| !entry.is_readme());
        let take = |entry: &Entry| {
            self.take(name::stem(&entry.name, endings)?, &self.files.origin(entry), |found| {
                load(entry, found)
            })
        };
        entries.filter_map(take).collect()
    }
}

/// `body`, which `file` holds, with the line on which it starts there.
pub(super) fn prose(file: &TextFile, body: &str, origin: Origin) -> Prose {
    let start = file.text.rfind(body).unwrap_or_default();
    Prose { text: body.to_owned(), origin, first_line: line_breaks(&file.text[..start]) + 1 }
}

fn portable(path: &str, origin: &Origin) -> Result<(), Diagnostic> {
    path.split('/').try_for_each(name::check_visible).map_err(|why| {
        Diagnostic::new(Code::InvalidName, format!("`{path}` cannot be a name: {why}"))
            .in_file(origin)
    })
}
