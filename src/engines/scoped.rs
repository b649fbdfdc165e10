//! Writes a document with `paths` as a rule file, which an engine loads once work touches those
//! paths.

use serde_json::{Map, Value};

use super::{
    engine::Imports,
    mentions::{self, MentionPolicy},
    output::Output,
};
use crate::{
    base::text::{edited, front_matter, glob, markdown, markdown::Outline, name},
    model::{Content, Delivery, Document, Item, file_stem, paths::STORE},
};

impl Output<'_> {
    /// The `paths` of `document` as this engine writes them. `None` if it cannot match the same files.
    pub fn rule_globs(&self, document: &Document) -> Option<Vec<String>> {
        let paths = if document.is_scoped() { document.paths.as_slice() } else { &[] };
        let exact = self.target.engine().glob_dialect().exact(paths);
        // A rule that is kept where it was stays as wide as it was.
        exact.or_else(|| self.home.map(|_| paths.iter().map(|it| glob::spelled_out(it)).collect()))
    }

    /// Writes `document` to a context file other than the engine's usual one.
    pub fn own_context(&mut self, document: &Item<Document>) {
        self.scoped_rule_under(document, ("", ""), &format!("<!-- {} -->\n", self.notice()));
    }

    /// Writes `document` as a rule file with `fields` as its front matter. `place` is the folder
    /// and the extension of the file.
    pub fn scoped_rule(
        &mut self,
        document: &Item<Document>,
        place: (&str, &str),
        fields: &Map<String, Value>,
    ) {
        self.scoped_rule_under(document, place, &front_matter::render(fields, &self.notice()));
    }

    /// Like [`scoped_rule`](Self::scoped_rule), with front matter that is already rendered as
    /// `head`.
    pub fn scoped_rule_under(
        &mut self,
        document: &Item<Document>,
        (folder, ending): (&str, &str),
        head: &str,
    ) {
        let body = &document.body;
        let may_import = document.origin.layer.id.is_repo();
        let protected = mentions::protect(
            &body.text,
            &Outline::of(&body.text),
            MentionPolicy::default(),
            may_import,
        );
        for mention in &protected.warnings {
            let warning = mention.explain(document, |line| body.line(line));
            if !self.emitted.diagnostics.contains(&warning) {
                self.emitted.diagnostics.push(warning);
            }
        }
        let mut text = protected.text.unwrap_or_else(|| body.text.clone());
        let usual = || format!("{folder}/{}{ending}", file_stem(&document.id));
        let path = self.home.map_or_else(usual, str::to_owned);
        if self.target.context.imports != Imports::None {
            text = with_imports_from(name::parent(&path), &text);
        }
        if self.home.is_some() {
            let from = if document.delivery == Delivery::Always { "" } else { STORE };
            text = markdown::with_links_moved(&text, from, name::parent(&path));
        }
        self.finished_page(
            path,
            Content::new([head, "\n", &text, "\n"].concat()),
            text.len(),
            body,
        );
    }
}

/// Makes the imports in `text` relative to `folder`. A source writes them from the top of the
/// place, but an engine resolves them from the rule file. An import that starts with `../` is
/// relative to a folder as deep as the store.
fn with_imports_from(folder: &str, text: &str) -> String {
    let imports = mentions::mentions(text).into_iter().filter(|&(_, is_file)| is_file);
    let rebased = imports.filter_map(|(range, _)| {
        let written = &text[range.clone()];
        let from = if written.starts_with("../") { STORE } else { "" };
        let path = name::resolve(from, written).filter(|path| !path.starts_with('~'))?;
        Some((range, name::from_folder(folder, &path)))
    });
    edited(text, &rebased.collect::<Vec<_>>())
}
