//! The fuzz target for the runner. The input is tried as an event, and as a line of shell.

use serde_json::json;

use crate::{
    engines::Target,
    model::{Guards, Hook, RuleSet, Tool, Verdict},
    serve::hook::{Runner, respond},
};

/// Gives `bytes` to the runner of each engine, which has rules and no hooks.
pub fn hook(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    for target in Target::all() {
        let (Some(contract), Ok(runner)) = (target.hooks, runner(target)) else { continue };
        let outcome = runner.answer(Hook::BEFORE_TOOL, bytes);
        let must_block = outcome.as_ref().map_or(true, crate::engines::contract::Reply::is_denied);
        let response = respond(contract, Hook::BEFORE_TOOL, outcome);
        assert!(!must_block || response.code == 2 || response.stdout.contains("\"deny\""));
    }
    // Whatever follows on later lines, a shell has run the first.
    assert!(blocks(&format!("git push --force\n{line}")));
}

fn runner(target: Target) -> Result<Runner, String> {
    let tools =
        ["Bash(git push *)", "Read(.env)", "Edit(/gen/**)", "WebFetch(domain:a.test)", "mcp__db"];
    let rules = RuleSet {
        layer: "repo".to_owned(),
        verdict: Verdict::Deny,
        targets: vec![target.name.to_owned()],
        tools: tools.map(Tool::new).into(),
    };
    let guards = Guards { version: Guards::VERSION, rules: vec![rules], ..Guards::default() };
    Runner::new(target, guards, "/no/such/place".into(), None)
}

/// Whether the shell command `line` is blocked.
fn blocks(line: &str) -> bool {
    let input = json!({ "tool_name": "Bash", "tool_input": { "command": line } }).to_string();
    let runner = Target::all().next().and_then(|target| runner(target).ok());
    runner.is_some_and(|it| {
        it.answer(Hook::BEFORE_TOOL, input.as_bytes()).map_or(true, |reply| reply.is_denied())
    })
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select};

    use crate::testing::{awkward_text, seeded};

    /// Ways to run a command. `Q` stands for it as one quoted word.
    const WAYS: [&str; 14] = [
        "true && C",
        "C || true",
        "ls; C",
        "(C)",
        "{ C; }",
        "echo \"$(C)\"",
        "x=$(C)",
        "cat <(C)",
        "if C; then :; fi",
        "for a in 1; do C; done",
        "true | { C; }",
        "sh -c Q",
        "eval Q",
        "env A=1 bash -lc Q",
    ];

    fn wrapped(command: &str, ways: &[&str]) -> String {
        ways.iter().fold(command.to_owned(), |line, way| match way.strip_suffix('Q') {
            Some(start) => format!("{start}'{}'", line.replace('\'', r"'\''")),
            None => way.replacen('C', &format!(" {line} "), 1),
        })
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn wrapping_a_command_never_changes_its_verdict(
            before in select(&["", "A=1 ", "env -u A ", "timeout 5 ", "xargs -n 1 "]),
            (command, is_denied) in select(&[
                ("git push", true), ("\"git\" pu\\sh -f 2>&1", true), ("cat a/.env", true),
                ("git pushed", false), ("echo git push", false), ("cat a.env", false),
            ]),
            ways in vec(select(&WAYS), 0..4),
        ) {
            let line = wrapped(&format!("{before}{command}"), &ways);
            prop_assert_eq!(super::blocks(&line), is_denied, "{}", line);
        }

        #[test]
        fn no_text_hides_a_denied_command_before_it(text in awkward_text()) {
            super::hook(text.as_bytes());
        }
    }
}
