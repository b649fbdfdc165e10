//! The fuzz target for parsers that only a whole command reaches. Its input describes a folder.

use std::{fs, path::Path, time::SystemTime};

use jiff::Timestamp;

use crate::{
    base::{
        diagnostic::{Result, Style, render},
        disk,
        repo::Repository,
        settings::Settings,
        text::name,
    },
    build::pipeline::Compiler,
    layers::place::Place,
    records::backend::notion::Access,
    select::{
        access::Query,
        route::{Graph, Request},
    },
    serve::{opencontext::Project, proposals::aegis},
    upkeep::{agents_md, lint},
};

/// The separator that starts each file of the input. The file's path follows it on the same line.
const MARK: &str = "\n=== ";

/// Runs one command on a set of files. The input's first line names the command, and each file
/// follows a line `=== path`.
///
/// The command runs in `place/`. A local registry stands in for every source, so nothing is
/// fetched.
pub fn files(bytes: &[u8]) {
    if let Err(error) = run(bytes) {
        assert!(!error.to_string().is_empty());
    }
}

pub(super) fn run(bytes: &[u8]) -> Result<()> {
    let input = String::from_utf8_lossy(bytes);
    let mut parts = input.split(MARK);
    let command = match parts.next().map(str::trim) {
        Some("build") => build,
        Some("route") => route,
        Some("import") => import,
        Some("aegis") => aegis,
        Some("lint") => lint,
        Some("memory") => memory,
        Some("mirror") => mirror,
        Some("context") => context,
        _ => return Ok(()),
    };
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    let top = folder.path();
    for (path, content) in parts.filter_map(|part| part.split_once('\n')) {
        write(top, path.trim_end(), content);
    }
    let settings = Settings::default()
        .registry(top.join("registry"))
        .cache_dir(top.join("cache"))
        .state_dir(top.join("state"));
    command(&Place::at(&top.join("place"))?, &settings)
}

/// Writes one file of the input. Skips a path that is not portable, leaves `top` or is inside
/// `.git`, and ignores a failed write.
fn write(top: &Path, path: &str, content: &str) {
    let is_safe =
        |path: &String| path.split('/').all(|part| name::check(part).is_ok() && part != ".git");
    if let Some(path) = name::resolve("", path).filter(is_safe) {
        let _ = fs::create_dir_all(top.join(name::parent(&path)))
            .and_then(|()| fs::write(top.join(path), format!("{content}\n")));
    }
}

fn compiler(settings: &Settings) -> Compiler {
    Compiler::new(settings.clone())
}

/// Builds the place, and asserts that a check then finds nothing to change.
fn build(place: &Place, settings: &Settings) -> Result<()> {
    let report = compiler(settings).build(place)?;
    render(report.diagnostics(), Style::Plain);
    let again = compiler(settings).check(place).expect("what was built can be checked");
    assert!(again.changes().is_empty(), "{:?}", again.changes());
    compiler(settings).costs(place, None, None).map(drop)
}

fn route(place: &Place, settings: &Settings) -> Result<()> {
    let loaded = compiler(settings).load_place(place)?;
    let graph = Graph::new(&loaded.corpus.documents, &loaded.layers_by_precedence())?;
    let request = Request {
        target_files: vec!["src/api/a.rs".to_owned(), "README.md".to_owned()],
        command: Some("review".to_owned()),
        plan: Some("Round the amounts".to_owned()),
        intent_tags: Some(vec!["money".to_owned()]),
        ..Request::default()
    };
    let mut answer = graph.answer(&request);
    answer.explain(&graph, &request);
    answer.to_markdown();
    Ok(())
}

fn import(place: &Place, settings: &Settings) -> Result<()> {
    compiler(settings).import(place, false)?;
    build(place, settings)
}

fn aegis(place: &Place, settings: &Settings) -> Result<()> {
    aegis::convert(place, settings, false)?;
    route(place, settings)
}

fn lint(place: &Place, settings: &Settings) -> Result<()> {
    let linted = lint::lint(place, settings, &lint::Options::default(), Timestamp::UNIX_EPOCH)?;
    render(&linted.findings, Style::Plain);
    Ok(())
}

/// Runs each `memory` task twice, and asserts that the second run changes nothing.
fn memory(place: &Place, settings: &Settings) -> Result<()> {
    let options = agents_md::Options {
        adds_sections: true,
        max_lines: 60,
        initialized_at: Some("2026-01-02".to_owned()),
        bypass: None,
        now: Timestamp::UNIX_EPOCH,
    };
    for task in [agents_md::Task::Update, agents_md::Task::Restructure] {
        for is_second in [false, true] {
            let repository = Repository::read(place.root())?;
            let mut plan = agents_md::Plan::new(place, &repository, &options, task)?;
            assert!(!is_second || plan.writes.is_empty(), "{:?}", plan.writes);
            render(&plan.findings, Style::Plain);
            plan.apply(&place.lock(disk::Access::Write, settings)?, settings)?;
        }
    }
    Ok(())
}

fn mirror(place: &Place, settings: &Settings) -> Result<()> {
    let access = Access { token: None, url: None, rate: None };
    compiler(settings).sync_mirror(Some(place), "acme", access, false)?;
    build(place, settings)
}

fn context(place: &Place, settings: &Settings) -> Result<()> {
    let knowledge = Project::find(place.root(), settings.clone())?.offline().load()?;
    knowledge.examine(true, Some(Timestamp::UNIX_EPOCH));
    let query = Query::new(SystemTime::UNIX_EPOCH).role("desk").task("refund", 5).explained();
    knowledge.resolve(&query)?.to_markdown();
    Ok(())
}
