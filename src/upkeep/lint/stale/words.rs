//! Searches many texts for many whole words at once.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;

pub(super) struct Words<'a> {
    pub all: IndexSet<&'a str>,
    searcher: Option<AhoCorasick>,
}

impl<'a> Words<'a> {
    pub fn new(words: impl IntoIterator<Item = &'a str>) -> Self {
        let all: IndexSet<_> = words.into_iter().collect();
        Self { searcher: if all.is_empty() { None } else { AhoCorasick::new(&all).ok() }, all }
    }

    /// Each word that stands in `text` by itself, with its position.
    pub fn find<'t>(
        &'t self,
        text: &'t [u8],
    ) -> impl Iterator<Item = (&'a str, Range<usize>)> + 't {
        let joins =
            |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
        let hits =
            self.searcher.iter().flat_map(move |searcher| searcher.find_overlapping_iter(text));
        hits.filter(move |hit| !joins(text[..hit.start()].last()) && !joins(text.get(hit.end())))
            .map(|hit| (self.all[hit.pattern().as_usize()], hit.range()))
    }
}
