//! Globs over relative paths with `/`: `*` and `?` stay within a name, and `**` spans folders.

use std::borrow::Cow;

use super::{name, spelling::nearest};

/// The most patterns that the braces of one glob may expand to.
const MAX_ALTERNATIVES: usize = 1024;
const MAX_BYTES: usize = 4096;

/// Validates a glob. The error says why it could not match any file in a repository.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    let refuse = |why: &str| Err(why.to_owned());
    if pattern.len() > MAX_BYTES || pattern.contains(char::is_control) {
        return refuse("it is too long, or contains a control character");
    }
    if pattern.starts_with(['/', '~']) || pattern.split('/').any(|part| part == "..") {
        return refuse("it points outside the repository");
    }
    let is_name = |rest: &str| rest.starts_with(char::is_alphanumeric) || rest.starts_with("**");
    if pattern.split('\\').skip(1).any(is_name) {
        return refuse("it has `\\` between folders; use `/` on every system");
    }
    let alternatives = alternatives(pattern);
    if alternatives.len() > MAX_ALTERNATIVES {
        return refuse("its braces expand to too many patterns");
    }
    alternatives.iter().try_for_each(fast_glob::validate).map_err(|error| error.to_string())
}

/// A glob that is ready to match. It compiles nothing, so thousands of them stay cheap.
#[derive(Debug, Clone)]
pub(crate) struct Pattern(Vec<String>);

/// The characters that have a special meaning in a glob.
const METACHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Pattern {
    /// Parses a glob. `@(a|b)` means `{a,b}`, and `src/` means `src/**`.
    pub fn new(glob: &str) -> Self {
        let tidy = |glob: String| names(&glob).map(also_literal).collect::<Vec<_>>().join("/");
        Self(alternatives(&spelled_out(glob)).into_iter().map(tidy).collect())
    }

    /// Parses a glob in which only `*` and `?` are special, and `**` spans folders even inside a
    /// name.
    pub fn of_wildcards(glob: &str) -> Self {
        let name = |name: &str| match name {
            "**" => name.to_owned(),
            _ => escaped(name, &['[', '{', '}', '!', '\\']).replace("**", "{*,*/**/*}"),
        };
        Self(vec![glob.split('/').map(name).collect::<Vec<_>>().join("/")])
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| matches(glob, path))
    }

    /// Like [`matches`](Self::matches), but `src/*/**` does not take the file `src/a.rs` for a folder.
    pub fn matches_file(&self, path: &str) -> bool {
        let is_match = |glob: &String| match glob.strip_suffix("/**") {
            Some(folder) if name::leaf(folder).contains('*') => fast_glob::glob_match(glob, path),
            _ => matches(glob, path),
        };
        self.0.iter().any(is_match)
    }

    /// Whether the glob would match `path` but for one mistake: a misspelled name, the wrong file
    /// extension, or a missing `**/` before the file name.
    pub fn nearly_matches(&self, path: &str) -> bool {
        let is_near = |glob: &String| corrections(glob, path).iter().any(|it| matches(it, path));
        !self.matches(path) && self.0.iter().any(is_near)
    }
}

/// Matches a single glob. `src/**` also matches the folder `src` itself.
fn matches(glob: &str, path: &str) -> bool {
    fast_glob::glob_match(glob, path)
        || glob.strip_suffix("/**").is_some_and(|folder| matches(folder, path))
}

/// Variants of `glob` that each fix one mistake its author may have made, had they meant `path`.
fn corrections(glob: &str, path: &str) -> Vec<String> {
    let written: Vec<_> = glob.split('/').collect();
    let with =
        |at: usize, name: &str| [&written[..at], &[name], &written[at + 1..]].concat().join("/");
    let mut globs = Vec::new();
    for (at, wanted) in written.iter().enumerate().filter(|(_, name)| **name != "**") {
        let resembling = path.split('/').filter(|name| resembles(wanted, name));
        globs.extend(resembling.map(|name| with(at, &escaped(name, &METACHARACTERS))));
        if at + 1 == written.len() && wanted.contains(METACHARACTERS) {
            globs.push(with(at, &format!("**/{wanted}")));
            if at > 0 && !written[0].contains(METACHARACTERS) && wanted.starts_with("*.") {
                globs.push(with(at, "*"));
            }
        }
    }
    globs
}

/// Whether the glob component `glob` matches `name` apart from letter case or a typo. Names that
/// differ only in their digits, such as `v1` and `v2`, are different folders and not typos.
fn resembles(glob: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    fast_glob::glob_match(glob.to_lowercase(), name.to_lowercase())
        || (!glob.contains(METACHARACTERS)
            && name.len() > 2
            && nearest(name, [glob]).is_some()
            && letters(glob) != letters(name))
}

fn names(glob: &str) -> impl Iterator<Item = &str> {
    glob.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Rewrites one glob component so that it also matches its own text, as `[id]` must for the folder
/// `app/[id]/`. A component that starts with `!` matches only its own text.
fn also_literal(name: &str) -> Cow<'_, str> {
    if name.starts_with('!') {
        escaped(name, &['!', '*', '?', '[', '{']).into()
    } else if name.contains('[') {
        format!("{{{name},{}}}", escaped(name, &['*', '?', '[', ']', ',', '\\'])).into()
    } else {
        name.into()
    }
}

