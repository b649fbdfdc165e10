//! Escapes `@word` in prose, which some engines treat as the import of a file.
//!
//! A code span is the one escape that every engine honours. An engine that imports [every
//! word](Imports::EveryWord) does not parse Markdown: it treats as code whatever lies between two
//! equal runs of backticks, anywhere in the file.

use std::{borrow::Cow, ops::Range};

use super::{Target, engine::Imports};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        text::{
            LineCounter, edited,
            markdown::{CodeKind, Outline, opening_fence},
        },
    },
    model::{Document, Item},
};

/// A word without a slash counts as a file only if it has one of these extensions, so that
/// `@jane.doe` is not mistaken for one.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "adoc", "c", "cfg", "conf", "cpp", "cs", "css", "csv", "env", "go", "graphql", "h", "html",
    "ini", "java", "js", "json", "jsonc", "jsx", "kt", "lock", "markdown", "md", "mdc", "mdx",
    "mjs", "mod", "php", "proto", "py", "rb", "rs", "rst", "sh", "sql", "swift", "tf", "toml",
    "ts", "tsx", "txt", "xml", "yaml", "yml",
];

/// The escaping that the targets of a build need.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct MentionPolicy {
    /// A target that treats every `@word` as an import, if there is one.
    greedy: Option<Target>,
}

impl MentionPolicy {
    pub fn for_targets(targets: &[Target]) -> Self {
        Self {
            greedy: targets
                .iter()
                .copied()
                .find(|target| target.context.imports == Imports::EveryWord),
        }
    }
}

/// The result of [`protect`].
#[derive(Debug, Default)]
pub(crate) struct Protected {
    /// `None` if the text needed no change.
    pub text: Option<String>,
    pub warnings: Vec<MentionWarning>,
    /// The first `@path` that was kept as an import.
    pub import: Option<String>,
}

#[derive(Debug)]
pub(crate) struct MentionWarning {
    problem: MentionProblem,
    word: String,
    /// The number of lines above the word. No edit adds or removes a line.
    line: usize,
}

#[derive(Debug, Clone, Copy)]
enum MentionProblem {
    /// An org or a solution imports a file, which only the repo layer may do.
    UpstreamImport,
    /// This target would destroy a word in a code block that is not fenced with backticks.
    AlteredCode(Target),
    /// A stray backtick makes this target see code as prose, or prose as code.
    Misread(Target),
}

impl MentionWarning {
    /// The diagnostic for this warning. `locate` maps a zero-based line of the text to its source.
    pub fn explain(
        &self,
        document: &Item<Document>,
        locate: impl Fn(usize) -> Location,
    ) -> Diagnostic {
        let word = &self.word;
        let (code, message, hint) = match self.problem {
            MentionProblem::UpstreamImport => (
                Code::UpstreamImport,
                format!(
                    "`{word}` in {document} of {} is compiled as a code span, not as an import",
                    document.origin.layer.id.label
                ),
                "only the repo layer may import files: put the text in the layer, or the path in backticks",
            ),
            MentionProblem::AlteredCode(target) => (
                Code::AlteredBlock,
                format!(
                    "{target} would destroy `{word}` in a code block of {document}, so it got backticks"
                ),
                "put the code between fences of backticks",
            ),
            MentionProblem::Misread(target) => (
                Code::StrayBacktick,
                format!(
                    "{target} misreads `{word}` in {document}, because a backtick before it has no partner"
                ),
                "pair that backtick, or write it as `&#96;`",
            ),
        };
        Diagnostic::new(code, message).at(locate(self.line)).with_hint(hint)
    }
}

