//! Requests to Notion: over HTTPS only, paced, and retried within a limit.
//!
//! The token is sent in one header and nowhere else. Redirects are never followed, and the token is
//! masked in every response.

use std::{
    fmt,
    io::Read,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use reqwest::{
    StatusCode, Url,
    blocking::Response,
    header::{self, HeaderMap, HeaderValue},
};
use serde_json::Value;

use crate::base::{
    diagnostic::{Code, Diagnostic},
    http,
    settings::Settings,
};

const DEFAULT_URL: &str = "https://api.notion.com";
const API_VERSION: &str = "2026-03-11";
/// The requests per second that every Notion plan allows.
const DEFAULT_RATE: u32 = 3;
const ATTEMPTS: u32 = 5;
/// Notion gives up on a request after 60 seconds.
const TIMEOUT: Duration = Duration::from_secs(70);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MAX_REPLY_BYTES: u64 = 64 << 20;
const MAX_PAGE_SIZE: u32 = 100;
/// Notion's tokens are longer than this. Masking a shorter string in records would garble ordinary
/// words.
const SHORTEST_TOKEN: usize = 12;
const MASK: &str = "***";

/// How to reach Notion. It comes from the environment alone, so that no layer can redirect a token.
#[derive(Default)]
pub(crate) struct Access {
    pub token: Option<String>,
    pub url: Option<String>,
    pub rate: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("Notion cannot be reached: {0}")]
    Transport(String),
    /// The server's certificate is not trusted, or TLS failed in another way. No retry helps.
    #[error("Notion cannot be reached: {0}")]
    Tls(String),
    #[error("Notion answered {status}: {message}")]
    Refused { status: StatusCode, message: String, wait: Option<Duration>, is_final: bool },
    #[error("Notion's answer {0}")]
    Malformed(String),
}

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    /// Whether Notion rejected the request because of the parameter `key`.
    pub fn is_about(&self, key: &str) -> bool {
        matches!(self, Self::Refused { status: StatusCode::BAD_REQUEST, message, .. } if message.contains(key))
    }

    /// Whether a retry could succeed.
    fn is_transient(&self) -> bool {
        match self {
            Self::Transport(_) => true,
            Self::Refused { status, is_final, .. } => {
                !is_final && (status.is_server_error() || matches!(status.as_u16(), 409 | 429))
            }
            Self::Tls(_) | Self::Malformed(_) => false,
        }
    }

    pub fn hint(&self) -> &'static str {
        match (self, self.status()) {
            (_, Some(300..400)) => {
                "a redirect is never followed, since that would send the token elsewhere: check `NOTION_API_URL`"
            }
            (_, Some(400)) => {
                "check the binding: `database` is the link of the database itself, not of a page around it or of a linked view"
            }
            (_, Some(401)) => "set `NOTION_TOKEN` to a valid token of your integration",
            (_, Some(403 | 404)) => {
                "share the database with the integration, let it read content, and check the id in the binding"
            }
            (Self::Transport(_) | Self::Tls(_), _) => {
                "check the network, `HTTPS_PROXY` and `SSL_CERT_FILE`"
            }
            _ => "run `agent-ctx mirror` again later: the mirror is unchanged",
        }
    }
}

pub(super) struct Client<'a> {
    http: reqwest::blocking::Client,
    base: String,
    token: String,
    settings: &'a Settings,
    interval: Duration,
    next_request: Instant,
    /// How many rows to request. Halved when Notion times out, and raised by one after each
    /// success.
    page_size: u32,
    /// How far this machine's clock is ahead of Notion's, in seconds.
    pub clock_lead: i64,
}

