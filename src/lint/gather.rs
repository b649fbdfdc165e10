//! Finds what there is to lint: the files that people wrote for engines, and those of layers.

use std::collections::HashSet;

use super::page::{Page, Sort};
use crate::{
    Place,
    apply::Lock,
    compiler::Survey,
    disk,
    emit::{
        self, Target, header,
        input::{Form, without_ending},
    },
    facts::Repository,
    model::{Delivery, Item, Layer, LayerKind, Origin, Reach, SCHEMA},
    place::{LOCK, MANIFEST},
    text::{TextFile, name},
};

/// The files that engines read and that no build wrote, each once however many links lead to it.
pub(super) fn hand_written(place: &Place, repository: &Repository) -> Vec<Page> {
    let lock = repository
        .text(LOCK)
        .and_then(|lock| Lock::parse(LOCK, &lock.text).ok())
        .unwrap_or_default();
    let built: HashSet<_> = lock.files.iter().map(|file| file.path.as_str()).collect();
    // A place below is linted by itself.
    let inner: Vec<_> = repository
        .files
        .iter()
        .filter_map(|file| file.strip_suffix(MANIFEST))
        .filter(|folder| !folder.is_empty())
        .collect();
    let mut found: Vec<_> = repository
        .files
        .iter()
        .filter(|path| {
            !built.contains(path.as_str()) && !inner.iter().any(|folder| path.starts_with(folder))
        })
        .filter_map(|path| Some((path, sort_of(path, repository)?)))
        .collect();
    found.sort_by_key(|(path, _)| repository.root.join(path).is_symlink());
    let mut seen = HashSet::new();
    let page = |(path, sort): (&String, Sort)| {
        let text =
            repository.text(path).filter(|file| !header::is_present(file.text.as_bytes()))?.text;
        seen.insert(disk::real_path(&repository.root.join(path)).ok()?).then_some(())?;
        let readers = Target::all()
            .filter(|target| target.reads(path) || target.reads(name::leaf(path)))
            .collect();
        Some(Page::new(TextFile { name: place.show(path), text }, path, sort, readers))
    };
    found.into_iter().filter_map(page).collect()
}

fn sort_of(path: &str, repository: &Repository) -> Option<Sort> {
    let of_input =
        Target::inputs().find_map(|input| match (&input.form, name::below(path, input.path)) {
            (Form::Context, _) => (path == input.path).then_some(Sort::Context),
            (Form::Shared(..), _) => (path == input.path).then_some(Sort::Raw),
            (Form::Lists(_), Some(_)) => Some(Sort::Raw),
            (Form::Skills, Some(inside)) => {
                // A `SKILL.md` within another skill is one of that skill's assets.
                let is_inner = name::ancestors(name::parent(inside)).any(|above| {
                    repository.files.contains(&format!("{}/{above}/SKILL.md", input.path))
                });
                Some(if name::leaf(inside) == "SKILL.md" && !is_inner {
                    Sort::Skill
                } else {
                    Sort::Raw
                })
            }
            (Form::Pages(ending, _), Some(inside)) => {
                without_ending(inside, ending).map(|_| match name::leaf(input.path) {
                    _ if ending.ends_with("toml")
                        || name::leaf(inside).eq_ignore_ascii_case("README.md") =>
                    {
                        Sort::Raw
                    }
                    "rules" | "instructions" => Sort::Rule,
                    _ => Sort::Prompt,
                })
            }
            _ => None,
        });
    // Templates and test data speak of other repositories.
    let is_sample = path.split('/').any(|part| {
        ["fixtures", "__fixtures__", "testdata", "templates", "template", "examples", "skills"]
            .contains(&part)
    });
    let is_context = emit::is_generated_name(name::leaf(path))
        && name::leaf(path).starts_with(char::is_uppercase)
        && !repository.is_output(path);
    of_input.or(is_context.then_some(if is_sample { Sort::Raw } else { Sort::Context }))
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

/// The files of the layers. Of one that lies in another repository, only the raw text counts.
pub(super) fn of_layers(place: &Place, survey: &Survey) -> Vec<Page> {
    survey.layers.iter().flat_map(|layer| of_layer(place, survey, layer)).collect()
}

fn of_layer(place: &Place, survey: &Survey, layer: &Layer) -> Vec<Page> {
    let Some((tree, root)) = survey.mount(layer.id.kind) else { return Vec::new() };
    let inside =
        tree.local_root().and_then(|top| top.strip_prefix(place.root()).ok()).map(disk::shown);
    let page = |origin: &Origin, path: &str, text: String, sort: Sort, reach: &Reach| {
        let readers = survey
            .manifest
            .targets
            .iter()
            .copied()
            .filter(|target| reach.includes(target.name))
            .collect();
        let (path, sort) = inside
            .as_ref()
            .map_or((String::new(), Sort::Raw), |inside| (name::join(inside, path), sort));
        let mut page = Page::new(TextFile { name: origin.to_string(), text }, &path, sort, readers);
        (page.is_source, page.is_about_here) = (true, layer.id.kind == LayerKind::Repo);
        page
    };
    let read = |origin: &Origin, sort, reach| {
        let path = name::join(root, &origin.path);
        // The loader has checked where a link leads.
        let bytes = tree
            .read(&path)
            .map(|blob| blob.bytes)
            .ok()
            .or_else(|| std::fs::read(tree.local_root()?.join(&path)).ok())?;
        Some(page(origin, &path, TextFile::decode(String::new(), bytes).ok()?.text, sort, reach))
    };

    let (items, mut pages) = (&layer.items, Vec::new());
    for document in items
        .documents
        .iter()
        .filter(|document| document.delivery != Delivery::Never && !document.name.contains('#'))
    {
        pages.extend(read(&document.origin, Sort::Document, &document.reach));
        let body = Some(&document.body).filter(|_| document.anchor.is_some());
        let is_markdown = |path: &str| name::stem(path, &["md", "markdown", "mdx"]).is_some();
        pages.extend(body.map(|body| {
            page(
                &body.origin,
                &body.origin.path,
                "\n".repeat(body.first_line - 1) + &body.text,
                if is_markdown(&body.origin.path) { Sort::Document } else { Sort::Raw },
                &document.reach,
            )
        }));
    }
    for skill in &items.skills {
        pages.extend(read(&skill.origin, Sort::Skill, &skill.reach));
        pages.extend(
            (skill.body.origin != skill.origin)
                .then(|| read(&skill.body.origin, Sort::Prompt, &skill.reach))
                .flatten(),
        );
        pages.extend(
            skill.assets.iter().filter_map(|asset| read(&asset.origin, Sort::Raw, &skill.reach)),
        );
    }
    pages.extend(
        items
            .commands
            .iter()
            .filter_map(|command| read(&command.origin, Sort::Prompt, &command.reach)),
    );
    let settings = seats(&items.subagents)
        .chain(seats(&items.servers))
        .chain(seats(&items.hooks))
        .chain(seats(&items.permissions));
    pages.extend(settings.filter_map(|(origin, reach)| read(origin, Sort::Raw, reach)));
    pages
}

fn seats<T>(items: &[std::sync::Arc<Item<T>>]) -> impl Iterator<Item = (&Origin, &Reach)> {
    items.iter().map(|item| (&item.origin, &item.reach))
}
