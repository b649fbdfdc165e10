//! `recall`. It runs as an agent starts, so whatever goes wrong is one comment and exit 0.

use std::{
    io::Write,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
};

use clap::CommandFactory;
use serde_json::{Value, json};

use super::{
    Exit,
    args::{self, Cli},
    console::Console,
    mirror::{Subject, age, mirror_json},
};
use crate::{
    Mirror, Settings,
    compiler::committed_block,
    decisions::recall::{Question, render},
    diagnostic::Result,
    disk::Folder,
    emit::inert_line,
    mirror::Lag,
    model::GENERAL,
    text::{name, printable},
};

/// Whether the process was started for `recall`, even if its arguments are wrong.
pub(super) fn was_asked_for() -> bool {
    let command = Cli::command();
    let names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
    let mut words = std::env::args_os().skip(1);
    words.find(|word| names.iter().any(|name| word == name)).is_some_and(|word| word == "recall")
}

/// Says in one line of HTML comment why there is nothing to recall.
pub(super) fn give_up(reason: &str) -> ExitCode {
    let words: Vec<_> = reason.split_whitespace().collect();
    let reason = printable(&words.join(" "))
        .replace("-->", "-- >")
        .replace("--!>", "--! >")
        .replace("<!--", "<! --");
    let _ = writeln!(std::io::stdout(), "<!-- agent-ctx recall: {reason} -->");
    ExitCode::SUCCESS
}

/// Runs `command`, and turns any failure of it, a panic included, into a comment.
pub(super) fn fail_soft(command: impl FnOnce() -> Result<Exit>) -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(command));
    drop(panic::take_hook());
    match result {
        Ok(Ok(_)) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            let parts = error
                .diagnostics()
                .iter()
                .take(1)
                .flat_map(|found| [found.file(), Some(found.message()), found.hint()]);
            give_up(&parts.flatten().collect::<Vec<_>>().join(": "))
        }
        Err(_) => give_up("an internal error; please report it"),
    }
}

pub(super) fn recall(args: &args::Recall, settings: &Settings, console: &Console) -> Result<Exit> {
    let Subject { org, place } = Subject::find(&args.org)?;
    let mirror = Mirror::require(settings, &org)?;
    let own_scope = place.as_ref().map_or(GENERAL, |(_, manifest)| manifest.scope());
    let scope = args.scope.as_deref().unwrap_or(own_scope);
    let mut lag = Lag::None;
    let block = place.as_ref().filter(|_| args.search.is_empty()).and_then(|(place, manifest)| {
        let (block, file) = committed_block(&Folder::open(place.root()), manifest)?;
        lag = mirror.lag(&block, &manifest.source_label(), &place.root().join(file));
        Some(block)
    });
    let is_own_scope = name::folded(scope) == name::folded(own_scope);
    let question = Question {
        scope,
        block: block.as_ref().map(|block| (block, is_own_scope)),
        lag,
        limit: args.limit,
    };

    let subject = inert_line(&format!("{org}, scope {scope}")).into_owned();
    let (title, (recalled, is_mirror_behind)) = match &block {
        _ if !args.search.is_empty() => (
            format!("Search of {subject}"),
            (question.search(&mirror, &args.search.join(" "))?, false),
        ),
        Some(block) => (
            format!("Recall for {subject}: changes since {}", block.as_of()),
            question.recall(&mirror)?,
        ),
        None => (format!("Recall for {subject}"), question.recall(&mirror)?),
    };
    let advice = if is_mirror_behind {
        " It is older than the decisions in your context, so none is shown: run `agent-ctx mirror`."
    } else {
        ""
    };
    let footer = format!("The mirror was synced {}.{advice}", age(&mirror));

    match args.hook {
        Some(hook) => {
            // The cap is on what is printed, where the text stands escaped inside the envelope.
            let room = hook.max_bytes.saturating_sub((hook.wrap)("").to_string().len() + 1);
            let escaped = |text: &str| Value::from(text).to_string().len() - 2;
            console.print(&format!("{}\n", (hook.wrap)(&render(&title, &recalled, &footer, room, escaped))));
        }
        None if console.is_json() => console.json(|| {
            let since = block.as_ref().map(crate::DecisionsCache::as_of);
            json!({ "ok": true, "org": org, "scope": scope, "since": since, "mirror": mirror_json(&mirror), "behind": is_mirror_behind, "items": recalled })
        }),
        None => console.print(&render(&title, &recalled, &footer, usize::MAX, |_| 0)),
    }
    Ok(Exit::Fine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_still_ends_in_success() {
        assert_eq!(fail_soft(|| panic!("a bug")), ExitCode::SUCCESS);
    }
}
