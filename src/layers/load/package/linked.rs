//! Reads the sources that the manifest's `links` lead to, such as `skills/` for the link
//! `.claude/skills`. They are in an engine's format, so they are read as the parts of a package are.

use std::sync::Arc;

use serde_json::Value;

use super::{layout::Layout, read::Reader};
use crate::{
    base::{
        diagnostic::{Diagnostics, Result},
        text::name,
    },
    engines::{
        Links, PACKAGE_FORMATS, Target,
        read::Form,
        skills::{is_manual_only, untranslatable},
    },
    layers::{load::files::Files, manifest::PackageOptions, source::Tree},
    model::{Document, Item, Items, Kind, Layer, Skill, paths::LAYER},
};

/// Adds the linked sources to `layer`, which is the place's own or that of a member.
pub(crate) fn add(tree: &Tree, layer: &mut Layer, links: &Links) -> Result<()> {
    if links.sources().next().is_none() {
        return Ok(());
    }
    let (info, mut found) = (Arc::clone(&layer.info), Diagnostics::default());
    let files = Files::new(tree, &info.root, &info).repository();
    let (top, manifest_path) = Default::default();
    let layout = Layout { format: &PACKAGE_FORMATS[0], top, manifest: Value::Null, manifest_path };
    let options = PackageOptions::default();
    let mut reader = Reader::new(&files, &layout, &options, &info.id, &mut found);
    // What a link into the layer leads to has been loaded already.
    for (_, real, owner, input) in
        links.sources().filter(|it| name::at_or_below(&it.1, LAYER).is_none())
    {
        files.also_holds(&real);
        match input.form {
            Form::Context if reader.visited.insert(real.clone()) => {
                let before = reader.contents.documents.len();
                reader.context(&real);
                // It stands for the document that `import` would otherwise have written.
                for document in &mut reader.contents.documents[before..] {
                    document.name = format!("project.{real}");
                }
            }
            Form::Skills => reader.skills_at(&real),
            Form::Pages(ending, read) => reader.pages(owner, &real, ending, read),
            _ => {}
        }
    }
    let contents = reader.contents;
    let top = name::parent(&info.root);
    let Items { documents, skills, commands, subagents, .. } = &mut layer.items;
    let mut linker = Linker { links, top, found: &mut found };
    linker.join(documents, contents.documents, |_, _| true);
    linker.join(skills, contents.skills, works_in);
    linker.join(commands, contents.commands, |command, target| {
        target.is_reference() || !(command.body.runs_shell() || command.positional().is_some())
    });
    linker.join(subagents, contents.subagents, |_, _| true);
    found.checkpoint()?;
    layer.warnings.extend(found);
    layer.linked.extend(files.into_linked());
    Ok(())
}

/// Whether `target` would treat `skill` as its author means it.
fn works_in(skill: &Skill, target: Target) -> bool {
    let is_portable = untranslatable(skill).is_none()
        && !skill.extra.contains_key("hooks")
        && skill.disallowed_tools.is_none();
    (is_portable || target.is_reference())
        && (target.skills.honours_manual_only || !is_manual_only(&skill.extra))
}

struct Linker<'a> {
    links: &'a Links,
    /// The folder of the member, or empty for the place.
    top: &'a str,
    found: &'a mut Diagnostics,
}

impl Linker<'_> {
    /// Adds the `linked` items of one kind to the layer's `own`. Each goes to the engines that
    /// already have it, and to those in which it `works` and which have no item of that name.
    fn join<T: Kind + Clone>(
        &mut self,
        own: &mut Vec<Arc<Item<T>>>,
        linked: Vec<Item<T>>,
        works: fn(&T, Target) -> bool,
    ) {
        for item in own.iter_mut() {
            let ways = self.ways_to(item);
            if !ways.is_empty() {
                let targeting = &mut Arc::make_mut(item).targeting;
                (targeting.homes, targeting.is_in_place) = (ways, true);
            }
        }
        for mut item in linked {
            (item.targeting.homes, item.targeting.is_in_place) = (self.ways_to(&item), true);
            let key = |name: &str| match name.strip_prefix("project.") {
                Some(_) if T::NOUN == Document::NOUN => "project".to_owned(),
                _ => name::folded(name).into_owned(),
            };
            let is_namesake =
                |it: &&Arc<Item<T>>| key(&it.name) == key(&item.name) && !it.targeting.is_in_place;
            let namesakes: Vec<_> = own.iter().filter(is_namesake).collect();
            if let Some(other) = namesakes.iter().find(|it| it.targeting.targets.is_none()) {
                self.found.push(other.clash_with(&item));
            }
            let gets_it = |target: &Target| {
                let is_shared = item.targeting.includes(target.name) && works(&item.spec, *target);
                (is_shared || target.has_at_home(&item.targeting))
                    && !namesakes.iter().any(|other| other.targeting.includes(target.name))
            };
            if !Target::all().all(|target| gets_it(&target)) {
                item.targeting.targets =
                    Some(Target::all().filter(gets_it).map(|it| it.name).collect());
            }
            own.push(Arc::new(item));
        }
    }

    /// The paths at which engines find the file of `item`, or the folder of a skill.
    fn ways_to<T: Kind>(&self, item: &Item<T>) -> Vec<String> {
        let file = item.origin.in_source();
        let file = name::below(&file, self.top).unwrap_or(&file);
        let real = if T::NOUN == Skill::NOUN { name::parent(file) } else { file };
        let direct = Target::all().any(|target| target.loads(real)).then(|| real.to_owned());
        self.links.ways_to(real).chain(direct).collect()
    }
}