/// Rewrites `text` so that each engine imports what is meant as an import, and nothing else.
pub(crate) fn protect(
    text: &str,
    outline: &Outline,
    policy: MentionPolicy,
    may_import: bool,
) -> Protected {
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let (mut warnings, mut lines) = (Vec::new(), LineCounter::new(text));
    let (mut handled, mut import) = (0, None);
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        if at < handled {
            continue;
        }
        let Some(word) = Word::at(text, at) else { continue };
        let destroyed = policy.greedy.is_some() && word.follows_space;
        let edit = match outline.code_at(at) {
            Some(code) if !destroyed || code.kind == CodeKind::Backticks => None,
            Some(code) => {
                let is_untouched_fence =
                    code.kind == CodeKind::Tildes && handled <= code.range.start;
                let refenced =
                    if is_untouched_fence { refence(text, code.range.clone()) } else { None };
                if refenced.is_none()
                    && let Some(target) = policy.greedy
                {
                    warnings.push(word.warning(
                        MentionProblem::AlteredCode(target),
                        text,
                        &mut lines,
                    ));
                }
                refenced.or_else(|| Some(in_code_span(text, word.range.clone())))
            }
            None if word.is_import(text) && may_import => {
                import.get_or_insert_with(|| text[word.range.clone()].to_owned());
                let (written, end) = (&text[word.range.clone()], word.range.end);
                if destroyed && written.contains(' ') {
                    // Such an engine would cut the path at the space, and it skips a word in emphasis.
                    Some((word.range.clone(), format!("*{written}*")))
                } else {
                    // The punctuation that ends a sentence would count as part of the path.
                    (destroyed && !ends_word(text, end)).then(|| (end..end, " ".to_owned()))
                }
            }
            None if word.is_import(text) => {
                warnings.push(word.warning(MentionProblem::UpstreamImport, text, &mut lines));
                Some(in_code_span(text, word.range.clone()))
            }
            None => destroyed.then(|| in_code_span(text, word.range.clone())),
        };
        handled = handled.max(edit.as_ref().map_or(0, |(range, _)| range.end));
        edits.extend(edit);
    }

    let mut changed = (!edits.is_empty()).then(|| edited(text, &edits));
    if let Some(target) = policy.greedy {
        let current = changed.as_deref().unwrap_or(text);
        let (regions, open) = paired_backticks(current);
        warnings.extend(misread(current, &regions, may_import).into_iter().map(|(word, line)| {
            MentionWarning { problem: MentionProblem::Misread(target), word, line }
        }));
        // An unclosed run of backticks would pair with one in a later document, so close it.
        if let Some(run) = open {
            changed = Some(format!("{current}\n\n<!-- {} -->", "`".repeat(run)));
        }
    }
    Protected { text: changed, warnings, import }
}

/// Whether `file` ends in an extension, such as `.md`, that marks a word in prose as a file name.
pub(crate) fn has_file_ending(file: &str) -> bool {
    crate::base::text::name::stem(file, EXTENSIONS).is_some_and(|stem| !stem.is_empty())
}

/// The range of each `@word` outside code, without its `@`, and whether it clearly names a file.
pub(crate) fn mentions(text: &str) -> Vec<(Range<usize>, bool)> {
    let words = memchr::memchr_iter(b'@', text.as_bytes()).filter_map(|at| Word::at(text, at));
    let mut words: Vec<_> = words.collect();
    if !words.is_empty() {
        let outline = Outline::of(text);
        words.retain(|word| outline.code_at(word.range.start).is_none());
    }
    words.iter().map(|word| (word.range.start + 1..word.range.end, word.is_import(text))).collect()
}

/// Escapes untrusted `text` for use within one line. The result opens and closes no comment, has no
/// unpaired backtick and imports nothing, whatever the targets.
pub(crate) fn inert_line(text: &str) -> Cow<'_, str> {
    let is_plain =
        |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'<' | b'>' | b'@' | b'`');
    if text.as_bytes().iter().fold(true, |plain, byte| plain & is_plain(byte)) {
        return Cow::Borrowed(text);
    }
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let line = words
        .join(" ")
        .replace("<!--", "&lt;!--")
        .replace("-->", "--&gt;")
        .replace("--!>", "--!&gt;");
    let attempt = |line: &str| {
        // A word in front keeps the text from starting a Markdown block.
        const LEAD: &str = "a ";
        let text = format!("{LEAD}{line}");
        let protected = protect(
            &text,
            &Outline::of(&text),
            MentionPolicy::for_targets(&Target::all().collect::<Vec<_>>()),
            false,
        );
        let is_misread = protected
            .warnings
            .iter()
            .any(|warning| matches!(warning.problem, MentionProblem::Misread(_)));
        let text = protected.text.unwrap_or(text);
        (!is_misread && !text.contains('\n')).then(|| text[LEAD.len()..].to_owned())
    };
    let unpaired = || line.replace('`', "&#96;");
    Cow::Owned(
        attempt(&line)
            .or_else(|| attempt(&unpaired()))
            .unwrap_or_else(|| unpaired().replace('@', "&#64;")),
    )
}

