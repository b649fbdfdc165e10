//! Finds what there is to lint: the files that people wrote for engines, and those of layers.

use std::{collections::HashSet, path::PathBuf};

use super::page::{LintPage, PageKind};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
        repo::Repository,
        text::{TextFile, json, name},
    },
    build::{
        apply::{Lock, shared},
        emit::header,
        pipeline::LoadedPlace,
    },
    engines::{
        self, Slot, Target,
        read::{Form, Setting, without_ending},
    },
    layers::{place::Place, source::litter::is_in_litter},
    model::{
        Delivery, Hook, Item, Items, Layer, Origin, SCHEMA, Server, Targeting, Tool,
        paths::{LAYER, LOCK, MANIFEST},
    },
};

const SKILL: &str = "SKILL.md";
/// Folders of templates and test data, whose context files describe other repositories.
#[rustfmt::skip]
const SAMPLES: [&str; 7] = [
    "fixtures", "__fixtures__", "testdata", "templates", "template", "examples", "skills",
];

/// The files that engines read and that no build wrote. Each is listed once, however many links
/// lead to it.
pub(super) struct HandWritten<'a> {
    place: &'a Place,
    repository: &'a Repository,
    /// The places below this one, each of which is linted by itself.
    inner: HashSet<&'a str>,
    /// The artifacts of the last build.
    built: HashSet<String>,
    seen: HashSet<PathBuf>,
    pub pages: Vec<LintPage>,
    /// The findings for files that cannot be read, and for dead symbolic links.
    pub findings: Vec<Diagnostic>,
}

impl<'a> HandWritten<'a> {
    pub fn new(place: &'a Place, repository: &'a Repository) -> Self {
        let lock = repository
            .text(LOCK)
            .and_then(|lock| Lock::parse(LOCK, &lock.text).ok())
            .unwrap_or_default();
        let members = lock.members.iter().map(|(folder, own)| (folder.as_str(), own));
        let built = [("", &lock)].into_iter().chain(members);
        let built: HashSet<_> = built
            .flat_map(|(at, own)| own.files.iter().map(|it| name::join(at, &it.path)))
            .collect();
        let inner = repository.files.iter();
        let inner =
            inner.filter_map(|file| file.strip_suffix(MANIFEST)?.strip_suffix('/')).collect();
        let (seen, pages, findings) = Default::default();
        let mut all =
            Self { place, repository, inner, built: built.clone(), seen, pages, findings };

        let (links, plain): (Vec<_>, Vec<_>) =
            repository.files.iter().partition(|path| repository.links.contains(*path));
        for path in plain.into_iter().chain(links).filter(|path| !built.contains(path.as_str())) {
            if let Some(kind) = kind_of(path, repository) {
                all.add(path, path, kind);
            }
        }
        for link in &repository.links {
            all.follow(link);
        }
        all
    }

    /// Adds the skills outside any engine's folder or layer, such as those of a plugin.
    pub fn add_published_skills(&mut self) {
        let repository = self.repository;
        let is_sample =
            |part: &str| part.starts_with("test") || (part != "skills" && SAMPLES.contains(&part));
        for path in repository.ending_in(SKILL) {
            let folder = name::parent(path);
            if name::leaf(path) == SKILL
                && !self.built.contains(path)
                && !folder.split('/').any(|part| part == LAYER || is_sample(part))
                && !is_in_a_skill(folder, repository)
            {
                self.add(path, path, PageKind::Skill);
            }
        }
    }

    /// Adds the file at `path`, which engines know as `alias`.
    fn add(&mut self, path: &str, alias: &str, kind: PageKind) {
        let is_new = !name::ancestors(path).any(|above| self.inner.contains(above))
            && !is_in_litter(&self.repository.root, path)
            && disk::real_path(&self.repository.root.join(path))
                .is_ok_and(|real| self.seen.insert(real));
        match is_new.then(|| self.repository.decoded(path, &self.place.show(path))).flatten() {
            Some(Ok(file)) if !header::is_present(file.text.as_bytes()) => {
                let reads =
                    |target: &Target| target.reads(alias) || target.reads(name::leaf(alias));
                let mut page =
                    LintPage::new(file, path, kind, Target::all().filter(reads).collect());
                read_settings(&mut page, alias);
                self.pages.push(page);
            }
            Some(Err(error)) if kind != PageKind::Raw => self.findings.push(error),
            _ => {}
        }
    }

