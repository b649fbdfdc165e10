//! Finds everything in a page that might name a file or a symbol, whatever the sentence says.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::{
    base::text::{is_identifier, markdown::CodeRange, name, pattern},
    engines::has_file_ending,
    upkeep::lint::page::LintPage,
};

/// A shorter identifier is too common to follow.
const MIN_SYMBOL_BYTES: usize = 5;

#[derive(Debug)]
pub(super) struct PathName {
    pub range: Range<usize>,
    /// The text of `range`. For an entry of a tree diagram, its folders come before that.
    pub path: String,
}

/// Each word that has a `/` or an extension, in prose, in code or in a link.
pub(super) fn paths(page: &LintPage) -> Vec<PathName> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9À-ÿ_.@/~$*{}<>\[\]:+\-]+"));
    let body = page.body();
    let mut found: Vec<_> = page.outline().code.iter().flat_map(|it| tree(body, it)).collect();
    let in_trees: Vec<_> = found.iter().map(|entry| entry.range.start).collect();
    for word in WORD.find_iter(body).filter(|it| in_trees.binary_search(&it.start()).is_err()) {
        let is_span = body[..word.start()].ends_with('`') && body[word.end()..].starts_with('`');
        let Some(inner) = path_in(word.as_str()) else { continue };
        if is_sample_data(page, word.start()) {
            continue;
        }
        let path = &word.as_str()[inner.clone()];
        let is_shaped = path.contains('/') || has_extension(path);
        if is_shaped || (is_span && path.len() == word.len() && path.ends_with("file")) {
            let range = word.start() + inner.start..word.start() + inner.end;
            found.push(PathName { range, path: path.to_owned() });
        }
    }
    found
}

/// Whether the word at `at` starts a string in a block of program code, other than in an import.
fn is_sample_data(page: &LintPage, at: usize) -> bool {
    let (body, before) = (page.body(), &page.body()[..at]);
    let is_program = |code: &CodeRange| {
        let language = body[code.range.clone()].trim_start_matches(['`', '~', ' ']);
        ["js", "javascript", "ts", "typescript", "py", "go", "rust"]
            .iter()
            .any(|it| language.starts_with(it))
            && !language.starts_with("json")
    };
    before.ends_with(['"', '\''])
        && !before[..at - 1].ends_with("from ")
        && page.outline().code_at(at).is_some_and(is_program)
}

fn has_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
}

/// The path in `word`, without the markup around it, a line number, or the wildcards that end it.
fn path_in(word: &str) -> Option<Range<usize>> {
    let rest = word.trim_start_matches(['*', '[', '@']);
    let rest = rest.strip_prefix("mdc:").unwrap_or(rest);
    let start = word.len() - rest.len();
    if rest.contains("://") || rest.starts_with(['/', '~', '$', '-']) || word.starts_with("*.") {
        return None;
    }
    let whole = rest.split(':').next()?.trim_end_matches(['.', ']']);
    // Such as `@acme/ui`, which names a package.
    if word[..start].ends_with('@') && !has_extension(whole) {
        return None;
    }
    let whole = whole.strip_suffix("**").filter(|it| !it.ends_with('/')).unwrap_or(whole);
    let path = match whole.find(['*', '{', '<', '$']) {
        Some(wildcard) => &whole[..=whole[..wildcard].rfind('/')?],
        None => whole,
    };
    path.contains(char::is_alphabetic).then_some(start..start + path.len())
}

/// The entries of a tree diagram, drawn with lines or by indentation alone.
fn tree(body: &str, code: &CodeRange) -> Vec<PathName> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)^((?:[ \t│├└─┣┗━┃|+`\\]|--)*)([\w.@][\w.@/\[\]\-]*)(?:$|[ \t])")
    });
    let (mut open, mut found) = (Vec::<(usize, &str)>::new(), Vec::new());
    let block = &body[code.range.clone()];
    let is_drawn = block.contains(['├', '└', '┣', '┗']) || block.contains("|-- ");
    if !block.contains('\n') {
        return found;
    }
    for entry in ENTRY.captures_iter(block).filter(|it| !it[1].contains("```")) {
        let Some(word) = entry.get(2) else { continue };
        let (column, written) = (entry[1].chars().count(), word.as_str());
        open.retain(|&(above, _)| above < column);
        // A root of one word may be the name of the project, which is no folder of it.
        let folders = open.iter().filter(|(column, folder)| {
            *column > 0 || !is_drawn || folder.trim_end_matches('/').contains('/')
        });
        let folder =
            folders.fold(String::new(), |path, it| name::join(&path, it.1.trim_end_matches('/')));
        if !open.is_empty() || (is_drawn && column > 0) {
            let range = code.range.start + word.start()..code.range.start + word.end();
            found.push(PathName { range, path: name::join(&folder, written) });
        }
        if is_drawn || written.ends_with('/') {
            open.push((column, written));
        }
    }
    found
}

/// Each identifier in a code span that no ordinary word looks like, such as `parse_args`,
/// `HttpClient` or `flush()`.
pub(super) fn symbols(page: &LintPage) -> Vec<Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9_]+"));
    let body = page.body();
    let spans =
        page.outline().code.iter().filter(|it| !body[it.range.clone()].contains(['\n', '/']));
    let in_span = |code: &CodeRange| {
        let (span, start) = (&body[code.range.clone()], code.range.start);
        let is_symbol = move |word: &regex::Match<'_>| {
            let (text, rest) = (word.as_str(), &span[word.end()..]);
            let has_hump =
                text.chars().skip(1).any(char::is_uppercase) && text.contains(char::is_lowercase);
            let is_type = span.len() == text.len() + 2
                && text.starts_with(char::is_uppercase)
                && text.contains(char::is_lowercase);
            let is_file = rest.starts_with('.') && has_file_ending(span.trim_matches('`'));
            (has_hump || is_type || text.trim_matches('_').contains('_') || rest.starts_with('('))
                && text.len() >= MIN_SYMBOL_BYTES
                && is_identifier(text)
                && !is_file
                && !rest.starts_with(['*', '<', '{'])
        };
        WORD.find_iter(span)
            .filter(is_symbol)
            .map(move |word| start + word.start()..start + word.end())
    };
    spans.flat_map(in_span).collect()
}