/// An `@` and the word after it, without trailing punctuation.
struct Word {
    range: Range<usize>,
    /// Whether the `@` starts the text or follows whitespace, where every engine looks for imports.
    follows_space: bool,
}

impl Word {
    fn at(text: &str, at: usize) -> Option<Self> {
        let before = text[..at].chars().next_back();
        let follows_space = before.is_none_or(|c| c.is_ascii_whitespace());
        let starts_text = before.is_some_and(|c| c.is_whitespace() || "([*_>\\`".contains(c));
        let rest = &text[at + 1..];
        let is_path = rest.starts_with(['.', '/']) || rest.starts_with("~/");
        if !(follows_space || starts_text)
            || !(is_path || rest.starts_with(|c: char| c.is_ascii_alphabetic()))
        {
            return None;
        }
        let ends = |c: char| c.is_whitespace() || "@=`,;()[]<>\"'*|，。、；：！？（）".contains(c);
        // A backslash keeps a space in the path.
        let is_end =
            |&(at, c): &(usize, char)| ends(c) && !(c == ' ' && rest[..at].ends_with('\\'));
        let word = rest[..rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at)]
            .trim_end()
            .trim_end_matches(['.', ':', '!', '?', '\\']);
        Some(Self { range: at..at + 1 + word.len().max(1), follows_space })
    }

    fn warning(
        &self,
        problem: MentionProblem,
        text: &str,
        lines: &mut LineCounter<'_>,
    ) -> MentionWarning {
        MentionWarning {
            problem,
            word: text[self.range.clone()].to_owned(),
            line: lines.before(self.range.start),
        }
    }

    fn is_import(&self, text: &str) -> bool {
        let path = text[self.range.start + 1..self.range.end].split('#').next().unwrap_or_default();
        let is_extension = |ending: &str| {
            let plausible = ending.starts_with(char::is_alphabetic)
                && ending.chars().all(char::is_alphanumeric);
            plausible
                && (path.contains('/')
                    || EXTENSIONS.contains(&ending.to_ascii_lowercase().as_str()))
        };
        ["./", "../", "~/", "/"].iter().any(|start| path.starts_with(start))
            || path.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
    }
}

/// An edit that puts the `@word` at `range` in a code span, so that no engine imports it.
pub(crate) fn in_code_span(text: &str, range: Range<usize>) -> (Range<usize>, String) {
    let Range { mut start, end } = range;
    // A backslash that escaped the `@` would escape the backtick instead.
    let backslashes = text[..start].len() - text[..start].trim_end_matches('\\').len();
    start -= backslashes % 2;
    let gap = |touches: bool| if touches { " " } else { "" };
    let (before, after) = (gap(text[..start].ends_with('`')), gap(text[end..].starts_with('`')));
    (start..end, format!("{before}`{}`{after}", &text[range]))
}

fn ends_word(text: &str, at: usize) -> bool {
    text[at..].chars().next().is_none_or(|c| c.is_ascii_whitespace())
}

/// An edit that changes the `~~~` fence of the block at `range` to backticks, and keeps its code.
fn refence(text: &str, range: Range<usize>) -> Option<(Range<usize>, String)> {
    let block = &text[range.clone()];
    let tildes = opening_fence(block);
    let (indent, rest) = block.split_once(tildes)?;
    let inner = rest.trim_end().strip_suffix(tildes)?.trim_end_matches('~');
    let (info, _) = inner.split_once('\n')?;
    let longest = inner.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let after = &rest[rest.trim_end().len()..];
    (!info.contains('`')).then(|| (range, [indent, &fence, inner, &fence, after].concat()))
}

