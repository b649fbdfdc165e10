//! `mcp/<name>.yaml`.

use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    base::{
        diagnostic::Code,
        text::{
            data::{self, Invalid, Text},
            yaml::Fields,
        },
    },
    model::{Server, Transport},
};

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("oneOf" = [{ "required": ["command"] }, { "required": ["url"] }]))]
pub(crate) struct ServerKeys {
    /// The program of a local server
    command: Option<Text>,
    /// Its arguments
    args: Option<Vec<String>>,
    /// Its environment. A reference to a variable is never expanded
    env: Option<IndexMap<String, String>>,
    /// The address of a remote server
    url: Option<Url>,
    /// Sent with each request
    headers: Option<IndexMap<String, String>>,
    /// By default, http for a url
    transport: Option<WrittenTransport>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename = "transport", rename_all = "lowercase")]
enum WrittenTransport {
    Http,
    Sse,
    Stdio,
}

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Server> {
    let keys: ServerKeys = fields.read()?;
    let pairs = |pairs: Option<IndexMap<_, _>>| pairs.into_iter().flatten().collect();
    let is_stdio = keys.transport == Some(WrittenTransport::Stdio);
    let is_remote = keys.transport.is_some() && !is_stdio;

    if fields.get("url").is_some() {
        let others = ["command", "args", "env"].into_iter().chain(is_stdio.then_some("transport"));
        refuse_beside(fields, "url", others);
        let transport = match keys.transport {
            Some(WrittenTransport::Sse) => Transport::Sse,
            _ => Transport::Http,
        };
        Some(Server::Remote { transport, url: keys.url?.0, headers: pairs(keys.headers) })
    } else if fields.get("command").is_some() {
        let others = ["headers"].into_iter().chain(is_remote.then_some("transport"));
        refuse_beside(fields, "command", others);
        let (command, args) = (keys.command?.trimmed(), keys.args.unwrap_or_default());
        Some(Server::Local { command, args, env: pairs(keys.env) })
    } else {
        fields.report_missing(if is_remote || keys.headers.is_some() { "url" } else { "command" });
        None
    }
}

fn refuse_beside(fields: &mut Fields<'_>, key: &str, others: impl Iterator<Item = &'static str>) {
    for other in others.filter_map(|other| fields.get(other)) {
        other.reject_key(
            Code::InvalidValue,
            format!("this `{}` does not go with `{key}`", other.key()),
            "a server has either `command`, `args` and `env`, or `url`, `headers` and `transport`",
        );
    }
}

struct Url(String);

impl FromStr for Url {
    type Err = Invalid;

    fn from_str(url: &str) -> Result<Self, Invalid> {
        if ["https://", "http://", "${"].iter().any(|start| url.starts_with(start)) {
            return Ok(Self(url.to_owned()));
        }
        Err(Invalid::new("`url` is not a web address", "start it with `https://`"))
    }
}

data::scalar!(Url, { "type": "string" });
