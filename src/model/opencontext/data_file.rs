//! The format of a data file that is an object's content, so that redaction can parse and edit it.

use std::sync::Arc;

use serde_json::Value;

use crate::base::text::{TextFile, json, name, yaml};

#[derive(Debug, Clone)]
pub(crate) enum DataFile {
    Json,
    Yaml,
    /// A file that redaction cannot rewrite, because only part of it is shown or its format is not
    /// supported. Holds the file's whole text.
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

    /// Returns `Opaque` if `path` has the extension of a data format other than JSON and YAML.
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

    /// Serializes `data` in the file's format. Comments are dropped, since one may repeat a secret.
    pub fn to_text(&self, data: &Value) -> String {
        match self {
            Self::Yaml => yaml::document(data).trim_end().to_owned(),
            Self::Json | Self::Opaque(_) => format!("{data:#}"),
        }
    }
}
