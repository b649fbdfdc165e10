//! Unified diffs.

use std::time::Duration;

use similar::{DiffOp, TextDiff};

use super::{as_text, with_lf};

/// After this long a diff settles for larger hunks, so that two huge files cannot stall a run.
const PATIENCE: Duration = Duration::from_secs(1);

/// The diff from `old` to `new`, where `None` is a file that does not exist.
pub(crate) fn unified(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let label = |side: &str, bytes: Option<&[u8]>| match bytes {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let (old_label, new_label) = (label("a", old), label("b", new));
    let (old, new) = (with_lf(old.unwrap_or_default()), with_lf(new.unwrap_or_default()));
    match (as_text(&old), as_text(&new)) {
        _ if old == new => String::new(),
        (Some(old), Some(new)) => TextDiff::configure()
            .timeout(PATIENCE)
            .diff_lines(old, new)
            .unified_diff()
            .header(&old_label, &new_label)
            .to_string(),
        _ => format!("Binary files {old_label} and {new_label} differ\n"),
    }
}

/// For each line of `new`, counted from 0, the line of `old` that it is. `None` for one that is new.
pub(crate) fn line_origins(old: &str, new: &str) -> Vec<Option<usize>> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let origins = |op: &DiffOp| {
        let start = matches!(op, DiffOp::Equal { .. }).then(|| op.old_range().start);
        (0..op.new_range().len()).map(move |offset| start.map(|start| start + offset))
    };
    diff.ops().iter().flat_map(origins).collect()
}
