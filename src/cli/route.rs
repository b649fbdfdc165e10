//! `route`.

use std::path::{Path, PathBuf};

use super::{Exit, args, console::Console};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, quoted},
        settings::Settings,
    },
    layers::place::Place,
    select::route::Request,
    serve::server::{Reader, Service},
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The files that the task touches, from the working directory. They need not exist yet
    #[arg(value_name = "FILE", required_unless_present_any = ["command", "tag"])]
    files: Vec<String>,
    /// The directory that holds .agent/manifest.yaml [default: the nearest at or above here]
    #[arg(long)]
    place: Option<PathBuf>,
    /// The kind of work, such as review or scaffold
    #[arg(long)]
    command: Option<String>,
    /// What is to be done. It scores each document, which orders them for the budget
    #[arg(long, value_name = "TEXT")]
    plan: Option<String>,
    /// Add the documents that have this tag
    #[arg(long)]
    tag: Vec<String>,
    /// Read as this role [default: the manifest's `compose.role`]
    #[arg(long)]
    role: Option<String>,
    /// Say which routes fired, and which nearly did
    #[arg(long)]
    explain: bool,
}

pub(super) fn route(args: &Args, settings: Settings, console: &Console) -> Result<Exit> {
    super::start_threads();
    let place = args::find(args.place.as_deref())?;
    let request = Request {
        target_files: args.files.iter().map(|file| from_here(&place, file)).collect(),
        command: args.command.clone(),
        plan: args.plan.clone(),
        intent_tags: Some(args.tag.clone()).filter(|tags| !tags.is_empty()),
        include_debug: args.explain.then_some(true),
        ..Request::default()
    };
    let mut service = Service::new(place, settings, Reader::Role(args.role.clone()));
    let current = service.current()?;
    let answer = service.compile(&current, request)?;
    if let Some(overrun) = &answer.trace.overrun {
        console.json(|| overrun);
        let error = Diagnostic::new(
            Code::OverBudget,
            format!(
                "these documents have no file here, and are over the budget: {}",
                quoted(&overrun.offending_doc_ids)
            ),
        );
        console.diagnostics(&[error.with_hint("name fewer files, or narrow the routes")]);
        return Ok(Exit::Failed);
    }
    console.exact_text(|| answer.to_markdown());
    console.exact_json(|| &answer);
    Ok(Exit::Fine)
}

/// Reads `file` as relative to the working directory, if that gives a path inside the place.
/// Otherwise it stays as it is, and so is relative to the top of the place.
fn from_here(place: &Place, file: &str) -> String {
    if !Path::new(file).has_root()
        && let Ok(here) = std::env::current_dir()
        && let Ok(path) = place.inside(&here.join(file).to_string_lossy())
    {
        return path;
    }
    file.to_owned()
}
