//! The patch for a repository that is not ours to write to.

use similar::TextDiff;

/// Unlike the diffs that people read, this has the very bytes that `git apply` will find.
///
/// For git only LF ends a line, so `similar`, which takes a lone CR for one, gets whole lines.
pub(super) fn patch(path: &str, old: &[u8], new: &str) -> String {
    let old = String::from_utf8_lossy(old);
    let [old, new] = [&*old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&old, &new);
    let mut lines = format!("--- a/{path}\n+++ b/{path}\n");
    for hunk in diff.unified_diff().iter_hunks() {
        lines.extend([&hunk.header().to_string(), "\n"]);
        for change in hunk.iter_changes() {
            let line = change.value();
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            lines.extend([&change.tag().to_string(), line, end]);
        }
    }
    lines
}
