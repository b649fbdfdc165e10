//! `template`, `schema`, `completions` and `man`, which print files that are built into the binary.

use clap::{CommandFactory, builder::PossibleValuesParser};
use clap_complete::Shell;
use serde::Serialize;

use super::{
    Exit,
    args::{Cli, Format},
    console::Console,
    help,
    json::CommandJson,
    table::table,
};
use crate::{
    base::diagnostic::{Diagnostic, Result},
    layers::schema::{self, SchemaKind},
};

#[derive(Debug, Serialize)]
struct Template {
    name: &'static str,
    /// Where the file belongs in a repository.
    path: &'static str,
    about: &'static str,
    #[serde(skip)]
    text: &'static str,
}

#[derive(Serialize)]
struct TemplateJson<'a> {
    name: &'a str,
    path: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct TemplatesJson {
    templates: &'static [Template],
}

#[derive(Serialize)]
struct SchemasJson<'a> {
    schemas: &'a [SchemaKind],
}

macro_rules! templates {
    ($($name:literal, $file:literal, $path:literal, $about:literal;)* skills: $($skill:literal, $what:literal;)*) => {
        &[
            $(Template { name: $name, path: $path, about: $about, text: include_str!(concat!("../../templates/", $file)) },)*
            $(Template {
                name: $skill,
                path: concat!(".agent/skills/", $skill, "/SKILL.md"),
                about: concat!("A skill that ", $what),
                text: include_str!(concat!("../../templates/toolkit/skills/", $skill, "/SKILL.md")),
            },)*
        ]
    };
}

const TEMPLATES: &[Template] = templates! {
    "pre-commit", "pre-commit.sample", ".git/hooks/pre-commit", "Builds with each commit. Make it executable";
    "ci", "ci-snippet.yaml", ".github/workflows/agent-context.yml", "Fails when the committed context is out of date";
    "refresh", "refresh-workflow.yaml", ".github/workflows/agent-context-refresh.yml", "Opens a pull request when a source moves";
    "gitattributes", "gitattributes.sample", ".gitattributes", "Folds generated prose in reviews";
    "recall-hook", "recall-hook.yaml", ".agent/hooks/recall.yaml", "Tells a starting agent of new decisions";
    "mempalace-store", "mempalace-store.md", ".agent/library/mempalace-store.md", "Has an agent file the store in MemPalace";
    skills:
    "agent-memory", "keeps the memory file short and true";
    "scaffold-layer", "starts a layer";
    "deliver-skill", "vendors a skill at a pinned commit";
    "decisions-consistency-check", "finds decisions that disagree";
    "triage-proposals", "reviews what agents have proposed";
};

#[derive(Debug, clap::Subcommand)]
pub(super) enum SetupCommand {
    /// List the templates for hooks, workflows and skills, or print one
    Template {
        /// The template to print
        #[arg(value_parser = PossibleValuesParser::new(TEMPLATES.iter().map(|template| template.name)))]
        name: Option<String>,
    },
    /// List the JSON Schemas of a layer's files, or print one
    Schema {
        /// The kind of file
        #[arg(value_parser = PossibleValuesParser::new(schema::KINDS.map(|kind| kind.name)))]
        name: Option<String>,
    },
    /// Print the script with which a shell completes commands and flags
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the manual page
    Man,
}

pub(super) fn setup(command: &SetupCommand, console: &Console) -> Result<Exit> {
    match command {
        SetupCommand::Template { name } => {
            if let Some(template) =
                TEMPLATES.iter().find(|template| name.as_deref() == Some(template.name))
            {
                // A checkout on Windows may have given the file CRLF, which a hook cannot have.
                let text = template.text.replace("\r\n", "\n");
                console.json(|| {
                    CommandJson::success(TemplateJson {
                        name: template.name,
                        path: template.path,
                        text: &text,
                    })
                });
                console.text(|| text);
            } else {
                console.text(|| table(Format::Table, &TEMPLATES, &["name", "path", "about"]));
                console.json(|| CommandJson::success(TemplatesJson { templates: TEMPLATES }));
            }
        }
        SetupCommand::Schema { name } => {
            if let Some(kind) = schema::KINDS.iter().find(|kind| name.as_deref() == Some(kind.name))
            {
                console.print(&format!("{:#}\n", kind.schema()));
            } else {
                console.text(|| table(Format::Table, &schema::KINDS, &["name", "files"]));
                console.json(|| CommandJson::success(SchemasJson { schemas: &schema::KINDS }));
            }
        }
        SetupCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "agent-ctx", &mut script);
            console.print(&String::from_utf8_lossy(&script));
        }
        SetupCommand::Man => console
            .print(&help::manual().map_err(|error| Diagnostic::io("write", "the manual", &error))?),
    }
    Ok(Exit::Fine)
}
