//! Writes YAML that every engine parses the same way.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use serde_saphyr::DoubleQuoted;

use super::Yaml;
use crate::base::text::TextFile;

/// `fields` as a block map. Text that is more than one plain word is quoted, on one line.
///
/// The result never contains `---`, because some parsers end front matter there, even mid-line.
pub(crate) fn to_string(fields: &Map<String, Value>) -> String {
    let yaml = serialize(&Entries(fields));
    if !yaml.contains("---") {
        return yaml;
    }
    // Only between double quotes can a hyphen be escaped, and the serializer leaves keys plain.
    let lines = fields.iter().map(|(key, value)| [&scalar(key), ": ", &flow(value), "\n"].concat());
    lines.collect::<String>().replace("--", "-\\u002D")
}

/// Serializes any value as a complete YAML document.
pub(crate) fn document(value: &Value) -> String {
    serialize(&Data(value))
}

/// Serializes `fields` for a file that people will edit. Multi-line text becomes a block scalar, if
/// that reads back unchanged.
pub(crate) fn to_source(fields: &Map<String, Value>) -> String {
    let entry = |(key, value): (&String, &Value)| {
        let single = Map::from_iter([(key.clone(), value.clone())]);
        let block = value.as_str().filter(|text| text.contains('\n')).map(|text| {
            let lines =
                text.lines().flat_map(|line| [if line.is_empty() { "" } else { "  " }, line, "\n"]);
            let indent = if text.starts_with(char::is_whitespace) { "2" } else { "" };
            let end = if text.ends_with('\n') { "" } else { "-" };
            format!("{}: |{indent}{end}\n{}", scalar(key), lines.collect::<String>())
        });
        let is_faithful = |text: &String| {
            let file = TextFile { name: String::new(), text: text.clone() };
            Yaml::parse(&file).is_ok_and(|yaml| yaml.to_json().as_object() == Some(&single))
        };
        block.filter(is_faithful).unwrap_or_else(|| to_string(&single))
    };
    fields.iter().map(entry).collect()
}

/// `text` as a scalar that is safe in block and flow context alike.
pub(crate) fn scalar(text: &str) -> String {
    serialize(&Text(text)).trim_end().to_owned()
}

pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(values) => {
            format!("[{}]", values.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let pairs =
                fields.iter().map(|(key, value)| format!("{}: {}", scalar(key), flow(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn serialize(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options)
        .expect("maps with text keys always serialize")
}

struct Text<'a>(&'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let word = self.0.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
            && !self.0.contains("--");
        if word {
            // The serializer still quotes the words that YAML gives a meaning, such as `no`.
            serializer.serialize_str(self.0)
        } else {
            DoubleQuoted(self.0).serialize(serializer)
        }
    }
}

struct Entries<'a>(&'a Map<String, Value>);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (Text(key), Data(value))))
    }
}

struct Data<'a>(&'a Value);

impl Serialize for Data<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) => Text(text).serialize(serializer),
            Value::Array(values) => serializer.collect_seq(values.iter().map(Data)),
            Value::Object(fields) => Entries(fields).serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        base::text::{TextFile, yaml::Yaml},
        testing::{awkward_text, seeded},
    };

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn any_text_reads_back_as_key_and_value(key in awkward_text(), text in awkward_text()) {
            let value = serde_json::json!({ key.as_str(): [text, { "inner": text }] });
            let fields = Map::from_iter([("v".to_owned(), value.clone())]);
            let file = TextFile { name: "a.yaml".into(), text: to_string(&fields) };
            prop_assert!(!file.text.contains("---"), "{}", file.text);
            let yaml = Yaml::parse(&file).unwrap();
            prop_assert_eq!(yaml.fields().unwrap().get("v").unwrap().to_json(), value);
        }
    }
}
