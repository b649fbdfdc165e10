//! The ways in which an engine reads a context file other than as it was meant.

use std::sync::Arc;

use crate::{
    base::diagnostic::{Code, Diagnostic, quoted},
    build::emit::Stored,
    engines::{
        Target,
        engine::Imports,
        output::{Output, warning},
    },
    model::{Document, Item},
};

/// Warns if one engine reads `document`, which is in `files`, in a way that was not meant.
pub(super) fn warn_of_document(
    document: &Item<Document>,
    import: Option<&str>,
    files: &[&str],
    out: &mut Output<'_>,
) {
    let target = out.target;
    if !document.targeting.includes(target.name) {
        if let Some(file) = files.iter().find(|file| target.reads(file)) {
            let problem =
                format!("gets {document} though that is not for it, as it reads `{file}`");
            out.warn(
                Code::Leaked,
                &problem,
                "add the engine to the item's `targets`, or accept this in `allow_warnings`",
            );
        }
    } else if let Some(import) = import.filter(|_| target.context.imports == Imports::None) {
        let problem =
            format!("does not import files, so it gets `{import}` in {document} as plain text");
        out.warn(
            Code::UnsupportedImport,
            &problem,
            "put the text in the layer, or tell the agent in words to read the file",
        );
    }
}

/// The warning of `store: home` for an engine that needs leave to read there.
pub(super) fn if_confined(target: Target) -> Option<Diagnostic> {
    (!target.context.reads_outside).then(|| {
        let problem = "does not read outside the workspace until it is allowed to, so it may not reach `store: home`";
        let hint = format!("let it read `{}` in each person's settings, or use `store: repo`", Stored::HOME);
        warning(target, Code::OutsideWorkspace, problem, &hint).in_file(target.context_file())
    })
}

/// Warns if one engine cuts a context file, or sends the prose of several.
pub(super) fn check_files(has_imports: bool, out: &mut Output<'_>) {
    let target = out.target;
    let read: Vec<_> = out
        .emitted
        .files
        .iter()
        .filter(|file| target.reads(&file.path))
        .map(|file| (file.path.clone(), Arc::clone(&file.content)))
        .collect();
    let Some((path, bytes)) = read
        .iter()
        .map(|(path, content)| (path, content.bytes.len()))
        .max_by_key(|&(_, bytes)| bytes)
    else {
        return;
    };
    target.engine().context(bytes, out);
    if let Some(ceiling) = target.context.ceiling.filter(|&ceiling| bytes > ceiling) {
        out.warn_of_size(&format!("cuts `{path}` at {ceiling} of its {bytes} bytes"));
    }

    // Copies stop being equal once imports are followed in one and not in another.
    let imports_of = |path: &str| {
        Target::all().find(|owner| owner.context.file == path).map(|owner| owner.context.imports)
    };
    let follows_unevenly =
        has_imports && read.iter().any(|(path, _)| imports_of(path) == Some(Imports::EveryWord));
    let are_merged = target.context.merges_copies
        && !follows_unevenly
        && read.iter().all(|(_, content)| Arc::ptr_eq(content, &read[0].1));
    if read.len() > 1 && !are_merged {
        let problem = format!(
            "may send the prose more than once, as it reads {}",
            quoted(read.iter().map(|(path, _)| path))
        );
        let hint =
            "other targets need those files: accept this in `allow_warnings`, or drop a target";
        out.emitted
            .diagnostics
            .push(warning(target, Code::Duplicated, &problem, hint).in_file(path));
    }
}
