//! Warnings for an engine that would read a context file differently from how it was meant.

use std::sync::Arc;

use crate::{
    base::diagnostic::{Code, Diagnostic, quoted},
    build::emit::Stored,
    engines::{
        Target,
        engine::Imports,
        output::{Output, warning},
    },
    model::{Delivery, Document, Item},
};

/// Warns if the engine gets `document` without being its target, or cannot follow its `import`.
/// `files` are the context files that hold the document.
pub(super) fn warn_of_document(
    document: &Item<Document>,
    import: Option<&str>,
    files: &[&str],
    out: &mut Output<'_>,
) {
    let target = out.target;
    if !document.targeting.includes(target.name) {
        if let Some(file) = files.iter().find(|file| out.build.links.reach(target, file))
            && !document.id.starts_with('_')
            && !target.has_at_home(&document.targeting)
        {
            let problem =
                format!("gets {document}, which does not target it, as it reads `{file}`");
            out.warn(
                Code::Leaked,
                &problem,
                "add the engine to the item's `targets`, or accept this in `allow_warnings`",
            );
        }
    } else if let Some(import) = import
        && (target.context.imports == Imports::None
            || (target.imports_every_word() && import.contains(' ')))
    {
        let problem =
            format!("does not import files, so it gets `{import}` in {document} as plain text");
        out.warn(
            Code::UnsupportedImport,
            &problem,
            "put the text in the layer, or tell the agent in words to read the file",
        );
    }
}

/// Reports each of `documents` that `target` cannot get, as its context file is a link to `source`.
pub(super) fn of_linked_context(
    target: Target,
    source: &str,
    documents: &[Arc<Item<Document>>],
) -> Vec<Diagnostic> {
    let file = target.context_file();
    let hint = format!(
        "remove the link `{file}` and its line under `links`, and give a document `source: {source}`"
    );
    let report = |document: &Arc<Item<Document>>| {
        let problem =
            format!("does not get {document} through `{file}`, which is a link to `{source}`");
        // An on-demand document is still in a rule file or in `route`, and an index has no source.
        let is_lost = document.delivery == Delivery::Always && !document.id.starts_with('_');
        let code = if is_lost { Code::InTheWay } else { Code::UnreadContext };
        warning(target, code, &problem, &hint).in_file(&document.origin)
    };
    let has_rules = target
        .folders
        .iter()
        .any(|(folder, _)| folder.ends_with("rules") && target.has_input_at(folder));
    let lacks = |it: &&Arc<Item<Document>>| {
        it.targeting.includes(target.name)
            && !target.has_at_home(&it.targeting)
            && !(it.is_scoped() && has_rules)
    };
    documents.iter().filter(lacks).map(report).collect()
}

/// The warning about `store: home`, for a `target` that no project setting lets read there.
pub(super) fn of_confinement(target: Target) -> Diagnostic {
    let problem = "does not read outside the workspace until it is allowed to, so it may not reach `store: home`";
    let hint =
        format!("let it read `{}` in each person's settings, or use `store: repo`", Stored::HOME);
    warning(target, Code::OutsideWorkspace, problem, &hint).in_file(target.context_file())
}

/// Warns if the engine truncates a context file, or sends the same prose from several.
pub(super) fn check_files(has_imports: bool, out: &mut Output<'_>) {
    let target = out.target;
    let read: Vec<_> = out
        .emitted
        .files
        .iter()
        .filter(|file| out.build.links.reach(target, &file.path))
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

    // Identical files end up different if imports are followed in one and not in another.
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
