//! Finds and reads the skills of a package.

use super::read::{Reader, prose};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::{
            name,
            yaml::{Yaml, lenient},
        },
    },
    engines::{
        self, Target,
        read::{self, Page},
    },
    layers::load::{
        files::{Entry, Listing},
        skill::{self, Loader, PAGE},
        with_keys,
    },
};

/// Folders that hold other people's code or a build's output.
const NOT_SEARCHED: [&str; 4] = ["node_modules", "dist", "build", "__pycache__"];

impl Reader<'_> {
    /// Reads the skill at `path`, or those up to three levels below it.
    pub fn skills_at(&mut self, path: &str) {
        if let Some(folder) = self.find(path) {
            self.search(&folder, if path.is_empty() { 0 } else { 3 });
        }
    }

    /// Looks where repositories of skills keep them, and if there are none, in every folder.
    pub fn skills_anywhere(&mut self) {
        let Some(top) = self.find("") else { return };
        if self.search(&top, 0) {
            return;
        }
        let mut has_any = self.search(&top, 1);
        let usual = ["skills", "skills/.curated", "skills/.experimental", "skills/.system"];
        for path in usual.into_iter().chain(Target::skill_folders()) {
            has_any |= self.find(path).is_some_and(|folder| self.search(&folder, 3));
        }
        if !has_any {
            self.search(&top, 5);
        }
    }

    /// Reads each skill at most `depth` levels below `folder`. Returns whether there is any.
    fn search(&mut self, folder: &Entry, depth: usize) -> bool {
        let listing = self.list(folder);
        let named = |names: &[&str]| listing.named(names, &mut Diagnostics::default());
        if let Some(page) = named(&[PAGE]).or(named(&["skill.yaml", "skill.yml"])) {
            // However many links lead to a skill, it is one.
            if self.visited.insert(self.files.real_path(page).unwrap_or_default()) {
                self.skill(folder, &listing, page);
            }
            return true;
        }
        let below = listing.visible().filter(|it| depth > 0 && !NOT_SEARCHED.contains(&&*it.name));
        // A link that leads nowhere is reported only where a skill is likely.
        let below: Vec<_> =
            below.filter(|it| self.files.is_folder(it) || (it.is_link() && depth == 3)).collect();
        below.into_iter().filter(|entry| self.search(entry, depth - 1)).count() > 0
    }

    fn skill(&mut self, folder: &Entry, listing: &Listing, page: &Entry) {
        let (files, origin) = (self.files, self.files.origin(page));
        if name::stem(&page.name, &["md"]).is_none() {
            let skill = self.take(&folder.name, &origin, |found| skill::load(files, folder, found));
            return self.contents.skills.extend(skill);
        }
        let Some(file) = self.text(page).filter(|file| !self.is_artifact(file)) else { return };
        let (head, body) = lenient::split(&file.text);
        if head.keys.get("metadata").is_some_and(|metadata| metadata["internal"] == true) {
            let note =
                Diagnostic::new(Code::LeftOut, "this skill is left out, as it is marked internal");
            return self.found.push(note.in_file(origin));
        }
        let is_whole = folder.path == self.layout.top;
        let default = if is_whole { self.id.name() } else { &folder.name };
        let mut skill =
            read::skill(Page { name: default.to_owned(), keys: head.keys, body: String::new() });
        skill.fields.retain(|key, _| !key.eq_ignore_ascii_case("compile_to"));
        skill.set("name", skill.name.clone());
        skill.set("binary_assets", true);

        // A skill that is a whole repository does not bring along that repository's own set-up.
        let is_asset = |entry: &&Entry| {
            entry.name != page.name
                && !(is_whole
                    && (entry.name.starts_with('.') || engines::is_generated_name(&entry.name)))
        };
        let body = Some(prose(&file, body, origin.clone()));
        let skill = self.take(&skill.name, &origin, |found| {
            with_keys(&skill.fields, &origin, found, |keys, found| {
                let (yaml, assets) =
                    (found.keep(Yaml::parse(keys))?, listing.all().filter(is_asset));
                Loader { files, folder, listing }.assemble(
                    page,
                    yaml,
                    body,
                    (folder, assets),
                    found,
                )
            })
        });
        self.contents.skills.extend(skill);
    }
}
