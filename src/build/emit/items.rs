//! Hands each item to its targets, and puts what they write where `keep_at` and `links` say.

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;
use serde_json::Value;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::name,
    },
    engines::{
        File, Links, Target,
        engine::Engine,
        once,
        output::{BuildInfo, Emitted, Output},
        read::Form,
    },
    model::{Content, Document, Item, Kind, Skill, paths::LAYER},
};

/// Hands every item to each of its targets.
pub(super) fn each<T: Kind + Send + Sync>(
    items: &[Arc<Item<T>>],
    build: &BuildInfo<'_>,
    emit: impl Fn(&dyn Engine, &Item<T>, &mut Output<'_>) + Sync,
) -> Vec<Emitted> {
    let checked = |item: &Arc<Item<T>>| {
        let mut emitted = for_all_targets(item, build, &emit);
        once::check(item, build, &mut emitted);
        emitted
    };
    items.par_iter().with_min_len(8).map(checked).collect()
}

/// Writes the documents that get a file of their own in some engine.
pub(super) fn documents(documents: &[Arc<Item<Document>>], build: &BuildInfo<'_>) -> Vec<Emitted> {
    each(documents, build, |engine, document, out| match out.home {
        // The usual context files are put together from all documents.
        Some(home) if Target::is_context_file(home) => out.skip_block(),
        Some(home)
            if Links::input_at(home).is_some_and(|it| matches!(it.1.form, Form::Context)) =>
        {
            out.own_context(document);
        }
        Some(_) => engine.scoped(document, out),
        None if document.is_scoped() => {
            let before = out.emitted.files.len();
            engine.scoped(document, out);
            // An engine that has the rule at its `keep_at` would load this file as well.
            let has_it = |it: &&Target| it.has_at_home(&document.targeting);
            let is_doubled =
                |file: &File| build.targets.iter().filter(has_it).any(|it| it.reads(&file.path));
            if out.emitted.files[before..].iter().any(is_doubled) {
                out.emitted.files.truncate(before);
            }
        }
        None => out.skip_block(),
    })
}

pub(super) fn for_all_targets<T: Kind>(
    item: &Item<T>,
    build: &BuildInfo<'_>,
    emit: impl Fn(&dyn Engine, &Item<T>, &mut Output<'_>),
) -> Emitted {
    let (mut emitted, targeting) = (Emitted::default(), &item.targeting);
    let targets = || build.targets.iter().copied().filter(|target| targeting.includes(target.name));
    let writer = |home: &str| {
        if targeting.is_in_place {
            return None;
        }
        let owner = targets().find(|it| it.has_input_at(home));
        owner.or_else(|| targets().find(|it| it.owns(home)))
    };
    for target in targets() {
        let homes = targeting.homes.iter().filter(|home| writer(home) == Some(target));
        let usual = (!target.has_at_home(targeting)).then_some(None);
        for home in homes.map(Some).chain(usual) {
            let before = emitted.files.len();
            let mut out = Output::new(target, build, item, &mut emitted);
            out.home = home.map(String::as_str);
            emit(target.engine(), item, &mut out);
            out.finish();
            if let (Some(home), [file]) = (home, &mut emitted.files[before..])
                && T::NOUN != Skill::NOUN
            {
                file.path.clone_from(home);
            }
        }
    }
    follow_links(item, build.links, &mut emitted);
    emitted
}

/// Moves each file that lies behind a link to where the link leads, unless the item is there already.
fn follow_links<T: Kind>(item: &Item<T>, links: &Links, emitted: &mut Emitted) {
    let linked: Vec<_> =
        emitted.files.extract_if(.., |file| links.real(&file.path).is_some()).collect();
    for file in linked {
        let path = links.real(&file.path).unwrap_or_default();
        if name::below(&path, LAYER).is_some() {
            let message =
                format!("{item} would be written to `{path}`, where it would count as a source");
            let hint = "remove the link that leads into `.agent/`, and its line under `links`";
            emitted.diagnostics.push(
                Diagnostic::new(Code::InTheWay, message).in_file(&item.origin).with_hint(hint),
            );
        } else if emitted.files.iter().all(|other| other.path != path) {
            emitted.files.push(File { path, ..file });
        }
    }
}

/// Joins the files of hooks that have one `keep_at`, in the order of the hooks' names.
pub(super) fn with_hook_files_joined(files: Vec<File>) -> Vec<File> {
    let (mut joined, mut positions) = (Vec::<File>::with_capacity(files.len()), HashMap::new());
    for file in files {
        let parse = |file: &File| serde_json::from_slice::<Value>(&file.content.bytes).ok();
        let at =
            file.runs.as_ref().map(|_| *positions.entry(file.path.clone()).or_insert(joined.len()));
        let Some((first, (mut all, more))) = at
            .and_then(|at| joined.get_mut(at))
            .and_then(|first| parse(first).zip(parse(&file)).map(|both| (first, both)))
        else {
            joined.push(file);
            continue;
        };
        for (event, handlers) in more["hooks"].as_object().into_iter().flatten() {
            let lists = [&all["hooks"][event], handlers].into_iter().filter_map(Value::as_array);
            all["hooks"][event] = lists.flatten().cloned().collect();
        }
        first.content = Content::new(format!("{all:#}\n"));
        first.runs = first.runs.take().zip(file.runs).map(|(one, other)| format!("{one}; {other}"));
        first.spans.extend(file.spans);
    }
    joined
}
