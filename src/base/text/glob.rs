//! Globs over relative paths with `/`: `*` and `?` stay within a name, and `**` spans folders.

use std::borrow::Cow;

use super::{name, spelling::nearest};

/// The most patterns that the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 1024;
const MAX_BYTES: usize = 4096;

/// Says why `pattern` could match no file of a repository, if that is so.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    let refuse = |why: &str| Err(why.to_owned());
    if pattern.len() > MAX_BYTES || pattern.contains(char::is_control) {
        return refuse("it is not one short line");
    }
    if pattern.starts_with(['/', '~']) || pattern.split('/').any(|part| part == "..") {
        return refuse("it leaves the repository");
    }
    let is_name = |rest: &str| rest.starts_with(char::is_alphanumeric) || rest.starts_with("**");
    if pattern.split('\\').skip(1).any(is_name) {
        return refuse("it has `\\` between folders, where every system takes `/`");
    }
    let alternatives = alternatives(pattern);
    if alternatives.len() > MAX_ALTERNATIVES {
        return refuse("its braces stand for too many patterns");
    }
    alternatives.iter().try_for_each(fast_glob::validate).map_err(|error| error.to_string())
}

/// A glob that is ready to match. It compiles nothing, so thousands of them stay cheap.
#[derive(Debug, Clone)]
pub(crate) struct Pattern(Vec<String>);

/// The signs that make a name in a glob more than itself.
const SIGNS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Pattern {
    /// `@(a|b)` counts as `{a,b}`, and a folder with `/` at its end as all that it holds.
    pub fn new(glob: &str) -> Self {
        let tidy = |glob: String| names(&glob).map(literal_too).collect::<Vec<_>>().join("/");
        Self(alternatives(&spelled_out(glob)).into_iter().map(tidy).collect())
    }

    /// A glob whose only signs are `*` and `?`, and in which `**` spans folders even inside a name.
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

    /// Whether it would match but for one mistake: a misspelled name, the wrong file ending, or a
    /// folder between it and the file.
    pub fn nearly_matches(&self, path: &str) -> bool {
        let is_near = |glob: &String| corrections(glob, path).iter().any(|it| matches(it, path));
        !self.matches(path) && self.0.iter().any(is_near)
    }
}

/// `src/**` matches the folder `src` too.
fn matches(glob: &str, path: &str) -> bool {
    fast_glob::glob_match(glob, path)
        || glob.strip_suffix("/**").is_some_and(|folder| matches(folder, path))
}

/// The globs that differ from `glob` by one mistake that its author may have made about `path`.
fn corrections(glob: &str, path: &str) -> Vec<String> {
    let written: Vec<_> = glob.split('/').collect();
    let with =
        |at: usize, name: &str| [&written[..at], &[name], &written[at + 1..]].concat().join("/");
    let mut globs = Vec::new();
    for (at, wanted) in written.iter().enumerate().filter(|(_, name)| **name != "**") {
        let resembling = path.split('/').filter(|name| resembles(wanted, name));
        globs.extend(resembling.map(|name| with(at, &escaped(name, &SIGNS))));
        if at + 1 == written.len() && wanted.contains(SIGNS) {
            globs.push(with(at, &format!("**/{wanted}")));
            if at > 0 && !written[0].contains(SIGNS) && wanted.starts_with("*.") {
                globs.push(with(at, "*"));
            }
        }
    }
    globs
}

/// Whether one name of a glob is `name` but for letter case or a typo. Names that differ only in
/// their digits, such as `v1` and `v2`, are different folders.
fn resembles(glob: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    fast_glob::glob_match(glob.to_lowercase(), name.to_lowercase())
        || (!glob.contains(SIGNS)
            && name.len() > 2
            && nearest(name, [glob]).is_some()
            && letters(glob) != letters(name))
}

fn names(glob: &str) -> impl Iterator<Item = &str> {
    glob.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// One name of a glob, which then also matches a folder with brackets in its name, as in `app/[id]/`.
fn literal_too(name: &str) -> Cow<'_, str> {
    if name.starts_with('!') {
        escaped(name, &['!', '*', '?', '[', '{']).into()
    } else if name.contains('[') {
        format!("{{{name},{}}}", escaped(name, &['*', '?', '[', ']', ',', '\\'])).into()
    } else {
        name.into()
    }
}

/// `text` with a backslash before each of `signs`.
fn escaped(text: &str, signs: &[char]) -> String {
    text.chars().flat_map(|c| signs.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

/// `glob` as every matcher reads it: one misses `./src/**`, another `src/`, and a third `@(a|b)`.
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

/// The folder or the file that holds all that `glob` matches.
pub(crate) fn base(glob: &str) -> String {
    let glob = spelled_out(glob);
    names(&glob).take_while(|name| !name.contains(SIGNS)).collect::<Vec<_>>().join("/")
}

/// How narrow `glob` is: 2 for each name that is literal, 1 for one with a wildcard, 0 for `**`.
pub(crate) fn specificity(glob: &str) -> usize {
    let weight = |name: &str| match name {
        "" | "." | "**" => 0,
        _ if name.contains(SIGNS) => 1,
        _ => 2,
    };
    spelled_out(glob).split('/').map(weight).sum()
}

/// The glob for what lies beside `file`. At the top, that is the file alone.
///
/// It has `?` for each sign that no escape makes plain.
pub(crate) fn beside(file: &str) -> String {
    let plain = |path: &str| {
        let signs = path.chars().map(|c| match c {
            '?' | '*' | '[' | ']' => format!("[{c}]"),
            '{' | '}' => "?".to_owned(),
            _ => c.to_string(),
        });
        signs.collect::<String>().replace("@(", "?(")
    };
    let glob = match name::parent(file) {
        "" => plain(file),
        folder => plain(folder) + "/**",
    };
    glob.strip_prefix(['!', '~']).map_or_else(|| glob.clone(), |rest| format!("?{rest}"))
}

/// The globs of a list that is written with commas. A comma between braces belongs to its glob.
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

/// `pattern` with its braces spelled out, for a reader that splits at every comma.
pub(crate) fn alternatives(pattern: &str) -> Vec<String> {
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop().filter(|_| done.len() <= MAX_ALTERNATIVES) {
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
    fn only_one_slip_is_near() {
        let is_near = |glob| Pattern::new(glob).nearly_matches("src/billing/tax/rate.rs");
        assert!(
            ["src/biling/**", "src/Billing/**", "src/billing/*.rs", "src/billing/**/*.ts"]
                .into_iter()
                .all(is_near)
        );
        assert!(!["src/billing/**", "src/users/**", "docs/**", "**/*.ts"].into_iter().any(is_near));
    }
}
