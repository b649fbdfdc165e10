//! Characters that an agent reads and a reviewer does not see.

use crate::base::diagnostic::Severity;

fn is_tag(c: char) -> bool {
    matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// The severity of the invisible character `c` at offset `at`. Returns `None` if it is visible, or
/// if a script or an emoji needs it there.
pub(crate) fn severity_of(line: &str, at: usize, c: char) -> Option<Severity> {
    let (before, after) =
        (line[..at].chars().next_back(), line[at + c.len_utf8()..].chars().next());
    let is_amid_ascii = [before, after].iter().all(|near| near.is_none_or(|near| near.is_ascii()));
    let has_right_to_left = || line.contains(|c| matches!(c, '\u{0590}'..='\u{08ff}'));
    let spells_flag =
        || line[..at].chars().rev().take(8).find(|&c| !is_tag(c)) == Some('\u{1f3f4}');
    match c {
        '\u{202d}' | '\u{202e}' => Some(Severity::Error),
        '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => {
            (!has_right_to_left()).then_some(Severity::Error)
        }
        _ if is_tag(c) => (!spells_flag()).then_some(Severity::Error),
        '\u{200e}' | '\u{200f}' => (!has_right_to_left()).then_some(Severity::Warning),
        // A zero-width space before a fence keeps an example from closing the block around it.
        '\u{200b}' if after == Some('`') => None,
        '\u{200b}'..='\u{200d}' => {
            (is_amid_ascii || before == Some(c)).then_some(Severity::Warning)
        }
        '\u{e0100}'..='\u{e01ef}' => before
            .is_none_or(|before| !before.is_alphabetic() || before.is_ascii())
            .then_some(Severity::Warning),
        '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{3164}' | '\u{180e}' => Some(Severity::Warning),
        _ => None,
    }
}

/// The first character of `text` that can hide or reorder words.
pub(crate) fn first_deceptive(text: &str) -> Option<char> {
    text.lines().filter(|line| !line.is_ascii()).find_map(|line| {
        // Each of these takes a pass over the line to judge, so an absurd number of them counts too.
        let is_candidate =
            |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') || is_tag(c);
        let mut candidates = line.char_indices().filter(|&(_, c)| is_candidate(c)).enumerate();
        let found = candidates.find(|&(count, (at, c))| {
            count > 1000 || severity_of(line, at, c) == Some(Severity::Error)
        });
        found.map(|(_, (_, c))| c)
    })
}
