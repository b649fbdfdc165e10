//! Reports paths, links and imports whose target does not exist.
//!
//! Whatever could be an example, a placeholder or the output of a tool is passed over.

use std::ops::Range;

use super::{
    intent::{is_example, is_hypothetical, is_placeholder},
    page::{LintPage, MAX_FINDINGS, PageKind},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        repo::Repository,
        text::{markdown, name},
    },
    engines::{self, Target, has_file_ending},
    model::paths::STORE,
};

/// Folder names so common that a path below one surely refers to this repository.
const USUAL_FOLDERS: [&str; 10] =
    ["src", "lib", "app", "docs", "tests", "test", "scripts", "packages", "crates", "cmd"];

/// Two files of one of these names are seldom the same file.
#[rustfmt::skip]
const COMMON_NAMES: [&str; 12] = [
    "__init__", "config", "constants", "index", "lib", "main", "mod", "readme", "server", "skill",
    "types", "utils",
];

/// The folders that a relative path in `page` may start from.
pub(super) fn bases(page: &LintPage) -> Vec<String> {
    let folder = name::parent(&page.path);
    let mut bases = vec![folder.to_owned(), page.home().to_owned(), String::new()];
    bases.dedup();
    match page.kind {
        PageKind::Document => bases.push(name::join(page.home(), STORE)),
        // The assets of a skill whose text is in `body.md`.
        PageKind::Prompt if page.is_source => bases.push(name::join(folder, "files")),
        _ => {}
    }
    bases
}

pub(super) fn resolves(repository: &Repository, page: &LintPage, written: &str) -> bool {
    let written = name::composed(written);
    // A skill of a layer is compiled to `SKILL.md`, with its assets beside that.
    let as_source = |path: &str| {
        let split = |at: usize| format!("{}/files{}", &path[..at], &path[at..]);
        let is_skill = path
            .strip_suffix("SKILL.md")
            .is_some_and(|folder| repository.files.contains(&format!("{folder}body.md")));
        page.is_source
            && (is_skill
                || path.match_indices('/').any(|(at, _)| repository.files.contains(&split(at))))
    };
    let is_there = |base: &String| {
        name::resolve(base, &written)
            .is_some_and(|path| repository.may_hold(&path) || as_source(&path))
    };
    bases(page).iter().any(is_there) || repository.holds_outside(name::parent(&page.path), &written)
}

/// Strips a leading `./` and a trailing `/`: `./src/` becomes `src`.
pub(super) fn bare(written: &str) -> &str {
    written.trim_start_matches("./").trim_end_matches('/')
}

/// The hint for a dead path. It suggests a path that ends in `written`, or the only one with the
/// same file name.
pub(super) fn dead_path_hint(repository: &Repository, written: &str) -> String {
    let path = bare(written);
    let is_common = |other: &str| {
        let stem = name::leaf(other).split('.').next().unwrap_or_default().to_lowercase();
        !has_file_ending(other)
            || COMMON_NAMES.contains(&stem.as_str())
            || Target::all().any(|it| it.context_file() == name::leaf(other))
    };
    let namesakes: Vec<_> = repository.ending_in(name::leaf(path)).take(2).collect();
    match (repository.ending_in(path).next(), namesakes.as_slice()) {
        (Some(other), _) => format!("did you mean `{other}`?"),
        (_, &[other]) if !is_common(other) => format!("did you mean `{other}`?"),
        _ => "correct the path, or remove the reference to it".to_owned(),
    }
}

/// Whether `written` names a personal file, such as `.env`, which is never committed.
pub(super) fn is_personal(written: &str) -> bool {
    let leaf = name::leaf(written);
    written.starts_with('~')
        || leaf == ".env"
        || leaf.split('.').skip(1).any(|part| part == "local")
}

/// The path in a code span, if it clearly refers to this repository.
fn path_in<'a>(span: &'a str, page: &LintPage, repository: &Repository) -> Option<&'a str> {
    let span = span.strip_prefix('`')?.strip_suffix('`')?;
    // A line number, an anchor or a symbol may follow the path.
    let written = span.split([':', '#']).next()?;
    let is_plain = written.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
        && written.contains('/')
        && !written.starts_with(['/', '-'])
        && !span.contains("://")
        && !span.contains(' ');
    let path = bare(written);
    let (top, leaf) = (path.split('/').next()?, name::leaf(path));
    let is_shaped = written.ends_with('/')
        || has_file_ending(leaf)
        || (path.matches('/').count() > 1 && !leaf.contains('.'));
    let is_anchored = || {
        USUAL_FOLDERS.contains(&top)
            || repository.in_any_case(path).is_some()
            || bases(page).iter().any(|base| repository.folders.contains(&name::join(base, top)))
    };
    (is_plain && is_shaped && is_anchored()).then_some(written)
}

