//! Paths, links, imports and globs that lead to nothing.
//!
//! Whatever could be an example, a placeholder or the output of a tool is passed over.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::page::{Page, Sort};
use crate::{
    diagnostic::{Code, Diagnostic},
    emit::{self, STORE, has_file_ending},
    facts::Repository,
    text::{
        glob::{self, Pattern},
        markdown, name,
    },
};

/// Folders that so many repositories have that a path below one is surely meant for this one.
const USUAL_FOLDERS: [&str; 10] =
    ["src", "lib", "app", "docs", "tests", "test", "scripts", "packages", "crates", "cmd"];

/// Whether a line speaks of what does not exist: yet, any longer, or in earnest.
pub(super) fn is_hypothetical(line: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let english = r"e\.g|examples?|such as|like|creates?d?|generate[sd]?|writes?|written|outputs?|saves?d?|new|never|no longer|don't|do not|avoid|instead of|removed|deleted|renamed|formerly|legacy|if (?:it |they )?(?:exists?|present)|optional|planned";
        Regex::new(&format!(r"(?i)\b(?:{english})\b|例|创建|生成|不要|作成|❌"))
            .expect("the pattern is fixed")
    });
    // The words between backticks are the subject, and say nothing about it.
    line.split('`').step_by(2).any(|words| WORDS.is_match(words))
}

pub(super) fn is_placeholder(written: &str) -> bool {
    let is_stand_in = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default().to_ascii_lowercase();
        ["foo", "bar", "baz", "x", "xxx", "name", "file", "filename", "path", "example"]
            .contains(&stem.as_str())
            || ["my-", "my_", "your", "some-"].iter().any(|start| stem.starts_with(start))
            || ["XX", "NN", "YYYY"].iter().any(|run| part.contains(run))
    };
    written.contains(['<', '>', '{', '}', '*', '$', '[', ']', '…', '|', '%'])
        || written.contains("...")
        || written.split('/').any(is_stand_in)
}

/// The folders from which a path in `page` may be meant.
fn bases(page: &Page) -> Vec<String> {
    let folder = name::parent(&page.path);
    let mut bases = vec![folder.to_owned(), String::new()];
    match page.sort {
        Sort::Document => bases.push(STORE.to_owned()),
        // The assets of a skill whose text is in `body.md`.
        Sort::Prompt if page.is_source => bases.push(name::join(folder, "files")),
        _ => {}
    }
    bases
}

fn resolves(repository: &Repository, page: &Page, written: &str) -> bool {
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

/// Where a path has gone, if one file or folder has its name.
fn remedy(repository: &Repository, written: &str) -> String {
    let written = written.trim_end_matches('/');
    let namesakes = repository.namesakes(written);
    let same = namesakes.iter().find(|other| {
        other.to_lowercase().ends_with(&written.trim_start_matches("./").to_lowercase())
    });
    match (same, namesakes) {
        (Some(other), _) | (_, [other]) => format!("did you mean `{other}`?"),
        _ => "correct the path, or remove what speaks of it".to_owned(),
    }
}

pub(super) fn dead_paths(page: &Page, repository: &Repository) -> Vec<Diagnostic> {
    let spans = page.outline().code.iter().filter(|_| page.is_prose() && page.is_about_here);
    let finding = |range: Range<usize>| {
        let span = page.body()[range.clone()].strip_prefix('`')?.strip_suffix('`')?;
        // A line, a heading or a symbol may follow.
        let written = span.split([':', '#']).next()?;
        let is_plain = written.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
            && !written.starts_with(['/', '-'])
            && !span.contains("://")
            && !span.contains(' ');
        let path = written.trim_start_matches("./").trim_end_matches('/');
        let top = path.split('/').next()?;
        let is_anchored = USUAL_FOLDERS.contains(&top)
            || bases(page)
                .iter()
                .any(|base| repository.folders.contains(&name::join(base, top)) && top != "..");
        let is_path = written.contains('/')
            && (written.ends_with('/')
                || has_file_ending(name::leaf(path))
                || (is_anchored
                    && path.matches('/').count() > 1
                    && !name::leaf(path).contains('.')));
        let ends_another = || {
            repository
                .namesakes(path)
                .iter()
                .any(|other| other.strip_suffix(path).is_some_and(|start| start.ends_with('/')))
        };
        // A module is named without its ending.
        let is_module = || {
            bases(page).iter().any(|base| {
                repository
                    .files
                    .range(name::join(base, path) + "."..)
                    .next()
                    .is_some_and(|file| file.starts_with(&(name::join(base, path) + ".")))
            })
        };
        let is_dead = is_plain
            && is_path
            && is_anchored
            && !is_placeholder(written)
            && !resolves(repository, page, written)
            && !ends_another()
            && !is_module();
        let is_link_text = page.body()[range.end..].starts_with("](");
        (is_dead && !is_link_text && !is_hypothetical(page.line_at(range.start))).then(|| {
            page.finding(
                Code::DeadPath,
                range,
                format!("there is no `{written}`"),
                remedy(repository, written),
            )
        })
    };
    spans.filter_map(|code| finding(code.range.clone())).collect()
}

pub(crate) fn dead_links(page: &Page, repository: &Repository) -> Vec<Diagnostic> {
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
        // A host may serve what lies above the repository, such as its issues.
        let leaves = name::resolve(name::parent(&page.path), &decoded).is_none()
            && !has_file_ending(&decoded);
        let is_dead = is_file
            && is_local
            && !leaves
            && !is_placeholder(&decoded)
            && !resolves(repository, page, &decoded);
        is_dead.then(|| {
            page.finding(
                Code::DeadLink,
                range,
                format!("the link to `{decoded}` leads to nothing"),
                remedy(repository, &decoded),
            )
        })
    };
    if page.sort == Sort::Raw {
        Vec::new()
    } else {
        markdown::destinations(page.body()).into_iter().filter_map(finding).collect()
    }
}

