//! The one detector of credentials, which `build`, `import`, `lint` and all output share.
//!
//! | Function | Looks for | Cost |
//! | --- | --- | --- |
//! | [`tokens`] | A vendor's format, such as `ghp_…` | One fast pass |
//! | [`find`] | Also forms with no vendor, such as `password = …` | Compiles a few patterns |
//! | [`in_field`] | Also any value whose name says that it is secret | Like `find` |

mod setting;
mod token;
mod value;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

pub(crate) use setting::{generated_in_setting, in_env_file, in_field, is_env_file};
pub(crate) use token::tokens;

use crate::base::text::pattern;

/// How sure it is that a match is a real credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    /// A stand-in that only shows where a credential would go, such as `ghp_xxxx…`.
    Placeholder,
    /// The form fits a credential, but it fits ordinary values too.
    Possible,
    /// A credential, or an example that was made to look like one.
    Likely,
    /// Only a real credential has this form.
    Certain,
}

#[derive(Debug)]
pub(crate) struct Secret {
    /// The kind of credential, worded for a message, as in "a private key".
    pub kind: &'static str,
    pub range: Range<usize>,
    /// The range of just the value, when `range` also covers a name, as in `password = …`.
    pub value: Option<Range<usize>>,
    pub certainty: Certainty,
}

impl Secret {
    pub fn is_certain(&self) -> bool {
        self.certainty == Certainty::Certain
    }
}

/// Forms that belong to no vendor. The first group of each pattern is the value.
#[rustfmt::skip]
const FORMS: [(&str, &str); 3] = [
    ("a JSON web token", r"(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,})"),
    ("an assigned secret", r#"(?i-u:api[_-]?key|secret|password|passwd|token)["']?[ \t]*[:=][ \t]*["']?([A-Za-z0-9/+_-]{16,})"#),
    ("a password in a URL", r"://[A-Za-z0-9._%+-]*:([A-Za-z0-9._%+!~*#^&-][A-Za-z0-9._%+!~*#^&$=-]{5,})@"),
];

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| FORMS.map(|(_, form)| pattern(form)));

/// Everything in `text` that has the form of a credential, placeholders included. Matches of one
/// kind are next to each other, and those of different kinds may overlap.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Secret> {
    let forms = FORMS.iter().zip(PATTERNS.iter()).flat_map(move |(&(kind, _), pattern)| {
        pattern.captures_iter(text).map(move |found| {
            let (whole, captured) = (&found[0], &found[1]);
            let certainty = if value::is_placeholder(whole) {
                Certainty::Placeholder
            } else if value::is_generated(captured) {
                Certainty::Likely
            } else {
                Certainty::Possible
            };
            let value = found.get(1).map(|value| value.range());
            Secret { kind, range: found.get_match().range(), value, certainty }
        })
    });
    token::by_kind(text).chain(forms).chain(setting::assigned(text))
}
