//! Infers the routes that a miss or a merged pull request shows to be lacking.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    Workspace,
    analyze::{Analysis, not_in_force},
    change::{Change, DocumentText, EdgeHint},
    one_line,
    payload::{Merge, Miss},
};
use crate::{
    base::text::{glob, name, words},
    engines::Target,
    model::{derived_id, file_stem},
    select::route::{Node, Source},
};

/// The priority of a route that is inferred from a merged pull request. It ranks below the default,
/// which the routes from a person or a `compile_miss` have.
const MERGE_PRIORITY: i64 = 150;

impl Workspace<'_> {
    /// The id of the document that `written` names: by its id, its file, its `source`, or the file
    /// that a build makes of it.
    pub(super) fn document_named(&self, written: &str) -> Option<&str> {
        let path = self.place.inside(written).unwrap_or_default();
        let built = Target::could_write(&path)
            .then(|| name::stem(name::leaf(&path), &["instructions.md", "md", "mdc"]))
            .flatten();
        let has_path = |node: &&Node| {
            let document = &node.document;
            let is_own = document.origin.layer.id.is_repo();
            (is_own
                && [&document.origin, &document.body.origin]
                    .iter()
                    .any(|it| it.in_source() == path))
                || *document.origin.path == *path
                || built.is_some_and(|stem| stem == file_stem(&document.id))
        };
        let node =
            self.graph.node(written.trim()).or_else(|| self.graph.nodes.iter().find(has_path));
        node.map(|node| node.document.id.as_str())
    }

    /// Proposes routes to the missing document, for the files that have none to it.
    pub(super) fn analyze_miss(&self, miss: &Miss) -> Analysis {
        let written = miss.missing_doc.as_deref().ok_or("it names no `missing_doc`")?;
        let Some(id) = self.document_named(written) else { return self.adopt(written, miss) };
        let uncovered = miss
            .target_files
            .iter()
            .filter(|file| !self.graph.edges_for(file).any(|edge| edge.link.target == id));
        let (excepted, uncovered): (Vec<_>, Vec<_>) =
            uncovered.partition(|file| self.is_excluded(id, file));
        match (uncovered.is_empty(), excepted.first()) {
            (false, _) => Ok(routes(uncovered.into_iter(), id, None)),
            (true, Some(file)) => Err(format!("a glob with `!` keeps `{id}` from `{file}`")),
            (true, None) => Err(format!("`{id}` has a route for these files")),
        }
    }

    /// Proposes a document whose `source` is the Markdown file `written`, and routes to it.
    fn adopt(&self, written: &str, miss: &Miss) -> Analysis {
        let path = self.place.inside(written).ok();
        let is_page = |path: &String| {
            name::stem(path, &["md", "mdx"]).is_some() && !Target::could_write(path)
        };
        let path = path.filter(is_page).ok_or_else(|| not_in_force(written))?;
        let (_, file) = self.text_of(Some(&path), None).map_err(|error| one_line(&error))?;
        let id = derived_id(&path);
        let routes = routes(miss.target_files.iter(), &id, None);
        let text = DocumentText {
            doc_id: id,
            content: Some(file.text),
            source_path: Some(path),
            ..DocumentText::default()
        };
        Ok([Change::NewDoc(text)].into_iter().chain(routes).collect())
    }

    /// Whether every file of `miss` now has a route to its missing document. If it names none, that
    /// is any document but those that were `served` then.
    pub(super) fn is_covered(&self, miss: &Miss, served: &[String]) -> bool {
        let wanted = miss.missing_doc.as_ref().and_then(|written| self.document_named(written));
        let is_wanted = |id: &String| wanted.map_or_else(|| !served.contains(id), |it| it == id);
        miss.target_files
            .iter()
            .all(|file| self.graph.edges_for(file).any(|edge| is_wanted(&edge.link.target)))
    }

    /// Whether a `!` glob of the document `id` matches `file`. Such an exception wins over any
    /// route, so a new route would have no effect.
    fn is_excluded(&self, id: &str, file: &str) -> bool {
        let links = self.links.values().filter(|it| it.source == Source::Path && it.target == id);
        links
            .filter_map(|link| link.value.strip_prefix('!'))
            .any(|it| glob::Pattern::new(it).matches(file))
    }

    /// Proposes routes for the files of a pull request that have none, where there is evidence.
    pub(super) fn analyze_merge(&self, merge: &Merge) -> Analysis {
        let (mut governed, mut uncovered) = (BTreeMap::<&str, Vec<&str>>::new(), Vec::new());
        for file in &merge.files_changed {
            let targets: HashSet<_> =
                self.graph.edges_for(file).map(|edge| edge.link.target.as_str()).collect();
            uncovered.extend(targets.is_empty().then_some(file));
            for target in targets {
                governed.entry(target).or_default().push(file);
            }
        }
        if uncovered.is_empty() {
            return Err("every file has a route".to_owned());
        }
        let best = if governed.is_empty() {
            self.by_words(&merge.summary, &uncovered)
        } else {
            self.by_company(&governed, &uncovered)
        };
        let (id, files) = best.ok_or("no document governs files like these in it, or shares words with its summary and their folders")?;
        Ok(routes(files.into_iter(), id, Some(MERGE_PRIORITY)))
    }

    /// The document that governs most other files, and those of `uncovered` that are like them:
    /// in the same folder at the top, and with the same extension.
    fn by_company<'d, 'f>(
        &self,
        governed: &BTreeMap<&'d str, Vec<&str>>,
        uncovered: &[&'f String],
    ) -> Option<(&'d str, Vec<&'f String>)> {
        fn kind(file: &str) -> (Option<&str>, Option<&str>) {
            (file.split_once('/').map(|it| it.0), name::leaf(file).rsplit_once('.').map(|it| it.1))
        }
        let candidates = governed.iter().map(|(&id, own)| {
            let kinds: HashSet<_> = own.iter().map(|file| kind(file)).collect();
            (
                own.len(),
                id,
                uncovered.iter().copied().filter(|file| kinds.contains(&kind(file))).collect(),
            )
        });
        self.strongest(candidates)
    }

    /// The document whose title, id and tags share most words with `summary`, and those of
    /// `uncovered` whose folders have one of its words too.
    fn by_words<'f>(
        &self,
        summary: &str,
        uncovered: &[&'f String],
    ) -> Option<(&str, Vec<&'f String>)> {
        let summary = words::stems(summary);
        // A page about the server is not part of it.
        let folder = |file: &str| {
            name::stem(file, &["md", "mdx", "rst", "txt"])
                .map_or(name::parent(file), |_| "")
                .to_owned()
        };
        let folders: Vec<_> = uncovered.iter().map(|file| words::stems(&folder(file))).collect();
        let candidates = self.graph.nodes.iter().filter_map(|node| {
            let document = &node.document;
            let own = words::stems(&format!(
                "{} {} {}",
                node.title(),
                document.id,
                document.tags.join(" ")
            ));
            let shared = own.intersection(&summary).count();
            let files = uncovered.iter().zip(&folders).filter(|(_, words)| !own.is_disjoint(words));
            (shared > 0).then(|| (shared, document.id.as_str(), files.map(|it| *it.0).collect()))
        });
        self.strongest(candidates)
    }

    /// The first document with the most votes, among those that have files and exclude none of them.
    fn strongest<'d, 'f>(
        &self,
        candidates: impl DoubleEndedIterator<Item = (usize, &'d str, Vec<&'f String>)>,
    ) -> Option<(&'d str, Vec<&'f String>)> {
        let usable = candidates.filter(|(_, id, files)| {
            !files.is_empty() && !files.iter().any(|file| self.is_excluded(id, file))
        });
        usable.rev().max_by_key(|it| it.0).map(|(_, id, files)| (id, files))
    }
}

/// A route to `id` for the folder of each file. A folder inside another is left out: `a/x.rs` and
/// `a/b/y.rs` give only `a/**`.
fn routes<'a>(
    files: impl Iterator<Item = &'a String>,
    id: &str,
    priority: Option<i64>,
) -> Vec<Change> {
    let globs: BTreeSet<_> = files.map(|file| glob::beside(file)).collect();
    let is_enclosed = |glob: &str| {
        name::ancestors(glob).rev().skip(1).any(|above| globs.contains(&format!("{above}/**")))
    };
    globs
        .iter()
        .filter(|glob| !is_enclosed(glob))
        .map(|glob| Change::AddEdge(EdgeHint::path(glob.clone(), priority).edge_to(id)))
        .collect()
}
