//! Front matter as engines read it. Where strict YAML fails, a value is the rest of its line.

use serde_json::{Map, Value};

use crate::base::text::{
    TextFile,
    front_matter::{self, Block, trim_blank_lines},
    is_word_char,
    yaml::Yaml,
};

/// Keys whose value is always text, even if YAML would parse it as something else.
const FREE_TEXT_KEYS: [&str; 2] = ["description", "argument-hint"];

/// Leniently parsed front matter.
#[derive(Debug, Default)]
pub(crate) struct Head {
    pub keys: Map<String, Value>,
    /// The original text of the block, if strict YAML parses it to exactly `keys`.
    pub raw: Option<String>,
    /// The comment lines of the block.
    pub comments: Vec<String>,
}

/// The front matter of `text` and its body. A block that holds no keys is part of the body.
pub(crate) fn split(text: &str) -> (Head, &str) {
    let Block::Closed(inside, end) = front_matter::find(text) else {
        return (Head::default(), trim_blank_lines(text));
    };
    let block = &text[inside];
    let comments = block.lines().filter(|line| line.starts_with('#')).map(str::to_owned).collect();
    let strict = parse(block);
    let mut keys = strict.clone().unwrap_or_default();
    for (key, written) in entries(block) {
        let value = strict
            .as_ref()
            .map_or_else(|| parse(written)?.shift_remove(key), |keys| keys.get(key).cloned());
        let plain = || Value::from(rest(written));
        let value = match value {
            Some(value) if FREE_TEXT_KEYS.contains(&key) && is_misread(&value, &rest(written)) => {
                plain()
            }
            None if strict.is_some() => continue,
            value => value.unwrap_or_else(plain),
        };
        keys.insert(key.to_owned(), value);
    }
    let opens_with_key = block
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .and_then(key_of)
        .is_some();
    if !block.trim().is_empty() && (keys.is_empty() || (strict.is_none() && !opens_with_key)) {
        return (Head::default(), trim_blank_lines(text));
    }
    let raw = (strict.as_ref() == Some(&keys) && opens_with_key).then(|| block.to_owned());
    (Head { keys, raw, comments }, trim_blank_lines(&text[end..]))
}

fn parse(text: &str) -> Option<Map<String, Value>> {
    let file = TextFile { name: String::new(), text: text.to_owned() };
    match Yaml::parse(&file).ok()?.to_json() {
        Value::Object(keys) => Some(keys),
        _ => None,
    }
}

/// Whether YAML took a sentence for a list or a map, or cut it at a `#` as in `bug #12`.
fn is_misread(value: &Value, written: &str) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) => written.starts_with(['[', '{']),
        Value::String(text) => written
            .strip_prefix(text.as_str())
            .and_then(|rest| rest.strip_prefix(" #"))
            .is_some_and(|rest| rest.starts_with(char::is_alphanumeric)),
        _ => false,
    }
}

fn key_of(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(':').filter(|(_, rest)| !rest.starts_with("//"))?;
    (key.starts_with(char::is_alphabetic) && key.chars().all(|c| is_word_char(c) || c == '-'))
        .then_some(key)
}

/// Splits `block` into keys, each with its lines. A line such as `user: …` in the `<example>` of a
/// description does not start a key.
fn entries(block: &str) -> Vec<(&str, &str)> {
    let (mut starts, mut offset, mut is_in_example) = (Vec::<(&str, usize)>::new(), 0, false);
    for line in block.split_inclusive('\n') {
        let follows_description = starts.last().is_some_and(|&(key, _)| key == "description");
        let is_dialogue = |key: &&str| {
            follows_description
                && (is_in_example
                    || key.starts_with(char::is_uppercase)
                    || ["user", "assistant"].contains(key))
        };
        starts.extend(key_of(line).filter(|key| !is_dialogue(key)).map(|key| (key, offset)));
        match (line.rfind("<example>"), line.rfind("</example>")) {
            (None, None) => {}
            (opened, closed) => {
                is_in_example = opened > closed && block[offset..].contains("</example>");
            }
        }
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([block.len()]);
    starts.iter().zip(ends).map(|(&(key, start), end)| (key, &block[start..end])).collect()
}

/// The raw text after the key of an entry, without surrounding quotes or trailing comment lines.
fn rest(entry: &str) -> String {
    let (_, text) = entry.split_once(':').unwrap_or_default();
    let mut lines: Vec<_> = text.lines().collect();
    while lines.len() > 1
        && lines.pop_if(|line| line.starts_with('#') || line.trim().is_empty()).is_some()
    {}
    let text = lines.join("\n");
    let text = text.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
    });
    unquoted.unwrap_or(text).to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys(block: &str) -> Value {
        split(&format!("---\n{block}\n---\nBody")).0.keys.into()
    }

    #[test]
    fn what_strict_yaml_rejects_is_the_rest_of_its_line() {
        assert_eq!(
            keys("globs: *.ts, *.js\nalwaysApply: false"),
            json!({ "globs": "*.ts, *.js", "alwaysApply": false })
        );
        assert_eq!(
            keys(
                "description: Use when: a\n<example>\nContext: b\nuser: c\n</example>\ntools: [Read]"
            ),
            json!({ "description": "Use when: a\n<example>\nContext: b\nuser: c\n</example>", "tools": ["Read"] })
        );
    }

    #[test]
    fn a_sentence_is_neither_cut_nor_taken_for_a_list() {
        assert_eq!(keys("description: Fix #12 now"), json!({ "description": "Fix #12 now" }));
        assert_eq!(
            keys("argument-hint: [count, default 5]"),
            json!({ "argument-hint": "[count, default 5]" })
        );
    }

    #[test]
    fn text_between_two_rules_is_no_front_matter() {
        for text in
            ["---\nJust words.\n---\nMore.", "---\n# Title\n---\nMore.", "---\nnever: closed"]
        {
            assert_eq!(split(text).1, text);
        }
    }
}
