//! The comment with which a person accepts a finding: `agent-ctx:allow CODE`.

/// In a comment of any kind, these words and some codes silence the line and the one below it.
const ALLOW: &str = "agent-ctx:allow";
/// After them, this makes it the whole file.
const WHOLE_FILE: &str = "-file";

/// The codes that a line allows, and whether that is for the whole file. A reason may follow them,
/// after `--` or any other sign.
pub(crate) fn allowance(line: &str) -> Option<(bool, impl Iterator<Item = &str>)> {
    let (_, rest) = line.split_once(ALLOW)?;
    let (is_whole, rest) = rest.strip_prefix(WHOLE_FILE).map_or((false, rest), |rest| (true, rest));
    let list = rest.trim_start_matches(':').split("--").next()?;
    let list = list.split(|c: char| !c.is_ascii_lowercase() && !"-, \t".contains(c)).next()?;
    Some((is_whole, list.split([',', ' ', '\t'])))
}
