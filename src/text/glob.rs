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
    let mut builder = GlobBuilder::new(pattern.trim_start_matches("./"));
    let glob =
        builder.literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let glob = glob.map_err(|error| error.kind().to_string())?;
    if alternatives(pattern).len() > MAX_ALTERNATIVES {
        return refuse("its braces stand for too many patterns");
    }
    Ok(glob)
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
}
