//! A short cut for the YAML that most front matter is: one map of simple values and lists of them.
//!
//! It takes a fraction of the parser's time, and declines whatever could be read in two ways.

use serde_json::{Map, Value};

/// Far below the parser's limits, so that it alone enforces those.
const MAX_BYTES: usize = 16 << 10;
const MAX_KEY_BYTES: usize = 64;
/// Words that are no text to some reader of YAML, in some letter case.
const RESERVED: [&str; 6] = ["true", "false", "null", "nan", "inf", "infinity"];

/// What the parser would give for `text`, or `None` if only the parser can tell.
pub(super) fn read(text: &str) -> Option<Value> {
    let text = text.strip_prefix("---\n").unwrap_or(text);
    let is_printable = |c: char| matches!(c, ' '..='~' | '\n') || c.is_alphanumeric();
    if text.len() > MAX_BYTES || !text.chars().all(is_printable) {
        return None;
    }
    let mut map = Map::with_capacity(memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1);
    let mut lines = text.lines().filter(|line| !line.is_empty()).peekable();
    while let Some(line) = lines.next() {
        let (key, rest) = line.split_once(':').filter(|(key, _)| is_key(key))?;
        let value = if rest.is_empty() {
            let dash = ["- ", "  - "]
                .into_iter()
                .find(|dash| lines.peek().is_some_and(|next| next.starts_with(dash)))?;
            let items = std::iter::from_fn(|| lines.next_if(|next| next.starts_with(dash)));
            items.map(|item| scalar(&item[dash.len()..])).collect()
        } else if let Some(list) = rest.strip_prefix(" [") {
            let is_bare =
                |item: &&str| !item.contains([':', '[', ']', '{', '}']) && !item.ends_with('-');
            let items = list.strip_suffix(']')?.split(',').map(str::trim);
            items.map(|item| Some(item).filter(is_bare).and_then(scalar)).collect()
        } else {
            scalar(rest.strip_prefix(' ')?)
        };
        if map.insert(key.to_owned(), value?).is_some() {
            return None;
        }
    }
    (!map.is_empty()).then_some(Value::Object(map))
}

fn is_key(text: &str) -> bool {
    text.len() <= MAX_KEY_BYTES
        && is_word(text)
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn scalar(text: &str) -> Option<Value> {
    let bytes = text.as_bytes();
    let is_date = matches!(bytes, [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]);
    match bytes {
        b"true" | b"false" => Some((text == "true").into()),
        [b'"', inside @ .., b'"'] if !inside.contains(&b'"') && !inside.contains(&b'\\') => {
            Some(text[1..text.len() - 1].into())
        }
        [.., b' ' | b':'] => None,
        _ if is_date || is_word(text) => {
            let goes_on = !text.contains(": ") && !text.contains(" #");
            goes_on.then(|| text.into())
        }
        [b'1'..=b'9', ..] => text.parse::<u32>().ok().map(Into::into),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select};

    use crate::{
        base::text::{TextFile, yaml::parse::parse},
        testing::{awkward_text, seeded},
    };

    /// As JSON, which shows the order of the keys too.
    fn parsed(text: &str) -> Option<String> {
        let file = TextFile { name: String::new(), text: text.to_owned() };
        parse::<serde_json::Value>(&file, text.len()).ok().map(|value| value.to_string())
    }

    #[test]
    fn usual_front_matter_takes_the_short_cut() {
        let text = "---\ntitle: Café, 2 €\nv: 2\nat: 2026-08-09T12:00:00Z\n\non: true\ntags: [a, \"1\"]\nl:\n  - a@1\n";
        assert_eq!(super::read(text), None);
        let text = text.replace('€', "euros");
        assert_eq!(Some(super::read(&text).unwrap().to_string()), parsed(&text));
    }

    fn line() -> impl Strategy<Value = String> {
        #[rustfmt::skip]
        const WORDS: &[&str] = &[
            "", "a", "a b", "y", "Off", "NULL", "True", "NaN", "e3", "7", "07", "1_0", "2026-08-09", "1e10-01-1",
            "x:y", "\"a\"", "a, b",
        ];
        #[rustfmt::skip]
        const FORMS: &[&str] = &[
            "a: $", "b: $", "no: $", "c: [$]", "d: [a, $]", "e: \"$\"", "f:\n- $", "g:\n  - $\n  - a", "$: a", "  $",
        ];
        let tail = prop_oneof![Just(String::new()), "[ -~]{1,3}", awkward_text()];
        (select(FORMS), select(WORDS), tail)
            .prop_map(|(form, word, tail)| form.replace('$', &format!("{word}{tail}")))
    }

    proptest! {
        #![proptest_config(seeded(20_000))]

        #[test]
        fn whatever_it_reads_the_parser_reads_alike(lines in vec(line(), 1..3)) {
            let text = lines.join("\n");
            if let Some(value) = super::read(&text) {
                prop_assert_eq!(Some(value.to_string()), parsed(&text), "{}", text);
            }
        }
    }
}
