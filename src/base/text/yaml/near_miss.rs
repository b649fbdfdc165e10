//! Refuses a misspelled key where unknown keys are otherwise allowed.
//!
//! Front matter is shared with other tools, so an unknown key is ignored. But to ignore
//! `clasification: restricted` would publish the document.

use super::{Fields, Value};
use crate::base::{
    diagnostic::Code,
    text::spelling::{nearest, typo_of},
};

/// Keys of other tools that are one edit away from one of ours.
const OTHER_KEYS: [&str; 11] = [
    "blocked",
    "crust",
    "looked",
    "path",
    "permission",
    "react",
    "rust",
    "states",
    "stats",
    "target",
    "thrust",
];

/// Whether `written` is a typo of `key`, ignoring case, and not a known key of another tool.
pub(crate) fn is_misspelled_key(written: &str, key: &str) -> bool {
    let (written, key) = (written.to_lowercase(), key.to_lowercase());
    typo_of(&written, [&*key]).is_some() && !OTHER_KEYS.contains(&&*written)
}

impl Fields<'_> {
    /// Reports each entry that is not yet taken and whose key is a misspelling of `key`.
    ///
    /// `fits` says whether a value is valid for `key`. With such a value, a looser misspelling or a
    /// real word is reported too, as in `trusted: untrusted` or `state: draft`.
    pub fn refuse_near_miss(&mut self, key: &str, fits: impl Fn(Value<'_>) -> bool) {
        let is_near_miss = |value: Value<'_>| {
            let written = value.key().to_lowercase();
            let is_typo = is_misspelled_key(&written, key);
            written != key && (is_typo || (nearest(&written, [key]).is_some() && fits(value)))
        };
        for value in self.take_if(is_near_miss) {
            let message = format!("unknown key `{}`", value.key());
            value.reject_key(Code::UnknownKey, message, format!("did you mean `{key}`?"));
        }
    }
}

impl Value<'_> {
    /// Whether this value is one of `words`, or a typo of one.
    pub fn is_like<'w>(self, words: impl IntoIterator<Item = &'w str>) -> bool {
        self.as_text().is_some_and(|text| typo_of(text, words).is_some())
    }
}
