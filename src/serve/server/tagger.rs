//! Asks a model that Ollama serves which of the known tags a plan is about.

use std::{collections::HashMap, thread, time::Duration};

use serde_json::{Value, json};

use crate::base::{
    http,
    text::digest::{Digest, Hasher},
};

/// A compile waits no longer than this, and tries once.
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REMEMBERED: usize = 256;

#[derive(Debug)]
pub(crate) struct Tagger {
    url: String,
    model: String,
    remembered: HashMap<Digest, Vec<String>>,
}

impl Tagger {
    /// There is none unless one of the two is given.
    pub fn new(url: Option<&str>, model: Option<&str>) -> Option<Self> {
        url.or(model).map(|_| Self {
            url: format!(
                "{}/api/generate",
                url.unwrap_or("http://localhost:11434").trim_end_matches('/')
            ),
            model: model.unwrap_or("llama3.2").to_owned(),
            remembered: HashMap::new(),
        })
    }

    /// Those of `known` that the model picks, or why it picked none.
    pub(super) fn tags(&mut self, plan: &str, known: &[&str]) -> Result<Vec<String>, String> {
        let system = format!(
            "Choose the tags that fit the task. Answer with only a JSON object whose `tags` is an array drawn from: {}",
            json!(known)
        );
        let mut key = Hasher::default();
        key.field(plan).field(&system);
        let key = key.finish();
        if let Some(tags) = self.remembered.get(&key) {
            return Ok(tags.clone());
        }
        let request = json!({ "model": self.model, "prompt": plan, "system": system, "format": "json", "stream": false, "options": { "temperature": 0.1, "num_predict": 256 } });
        // A blocking client must not run on the thread of the server's own runtime.
        let reply = thread::scope(|scope| scope.spawn(|| self.ask(&request)).join())
            .map_err(|_| "an internal error")??;
        let chosen =
            reply["response"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let chosen = chosen
            .as_ref()
            .and_then(|chosen| chosen["tags"].as_array())
            .ok_or("its answer has no list of `tags`")?;
        let tags: Vec<_> = chosen
            .iter()
            .filter_map(Value::as_str)
            .filter(|tag| known.contains(tag))
            .map(str::to_owned)
            .collect();
        if self.remembered.len() >= MAX_REMEMBERED {
            self.remembered.clear();
        }
        self.remembered.insert(key, tags.clone());
        Ok(tags)
    }

    /// The plan goes to that address alone: by no proxy, and after no redirect.
    fn ask(&self, request: &Value) -> Result<Value, String> {
        let client = http::client(TIMEOUT)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(http::causes)?;
        let response =
            client.post(&self.url).timeout(TIMEOUT).json(request).send().map_err(http::causes)?;
        serde_json::from_slice(&http::body(response, 1 << 20)?)
            .map_err(|_| "its answer is not JSON".to_owned())
    }
}
