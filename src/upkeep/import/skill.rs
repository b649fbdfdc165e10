//! Finds skills: every folder with a `SKILL.md`, however deep, with all that lies in it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Find, Left, Proposal,
    survey::Reader,
    walk::{IGNORED, Seen, Step, Unreadable},
};
use crate::{
    base::text::{as_text, name, yaml::lenient},
    build::apply::Lock,
    engines::{
        Target,
        read::{Sort, Translation},
    },
    model::Prose,
};

pub(super) const PAGE: &str = "SKILL.md";

fn is_page(step: &Step) -> bool {
    step.as_ref()
        .is_ok_and(|seen| !seen.is_folder && name::leaf(&seen.path).eq_ignore_ascii_case(PAGE))
}

impl Proposal<'_> {
    pub(super) fn skills(&mut self, reader: Reader<'_>, top: &Seen) {
        for step in self.walker.walk(top, |entries| entries.iter().any(is_page)) {
            let Some(seen) = self.readable(step) else { continue };
            let inside = name::below(&seen.path, &top.path).unwrap_or_default();
            if !seen.is_folder || inside.split('/').any(|part| part.starts_with('.')) {
                self.left.push(Left::other(&seen.path, "it is part of no skill"));
                continue;
            }
            let before = self.warnings.len();
            match self.skill(reader, &seen, &name::composed(inside)) {
                Some(find) => self.finds.push(find),
                None if self.warnings.len() > before
                    && self.lock.file(&name::join(&seen.real, PAGE)).next().is_none() =>
                {
                    self.left.push(Left::item(&seen, None, "one of its files cannot be read"));
                }
                None => {}
            }
        }
    }

    fn skill(&mut self, reader: Reader<'_>, folder: &Seen, inside: &str) -> Option<Find> {
        let page = self.walker.list(folder).into_iter().find(is_page)?;
        let page = self.readable(self.walker.importable(page))?;
        let blob = self.readable(self.walker.read(&page))?;
        let is_owned = self.is_owned(&page, &blob);
        let mut claims = Lock::default();
        self.walker.claim(&page, &blob, &mut claims);

        let mut assets = Vec::new();
        for step in self.walker.walk(folder, |_| false) {
            let is_skipped = step.as_ref().is_err_and(Unreadable::is_skipped);
            let seen = match self.readable(step) {
                None if is_skipped => continue,
                seen => seen?,
            };
            if seen.path == page.path {
                continue;
            }
            let asset = self.readable(self.walker.read(&seen))?;
            if is_owned && !self.is_owned(&seen, &asset) {
                self.left.push(Left::other(
                    &seen.path,
                    "it is in a compiled skill: put it beside that skill's source",
                ));
            }
            self.walker.claim(&seen, &asset, &mut claims);
            assets.push((name::below(&seen.path, &folder.path)?.to_owned(), asset));
        }
        if is_owned {
            return None;
        }

        let text = self.text(&page, &blob)?;
        let (lenient::Head { mut keys, mut raw, comments }, body) = lenient::split(&text);
        let mut item = Translation {
            body: body.to_owned(),
            ..Translation::new(Sort::Skill, name::leaf(inside))
        };
        match keys.get("name").map(|name| {
            name.as_str().map(str::trim).filter(|name| name::check_visible(name).is_ok())
        }) {
            Some(Some(name)) => item.name = name::composed(name).into_owned(),
            Some(None) => {
                item.block
                    .extend(keys.shift_remove_entry("name").filter(|(_, name)| !name.is_null()));
                raw = None;
            }
            None => {}
        }
        if keys.get("description").is_some_and(|text| text.is_null() || text == "") {
            keys.shift_remove("description");
            raw = None;
        }
        let has_description = keys.contains_key("description");
        // Only some engines run the hooks with which a skill guards itself.
        item.is_own = keys.contains_key("hooks");
        item.fields = keys;
        item.set(
            "description",
            (!has_description)
                .then(|| Prose::opening_words(body).unwrap_or_else(|| inside.to_owned())),
        );
        item.set(
            "binary_assets",
            assets.iter().any(|(_, asset)| str::from_utf8(&asset.bytes).is_err()).then_some(true),
        );
        item.set("compile_to", Some(inside).filter(|inside| *inside != item.name));
        Some(Find { comments, raw, assets, ..Find::new(item, reader.sighting(folder, claims)) })
    }

    /// A build puts a skill in the common folder, which would break a path that names its own
    /// folder, and a relative one between it and a neighbour. It would also part a skill from
    /// the ignored files that it needs, such as its `.env`.
    pub(super) fn keep_named_skills_at_home(&mut self) {
        let ignored = self.left.iter().filter(|left| left.reason == IGNORED);
        let with_ignored: BTreeSet<_> =
            ignored.flat_map(|left| name::ancestors(&left.path)).collect();
        let paths = self.finds.iter().flat_map(Find::movable_paths);
        let mut named: BTreeSet<_> =
            paths.filter(|path| with_ignored.contains(path)).map(str::to_owned).collect();
        for find in &self.finds {
            let fields = Value::from(find.item.fields.clone()).to_string();
            let assets = find.assets.iter().filter_map(|(_, asset)| as_text(&asset.bytes));
            for text in assets.chain([find.item.body.as_str(), &fields]) {
                for folder in Target::movable_skill_folders().filter(|folder| text.contains(folder))
                {
                    named.extend(
                        names_after(text, &format!("{folder}/"))
                            .map(|skill| name::join(folder, skill)),
                    );
                }
                for path in find.movable_paths() {
                    let neighbours =
                        names_after(text, "../").map(|other| name::join(name::parent(path), other));
                    for neighbour in
                        neighbours.filter(|path| self.walker.folder.join(path).exists())
                    {
                        named.extend([path.to_owned(), neighbour]);
                    }
                }
            }
        }
        for find in &mut self.finds {
            let is_named =
                |path: &&str| name::ancestors(path).chain([*path]).any(|part| named.contains(part));
            let home = find.movable_paths().find(is_named).map(str::to_owned);
            find.item.set("compile_to", home);
        }
    }
}

impl Find {
    /// The folders at which it was found, if it is a skill that a build would put elsewhere.
    fn movable_paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.sightings.iter().map(|sighting| sighting.seen.path.as_str());
        paths.filter(|path| {
            Target::movable_skill_folders().any(|top| name::below(path, top).is_some())
        })
    }
}

/// The name of a file or a folder after each `start` in `text`.
fn names_after<'a>(text: &'a str, start: &str) -> impl Iterator<Item = &'a str> {
    let names = text
        .split(start)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next());
    names.map(|name| name.trim_end_matches('.')).filter(|name| !name.is_empty())
}