/// The ranges between equal runs of backticks, and the length of a last run that is not closed.
fn paired_backticks(text: &str) -> (Vec<Range<usize>>, Option<usize>) {
    let (mut regions, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find('`').map(|at| from + at) {
        let inside = text[start..].trim_start_matches('`');
        let run = &text[start..text.len() - inside.len()];
        let Some(length) = inside.find(run) else {
            regions.push(start..text.len());
            return (regions, Some(run.len()));
        };
        from = start + length + 2 * run.len();
        regions.push(start..from);
    }
    (regions, None)
}

/// Each `@word` that is code in `regions` but not in Markdown, or the reverse, with its line.
fn misread(text: &str, regions: &[Range<usize>], may_import: bool) -> Vec<(String, usize)> {
    let words = memchr::memchr_iter(b'@', text.as_bytes()).filter_map(|at| Word::at(text, at));
    let words: Vec<_> = words.filter(|word| word.follows_space).collect();
    if words.is_empty() {
        return Vec::new();
    }
    let (outline, mut lines) = (Outline::of(text), LineCounter::new(text));
    let disagree = |word: &Word| {
        let at = word.range.start;
        let hidden = regions
            .get(regions.partition_point(|region| region.end <= at))
            .is_some_and(|region| region.contains(&at));
        let is_meant = may_import && word.is_import(text) && outline.code_at(at).is_none();
        hidden == is_meant
    };
    words
        .into_iter()
        .filter(disagree)
        .map(|word| (text[word.range.clone()].to_owned(), lines.before(word.range.start)))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn run(text: &str, may_import: bool) -> (String, usize) {
        let protected = protect(
            text,
            &Outline::of(text),
            MentionPolicy::for_targets(&Target::defaults()),
            may_import,
        );
        (protected.text.unwrap_or_else(|| text.to_owned()), protected.warnings.len())
    }

    #[test]
    fn words_go_into_code_spans() {
        for (text, expected) in [
            ("ask @alice, or @jane.doe.", "ask `@alice`, or `@jane.doe`."),
            ("@types/node's API", "`@types/node`'s API"),
            ("me@example.com `npm i @a/b` (@bob) @5", "me@example.com `npm i @a/b` (@bob) @5"),
            ("```\n@Override\n```", "```\n@Override\n```"),
            ("~~~py\n@cache\n```\n@a\n~~~~\n@b", "````py\n@cache\n```\n@a\n````\n`@b`"),
        ] {
            assert_eq!(run(text, true), (expected.to_owned(), 0));
        }
    }

    #[test]
    fn code_is_never_altered_without_a_finding() {
        assert_eq!(run("    @Override", true), ("    `@Override`".to_owned(), 1));
    }

    #[test]
    fn only_the_repo_layer_imports() {
        let text = "See @./a and @docs/b.md. Or (@~/c) \\@d.md";
        assert_eq!(run(text, true), ("See @./a and @docs/b.md . Or (@~/c) \\@d.md".to_owned(), 0));
        assert_eq!(
            run(text, false),
            ("See `@./a` and `@docs/b.md`. Or (`@~/c`) `@d.md`".to_owned(), 4)
        );
    }

    #[test]
    fn a_stray_backtick_is_closed_and_its_harm_reported() {
        assert_eq!(run("a ` b", true), ("a ` b\n\n<!-- ` -->".to_owned(), 0));
        assert_eq!(run("a ` b\n\n`npm i @a/b`", true).1, 1);
        assert_eq!(run("a ` b\n\n@docs/a.md", true).1, 1);
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn no_word_is_left_exposed_without_a_finding(
            pieces in prop::collection::vec(prop::sample::select(
                &["@a", "@b.md", "@", "@.", " ", "\n", "\n\n", "`", "```", "~~~", "\\", "    ", "> ", "é", ".", "("][..]
            ), 0..14)
        ) {
            let (text, warnings) = run(&pieces.concat(), false);
            let (regions, open) = paired_backticks(&text);
            prop_assert_eq!(open, None);
            let exposed = text.match_indices('@').any(|(at, _)| {
                text[..at].chars().next_back().is_none_or(char::is_whitespace)
                    && text[at + 1..].starts_with(['a', 'b', '.'])
                    && !regions.iter().any(|region| region.contains(&at))
            });
            prop_assert!(!exposed || warnings > 0, "{text:?}");
        }
    }
}