/// Each `@` that is plainly meant as the import of a file, without that sign.
pub(super) fn imports(page: &Page, repository: &Repository) -> Vec<Range<usize>> {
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
    emit::mentions(page.body()).into_iter().filter(is_import).map(|(range, _)| range).collect()
}

pub(crate) fn dead_imports(page: &Page, repository: &Repository) -> Vec<Diagnostic> {
    let finding = |range: Range<usize>| {
        let written = page.body()[range.clone()].split('#').next()?;
        let is_personal = written.starts_with('~') || written.contains(".local.");
        let is_dead =
            !is_personal && !is_placeholder(written) && !resolves(repository, page, written);
        is_dead.then(|| {
            page.finding(
                Code::DeadImport,
                range.start - 1..range.end,
                format!("`@{written}` imports nothing"),
                remedy(repository, written),
            )
        })
    };
    if page.is_prose() && page.is_about_here {
        imports(page, repository).into_iter().filter_map(finding).collect()
    } else {
        Vec::new()
    }
}

pub(super) fn unmatched_paths(page: &Page, repository: &Repository) -> Vec<Diagnostic> {
    let keys: &[&str] = match page.sort {
        Sort::Document if page.is_about_here => &["paths"],
        Sort::Rule if page.keys.get("alwaysApply").is_none_or(|always| always != true) => {
            &["paths", "globs", "applyTo"]
        }
        _ => &[],
    };
    let matches = |written: &&str| {
        let written = written.trim_start_matches('/');
        // Engines take a glob with no folder for a name at any depth.
        let pattern = Pattern::new(&if page.is_source || written.contains('/') {
            written.to_owned()
        } else {
            format!("**/{written}")
        });
        let base = if written.contains('/') { glob::base(written) } else { String::new() };
        written.starts_with('!')
            || repository.is_output(&base)
            || repository.below(&base).any(|file| pattern.matches(file))
    };
    let finding = |key: &&str| {
        let values = page
            .keys
            .get(*key)
            .map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))?;
        let lists = values.iter().filter_map(serde_json::Value::as_str).map(|list| {
            list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list)
        });
        let globs: Vec<_> =
            lists.flat_map(glob::split).map(|glob| glob.trim_matches(['"', '\''])).collect();
        let (live, dead): (Vec<_>, Vec<_>) = globs.into_iter().partition(matches);
        // Beside a glob that matches, one for another ending only waits for such a file.
        let is_waiting = |glob: &&str| {
            !live.is_empty() && (!glob.contains('/') || repository.may_hold(&glob::base(glob)))
        };
        let dead = dead.into_iter().filter(|glob| !is_waiting(glob));
        Some(
            dead.map(|glob| {
                page.finding_at(
                    Code::UnmatchedPaths,
                    glob,
                    format!("`{glob}` matches no file"),
                    "correct the glob, which starts at the top of the project, or remove it",
                )
            })
            .collect::<Vec<_>>(),
        )
    };
    keys.iter().filter_map(finding).flatten().collect()
}
