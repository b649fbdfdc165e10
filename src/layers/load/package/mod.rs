//! Loads somebody else's repository as a layer.
//!
//! `layout` finds its format, `read` turns its parts into items, `choose` keeps those that the place
//! takes and trusts, and `relocate` makes their names and paths work in the place. A package is a
//! stranger's files, so an item that cannot be loaded is left out by name, and the rest is taken.

mod choose;
mod layout;
pub(crate) mod linked;
mod read;
mod relocate;
mod skills;
mod tree;

use std::sync::Arc;

pub(crate) use choose::is_grant;
pub(crate) use layout::{Identity, identify};

use super::files::Files;
use crate::{
    base::diagnostic::{Code, Diagnostic, Diagnostics, Result},
    layers::{manifest::PackageOptions, source::Tree},
    model::{
        Command, Document, Dropped, Hook, Item, Items, Layer, LayerId, Permissions, Server, Skill,
        Subagent,
    },
};

/// The items of a package, while they are still being changed.
#[derive(Default)]
struct Contents {
    documents: Vec<Item<Document>>,
    skills: Vec<Item<Skill>>,
    commands: Vec<Item<Command>>,
    subagents: Vec<Item<Subagent>>,
    servers: Vec<Item<Server>>,
    hooks: Vec<Item<Hook>>,
    permissions: Vec<Item<Permissions>>,
    left_out: Vec<Dropped>,
}

pub(crate) fn load(tree: &Tree, id: &LayerId, options: &PackageOptions) -> Result<Layer> {
    let info = super::layer_info(tree, "", id);
    let (files, mut found) = (Files::new(tree, "", &info), Diagnostics::default());
    let layout = layout::Layout::find(&files, options)?;

    let (mut contents, seen) = read::Reader::new(&files, &layout, options, id, &mut found).read();
    choose::check_only(options, &seen, &info, &mut found);
    choose::withhold_untrusted(&mut contents, options, &mut found);
    let relocation = relocate::Relocation::new(&layout, &contents, options, id);
    let needs_tree = relocation.apply(&mut contents, &mut found);
    let mut scripts = tree::licence(tree, &files, &layout, id);
    if needs_tree && !options.is_trusted {
        let message = format!(
            "`{}` names its own files by `${{{}}}`, which leads nowhere, as it is not trusted",
            id.label, layout.format.variables.0
        );
        found.push(
            Diagnostic::new(Code::LeftOut, message).in_file(&info.prefix).with_hint(choose::TRUST),
        );
    } else if needs_tree {
        scripts = tree::whole(&files, &layout, &relocation, scripts, &mut found);
    }
    if seen.is_empty() && contents.permissions.is_empty() {
        let message = format!("`{}` has nothing that agent-ctx can deliver", id.label);
        let hint =
            "check its `subdir`; to take its Markdown files as rules, give it `format: layer`";
        found
            .push(Diagnostic::new(Code::BrokenItem, message).in_file(&info.prefix).with_hint(hint));
    }
    found.checkpoint()?;

    let Contents { documents, skills, commands, subagents, servers, hooks, permissions, left_out } =
        contents;
    let items = Items {
        documents: shared(documents),
        skills: shared(skills),
        commands: shared(commands),
        subagents: shared(subagents),
        servers: shared(servers),
        hooks: shared(hooks),
        permissions: shared(permissions),
    };
    let (linked, warnings) = (files.into_linked(), found.into_iter().collect());
    Ok(Layer { info, items, policy: None, routes: None, scripts, left_out, linked, warnings })
}

/// The team's own layers win over a package, so its items can neither be locked nor choose a path.
fn shared<T>(items: Vec<Item<T>>) -> Vec<Arc<Item<T>>> {
    let tamed = |mut item: Item<T>| {
        item.targeting.homes.clear();
        Arc::new(Item { is_locked: false, ..item })
    };
    items.into_iter().map(tamed).collect()
}

/// The warning for `what`, which cannot be taken because of `problem`.
fn broken(what: &str, problem: &Diagnostic) -> Diagnostic {
    let warning =
        Diagnostic::new(Code::BrokenItem, format!("{what} is left out: {}", problem.message()));
    let hint =
        "correct it or tell its owner; to go without an item of a package, take `only` the others";
    warning.in_file(problem.file().unwrap_or_default()).with_hint(hint)
}
