//! Parses the comment that suppresses a finding: `agent-ctx:allow CODE`.

/// The marker, valid in a comment of any syntax. It suppresses the codes that follow it, on its own
/// line and the next.
const ALLOW: &str = "agent-ctx:allow";
/// The suffix that extends the suppression to the whole file: `agent-ctx:allow-file CODE`.
const WHOLE_FILE: &str = "-file";

/// Returns whether the marker on `line` covers the whole file, and the codes that it lists. A
/// reason may follow the codes, after `--` or other punctuation.
pub(crate) fn allowance(line: &str) -> Option<(bool, impl Iterator<Item = &str>)> {
    let (_, rest) = line.split_once(ALLOW)?;
    let (is_whole, rest) = rest.strip_prefix(WHOLE_FILE).map_or((false, rest), |rest| (true, rest));
    let list = rest.trim_start_matches(':').split("--").next()?;
    let list = list.split(|c: char| !c.is_ascii_lowercase() && !"-, \t".contains(c)).next()?;
    Some((is_whole, list.split([',', ' ', '\t'])))
}
