//! YAML and JSON files whose text an object shows, so that redaction can reach into that text.

use std::sync::Arc;

use serde_json::Value;

use crate::base::text::{TextFile, json, name, yaml};

#[derive(Debug, Clone)]
pub(crate) enum DataFile {
    Json,
    Yaml,
    /// The whole text of a file that is shown in part, or is in a format that redaction cannot write.
    Opaque(Arc<str>),
}

impl DataFile {
    pub fn of_media_type(media_type: &str) -> Option<Self> {
        match media_type.rsplit(['/', '+', '-']).next() {
            Some("json") => Some(Self::Json),
            Some("yaml") => Some(Self::Yaml),
            _ => None,
        }
    }

    /// For the file at `path`, if it holds data in a format other than JSON and YAML.
    pub fn of_other_format(path: &str, text: &str) -> Option<Self> {
        const ENDINGS: [&str; 10] =
            ["jsonc", "json5", "jsonl", "ndjson", "toml", "ini", "properties", "xml", "csv", "tsv"];
        name::stem(path, &ENDINGS).map(|_| Self::Opaque(text.into()))
    }

    pub fn parse(&self, text: &str) -> Option<Value> {
        let file = TextFile { name: String::new(), text: text.to_owned() };
        match self {
            Self::Json => json::parse(&file).ok(),
            Self::Yaml => yaml::Yaml::parse(&file).ok().map(|yaml| yaml.to_json()),
            Self::Opaque(_) => None,
        }
    }

    /// `data` in the format of the file. Comments are gone, which may have repeated a secret.
    pub fn to_text(&self, data: &Value) -> String {
        match self {
            Self::Yaml => yaml::document(data).trim_end().to_owned(),
            Self::Json | Self::Opaque(_) => format!("{data:#}"),
        }
    }
}
