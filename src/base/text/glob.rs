//! Globs over relative paths with `/`: `*` and `?` stay within a name, and `**` spans folders.

use globset::{Glob, GlobBuilder};

/// The most patterns that the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 1024;
const MAX_BYTES: usize = 4096;

/// Compiles `pattern`, or says why it could match no file of a repository.
pub(crate) fn parse(pattern: &str) -> Result<Glob, String> {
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
    let mut builder = GlobBuilder::new(pattern.trim_start_matches("./"));
    let glob =
        builder.literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let glob = glob.map_err(|error| error.kind().to_string())?;
    if alternatives(pattern).len() > MAX_ALTERNATIVES {
        return refuse("its braces stand for too many patterns");
    }
    Ok(glob)
}

/// A glob that is matched name by name. It costs nothing to make, so thousands stay cheap.
#[derive(Debug, Clone)]
pub(crate) struct Pattern(Vec<Vec<String>>);

/// The signs that make a name in a glob more than itself.
const SIGNS: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Pattern {
    /// `@(a|b)` counts as `{a,b}`, and a folder with `/` at its end as all that it holds.
    pub fn new(glob: &str) -> Self {
        let names = |glob: String| {
            glob.split('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_owned).collect()
        };
        Self(alternatives(&spelled_out(glob)).into_iter().map(names).collect())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|names| follows(names, path, fits))
    }

    /// Whether it would match but for one slip: a name that is nearly right, the ending of the
    /// file, or a folder between it and the file.
    pub fn nearly_matches(&self, path: &str) -> bool {
        let has_one_slip = |names: &Vec<String>| {
            let is_anchored = names.len() > 1 && !names[0].contains(SIGNS);
            (0..names.len()).any(|at| {
                let is_near = |glob: &str, name: &str| {
                    let is_this = std::ptr::eq(glob, names[at].as_str());
                    let is_ending = is_anchored && at + 1 == names.len() && glob.starts_with("*.");
                    fits(glob, name)
                        || (is_this
                            && (is_ending
                                || fits(&glob.to_lowercase(), &name.to_lowercase())
                                || is_slip(glob, name)))
                };
                follows(names, path, is_near)
            })
        };
        let is_too_deep = |names: &Vec<String>| {
            let Some((last, folders)) = names.split_last().filter(|(last, _)| last.contains(SIGNS))
            else {
                return false;
            };
            follows(&[folders, &["**".to_owned(), last.clone()]].concat(), path, fits)
        };
        !self.matches(path) && self.0.iter().any(|names| has_one_slip(names) || is_too_deep(names))
    }
}

/// `glob` as every matcher reads it: one misses `./src/**`, another `src/`, and a third `@(a|b)`.
pub(crate) fn spelled_out(glob: &str) -> String {
    let glob = glob.trim_start_matches("./");
    let below = if glob.is_empty() || glob.ends_with('/') { "**" } else { "" };
    let mut glob = super::name::composed(glob).into_owned() + below;
    while let Some(start) = glob.find("@(")
        && let Some(length) = glob[start..].find(')')
    {
        let choices = glob[start + 2..start + length].replace('|', ",");
        glob.replace_range(start..=start + length, &format!("{{{choices}}}"));
    }
    glob
}

/// A folder may have brackets in its name, as in `app/[id]/`.
fn fits(glob: &str, name: &str) -> bool {
    glob == name
        || (glob.contains(SIGNS) && !glob.starts_with('!') && fast_glob::glob_match(glob, name))
}

/// Names that differ only in their digits are siblings, and no slips.
fn is_slip(glob: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    !glob.contains(SIGNS)
        && name.len() > 2
        && crate::base::text::spelling::nearest(name, [glob]).is_some()
        && letters(glob) != letters(name)
}

/// Whether `path` has a name that `accepts` takes for each of `globs`, and any number for `**`.
fn follows(globs: &[String], path: &str, accepts: impl Fn(&str, &str) -> bool) -> bool {
    let (mut at, mut names, mut resume) = (0, path.split('/'), None);
    loop {
        if globs.get(at).is_some_and(|glob| glob == "**") {
            at += 1;
            resume = Some((at, names.clone()));
            continue;
        }
        match (globs.get(at), names.next(), &mut resume) {
            (None, None, _) => return true,
            (Some(glob), Some(name), _) if accepts(glob, name) => at += 1,
            (_, Some(_), Some((after, skipped))) => {
                skipped.next();
                (at, names) = (*after, skipped.clone());
            }
            _ => return false,
        }
    }
}

/// The folder or the file that holds all that `glob` matches.
pub(crate) fn base(glob: &str) -> String {
    let glob = spelled_out(glob);
    let names = glob.split('/').filter(|name| !matches!(*name, "" | "."));
    names.take_while(|name| !name.contains(SIGNS)).collect::<Vec<_>>().join("/")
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
    let glob = match super::name::parent(file) {
        "" => globset::escape(file),
        folder => globset::escape(folder) + "/**",
    };
    let glob = glob.replace("[{]", "?").replace("[}]", "?").replace("@(", "?(");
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
            assert!(parse(bad).is_err(), "{bad}");
        }
        assert!(parse("./app/(shop)/**").unwrap().compile_matcher().is_match("app/(shop)/a/b"));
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
