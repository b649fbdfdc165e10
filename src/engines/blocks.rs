//! Checks the values in an engine's block. An engine rejects a whole settings file for one value of
//! the wrong type, and with it every rule and hook.
//!
//! Each type lists the keys whose type is known. A field is only checked, so its name starts with `_`.

use std::num::NonZeroU32;

use serde::{Deserialize, de::DeserializeOwned};

use super::output::Output;
use crate::base::{
    diagnostic::{Code, Diagnostic},
    text::data,
};

#[derive(Deserialize)]
pub(crate) struct HookBlock {
    #[serde(rename = "event")]
    _event: Option<String>,
    #[serde(rename = "matcher")]
    _matcher: Option<String>,
    #[serde(rename = "command", alias = "bash")]
    _command: Option<String>,
    #[serde(rename = "timeout", alias = "timeoutSec")]
    _timeout: Option<NonZeroU32>,
    #[serde(rename = "type")]
    _kind: Option<HandlerKind>,
    #[serde(rename = "if")]
    _condition: Option<String>,
    #[serde(rename = "shell")]
    _shell: Option<Shell>,
    #[serde(rename = "args")]
    _args: Option<Vec<String>>,
    #[serde(rename = "statusMessage")]
    _status_message: Option<String>,
    #[serde(rename = "additionalContextLimit")]
    _context_limit: Option<u32>,
    #[serde(rename = "async")]
    _is_async: Option<bool>,
    #[serde(rename = "asyncRewake")]
    _rewakes: Option<bool>,
    #[serde(rename = "once")]
    _runs_once: Option<bool>,
    #[serde(rename = "failClosed")]
    _fails_closed: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum HandlerKind {
    Command,
    Prompt,
    Agent,
    Http,
    McpTool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shell {
    Bash,
    Powershell,
}

#[derive(Deserialize)]
pub(crate) struct ServerBlock {
    #[serde(rename = "timeout")]
    _timeout: Option<f64>,
    #[serde(rename = "startup_timeout_sec")]
    _startup_timeout: Option<f64>,
    #[serde(rename = "tool_timeout_sec")]
    _tool_timeout: Option<f64>,
    #[serde(rename = "enabled")]
    _is_enabled: Option<bool>,
    #[serde(rename = "trust")]
    _is_trusted: Option<bool>,
    #[serde(rename = "cwd")]
    _folder: Option<String>,
    #[serde(rename = "includeTools", alias = "enabled_tools")]
    _included_tools: Option<Vec<String>>,
    #[serde(rename = "excludeTools", alias = "disabled_tools")]
    _excluded_tools: Option<Vec<String>>,
}

impl Output<'_> {
    /// Reports each value in this engine's block that does not fit `T`.
    pub fn check_block<T: DeserializeOwned>(&mut self) {
        let name = self.target.name;
        let Some(block) = self.targeting.block(name) else { return };
        // A null removes a key of ours.
        let given: serde_json::Map<_, _> =
            block.clone().into_iter().filter(|(_, value)| !value.is_null()).collect();
        for fault in data::salvage::<T>(&given, |_| false).1 {
            let message = format!("{} would reject its settings for {fault}", self.target);
            let hint = fault.hint().unwrap_or_else(|| format!("correct the value under `{name}`"));
            let error = Diagnostic::new(Code::InvalidValue, message).in_file(self.origin);
            self.emitted.diagnostics.push(error.for_target(name).with_hint(hint));
        }
    }
}
