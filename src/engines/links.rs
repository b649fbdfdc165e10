//! The symbolic links and pointer files that people made for engines, and that a build leaves alone.
//!
//! What a link leads to is one of two things. A context file or a file of servers is an artifact,
//! which then serves the link's readers too. Anything else is a source that people edit in place.

use super::{Input, Target, read::Form};
use crate::base::text::name;

/// The most links to follow from one path. A pointer may lead to a link, and little else does.
const MAX_STEPS: usize = 8;

/// The manifest's `links`: each path at which an engine looks, and where that leads.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub(crate) struct Links(pub Vec<(String, String)>);

impl Links {
    /// The input at or below which `path` is, and its engine.
    pub fn input_at(path: &str) -> Option<(Target, &'static Input)> {
        let mut inputs =
            Target::all().flat_map(|it| it.inputs.iter().map(move |input| (it, input)));
        inputs.find(|(_, input)| !input.stays && name::at_or_below(path, input.path).is_some())
    }

    /// Whether a build can work with a link from `at` to `to`.
    pub fn is_supported(at: &str, to: &str) -> bool {
        let holds_servers = |path: &str| {
            Target::shared_files().any(|file| file.path == path && file.keys == ["mcpServers"])
        };
        name::at_or_below(to, at).is_none()
            && Self::input_at(at).is_some_and(|(_, input)| match input.form {
                Form::Context | Form::Skills | Form::Pages(..) => true,
                Form::Shared(..) => holds_servers(at) && holds_servers(to),
                Form::Lists(_) => false,
            })
    }

    /// Where `path` really is, if it is at or below a link.
    pub fn real(&self, path: &str) -> Option<String> {
        let step = |path: &String| {
            self.0.iter().find_map(|(at, to)| Some(name::join(to, name::at_or_below(path, at)?)))
        };
        if self.0.is_empty() {
            return None;
        }
        std::iter::successors(step(&path.to_owned()), step).take(MAX_STEPS).last()
    }

    /// Each path that leads to `real` through a link.
    pub fn ways_to<'a>(&'a self, real: &'a str) -> impl Iterator<Item = String> + 'a {
        let way =
            |(at, _): &(String, _)| Some(name::join(at, name::at_or_below(real, &self.real(at)?)?));
        self.0.iter().filter_map(way)
    }

    /// Whether `target` loads the file at `path`, directly or through a link.
    pub fn reach(&self, target: Target, path: &str) -> bool {
        target.loads(path) || self.ways_to(path).any(|way| target.loads(&way))
    }

    /// Each link that leads to a source: the link, the source, and the engine and input that read it.
    pub fn sources(&self) -> impl Iterator<Item = (&str, String, Target, &'static Input)> {
        self.0.iter().filter_map(|(at, _)| {
            let (real, (owner, input)) = (self.real(at)?, Self::input_at(at)?);
            let is_artifact = match input.form {
                Form::Context => Target::is_context_file(&real),
                Form::Shared(..) | Form::Lists(_) => true,
                Form::Skills | Form::Pages(..) => false,
            };
            (!is_artifact).then_some((at.as_str(), real, owner, input))
        })
    }

    /// The file that `target` gets through a link in place of its own context file.
    pub fn context_of(&self, target: Target) -> Option<String> {
        let others = target.inputs.iter().filter(|input| matches!(input.form, Form::Context));
        let mut others = others.filter_map(|input| self.real(input.path));
        self.real(target.context.file).or_else(|| others.find(|real| Target::is_context_file(real)))
    }

    /// The links in the folder of a member, with paths from there.
    pub fn within(&self, folder: &str) -> Self {
        let inside = |path: &str| name::below(path, folder).map(str::to_owned);
        Self(self.0.iter().filter_map(|(at, to)| inside(at).zip(inside(to))).collect())
    }
}
