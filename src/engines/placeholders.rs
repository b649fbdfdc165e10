//! `{{root}}` and `{{scripts}}` in the command of a hook or a server.
//!
//! An artifact is the same on every machine, so it cannot hold the path of the place. A line of
//! shell finds the top of the place when the command starts.

use crate::{
    base::text::filled,
    model::{Origin, Server},
};

const ROOT: &str = "{{root}}";
const SCRIPTS: &str = "{{scripts}}";

/// The variable that holds the top of the place while a hook runs.
pub(crate) const ROOT_VARIABLE: &str = "AGENT_CTX_ROOT";

/// Goes up to the top of the place. It has no variable, because some engines expand those in their
/// settings before a shell sees them.
pub(crate) const GO_TO_TOP: &str =
    "until [ -f .agent/manifest.yaml ] || [ . -ef .. ]; do cd ..; done";

pub(crate) const GO_TO_MEMBER: &str = "until [ -d .agent ] || [ . -ef .. ]; do cd ..; done";
/// Goes up to the nearest folder that has the guards' launcher.
pub(crate) const GO_TO_GUARDS: &str =
    "until [ -f .agents/guards/run.sh ] || [ . -ef .. ]; do cd ..; done";

/// Goes up to the top of the place, or of the member, whose layer holds `origin`.
fn go_to_top(origin: &Origin) -> &'static str {
    match origin.layer.id.member_folder() {
        Some(_) => GO_TO_MEMBER,
        None => GO_TO_TOP,
    }
}

fn uses_any(text: &str) -> bool {
    text.contains(ROOT) || text.contains(SCRIPTS)
}

/// The shell line `command` of an item at `origin`, with [`ROOT_VARIABLE`] for its placeholders. It
/// is quoted so that a path with spaces stays one word, whatever quotes the placeholder stands in.
pub(crate) fn in_shell(command: &str, origin: &Origin) -> String {
    let command = command.replace(SCRIPTS, &format!("{ROOT}/{}", origin.layer.id.scripts_folder()));
    let mut pieces = command.split(ROOT);
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let variable = match open_quote(&line) {
            Some('\'') => format!("'\"${ROOT_VARIABLE}\"'"),
            Some(_) => format!("${ROOT_VARIABLE}\"\""),
            None => format!("\"${ROOT_VARIABLE}\""),
        };
        line.extend([&variable, piece]);
    }
    line
}

/// The quote that is open at the end of a line of shell. `$(` starts afresh inside double quotes.
fn open_quote(line: &str) -> Option<char> {
    let (mut open, mut characters) = (Vec::new(), line.chars().peekable());
    while let Some(c) = characters.next() {
        match (open.last(), c) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$') => open.extend(characters.next_if_eq(&'(')),
            (Some('"'), _) => {}
            (_, '\'' | '"' | '(') => open.push(c),
            _ => {}
        }
    }
    open.pop().filter(|&sign| sign != '(')
}

/// The same as [`in_shell`], for a hook that an engine starts without the runner.
pub(crate) fn in_native_hook(command: &str, origin: &Origin) -> String {
    if !uses_any(command) {
        return command.to_owned();
    }
    format!("{ROOT_VARIABLE}=$({}; pwd); {}", go_to_top(origin), in_shell(command, origin))
}

/// `server` started at the top of the place, with relative paths for its placeholders. `None` if it
/// has none. Its words stay arguments, so no shell reads them.
pub(crate) fn in_server(server: &Server, origin: &Origin) -> Option<Server> {
    let Server::Local { command, args, env } = server else { return None };
    if !server.values().any(uses_any) {
        return None;
    }
    let paths =
        [("root", ".".to_owned()), ("scripts", format!("./{}", origin.layer.id.scripts_folder()))];
    let launcher =
        ["-c".to_owned(), format!("{}; exec \"$@\"", go_to_top(origin)), "sh".to_owned()];
    let words = [command].into_iter().chain(args).map(|word| filled(word, &paths));
    Some(Server::Local {
        command: "sh".to_owned(),
        args: launcher.into_iter().chain(words).collect(),
        env: env.iter().map(|(name, value)| (name.clone(), filled(value, &paths))).collect(),
    })
}
