//! Keeps the symbolic links and pointer files that lead engines to their files. Each becomes a line
//! under `links` in the manifest, and what it leads to is not copied.

use super::{Candidate, ImportPlan, Left, Purpose, walk::Node};
use crate::{
    base::text::name,
    engines::{self, Links, Target, read::ItemKind},
};

impl ImportPlan<'_> {
    /// Records the link through which an engine reaches `node`, if there is one that a build can keep.
    pub(super) fn keep_link(&mut self, node: &Node) {
        let Some((link, (_, input))) = node.link.as_ref().zip(Links::input_at(&node.path)) else {
            return;
        };
        let at = if name::below(input.path, link).is_some() { input.path } else { link };
        let Some(Ok(target)) = self.walker.find(at) else { return };
        self.add_link(at, &target.real);
    }

    fn add_link(&mut self, at: &str, to: &str) -> bool {
        let is_read =
            self.fixed_targets.as_ref().is_none_or(|targets| targets.iter().any(|it| it.loads(at)));
        let loops = self.links.real(to).is_some_and(|real| real == at);
        let is_portable = to.split('/').all(|part| name::check(part).is_ok());
        if is_read
            && !loops
            && is_portable
            && self.links.real(at).is_none()
            && Links::is_supported(at, to)
        {
            self.links.0.push((at.to_owned(), to.to_owned()));
        }
        self.links.real(at).is_some()
    }

    /// Whether the context file `node` imports another, and so stays as a pointer to that one.
    pub(super) fn keep_pointer(&mut self, node: &Node, text: &str) -> bool {
        // Where git cannot make a symbolic link, it writes a file that holds the link's target.
        let imports = engines::mentions(text).into_iter().map(|(range, _)| &text[range]);
        let mut paths = imports
            .chain([text.trim()])
            .filter_map(|it| name::resolve(name::parent(&node.path), it));
        let exists = |path: &String| {
            self.walker.find(path).is_some_and(|it| self.walker.importable(it).is_ok())
        };
        let Some(to) =
            paths.find(|path| Target::is_context_file(path) && *path != node.path && exists(path))
        else {
            return false;
        };
        let is_kept = self.add_link(&node.path, &to);
        if is_kept && text.lines().filter(|line| !line.trim().is_empty()).count() > 1 {
            let reason =
                format!("it imports `{to}`, so it stays a pointer, and keeps its own text");
            self.left.push(Left::other(&node.path, reason));
        }
        is_kept
    }

    /// Takes the candidates that lie behind a link, or in a source that one leads to, out of the plan.
    pub(super) fn set_aside_linked(&mut self) {
        let nodes: Vec<_> = self.candidates.iter().map(|it| it.first().node.clone()).collect();
        for node in &nodes {
            self.keep_link(node);
        }
        let sources: Vec<_> = self.links.sources().map(|(_, real, ..)| real).collect();
        let is_linked = |it: &mut Candidate| {
            let node = &it.first().node;
            self.links.real(&node.path).is_some()
                || sources.iter().any(|real| name::at_or_below(&node.real, real).is_some())
        };
        let linked: Vec<_> = self.candidates.extract_if(.., is_linked).collect();
        self.leave(|candidate| {
            let occurrence = candidate.first();
            (occurrence.node.link.is_some() && !occurrence.stays).then(|| {
                "it lies behind a symbolic link, which a build does not write through".to_owned()
            })
        });

        let is_source = |it: &&Candidate| {
            sources.iter().any(|real| name::at_or_below(&it.first().node.real, real).is_some())
        };
        for candidate in &mut self.candidates {
            let path = &candidate.occurrences[0].node.path;
            if candidate.purpose == Purpose::Context {
                candidate.readers.extend(
                    self.links.ways_to(path).filter_map(|way| Some(Links::input_at(&way)?.0)),
                );
            }
            // A linked source goes to every engine that has no item of its name.
            candidate.item.is_own |=
                linked.iter().filter(is_source).any(|other| match candidate.item.kind {
                    ItemKind::Document => {
                        candidate.purpose == Purpose::Context && other.purpose == Purpose::Context
                    }
                    kind => {
                        other.item.kind == kind
                            && name::folded(&other.item.name) == name::folded(&candidate.item.name)
                    }
                });
        }
    }

    /// The links that the manifest does not have yet.
    pub(super) fn new_links(&self) -> &[(String, String)] {
        &self.links.0[self.known_links..]
    }
}
