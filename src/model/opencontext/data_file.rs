//! YAML and JSON files whose text an object shows, so that redaction can reach into that text.

use std::sync::Arc;

use serde_json::Value;

use crate::base::text::{TextFile, json, yaml};

#[derive(Debug, Clone)]
pub(crate) enum DataFile {
    Json,
    Yaml,
    /// The object shows only some lines of a file, and this is the text of all of it.
    Excerpt(Arc<str>),
}

impl DataFile {
    pub fn of_media_type(media_type: &str) -> Option<Self> {
        match media_type.rsplit(['/', '+', '-']).next() {
            Some("json") => Some(Self::Json),
            Some("yaml") => Some(Self::Yaml),
            _ => None,
        }
    }

    pub fn parse(&self, text: &str) -> Option<Value> {
        let file = TextFile { name: String::new(), text: text.to_owned() };
        match self {
            Self::Json => json::parse(&file).ok(),
            Self::Yaml => yaml::Yaml::parse(&file).ok().map(|yaml| yaml.to_json()),
            Self::Excerpt(_) => None,
        }
    }

    /// `data` in the format of the file. Comments are gone, which may have repeated a secret.
    pub fn to_text(&self, data: &Value) -> String {
        match self {
            Self::Yaml => yaml::document(data).trim_end().to_owned(),
            Self::Json | Self::Excerpt(_) => format!("{data:#}"),
        }
    }
}