    /// Adds the files that engines reach through a symbolic link, or reports that the link is dead.
    fn follow(&mut self, link: &str) {
        let repository = self.repository;
        let is_read = kind_of(link, repository).is_some()
            || Target::inputs().any(|input| {
                input.path == link
                    || name::below(input.path, link).or(name::below(link, input.path)).is_some()
            });
        if !is_read
            || is_in_litter(&repository.root, link)
            || name::ancestors(link).any(|above| self.inner.contains(above))
        {
            return;
        }
        if let Some(real) = repository.real(link) {
            for path in repository.below(&real) {
                let alias = name::join(link, name::below(path, &real).unwrap_or_default());
                if let Some(kind) = kind_of(&alias, repository) {
                    self.add(path, &alias, kind);
                }
            }
        }
        let full = repository.root.join(link);
        let Ok(target) = full.read_link() else { return };
        if full.exists() {
            return;
        }
        let target = disk::shown(&target);
        let is_made_later = name::resolve(name::parent(link), &target)
            .is_some_and(|path| repository.is_output(&path));
        if !is_made_later {
            let message = format!("this symbolic link to `{target}` leads to nothing");
            let finding = Diagnostic::new(Code::DeadLink, message).in_file(self.place.show(link));
            self.findings.push(finding.with_hint("correct the link, or remove it"));
        }
    }
}

/// If `page` is the settings file `alias` of an engine, notes what it runs and the tools it names.
fn read_settings(page: &mut LintPage, alias: &str) {
    let Some((owner, input)) = Target::all()
        .flat_map(|target| target.inputs.iter().map(move |input| (target, input)))
        .find(|(_, input)| name::at_or_below(alias, input.path).is_some())
    else {
        return;
    };
    let settings = match input.form {
        Form::Shared(file, read) => {
            shared::read(file, alias, page.file.text.as_bytes()).map(|it| read(&it))
        }
        Form::Lists(read) => json::parse(&page.file).map(|root| read(&root)),
        _ => return,
    };
    for Setting { slot, value, .. } in settings.unwrap_or_default() {
        let parts = ["command", "bash", "args"].into_iter().map(|key| &value[key]);
        let parts =
            parts.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let words: Vec<_> = parts.filter_map(|word| word.as_str()).collect();
        if !words.is_empty() && value["cwd"].as_str().is_none_or(|folder| folder == ".") {
            page.command_lines.push(words.join(" "));
        }
        match (&slot, value.as_str()) {
            _ if owner != Target::reference() => {}
            (Slot::Element(_), Some(rule)) => page.tools.push(Tool::new(rule)),
            (Slot::Hook(event, Some(matcher)), _) if Hook::is_about_tools(event) => {
                page.tools.extend(matcher.split('|').map(Tool::new));
            }
            _ => {}
        }
    }
}

/// A `SKILL.md` within another skill is one of that skill's assets.
fn is_in_a_skill(folder: &str, repository: &Repository) -> bool {
    name::ancestors(folder).any(|above| repository.files.contains(&name::join(above, SKILL)))
}

fn kind_of(path: &str, repository: &Repository) -> Option<PageKind> {
    let of_input =
        Target::inputs().find_map(|input| match (&input.form, name::below(path, input.path)) {
            (Form::Context, _) => (path == input.path).then_some(PageKind::Context),
            (Form::Shared(..), _) => (path == input.path).then_some(PageKind::Raw),
            (Form::Lists(_), Some(_)) => Some(PageKind::Raw),
            (Form::Skills, Some(inside)) => {
                let is_skill =
                    name::leaf(inside) == SKILL && !is_in_a_skill(name::parent(path), repository);
                Some(if is_skill { PageKind::Skill } else { PageKind::Raw })
            }
            (Form::Pages(ending, _), Some(inside)) => {
                without_ending(inside, ending).map(|_| match name::leaf(input.path) {
                    _ if ending.ends_with("toml")
                        || name::leaf(inside).eq_ignore_ascii_case("README.md") =>
                    {
                        PageKind::Raw
                    }
                    "rules" | "instructions" => PageKind::Rule,
                    _ => PageKind::Prompt,
                })
            }
            _ => None,
        });
    let is_sample = path.split('/').any(|part| SAMPLES.contains(&part));
    let is_context = engines::is_generated_name(name::leaf(path))
        && name::leaf(path).starts_with(char::is_uppercase)
        && !repository.is_output(path);
    of_input.or(is_context.then_some(if is_sample { PageKind::Raw } else { PageKind::Context }))
}

/// Whether the repository is laid out as the source of an org.
pub(super) fn is_org(repository: &Repository, has_hand_written: bool) -> bool {
    let has = |folder, test: fn(&str) -> bool| repository.below(folder).any(|file| test(file));
    let is_plain = |file: &&String| {
        !file.contains('/')
            && name::stem(file, &["md"]).is_some_and(|stem| {
                stem.contains(char::is_lowercase) && !stem.to_lowercase().starts_with("readme")
            })
    };
    [SCHEMA, "permissions.yaml", "routes.yaml"]
        .iter()
        .any(|file| repository.files.contains(*file) && (*file == SCHEMA || !has_hand_written))
        || has("skills", |file| file.ends_with("/skill.yaml"))
        || has("subagents", |file| name::stem(file, &["yaml", "yml"]).is_some())
        || (!has_hand_written
            && (has("skills", |file| file.ends_with("/SKILL.md"))
                || has("library", |file| name::stem(file, &["md"]).is_some())
                || repository.files.iter().any(|file| is_plain(&file))))
}

