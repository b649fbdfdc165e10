//! `--output FILE`, which replaces the file atomically and refuses to overwrite a project's source.

use std::path::Path;

use super::{Exit, Failure, Session};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
    },
    build::apply::backup,
    serve::opencontext::Project,
};

impl Session<'_> {
    /// Runs the command, and writes its answer to `file`.
    pub(super) fn run_into(&self, file: &Path) -> Result<Exit, Failure> {
        let existed = file.exists();
        self.protect(file).map_err(Failure::usage)?;
        let (text, exit) = self.run()?;
        if !existed {
            // The command itself may have written a source there.
            self.protect(file).map_err(Failure::usage)?;
        }
        disk::write_output(file, text.as_bytes())
            .map_err(|error| Failure::usage(Diagnostic::io("write", file.display(), &error)))?;
        Ok(exit)
    }

    /// Fails if `file` is a source of the current project, or of the project in which the file
    /// lies. If a project is too broken to tell, this saves a copy of the file instead.
    fn protect(&self, file: &Path) -> Result<(), Diagnostic> {
        if !file.is_file() {
            return Ok(());
        }
        let shown = disk::shown(file);
        let unreadable = |error| Diagnostic::io("read", &shown, &error);
        let real = disk::real_path(file).map_err(unreadable)?;
        let folder = real.parent().unwrap_or(&real);

        let starts = [self.args.dir.as_deref().unwrap_or(".".as_ref()), folder];
        let found = starts.map(|start| Project::find(start, self.settings.clone()).ok());
        let mut projects: Vec<_> = found.into_iter().flatten().collect();
        projects.dedup_by(|a, b| a.is_same(b));
        let answers: Vec<_> = projects.iter().map(|project| project.uses(&real)).collect();

        if answers.contains(&Some(true)) {
            let message = format!("`--output` would overwrite `{shown}`, which the project uses");
            let error = Diagnostic::new(Code::InTheWay, message).in_file(&shown);
            return Err(error.with_hint("name another file, or delete this one first"));
        }
        if answers.contains(&None) {
            let name = real.file_name().unwrap_or_default().to_string_lossy();
            let bytes = std::fs::read(&real).map_err(unreadable)?;
            let note = backup::save(&self.settings, folder, &name, &shown, &bytes)?;
            self.console.diagnostics(&[note]);
        }
        Ok(())
    }
}