/// Whether `written` is a suffix of an existing path, or names a module without its extension.
pub(super) fn is_short_form(written: &str, page: &LintPage, repository: &Repository) -> bool {
    let path = bare(written);
    let is_module = |base: &String| {
        let start = name::join(base, path) + ".";
        repository.files.range(start.clone()..).next().is_some_and(|file| file.starts_with(&start))
    };
    repository.ending_in(path).any(|other| other.ends_with(path))
        || bases(page).iter().any(is_module)
        || (path.contains('/') && repository.has_module(path))
}

pub(super) fn dead_paths(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    if !page.is_prose() || !page.describes_this_repo {
        return Vec::new();
    }
    let finding = |range: Range<usize>| {
        let written = path_in(&page.body()[range.clone()], page, repository)?;
        let is_link_text = page.body()[range.end..].starts_with("](");
        let is_dead = !is_link_text
            && !is_placeholder(written)
            && !is_personal(written)
            && !resolves(repository, page, written)
            && !is_short_form(written, page, repository)
            && !is_hypothetical(page, range.start);
        is_dead.then(|| {
            let message = format!("there is no `{written}`");
            page.finding(Code::DeadPath, range, message, dead_path_hint(repository, written))
        })
    };
    let spans = page.outline().code.iter();
    spans.filter_map(|code| finding(code.range.clone())).take(MAX_FINDINGS).collect()
}

pub(crate) fn dead_links(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    let finding = |range: Range<usize>| {
        let whole = &page.body()[range.clone()];
        let written = whole.strip_prefix("mdc:").unwrap_or(whole).split(['#', '?']).next()?;
        let decoded: String = form_urlencoded::parse(
            written.replace('+', "%2B").replace('&', "%26").replace('=', "%3D").as_bytes(),
        )
        .map(|(text, _)| text)
        .collect();
        let is_file = has_file_ending(name::leaf(&decoded))
            || decoded.starts_with("./")
            || decoded.ends_with('/')
            || (decoded.contains('/') && name::leaf(&decoded).contains('.'));
        let is_local = !decoded.contains(':')
            && !decoded.starts_with(['/', '~'])
            && !decoded.starts_with("www.");
        // A host such as GitHub serves pages above the repository's root, as in `../../issues`.
        let leaves = name::resolve(name::parent(&page.path), &decoded).is_none()
            && !has_file_ending(&decoded);
        let is_dead = is_file
            && is_local
            && !leaves
            && !is_placeholder(&decoded)
            && !is_personal(&decoded)
            && !resolves(repository, page, &decoded)
            && !is_example(page, range.start);
        is_dead.then(|| {
            page.finding(
                Code::DeadLink,
                range,
                format!("the link to `{decoded}` leads to nothing"),
                dead_path_hint(repository, &decoded),
            )
        })
    };
    markdown::destinations(page.body()).into_iter().filter_map(finding).take(MAX_FINDINGS).collect()
}

/// The range of each `@path` that is clearly a file import, without the `@`.
pub(super) fn imports(page: &LintPage, repository: &Repository) -> Vec<Range<usize>> {
    let is_import = |(range, is_file): &(Range<usize>, bool)| {
        let written = page.body()[range.clone()].split('#').next().unwrap_or_default();
        // `@acme/config.js` is a package, unless there is such a folder.
        let is_below = written.split_once('/').is_some_and(|(top, _)| {
            bases(page).iter().any(|base| repository.folders.contains(&name::join(base, top)))
        });
        *is_file
            && !written.starts_with('/')
            && (written.starts_with(['.', '~'])
                || is_below
                || name::stem(written, &["md", "mdc", "txt"]).is_some()
                || repository.files.contains(written))
    };
    engines::mentions(page.body()).into_iter().filter(is_import).map(|(range, _)| range).collect()
}

pub(crate) fn dead_imports(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    let finding = |range: Range<usize>| {
        let written = page.body()[range.clone()].split('#').next()?;
        let is_dead = !is_personal(written)
            && !is_placeholder(written)
            && !resolves(repository, page, written);
        is_dead.then(|| {
            page.finding(
                Code::DeadImport,
                range.start - 1..range.end,
                format!("`@{written}` imports nothing"),
                dead_path_hint(repository, written),
            )
        })
    };
    if page.is_prose() && page.describes_this_repo {
        imports(page, repository).into_iter().filter_map(finding).take(MAX_FINDINGS).collect()
    } else {
        Vec::new()
    }
}
