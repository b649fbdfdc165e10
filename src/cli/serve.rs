//! `serve`.

use std::path::PathBuf;

use super::Exit;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        settings::Settings,
    },
    serve::server::{Reader, Service, Tagger, mcp},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Surface {
    /// Reads context and reports on it
    Agent,
    /// Also imports, proposes and approves
    Admin,
}

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    place: super::args::PlaceArg,
    /// Which tools to offer
    #[arg(long, value_enum, default_value = "agent")]
    surface: Surface,
    /// Serve only what this role may read [default: the manifest's `compose.role`]
    #[arg(long)]
    role: Option<String>,
    /// Put this before the name of every tool, as in aegis_
    #[arg(long, value_name = "PREFIX", default_value = "", value_parser = prefix)]
    tool_prefix: String,
    /// A folder of layer templates, beside the built-in ones. Of several, the later wins
    #[arg(long, value_name = "DIR")]
    template_dir: Vec<PathBuf>,
    /// Have a model at this Ollama choose tags from a plan [default: off, or with --model the local
    /// one]
    #[arg(long, value_name = "URL")]
    ollama_url: Option<String>,
    /// The model that chooses tags [default: llama3.2]
    #[arg(long)]
    model: Option<String>,
}

fn prefix(text: &str) -> Result<String, &'static str> {
    let is_plain =
        text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("expected at most 32 letters, digits, `_`, `-` and `.`")
}

pub(super) fn serve(args: &Args, settings: Settings) -> Result<Exit> {
    super::start_threads();
    let place = super::args::find_or_start(args.place.given())?;
    // Standard input belongs to the MCP client, so git must not prompt there.
    let mut service = Service::new(
        place,
        Settings { interactive: false, ..settings },
        Reader::Role(args.role.clone()),
    );
    service.tagger = Tagger::new(args.ollama_url.as_deref(), args.model.as_deref());
    service.template_dirs.clone_from(&args.template_dir);
    // Only an unknown `--role` stops the server. Any other error can be fixed while it runs, and
    // each call reports it until then.
    if args.role.is_some()
        && let Err(error) = service.current()
        && error
            .diagnostics()
            .iter()
            .any(|found| found.kind() == Code::UnknownRole && found.file().is_none())
    {
        return Err(error);
    }
    mcp::serve(service, args.surface == Surface::Admin, &args.tool_prefix)
        .map_err(|error| Diagnostic::io("serve on", "standard input", &error))?;
    Ok(Exit::Fine)
}
