//! Unified diffs and three-way merges.

use std::time::Duration;

use similar::{DiffOp, TextDiff, TextMerge};

use super::{as_text, with_lf};
use crate::base::diagnostic::redact;

/// After this long a diff settles for larger hunks, so that two huge files cannot stall a run.
const TIMEOUT: Duration = Duration::from_secs(1);

/// The diff from `old` to `new`, where `None` is a file that does not exist. It is for people
/// to read, so secrets are masked.
pub(crate) fn unified(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let label = |side: &str, bytes: Option<&[u8]>| match bytes {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old_label, new_label) = (label("a", old), label("b", new));
    let (old, new) = (with_lf(old.unwrap_or_default()), with_lf(new.unwrap_or_default()));
    match (as_text(&old), as_text(&new)) {
        _ if old == new => String::new(),
        (Some(old), Some(new)) => {
            // Compare the unmasked lines, so that a replaced token still shows as a change.
            let [shown_old, shown_new] = [old, new].map(redact::source_text);
            let hunks = hunks([old, new], [&shown_old, &shown_new]);
            format!("--- {old_label}\n+++ {new_label}\n{hunks}")
        }
        _ => format!("Binary files {old_label} and {new_label} differ\n"),
    }
}

/// A patch for `git apply`. Unlike [`unified`], it masks nothing and keeps line ends as they are.
pub(crate) fn patch(path: &str, old: &[u8], new: &str) -> String {
    let old = String::from_utf8_lossy(old);
    let texts = [&*old, new];
    format!("--- a/{path}\n+++ b/{path}\n{}", hunks(texts, texts))
}

/// The hunks between the old and new texts in `compared`. Each line is printed from the text at the
/// same position in `shown`, which may be masked.
///
/// Lines are split here because `similar` treats a lone CR as a line end, and git does not.
fn hunks(compared: [&str; 2], shown: [&str; 2]) -> String {
    let [[old, new], [shown_old, shown_new]] = [compared, shown]
        .map(|texts| texts.map(|text| text.split_inclusive('\n').collect::<Vec<_>>()));
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_slices(&old, &new);
    let mut lines = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.extend([&hunk.header().to_string(), "\n"]);
        for change in hunk.iter_changes() {
            let in_old = change.old_index().and_then(|index| shown_old.get(index));
            let line = in_old.or_else(|| shown_new.get(change.new_index()?)).unwrap_or(&"");
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            lines.extend([&change.tag().to_string(), *line, end]);
        }
    }
    lines
}

/// Maps each line of `new` to the 0-based number of the same line in `old`, or to `None` if the
/// line was added or changed.
pub(crate) fn line_origins(old: &str, new: &str) -> Vec<Option<usize>> {
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let origins = |op: &DiffOp| {
        let start = matches!(op, DiffOp::Equal { .. }).then(|| op.old_range().start);
        (0..op.new_range().len()).map(move |offset| start.map(|start| start + offset))
    };
    diff.ops().iter().flat_map(origins).collect()
}

/// Merges the changes of both sides into `base`. `None` if they conflict.
pub(crate) fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| format!("{text}\n"));
    let merge = TextMerge::from_lines(&base, &ours, &theirs);
    (!merge.is_conflicted()).then(|| merge.to_string().trim_end_matches('\n').to_owned())
}
