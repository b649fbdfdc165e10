//! Finds skills: every folder with a `SKILL.md`, at any depth, with all of its files.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Candidate, ImportPlan, Left,
    scan::InputScan,
    walk::{IGNORED, Node, Unreadable, WalkStep, Walker},
};
use crate::{
    base::{
        disk::Blob,
        text::{as_text, name, yaml::lenient},
    },
    build::apply::Lock,
    engines::{
        Target,
        read::{self, Page},
        skills::MANUAL_ONLY,
    },
};

pub(super) const SKILL_FILE: &str = "SKILL.md";

fn is_page(step: &WalkStep) -> bool {
    step.as_ref().is_ok_and(|node| {
        !node.is_folder && name::leaf(&node.path).eq_ignore_ascii_case(SKILL_FILE)
    })
}

impl ImportPlan<'_> {
    pub(super) fn skills(&mut self, scan: InputScan<'_>, top: &Node) {
        for step in self.walker.walk(top, |entries| entries.iter().any(is_page)) {
            let Some(node) = self.readable(step) else { continue };
            let inside = name::below(&node.path, &top.path).unwrap_or_default();
            if !node.is_folder || inside.split('/').any(|part| part.starts_with('.')) {
                self.left.push(Left::other(&node.path, "it is not part of a skill"));
                continue;
            }
            let before = self.warnings.len();
            match self.skill(scan, &node, &name::composed(inside)) {
                Some(candidate) => self.candidates.push(candidate),
                None if self.warnings.len() > before
                    && self.lock.file(&name::join(&node.real, SKILL_FILE)).next().is_none() =>
                {
                    self.left.push(Left::item(&node, None, "one of its files cannot be read"));
                }
                None => {}
            }
        }
    }

    fn skill(&mut self, scan: InputScan<'_>, folder: &Node, inside: &str) -> Option<Candidate> {
        let page = self.walker.list(folder).into_iter().find(is_page)?;
        let page = self.readable(self.walker.importable(page))?;
        let blob = self.readable(self.walker.read_text(&page))?;
        let is_owned = self.is_owned(scan, &page, &blob);
        let mut claims = Lock::default();
        claims.files.extend(Walker::claim(&page, &blob));

        let (mut assets, mut has_link) = (Vec::new(), page.link != folder.link);
        for step in self.walker.walk(folder, |_| false) {
            let is_skipped = step.as_ref().is_err_and(Unreadable::is_skipped);
            let node = match self.readable(step) {
                None if is_skipped => continue,
                node => node?,
            };
            if node.path == page.path {
                continue;
            }
            has_link |= node.link != folder.link;
            let asset = self.readable(self.walker.read(&node))?;
            if is_owned && !self.is_owned(scan, &node, &asset) {
                let source = scan.sources_of_file(&page.real);
                let reason = format!("it was added to a generated skill: move it next to {source}");
                self.left.push(Left::other(&node.path, reason));
            }
            claims.files.extend(Walker::claim(&node, &asset));
            assets.push((name::below(&node.path, &folder.path)?.to_owned(), asset));
        }
        if is_owned {
            return None;
        }

        let text = self.text(&page, &blob)?;
        let (lenient::Head { keys, raw, comments }, body) = lenient::split(&text);
        let mut item = read::skill(Page { name: inside.to_owned(), keys, body: body.to_owned() });
        if has_link {
            self.left.push(Left::item(
                folder,
                None,
                "it holds a symbolic link, which a build would replace",
            ));
            // Its engine must not get another skill of the same name.
            self.switched_off.push((item.kind, item.name));
            return None;
        }
        item.set(
            "binary_assets",
            assets.iter().any(|(_, asset)| str::from_utf8(&asset.bytes).is_err()).then_some(true),
        );
        let limits = |(path, asset): &(String, Blob)| {
            Target::all()
                .any(|it| it.engine().limits_skill(path, as_text(&asset.bytes).unwrap_or_default()))
        };
        item.is_own |= !item.fields.contains_key(MANUAL_ONLY) && assets.iter().any(limits);
        item.set("compile_to", Some(inside).filter(|inside| *inside != item.name));
        Some(Candidate {
            comments,
            raw,
            assets,
            ..Candidate::new(item, scan.occurrence(folder, claims))
        })
    }

    /// Sets `compile_to` on the skills that must stay in their engine's folder.
    ///
    /// A build normally moves a skill to the common folder. That would break a path that names the
    /// old folder, and a relative path between two skills. It would also separate a skill from the
    /// git-ignored files that it needs, such as its `.env`.
    pub(super) fn pin_skills_in_place(&mut self) {
        let ignored = self.left.iter().filter(|left| left.reason == IGNORED);
        let with_ignored: BTreeSet<_> =
            ignored.flat_map(|left| name::ancestors(&left.path)).collect();
        let paths = self.candidates.iter().flat_map(Candidate::movable_paths);
        let mut named: BTreeSet<_> =
            paths.filter(|path| with_ignored.contains(path)).map(str::to_owned).collect();
        for candidate in &self.candidates {
            let fields = Value::from(candidate.item.fields.clone()).to_string();
            let assets = candidate.assets.iter().filter_map(|(_, asset)| as_text(&asset.bytes));
            for text in assets.chain([candidate.item.body.as_str(), &fields]) {
                for folder in Target::movable_skill_folders().filter(|folder| text.contains(folder))
                {
                    named.extend(
                        names_after(text, &format!("{folder}/"))
                            .map(|skill| name::join(folder, skill)),
                    );
                }
                for path in candidate.movable_paths() {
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
        for candidate in &mut self.candidates {
            let is_named =
                |path: &&str| name::ancestors(path).chain([*path]).any(|part| named.contains(part));
            let home = candidate.movable_paths().find(is_named).map(str::to_owned);
            candidate.item.set("compile_to", home);
        }
    }
}

impl Candidate {
    /// The folders in which the candidate was found, if it is a skill that a build would move.
    fn movable_paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.occurrences.iter().map(|occurrence| occurrence.node.path.as_str());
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
