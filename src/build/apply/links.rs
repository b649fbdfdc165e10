//! Checks that what people put in a place still leads each engine to the artifacts.

use super::Site;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::{self, Found},
        text::name,
    },
    build::emit::Artifacts,
    engines::{self, Links, Target},
};

pub(super) fn check(site: &Site<'_>, artifacts: &Artifacts) -> Vec<Diagnostic> {
    let own = site.links.0.iter().filter(|(at, to)| Links::is_supported(at, to));
    let broken = own.filter(|(at, to)| !leads_to(site, at, to)).map(|(at, to)| {
        let message = format!("`{at}` no longer leads to `{to}`, as `links` in the manifest says");
        Diagnostic::new(Code::BadLink, message)
            .in_file(site.place.show(at))
            .with_hint("restore it, or remove its line under `links` so that a build writes it")
    });
    broken
        .chain(Target::all().filter_map(|target| hidden_context(site, artifacts, target)))
        .collect()
}

fn leads_to(site: &Site<'_>, at: &str, to: &str) -> bool {
    let names = |link: &str, written: &str| {
        let target = name::resolve(name::parent(link), written.trim());
        target.zip(name::at_or_below(at, link)).is_some_and(|(top, rest)| {
            let path = name::join(&top, rest);
            path == to || site.links.real(&path).is_some_and(|real| real == to)
        })
    };
    let real = |path| disk::real_path(&site.folder.join(path)).ok();
    // Where git cannot make a symbolic link, it writes a file that holds the link's target.
    let is_stand_in = |path: &str| match site.read(path) {
        Ok(Found::File(blob)) => {
            let text = String::from_utf8_lossy(&blob.bytes);
            names(path, &text)
                || engines::mentions(&text).into_iter().any(|it| names(path, &text[it.0]))
        }
        _ => false,
    };
    match site.read(at) {
        Ok(Found::Blocked { at: link, .. }) => {
            // What the link leads to may be an artifact that this build is about to write.
            site.folder.link_target(&link).is_ok_and(|target| names(&link, &target))
                || is_stand_in(&link)
                || real(at).is_some_and(|path| Some(path) == real(to))
        }
        _ => is_stand_in(at),
    }
}

/// The warning for a file that `target` reads in place of the context file of a build.
fn hidden_context(site: &Site<'_>, artifacts: &Artifacts, target: Target) -> Option<Diagnostic> {
    let (file, own) = (target.context.hidden_by?, target.context_file());
    let is_target = target.shared.iter().all(|shared| artifacts.shared.contains(shared));
    if !is_target || !matches!(site.folder.kind(file), Ok(Some(_))) {
        return None;
    }
    let problem =
        format!("reads `{file}` in place of `{own}`, so it gets none of the generated prose");
    let hint =
        "move its text into `.agent/`, or into the engine's personal settings, and delete it";
    Some(
        engines::output::warning(target, Code::UnreadContext, &problem, hint)
            .in_file(site.place.show(file)),
    )
}
