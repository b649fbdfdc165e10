//! `mcp/<name>.yaml`.

use crate::{
    base::{
        diagnostic::Code,
        text::yaml::{Fields, Value},
    },
    model::{Server, Transport},
};

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Server> {
    let (args, env) = (fields.get("args"), fields.get("env"));
    let (url, headers) = (fields.get("url"), fields.get("headers"));
    let choices = [("http", Some(Transport::Http)), ("sse", Some(Transport::Sse)), ("stdio", None)];
    let written = fields.get("transport");
    let transport = written.and_then(|value| value.one_of("transport", &choices, |(name, _)| name));
    let transport = transport.map(|(_, remote)| remote);

    if let Some(url) = url {
        let stdio = written.filter(|_| transport == Some(None));
        refuse_beside("url", [fields.get("command"), args, env, stdio]);
        let headers = headers.and_then(pairs).unwrap_or_default();
        let transport = transport.flatten().unwrap_or(Transport::Http);
        return Some(Server::Remote { transport, url: address(url)?, headers });
    }

    let is_remote = transport.flatten().is_some();
    let Some(command) = fields.get("command") else {
        fields.require(if is_remote || headers.is_some() { "url" } else { "command" });
        return None;
    };
    refuse_beside("command", [headers, written.filter(|_| is_remote)]);
    let args = args.and_then(Value::texts).unwrap_or_default();
    let env = env.and_then(pairs).unwrap_or_default();
    Some(Server::Local { command: command.filled_text()?.trim().to_owned(), args, env })
}

fn refuse_beside<const N: usize>(key: &str, others: [Option<Value<'_>>; N]) {
    for other in others.into_iter().flatten() {
        other.reject_key(
            Code::InvalidValue,
            format!("this `{}` does not go with `{key}`", other.key()),
            "a server has either `command`, `args` and `env`, or `url`, `headers` and `transport`",
        );
    }
}

fn address(value: Value<'_>) -> Option<String> {
    let url = value.filled_text()?.trim();
    if ["https://", "http://", "${"].iter().any(|start| url.starts_with(start)) {
        return Some(url.to_owned());
    }
    value.reject(Code::InvalidValue, "`url` is not a web address", "start it with `https://`")
}

fn pairs(value: Value<'_>) -> Option<Vec<(String, String)>> {
    let entries = value.fields()?.rest();
    Some(
        entries
            .filter_map(|entry| Some((entry.key().to_owned(), entry.text()?.to_owned())))
            .collect(),
    )
}