impl fmt::Debug for Client<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<'a> Client<'a> {
    pub fn new(access: Access, settings: &'a Settings) -> Result<Self, Diagnostic> {
        let refuse =
            |message: &str, hint: &str| Diagnostic::new(Code::Backend, message).with_hint(hint);
        let url = Url::parse(access.url.as_deref().unwrap_or(DEFAULT_URL).trim()).ok();
        let is_safe =
            |url: &Url| url.scheme() == "https" && !url.as_str().contains(['@', '?', '#']);
        let url = url.filter(is_safe).ok_or_else(|| {
            refuse("`NOTION_API_URL` must be a plain `https` URL", "correct it, or unset it")
        })?;

        let advice =
            "set it to the token of a Notion integration with which the databases are shared";
        let token = access
            .token
            .ok_or_else(|| refuse("`NOTION_TOKEN` is not set", advice))?
            .trim()
            .to_owned();
        let mut bearer = match HeaderValue::try_from(format!("Bearer {token}")) {
            Ok(bearer) if !token.is_empty() => bearer,
            _ => return Err(refuse("`NOTION_TOKEN` is not a token", advice)),
        };
        bearer.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert(header::AUTHORIZATION, bearer);
        headers.insert("Notion-Version", HeaderValue::from_static(API_VERSION));

        let http = http::client(TIMEOUT)
            .default_headers(headers)
            .https_only(true)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| {
                let error = Error::Transport(http::causes(error));
                refuse(&error.to_string(), error.hint())
            })?;
        Ok(Self {
            http,
            base: format!("{}/v1", url.as_str().trim_end_matches('/').trim_end_matches("/v1")),
            token,
            settings,
            interval: Duration::from_secs(1)
                / access.rate.filter(|&rate| rate > 0).unwrap_or(DEFAULT_RATE),
            next_request: Instant::now(),
            page_size: MAX_PAGE_SIZE,
            clock_lead: 0,
        })
    }

    pub fn get(&mut self, path: &str) -> Result<Value, Error> {
        self.send(path, None)
    }

    /// One page of a query. A query only reads, so it is retried like any other request.
    pub fn query(&mut self, path: &str, body: Value) -> Result<Value, Error> {
        let page = self.send(path, Some(body))?;
        self.page_size = MAX_PAGE_SIZE.min(self.page_size + 1);
        Ok(page)
    }

    fn send(&mut self, path: &str, mut body: Option<Value>) -> Result<Value, Error> {
        let url = format!("{}/{path}", self.base);
        let mut attempt = 1;
        loop {
            thread::sleep(self.next_request.saturating_duration_since(Instant::now()));
            self.next_request = Instant::now() + self.interval;
            let request = match &mut body {
                Some(body) => {
                    body["page_size"] = self.page_size.into();
                    self.http.post(&url).json(body)
                }
                None => self.http.get(&url),
            };
            let response = request.send().map_err(|error| {
                let kind = if http::is_tls_failure(&error) { Error::Tls } else { Error::Transport };
                kind(http::causes(error))
            });
            let error = match response.and_then(|response| self.read(response)) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };

            let wait = match &error {
                Error::Refused { wait: Some(wait), .. } => *wait,
                _ => self.interval * 2_u32.pow(attempt),
            };
            if attempt == ATTEMPTS || !error.is_transient() || wait > LONGEST_WAIT {
                return Err(error);
            }
            if error.status() == Some(503) {
                self.page_size = self.page_size.div_ceil(2);
            }
            self.settings.announce(&format!("trying again in {} s: {error}", wait.as_secs()));
            self.next_request = self.next_request.max(Instant::now() + wait);
            attempt += 1;
        }
    }

    fn read(&mut self, response: Response) -> Result<Value, Error> {
        let (status, now) = (response.status(), Timestamp::now());
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let seconds_until = |date: &str| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
            Some(date.as_second() - now.as_second())
        };
        self.clock_lead = header(header::DATE).and_then(seconds_until).map_or(0, |ahead| -ahead);
        let wait = header(header::RETRY_AFTER).and_then(|wait| {
            wait.trim().parse().ok().or_else(|| Some(seconds_until(wait)? + self.clock_lead))
        });
        let wait = wait.map(|seconds: i64| Duration::from_secs(seconds.try_into().unwrap_or(0)));

        let mut bytes = Vec::new();
        response
            .take(MAX_REPLY_BYTES)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::Transport(error.to_string()))?;
        let body = serde_json::from_slice::<Value>(&bytes);
        if status.is_success() {
            let mut body =
                body.map_err(|error| Error::Malformed(format!("is not JSON: {error}")))?;
            if self.token.len() >= SHORTEST_TOKEN {
                mask(&mut body, &self.token);
            }
            return Ok(body);
        }
        let body = body.unwrap_or_default();
        let message =
            body["message"].as_str().unwrap_or("no reason was given").replace(&self.token, MASK);
        let is_final = body["additional_data"]["rate_limit_reason"] == "public_api_request_blocked";
        Err(Error::Refused { status, message: message.chars().take(500).collect(), wait, is_final })
    }
}

/// Masks `token` in every string and key. A token that someone pasted into a record would otherwise
/// end up in a committed file.
fn mask(value: &mut Value, token: &str) {
    match value {
        Value::String(text) if text.contains(token) => *text = text.replace(token, MASK),
        Value::Array(elements) => elements.iter_mut().for_each(|element| mask(element, token)),
        Value::Object(entries) => {
            if entries.keys().any(|key| key.contains(token)) {
                let old = std::mem::take(entries).into_iter();
                entries.extend(old.map(|(key, entry)| (key.replace(token, MASK), entry)));
            }
            entries.values_mut().for_each(|entry| mask(entry, token));
        }
        _ => {}
    }
}
