//! `recall`. It runs while an agent starts and must not stop it, so any failure prints one HTML
//! comment and exits 0.

use std::{
    io::Write,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
};

use clap::CommandFactory;
use serde_json::Value;

use super::{
    Exit,
    args::{self, Cli},
    console::Console,
    mirror::{SelectedOrg, age},
};
use crate::{
    base::{diagnostic::Result, settings::Settings, text::printable},
    build::pipeline::recall::{self, RecallQuery},
    engines::inert_line,
    records::{mirror::Mirror, recall::render},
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
    let subject = SelectedOrg::find(&args.org)?;
    let search = if args.search.is_empty() { None } else { Some(args.search.join(" ")) };
    let asked =
        RecallQuery { scope: args.scope.as_deref(), search: search.as_deref(), limit: args.limit };
    let briefing = recall::recall(subject.logs(settings)?, subject.place(), &asked)?;
    let org = briefing.org.as_deref().unwrap_or("this repository");
    let recalled = &briefing.items;

    let subject = inert_line(&format!("{org}, scope {}", briefing.scope)).into_owned();
    let title = match &briefing.since {
        _ if search.is_some() => format!("Search of {subject}"),
        Some(since) => format!("Recall for {subject}: changes since {since}"),
        None => format!("Recall for {subject}"),
    };
    let advice = if briefing.is_behind {
        " It is older than the decisions in your context, so none is shown: run `agent-ctx mirror`."
    } else if briefing.mirror.as_ref().is_some_and(Mirror::lacks_labels) {
        " It does not know which records are restricted or untrusted: run `agent-ctx mirror`."
    } else {
        ""
    };
    let footer = briefing.mirror.as_ref().map_or_else(
        || "The records were read from their files.".to_owned(),
        |mirror| format!("The mirror was synced {}.{advice}", age(mirror)),
    );
    match args.hook {
        Some(hook) => {
            // The engine limits the whole output, so count the envelope and JSON's escapes too.
            let room = hook.max_bytes.saturating_sub((hook.wrap)("").to_string().len() + 1);
            let escaped = |text: &str| Value::from(text).to_string().len() - "\"\"".len();
            console.print(&format!(
                "{}\n",
                (hook.wrap)(&render(&title, recalled, &footer, room, escaped))
            ));
        }
        None if console.is_json() => console.exact_json(|| briefing.json()),
        None => console.print(&render(&title, recalled, &footer, usize::MAX, |_| 0)),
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
