//! The state file of `docs/devdocs/`: its highest ids, what it may hold, and how large it may get.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde_json::json;

use super::{Plan, devdocs::FOLDER, memory_file::MemoryFile, topic::Topic};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location, Result},
        repo::Repository,
        text::{
            EditableText, TextFile, name, pattern,
            yaml::{self, Edit},
        },
    },
    engines::{STATE_BASELINE, STATE_FILE},
};

const KINDS: [&str; 5] = ["F", "US", "AC", "T", "ADR"];
const MAX_ENTRY: usize = 200;
const MAX_LINE: usize = 500;
/// Growth of less than this many bytes only moves the baseline.
const SLACK: u64 = 2 << 10;
/// A state file over this many bytes gets a warning if it has grown, or has no baseline.
const LARGE: u64 = 10 << 10;
/// A state file over this many bytes always gets a warning, and is refused if it has neither a
/// baseline nor a bypass.
const TOO_LARGE: u64 = 40 << 10;
/// A larger baseline is not a real size.
const MAX_BASELINE: u64 = 1 << 40;
const COMMIT_HASH: &str = "a commit hash";
const SCHEMA: &str = "health-baseline.v1";
const SIZE_KEY: &str = "devdocs_state_size_bytes";

static ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|[^A-Za-z0-9_-])(?<id>(?<kind>F|US|AC|T|ADR)-(?<number>[0-9]{1,9}))(?-u:\b)")
});

/// The highest id of each kind in [`FOLDER`], spelled as it is there: `T-012`, for example.
fn highest(repository: &Repository) -> Vec<(&'static str, String)> {
    // `00-context.md` is generated from the other files, and may be behind or ahead of them.
    let files = repository
        .below(FOLDER)
        .filter(|path| name::stem(path, &["md"]).is_some() && name::leaf(path) != "00-context.md");
    let mut best = BTreeMap::<String, (u64, String)>::new();
    for file in files.filter_map(|path| repository.text(path)) {
        for id in ID.captures_iter(&file.text) {
            let found = (id["number"].parse().unwrap_or(0), id["id"].to_owned());
            best.entry(id["kind"].to_owned())
                .and_modify(|best| *best = found.clone().max(best.clone()))
                .or_insert(found);
        }
    }
    KINDS.into_iter().filter_map(|kind| Some((kind, best.remove(kind)?.1))).collect()
}

/// Reports the state file's lines that are too long, or hold details that will soon be out of date.
pub(super) fn violations(name: &str, text: &str) -> Vec<Diagnostic> {
    static BANNED: LazyLock<[(&str, Regex); 5]> = LazyLock::new(|| {
        [
            (COMMIT_HASH, r"(?-u:\b)[0-9a-f]{7,40}(?-u:\b)"),
            ("a file path", r"[A-Za-z0-9_.-]+/[A-Za-z0-9_./-]*\.[a-z]{1,5}(?-u:\b)"),
            ("a count of lines", r"(?i)\+[0-9]+ */ *-[0-9]+|[0-9]+ *(?:lines(?-u:\b)|loc(?-u:\b)|行)"),
            ("a test result", r"(?i)[0-9]+ *(?:tests?|个测试|个用例)|[0-9]+ */ *[0-9]+ *(?:pass|通过)|[0-9]+ (?:passed|failed)|tests? (?:pass|fail)|测试(?:全部)?通过"),
            ("hours", r"(?i)[0-9](?:h|hrs?| hours?)(?-u:\b)|[0-9] *(?:小时|工时)"),
        ]
        .map(|(what, source)| (what, pattern(source)))
    });
    let is_mixed = |found: &str| {
        found.contains(|c: char| c.is_ascii_digit()) && found.contains(char::is_alphabetic)
    };
    let violation = |line: &str| {
        let (is_entry, words) = (
            !line.trim_start().starts_with(['#', '>', '<']),
            line.trim_start_matches(['-', '*', ' ']),
        );
        let longest = if words.starts_with('|') {
            words.split('|').map(|cell| cell.trim().chars().count()).max()
        } else {
            Some(words.chars().count())
        };
        let banned = || {
            // Remove ids first, so that `T-12 tests` is not read as a count of tests.
            let line = ID.replace_all(line, " id");
            // A hash has both digits and letters, unlike a number or a word such as "defaced".
            BANNED.iter().find(|(what, pattern)| {
                pattern.find_iter(&line).any(|hit| *what != COMMIT_HASH || is_mixed(hit.as_str()))
            })
        };
        match line.chars().count() {
            length if length > MAX_LINE => {
                Some(format!("this line has {length} characters, and the limit is {MAX_LINE}"))
            }
            _ if !is_entry => None,
            _ if longest > Some(MAX_ENTRY) => {
                Some(format!("this entry has over {MAX_ENTRY} characters of prose"))
            }
            _ => banned().map(|(what, _)| format!("this entry holds {what}")),
        }
    };
    let violations = (1..).zip(text.lines()).filter_map(|(line, text)| {
        Some(Diagnostic::new(Code::StateEntry, violation(text)?).at(Location::line(name, line)))
    });
    violations
        .map(|violation| {
            violation.with_hint(
                "keep an id and a few words here; git and `docs/devdocs/` have the details",
            )
        })
        .collect()
}

