//! Asks a model that Ollama serves which of the known tags a plan is about.

use std::{collections::HashMap, thread, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    base::{
        http,
        text::{
            data,
            digest::{Digest, Hasher},
        },
    },
    serve::proposals::to_json,
};

/// A compile waits no longer than this, and tries once.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The cache of answers is emptied when it has this many.
const MAX_REMEMBERED: usize = 256;

/// The body of Ollama's `POST /api/generate`.
#[derive(Serialize)]
struct GenerateRequest<'a> {
    model: &'a str,
    prompt: &'a str,
    system: &'a str,
    format: &'static str,
    stream: bool,
    /// A model that thinks would spend all of `num_predict` on that, and answer with nothing.
    think: bool,
    options: ModelOptions,
}

#[derive(Serialize)]
struct ModelOptions {
    temperature: f64,
    num_predict: u32,
}

#[derive(Deserialize)]
struct GenerateResponse {
    /// The model's own output, which should be a [`Choice`] in JSON.
    response: String,
}

#[derive(Deserialize)]
struct Choice {
    /// A model may put anything in this list. All but the known tags are ignored.
    tags: Vec<Value>,
}

impl Choice {
    fn parse(reply: &Value) -> Option<Self> {
        let GenerateResponse { response } = data::read(reply).ok()?;
        data::read(&serde_json::from_str(&response).ok()?).ok()
    }
}

#[derive(Debug)]
pub(crate) struct Tagger {
    url: String,
    model: String,
    remembered: HashMap<Digest, Vec<String>>,
}

impl Tagger {
    /// `None` unless `url` or `model` is given, since the tagger is off by default.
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

    /// The tags among `known` that the model picks for `plan`, or why asking it failed.
    pub(super) fn tags(&mut self, plan: &str, known: &[&str]) -> Result<Vec<String>, String> {
        let system = format!(
            "Choose the tags that fit the task. Answer with only a JSON object whose `tags` is an \
             array drawn from: {}",
            to_json(&known)
        );
        let mut key = Hasher::default();
        key.field(plan).field(&system);
        let key = key.finish();
        if let Some(tags) = self.remembered.get(&key) {
            return Ok(tags.clone());
        }
        let request = GenerateRequest {
            model: &self.model,
            prompt: plan,
            system: &system,
            format: "json",
            stream: false,
            think: false,
            options: ModelOptions { temperature: 0.1, num_predict: 256 },
        };
        // A blocking client must not run on the thread of the server's own runtime.
        let reply = thread::scope(|scope| scope.spawn(|| self.ask(&request)).join())
            .map_err(|_| "an internal error")??;
        let choice = Choice::parse(&reply).ok_or("its answer has no list of `tags`")?;
        let tags: Vec<_> = choice
            .tags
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

    /// Sends `request` to Ollama. It uses no proxy and follows no redirect, so that the plan
    /// reaches no other address.
    fn ask(&self, request: &GenerateRequest<'_>) -> Result<Value, String> {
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
