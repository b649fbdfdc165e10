//! Checks that an item reaches each of its targets once, and no other engine, although engines read
//! each other's folders.

use std::collections::BTreeSet;

use super::{
    Target,
    output::{BuildInfo, Emitted, warning},
    skills::PAGE,
};
use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::name,
    },
    model::{Item, Kind},
};

/// Warns of each engine that reads `item` without being one of its targets, or that lists it twice.
pub(crate) fn check<T: Kind>(item: &Item<T>, build: &BuildInfo<'_>, emitted: &mut Emitted) {
    let may_go_wrong =
        |target: &&Target| !target.borrows.is_empty() || item.targeting.targets.is_some();
    for &target in build.targets.iter().filter(may_go_wrong) {
        let copies: BTreeSet<_> = emitted
            .paths()
            .filter(|path| {
                target.reads(path) || build.links.ways_to(path).any(|way| target.reads(&way))
            })
            .filter(|path| skill_part(path).is_none_or(|part| part == PAGE))
            .collect();
        let (code, problem, hint) = if !item.targeting.includes(target.name) && !copies.is_empty() {
            let problem =
                format!("gets {item}, which does not target it, as it reads {}", quoted(&copies));
            (
                Code::Leaked,
                problem,
                "add the engine to the item's `targets`, or accept this in `allow_warnings`",
            )
        } else if !target.skills.merges_copies
            && copies.iter().filter_map(|path| skill_part(path)).count() > 1
        {
            let problem =
                format!("may list {item} more than once, as it reads {}", quoted(&copies));
            (
                Code::Duplicated,
                problem,
                "no one folder reaches all the targets: accept this in `allow_warnings`, or drop a target",
            )
        } else {
            continue;
        };
        emitted.diagnostics.push(warning(target, code, &problem, hint).in_file(&item.origin));
    }
}

/// The part of `path` below the folder of a compiled skill, or `None` if it is in no skill.
pub(crate) fn skill_part(path: &str) -> Option<&str> {
    Target::skill_folders()
        .find_map(|folder| name::below(path, folder)?.split_once('/'))
        .map(|(_, part)| part)
}
