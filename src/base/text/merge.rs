//! The conflict markers that git leaves in a file.

use crate::base::diagnostic::{Code, Diagnostic, Location};

/// The minimum length of a conflict marker, such as `<<<<<<<`.
const MARKER_LENGTH: usize = 7;

/// Splits a conflicted file into our version and theirs. `None` if it has no conflict.
///
/// Both versions keep the lines that merged cleanly. Neither has the base section of a `diff3`
/// conflict, or any markers nested in it.
pub(crate) fn sides(text: &str) -> Option<[String; 2]> {
    #[derive(PartialEq)]
    enum In {
        Both,
        Ours,
        Base,
        Theirs,
    }

    memchr::memmem::find(text.as_bytes(), b"<<<<<<<")?;
    let (mut ours, mut theirs) = (String::new(), String::new());
    let (mut state, mut length, mut conflicts) = (In::Both, 0, 0);
    for line in text.split_inclusive('\n') {
        match (&state, marker(line)) {
            (In::Both, Some(('<', run))) => (state, length) = (In::Ours, run),
            (In::Ours, Some(('|', run))) if run == length => state = In::Base,
            (In::Ours | In::Base, Some(('=', run))) if run == length => state = In::Theirs,
            (In::Theirs, Some(('>', run))) if run == length => {
                state = In::Both;
                conflicts += 1;
            }
            (In::Both, _) => {
                ours.push_str(line);
                theirs.push_str(line);
            }
            (In::Ours, _) => ours.push_str(line),
            (In::Theirs, _) => theirs.push_str(line),
            (In::Base, _) => {}
        }
    }
    (conflicts > 0 && state == In::Both).then_some([ours, theirs])
}

/// Where each conflict of `text` starts.
pub(crate) fn starts(text: &str) -> impl Iterator<Item = usize> {
    let searched = if sides(text).is_some() { text } else { "" };
    let signs = memchr::memmem::find_iter(searched.as_bytes(), b"<<<<<<<");
    signs.filter(|&at| (at == 0 || text[..at].ends_with('\n')) && marker(&text[at..]).is_some())
}

/// The error for a merge conflict that a person must resolve.
pub(crate) fn unresolved(start: Location) -> Diagnostic {
    Diagnostic::new(Code::Syntax, "this file has an unresolved merge conflict")
        .at(start)
        .with_hint("resolve the conflict, remove the markers, and run the command again")
}

/// How many lines of `bytes` look like the start of a conflict.
pub(crate) fn openings(bytes: &[u8]) -> usize {
    bytes.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"<<<<<<<")).count()
}

/// If `line` is a conflict marker, returns its character and its length.
fn marker(line: &str) -> Option<(char, usize)> {
    let sign = line.chars().next().filter(|&c| "<|=>".contains(c))?;
    let rest = line.trim_start_matches(sign);
    let run = line.len() - rest.len();
    (run >= MARKER_LENGTH && rest.chars().next().is_none_or(char::is_whitespace))
        .then_some((sign, run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_the_clean_lines_and_drops_the_base() {
        let text = "a\n<<<<<<< HEAD\nb\n||||||| base\nc\n=======\nd\n>>>>>>> topic\ne\n";
        assert_eq!(sides(text).unwrap(), ["a\nb\ne\n", "a\nd\ne\n"]);
    }

    #[test]
    fn an_underlined_heading_or_a_lone_marker_is_no_conflict() {
        assert_eq!(sides("Heading\n=======\n"), None);
        assert_eq!(sides("<<<<<<< marks ours\n"), None);
    }
}
