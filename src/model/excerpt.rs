//! Lines of a file that a document's `source` names, as in `src/money.rs:10-20`.
//!
//! Line numbers go stale when someone inserts a line above them. The lock therefore keeps a
//! [`Signature`] of the compiled text, by which the next build finds where that text is now.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::base::text::digest::Digest;

#[derive(Debug, Clone)]
pub(crate) struct Excerpt {
    /// The `source` key, normalised to `<path>:<first>-<last>`.
    pub source: String,
    /// The file in the layer's repository that holds the lines, with symbolic links resolved.
    pub file: String,
    pub signature: Signature,
}

/// Hashes of a range of lines, which can find the lines again without storing their text.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signature {
    lines: usize,
    /// A rolling hash of all the lines, so that one pass over a file tries every position.
    all: u64,
    first: u64,
    last: u64,
    /// The hash of the line above the text, which helps to locate the text after an edit.
    above: u64,
}

/// The multiplier of the rolling hash. Any large odd number would do.
const BASE: u64 = 0x0000_0100_0000_01b3;

fn line_hashes(text: &str) -> Vec<u64> {
    let hash = |line: &str| {
        let digest = Digest::exact(line.as_bytes());
        digest.as_ref().first_chunk().copied().map_or(0, u64::from_le_bytes)
    };
    text.lines().map(hash).collect()
}

fn roll(hash: u64, line: u64) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(line)
}

impl Signature {
    /// The signature of `text`. `before` is the part of the file that precedes it.
    pub fn of(text: &str, before: &str) -> Self {
        let hashes = line_hashes(text);
        Self {
            lines: hashes.len(),
            all: hashes.iter().copied().fold(0, roll),
            first: hashes.first().copied().unwrap_or_default(),
            last: hashes.last().copied().unwrap_or_default(),
            above: line_hashes(before.lines().next_back().unwrap_or_default()).pop().unwrap_or(0),
        }
    }

    /// Finds the text in `file`, and returns its 1-based line range. Of several copies, picks the
    /// nearest to line `near`. `None` if the text is gone, or edited past recognition.
    pub fn find_in(&self, file: &str, near: usize) -> Option<RangeInclusive<usize>> {
        let hashes = line_hashes(file);
        let (first, last) = self.find_whole(&hashes, near).or_else(|| self.find_ends(&hashes))?;
        Some(first + 1..=last + 1)
    }

    fn find_whole(&self, hashes: &[u64], near: usize) -> Option<(usize, usize)> {
        let weight_of_dropped = BASE.wrapping_pow(u32::try_from(self.lines).ok()?);
        let (mut window, mut starts) = (0, Vec::new());
        for (index, &hash) in hashes.iter().enumerate() {
            window = roll(window, hash);
            if let Some(dropped) = index.checked_sub(self.lines) {
                window = window.wrapping_sub(hashes[dropped].wrapping_mul(weight_of_dropped));
            }
            if window == self.all {
                starts.extend((index + 1).checked_sub(self.lines));
            }
        }
        let start = starts.into_iter().min_by_key(|start| (start + 1).abs_diff(near))?;
        Some((start, start + self.lines - 1))
    }

    /// Finds text that was edited, by its first line, its last line or the line above it. A line
    /// counts only if it is unique in the file.
    fn find_ends(&self, hashes: &[u64]) -> Option<(usize, usize)> {
        let only = |line: u64| {
            let first = hashes.iter().position(|&hash| hash == line)?;
            (!hashes[first + 1..].contains(&line)).then_some(first)
        };
        match (only(self.first), only(self.last)) {
            (Some(first), Some(last)) if first <= last => Some((first, last)),
            (Some(first), None) => Some((first, (first + self.lines).min(hashes.len()) - 1)),
            (None, Some(last)) => Some(((last + 1).saturating_sub(self.lines), last)),
            _ => {
                let first = only(self.above)? + 1;
                (first < hashes.len()).then(|| (first, (first + self.lines).min(hashes.len()) - 1))
            }
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lines, all, first, last, above } = self;
        write!(f, "{lines}:{all:016x}:{first:016x}:{last:016x}:{above:016x}")
    }
}

impl FromStr for Signature {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut fields = text.splitn(5, ':');
        let mut next = || fields.next().unwrap_or_default();
        let lines = next().parse::<std::num::NonZeroU32>()?.get() as usize;
        let mut hash = || u64::from_str_radix(next(), 16);
        Ok(Self { lines, all: hash()?, first: hash()?, last: hash()?, above: hash()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_where_it_is_now() {
        let signature: Signature = Signature::of("a\nb\nc", "").to_string().parse().unwrap();
        for (file, expected) in [
            ("x\na\nb\nc\n", Some(2..=4)),
            ("a\nb\nc\nx\nx\nx\nx\na\nb\nc", Some(1..=3)),
            ("a\nb\nnew\nc\n", Some(1..=4)),
            ("x\nx\na\nb\nedited\n", Some(3..=5)),
            ("x\nedited\nb\nc\n", Some(2..=4)),
            ("x\nb\nx\n", None),
            ("", None),
        ] {
            assert_eq!(signature.find_in(file, 2), expected, "{file:?}");
        }
    }
}
