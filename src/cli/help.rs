//! Help as people read it: commands in groups, an example for each, and the manual page.
//!
//! All of it is added only when help is asked for, so no other run pays for it.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::args::Cli;

const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Compile",
        &[
            "build", "check", "status", "refresh", "add", "remove", "import", "eject", "store",
            "cache",
        ],
    ),
    ("Memory", &["mirror", "recall", "audit"]),
    ("Understand", &["explain", "lint", "memory"]),
    ("Serve", &["hook", "route", "serve", "proposals", "context"]),
    ("Set-up", &["template", "schema", "completions", "man"]),
];

/// Examples for the commands that declare none. A command takes the first that starts with its
/// name, so `store verify` serves `store` too.
const EXAMPLES: [&str; 33] = [
    "store verify",
    "cache clear",
    "memory check --max-lines 100",
    "memory update --dry-run",
    "memory restructure --dry-run",
    "proposals list --all",
    "proposals show 027c580e",
    "proposals approve 027c580e",
    "proposals reject 027c580e --reason too-wide",
    "proposals process",
    "proposals observations",
    "proposals dismiss 9c41",
    "context init --id acme",
    "context validate --strict",
    "context doctor --min-score 90",
    "context get policies.refunds@2",
    "context list --role support --type policy",
    "context search refund --role support",
    "context resolve --agent support-agent --explain",
    "context bundle --role support --format markdown",
    "context conflicts --strict",
    "context stale --at 2027-01-01",
    "context history policies.refunds",
    "context diff policies.refunds@1 policies.refunds@2",
    "context graph --format mermaid",
    "context schema object",
    "context add policies.shipping --type policy --dry-run",
    "context supersede policies.refunds --title Refunds",
    "context version",
    "template pre-commit",
    "schema manifest",
    "completions bash",
    "man",
];

/// The command line, with all of its help.
pub(super) fn command() -> Command {
    let top = Cli::command();
    let line =
        |name: &&str| Some(format!("  {name:13}{}\n", top.find_subcommand(name)?.get_about()?));
    let groups = GROUPS.map(|(title, names)| {
        format!("{title}:\n{}\n", names.iter().filter_map(line).collect::<String>())
    });
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}Options:\n{{options}}{{after-help}}",
        groups.concat()
    );
    top.mut_subcommands(|command| with_examples(command, "")).help_template(template)
}

fn with_examples(command: Command, above: &str) -> Command {
    let words = format!("{above}{} ", command.get_name());
    let example = EXAMPLES.iter().find(|example| format!("{example} ").starts_with(&words));
    let command = match example {
        Some(example) if command.get_after_help().is_none() => {
            command.after_help(format!("Example:\n  agent-ctx {example}"))
        }
        _ => command,
    };
    command.mut_subcommands(|below| with_examples(below, &words))
}

/// The manual page in roff. It covers every command.
pub(super) fn manual() -> io::Result<String> {
    fn add(command: &Command, above: &str, page: &mut Vec<u8>) -> io::Result<()> {
        for below in command.get_subcommands() {
            let (title, man) = (format!("{above} {}", below.get_name()), Man::new(below.clone()));
            let mut part = Vec::new();
            man.render_description_section(&mut part)?;
            man.render_options_section(&mut part)?;
            man.render_extra_section(&mut part)?;
            // clap_mangen renders each part as a page of its own. Drop its preamble, and turn its
            // headings into paragraphs.
            let part = String::from_utf8_lossy(&part);
            let lines = part
                .lines()
                .filter(|line| !line.contains(".ds Aq"))
                .map(|line| if line.starts_with(".SH") { ".PP" } else { line });
            writeln!(page, ".SS \"{title}\"\n{}", lines.collect::<Vec<_>>().join("\n"))?;
            add(below, &title, page)?;
        }
        Ok(())
    }
    let (top, mut page) = (command(), Vec::new());
    let man = Man::new(top.clone());
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        section(&man, &mut page)?;
    }
    writeln!(page, ".SH COMMANDS")?;
    add(&top, top.get_name(), &mut page)?;
    writeln!(page, ".SH \"EXIT STATUS\"\n{}", top.get_after_help().unwrap_or_default())?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped: Vec<_> =
            GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let top = Cli::command();
        let mut names: Vec<_> = top.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        names.sort_unstable();
        assert_eq!(grouped, names);
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let top = command();
        let mut pending: Vec<_> = top.get_subcommands().collect();
        while let Some(command) = pending.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let lines = help.lines().filter(|line| line.starts_with("  "));
            let calls: Vec<_> = lines
                .flat_map(|line| line.split(['&', '|']))
                .filter_map(|call| Some(&call[call.find("agent-ctx ")?..]))
                .collect();
            assert!(!calls.is_empty(), "{} has no example", command.get_name());
            for call in calls {
                assert!(Cli::try_parse_from(call.split_whitespace()).is_ok(), "{call}");
            }
            pending.extend(command.get_subcommands());
        }
    }
}