/// Puts a backslash before each of the `special` characters in `text`.
fn escaped(text: &str, special: &[char]) -> String {
    text.chars().flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

/// Rewrites `glob` into a form that every matcher understands. Some do not support `./src/**`,
/// `src/` or `@(a|b)`.
pub(crate) fn spelled_out(glob: &str) -> String {
    let glob = glob.trim_start_matches("./");
    let below = if glob.is_empty() || glob.ends_with('/') { "**" } else { "" };
    let mut glob = name::composed(glob).into_owned() + below;
    while let Some(start) = glob.find("@(")
        && let Some(length) = glob[start..].find(')')
    {
        let choices = glob[start + 2..start + length].replace('|', ",");
        glob.replace_range(start..=start + length, &format!("{{{choices}}}"));
    }
    glob
}

/// The literal prefix of `glob`, which contains all its matches: `src/api` for `src/api/**/*.rs`.
pub(crate) fn base(glob: &str) -> String {
    let glob = spelled_out(glob);
    names(&glob).take_while(|name| !name.contains(METACHARACTERS)).collect::<Vec<_>>().join("/")
}

/// The runs of plain text in a `glob` without braces. Every path that it matches has them all.
pub(crate) fn literals(glob: &str) -> impl Iterator<Item = &str> {
    let plain = names(glob).filter(|name| !name.contains(['[', '\\', '{']));
    plain.flat_map(|name| name.split(['*', '?'])).filter(|run| !run.is_empty())
}

/// How narrow `glob` is: 2 for each name that is literal, 1 for one with a wildcard, 0 for `**`.
pub(crate) fn specificity(glob: &str) -> usize {
    let weight = |name: &str| match name {
        "" | "." | "**" => 0,
        _ if name.contains(METACHARACTERS) => 1,
        _ => 2,
    };
    spelled_out(glob).split('/').map(weight).sum()
}

/// A glob for the folder of `file`: `src/**` for `src/a.rs`. A top-level file matches only itself.
///
/// Special characters that cannot be escaped are replaced with `?`.
pub(crate) fn beside(file: &str) -> String {
    let plain = |path: &str| {
        let pieces = path.chars().map(|c| match c {
            '?' | '*' | '[' | ']' => format!("[{c}]"),
            '{' | '}' => "?".to_owned(),
            _ => c.to_string(),
        });
        pieces.collect::<String>().replace("@(", "?(")
    };
    let glob = match name::parent(file) {
        "" => plain(file),
        folder => plain(folder) + "/**",
    };
    glob.strip_prefix(['!', '~']).map_or_else(|| glob.clone(), |rest| format!("?{rest}"))
}

/// Splits a comma-separated list of globs. A comma between braces belongs to its glob.
pub(crate) fn split(list: &str) -> impl Iterator<Item = &str> {
    at_commas(list).map(str::trim).filter(|glob| !glob.is_empty())
}

fn at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    })
}

/// Expands the braces in `pattern`, for a consumer that splits at every comma: `*.{c,h}` gives
/// `*.c` and `*.h`. Stops once there are more than [`MAX_ALTERNATIVES`].
pub(crate) fn alternatives(pattern: &str) -> Vec<String> {
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while done.len() <= MAX_ALTERNATIVES
        && let Some(pattern) = pending.pop()
    {
        let innermost = pattern.find('}').and_then(|end| Some((pattern[..end].rfind('{')?, end)));
        match innermost {
            Some((start, end)) => pending.extend(
                pattern[start + 1..end]
                    .rsplit(',')
                    .map(|choice| [&pattern[..start], choice, &pattern[end + 1..]].concat()),
            ),
            None => done.push(pattern),
        }
    }
    done
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_between_braces_does_not_split() {
        let globs: Vec<_> = split("**/*.{ts,js}, docs/**,").collect();
        assert_eq!(globs, ["**/*.{ts,js}", "docs/**"]);
        assert_eq!(alternatives("{a,b}/*.{c,d}"), ["a/*.c", "a/*.d", "b/*.c", "b/*.d"]);
    }

    #[test]
    fn a_glob_that_can_match_nothing_here_is_refused() {
        for bad in ["src/[a", "{a,b", "/etc/**", "../x", "a\nb", &"{a,b}".repeat(40)] {
            assert!(check(bad).is_err(), "{bad}");
        }
        assert!(check("./app/(shop)/**").is_ok());
        assert!(Pattern::new("./app/(shop)/**").matches("app/(shop)/a/b"));
    }

    #[test]
    fn a_pattern_matches_name_by_name() {
        #[rustfmt::skip]
        let cases = [
            ("src/**", "src", true), ("src/**", "src/.env", true), ("*.rs", "src/a.rs", false),
            ("**/a/**/b.rs", "x/a/a/y/b.rs", true), ("**/a/b", "a/a/c", false), ("src/", "src/a/b", true),
            ("app/(shop)/**", "app/(shop)/a.ts", true), ("app/[id]/*", "app/[id]/a.ts", true),
            ("src/*.@(ts|js)", "src/a.js", true), ("{a/b,c}/*", "a/b/x", true), ("[a-c].rs", "d.rs", false),
        ];
        for (glob, path, expected) in cases {
            assert_eq!(Pattern::new(glob).matches(path), expected, "{glob} {path}");
        }
    }

    #[test]
    fn a_near_match_has_only_one_mistake() {
        let is_near = |glob| Pattern::new(glob).nearly_matches("src/billing/tax/rate.rs");
        assert!(
            ["src/biling/**", "src/Billing/**", "src/billing/*.rs", "src/billing/**/*.ts"]
                .into_iter()
                .all(is_near)
        );
        assert!(!["src/billing/**", "src/users/**", "docs/**", "**/*.ts"].into_iter().any(is_near));
    }
}