/// The files of every layer. Those of a layer outside this repository are [`PageKind::Raw`].
pub(super) fn of_layers(place: &Place, loaded: &LoadedPlace) -> Vec<LintPage> {
    loaded.layers.iter().flat_map(|layer| of_layer(place, loaded, layer)).collect()
}

fn of_layer(place: &Place, loaded: &LoadedPlace, layer: &Layer) -> Vec<LintPage> {
    let Some((tree, _)) = loaded.mount(&layer.id) else { return Vec::new() };
    let inside =
        tree.local_root().and_then(|top| top.strip_prefix(place.root()).ok()).map(disk::shown);
    let page =
        |origin: &Origin, path: &str, text: String, kind: PageKind, targeting: &Targeting| {
            let readers = loaded
                .manifest
                .targets
                .iter()
                .copied()
                .filter(|target| targeting.includes(target.name))
                .collect();
            let (path, kind) = inside
                .as_ref()
                .map_or((String::new(), PageKind::Raw), |inside| (name::join(inside, path), kind));
            let mut page =
                LintPage::new(TextFile { name: origin.to_string(), text }, &path, kind, readers);
            (page.is_source, page.describes_this_repo) = (true, layer.id.is_repo());
            page
        };
    let read = |origin: &Origin, kind, targeting| {
        let path = origin.in_source();
        // The loader has checked where a link leads.
        let bytes = tree
            .read(&path)
            .map(|blob| blob.bytes)
            .ok()
            .or_else(|| std::fs::read(tree.local_root()?.join(&path)).ok())?;
        Some(page(
            origin,
            &path,
            TextFile::decode(String::new(), bytes).ok()?.text,
            kind,
            targeting,
        ))
    };

    let (items, mut pages) = (&layer.items, Vec::new());
    for document in items
        .documents
        .iter()
        .filter(|document| document.delivery != Delivery::Never && !document.name.contains('#'))
    {
        pages.extend(read(&document.origin, PageKind::Document, &document.targeting));
        if document.anchor.is_some() {
            let body = &document.body;
            let is_markdown = name::stem(&body.origin.path, &["md", "markdown", "mdx"]).is_some();
            let kind = if is_markdown { PageKind::Document } else { PageKind::Raw };
            // The padding gives findings the line numbers of the file that the body comes from.
            let text = "\n".repeat(body.first_line - 1) + &body.text;
            pages.push(page(
                &body.origin,
                &body.origin.in_source(),
                text,
                kind,
                &document.targeting,
            ));
        }
    }
    for skill in &items.skills {
        pages.extend(read(&skill.origin, PageKind::Skill, &skill.targeting));
        pages.extend(
            (skill.body.origin != skill.origin)
                .then(|| read(&skill.body.origin, PageKind::Prompt, &skill.targeting))
                .flatten(),
        );
        pages.extend(
            skill
                .assets
                .iter()
                .filter_map(|asset| read(&asset.origin, PageKind::Raw, &skill.targeting)),
        );
    }
    pages.extend(
        items
            .commands
            .iter()
            .filter_map(|command| read(&command.origin, PageKind::Prompt, &command.targeting)),
    );
    for Setup { origin, targeting, line, tools } in setups(items) {
        if let Some(mut page) = read(origin, PageKind::Raw, targeting) {
            page.command_lines.extend(line);
            if inside.is_some() {
                page.tools.extend(tools);
            }
            pages.push(page);
        }
    }
    pages
}

/// An item that is not prose: the command line that it runs, and the tools that it names.
struct Setup<'a> {
    origin: &'a Origin,
    targeting: &'a Targeting,
    line: Option<String>,
    tools: Vec<Tool>,
}

fn setups(items: &Items) -> Vec<Setup<'_>> {
    fn of<T>(
        item: &Item<T>,
        line: Option<String>,
        tools: impl IntoIterator<Item = Tool>,
    ) -> Setup<'_> {
        Setup {
            origin: &item.origin,
            targeting: &item.targeting,
            line,
            tools: tools.into_iter().collect(),
        }
    }
    let subagents = items
        .subagents
        .iter()
        .map(|it| of(it, None, it.tools.iter().flatten().chain(&it.disallowed_tools).cloned()));
    let servers = items.servers.iter().map(|it| {
        // An engine's block may give the server another working directory.
        let is_plain = matches!(it.spec, Server::Local { .. }) && it.targeting.blocks.is_empty();
        of(it, is_plain.then(|| it.target()), [])
    });
    let hooks = items.hooks.iter().map(|it| {
        let matcher =
            if it.matches_tools() && !it.is_native() { it.selective_matcher() } else { None };
        of(
            it,
            Some(it.command.clone()),
            matcher.into_iter().flat_map(|it| it.split('|')).map(Tool::new),
        )
    });
    let rules =
        items.permissions.iter().map(|it| of(it, None, it.rules.iter().map(|rule| rule.1.clone())));
    subagents.chain(servers).chain(hooks).chain(rules).collect()
}
