//! Standard output for data and standard error for diagnostics and progress.
//!
//! Secret tokens of a known format are masked in all output, except by `print` and the `exact_`
//! methods.

use std::{
    cell::Cell,
    io::{self, IsTerminal, Write},
    sync::{Arc, Mutex, PoisonError},
};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use super::{
    Exit,
    args::{Format, variable},
    json,
};
use crate::base::{
    diagnostic::{Diagnostic, Style, redact, render},
    settings::Settings,
    text::printable,
};

pub(super) struct Console {
    format: Format,
    /// The line of progress on the screen, which is empty if there is none.
    progress: Arc<Mutex<String>>,
    /// Whether a write to standard output failed. A closed pipe, as after `| head`, does not count.
    failed: Cell<bool>,
}

impl Console {
    pub fn new(format: Format) -> Self {
        Self { format, progress: Arc::default(), failed: Cell::new(false) }
    }

    /// If standard error is a terminal, turns on the progress line, and outside CI lets git and ssh
    /// prompt.
    pub fn with_terminal(&self, mut settings: Settings) -> Settings {
        if io::stderr().is_terminal() {
            let progress = Arc::clone(&self.progress);
            settings.progress = Some(Arc::new(move |activity| show(&progress, activity)));
            settings.interactive = variable("CI").is_none();
        }
        settings
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Prints a report for people, unless the format is JSON.
    pub fn text(&self, text: impl FnOnce() -> String) {
        self.exact_text(|| redact::tokens(&text()).into_owned());
    }

    /// Like [`text`](Self::text), for content that an agent must get as it was written.
    pub fn exact_text(&self, text: impl FnOnce() -> String) {
        if !self.is_json() {
            self.print(&printable(&text()));
        }
    }

    /// Like [`text`](Self::text), with the lines of a diff in colour at a terminal.
    pub fn diff(&self, diff: &str) {
        if self.is_json() || AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            return self.text(|| diff.to_owned());
        }
        let coloured = |line: &str| match line.bytes().next() {
            _ if line.starts_with("+++ ") || line.starts_with("--- ") => {
                format!("\x1b[1m{line}\x1b[0m\n")
            }
            Some(b'+') => format!("\x1b[32m{line}\x1b[0m\n"),
            Some(b'-') => format!("\x1b[31m{line}\x1b[0m\n"),
            Some(b'@') => format!("\x1b[36m{line}\x1b[0m\n"),
            _ => format!("{line}\n"),
        };
        self.print(&printable(&redact::tokens(diff)).lines().map(coloured).collect::<String>());
    }

    /// Prints `data` if the format is JSON.
    pub fn json<T: Serialize>(&self, data: impl FnOnce() -> T) {
        self.exact_json(|| redact::tokens_in_json(json::to_value(&data())));
    }

    /// Like [`json`](Self::json), for content that an agent must get as it was written.
    pub fn exact_json<T: Serialize>(&self, data: impl FnOnce() -> T) {
        if self.is_json() {
            self.print(&json::pretty(&data()));
        }
    }

    pub fn print(&self, data: &str) {
        show(&self.progress, "");
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(data.as_bytes()).and_then(|()| stdout.flush());
        if written.is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.failed.set(true);
        }
    }

    /// Prints diagnostics that are the command's result, as those of `lint` are. They go to
    /// standard output, each in full and in the given order.
    pub fn findings(&self, findings: &[Diagnostic]) {
        let style = if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            Style::Plain
        } else {
            Style::Coloured
        };
        if !self.is_json() {
            self.print(
                &findings.chunks(1).map(|finding| render(finding, style)).collect::<String>(),
            );
        }
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if diagnostics.is_empty() {
            return;
        }
        show(&self.progress, "");
        let style = match AutoStream::choice(&io::stderr()) {
            ColorChoice::Never => Style::Plain,
            _ => Style::Coloured,
        };
        // With standard error gone, there is nowhere left to say so.
        let _ = anstream::stderr().write_all(render(diagnostics, style).as_bytes());
    }

    pub fn finish(self, exit: Exit) -> Exit {
        show(&self.progress, "");
        if self.failed.get() {
            let _ = writeln!(io::stderr(), "error: cannot write to standard output");
            return Exit::Failed;
        }
        exit
    }
}

/// Replaces the progress line. An unchanged line is not redrawn, because ssh may be showing a
/// prompt below it.
fn show(current: &Mutex<String>, activity: &str) {
    let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
    let line = printable(activity).into_owned();
    if *current != line {
        // Erase the line, and write it with wrapping off: a wrapped one could not be erased.
        let _ = write!(AutoStream::always(io::stderr()), "\r\x1b[2K\x1b[?7l{line}\x1b[?7h");
        *current = line;
    }
}