/// The text of the state file with its Numbering section set to `ids`.
fn numbered(old: Option<&str>, ids: &[(&str, String)]) -> String {
    let lines = ids.iter().map(|(kind, id)| format!("- Highest {kind}: {id}")).collect();
    MemoryFile::new(old.unwrap_or("# DevDocs state\n")).with(&[(Topic::Numbering, lines)])
}

impl Plan<'_> {
    pub(super) fn is_state_stale(&self) -> bool {
        let old = self.repository.text(STATE_FILE).map(|file| file.text);
        old.is_none_or(|old| numbered(Some(&old), &highest(self.repository)) != old)
    }

    /// Plans the update of the state file, and compares its size with the baseline.
    pub(super) fn update_state(&mut self) -> Result<()> {
        let old = self.read(STATE_FILE)?;
        self.ids = highest(self.repository);
        if let Some(error) =
            old.as_deref().and_then(|old| self.unclosed(STATE_FILE, &MemoryFile::new(old)))
        {
            self.findings.push(error);
            return Ok(());
        }
        let new = numbered(old.as_deref(), &self.ids);
        let shown = self.place.show(STATE_FILE);
        self.findings.extend(violations(&shown, &new));
        let size = new.len() as u64;

        let saved = self.read(STATE_BASELINE)?;
        let baseline = saved.as_deref().map(|text| self.baseline(text)).transpose()?;
        let large = |code, message: String, hint: &str| {
            Diagnostic::new(code, message).in_file(&shown).with_hint(hint)
        };
        let has_grown = baseline.is_none_or(|baseline| size >= baseline + SLACK);
        match (&saved, &self.options.bypass) {
            (Some(text), _) if !has_grown && baseline != Some(size) => {
                let file = EditableText::new(text);
                if let Some(moved) = Edit::Set(size.into()).apply(file.text(), &[SIZE_KEY]) {
                    self.write(STATE_BASELINE, saved.clone(), file.saved_as(&moved));
                }
            }
            (None, Some(reason)) if size > TOO_LARGE => {
                let baseline = json!({
                    "schema": SCHEMA,
                    SIZE_KEY: size,
                    "created_at": format!("{:.0}", self.options.now),
                    "created_by": "agent-memory",
                    "bypass_reason": reason,
                });
                self.write(STATE_BASELINE, None, yaml::document(&baseline));
            }
            (None, None) if size > TOO_LARGE => {
                self.findings.push(large(
                    Code::TooLong,
                    format!("the state file has {size} bytes, and the limit is {TOO_LARGE}"),
                    "shorten it, or accept this size with `--bypass-state-check=\"reason\"`",
                ));
                return Ok(());
            }
            _ => {}
        }
        if size > TOO_LARGE || (size > LARGE && has_grown) {
            let before = baseline
                .map(|baseline| format!(", against a baseline of {baseline}"))
                .unwrap_or_default();
            self.findings.push(large(
                Code::Oversized,
                format!("the state file has {size} bytes{before}"),
                "it is read in every session: move finished entries out",
            ));
        }
        self.write(STATE_FILE, old, new);
        Ok(())
    }

    fn baseline(&self, text: &str) -> Result<u64> {
        let file = TextFile::decode(self.place.show(STATE_BASELINE), text.into())?;
        let data = yaml::data(&file, file.text.len())?;
        let error = || {
            Diagnostic::new(
                Code::InvalidValue,
                format!("this is not a `{SCHEMA}` with `{SIZE_KEY}`"),
            )
            .in_file(&file.name)
            .with_hint("restore it from git, or remove it")
        };
        match data[SIZE_KEY].as_u64() {
            Some(size) if data["schema"] == SCHEMA && size < MAX_BASELINE => Ok(size),
            _ => Err(error().into()),
        }
    }
}
