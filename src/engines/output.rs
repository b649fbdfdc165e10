//! Collects the artifacts and the warnings that an engine produces for one item.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Map, Value};

use super::{Entry, File, Links, SharedFile, Slot, SourceSpan, Syntax, Target, notice};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, quoted},
        text::front_matter,
    },
    model::{Content, Hook, Item, Kind, Origin, Prose, Targeting},
};

/// The keys of a hook's block that say when it runs. They are not copied into its handler.
const TRIGGER: [&str; 2] = ["event", "matcher"];

/// The facts about a build that are the same for every item.
pub(crate) struct BuildInfo<'a> {
    pub targets: &'a [Target],
    /// Whether engines may be made to call `agent-ctx hook`.
    pub has_runner: bool,
    pub links: &'a Links,
    pub scope: Scope,
    pub skill_names: HashSet<&'a str>,
    pub command_names: HashSet<&'a str>,
}

/// What is being built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Place,
    /// A place whose members get its guards.
    PlaceWithMembers,
    Member,
}

/// The artifacts and warnings that the targets have produced for one item so far.
#[derive(Debug, Default)]
pub(crate) struct Emitted {
    pub files: Vec<File>,
    pub entries: Vec<Entry>,
    pub diagnostics: Vec<Diagnostic>,
    /// The item's `SKILL.md` with no engine's block, rendered once for all its folders.
    pub plain_skill_page: Option<Arc<Content>>,
}

impl Emitted {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .map(|file| file.path.as_str())
            .chain(self.entries.iter().map(|entry| entry.file.path))
    }
}

/// One engine's writer for one item.
pub(crate) struct Output<'a> {
    /// The engine that is writing.
    pub target: Target,
    pub build: &'a BuildInfo<'a>,
    pub targeting: &'a Targeting,
    pub origin: &'a Origin,
    pub emitted: &'a mut Emitted,
    /// The path of the item's `keep_at` that is being written.
    pub home: Option<&'a str>,
    noun: &'static str,
    name: &'a str,
    /// Whether the engine has read the item's block for it, such as `claude:`.
    took_block: bool,
}

impl<'a> Output<'a> {
    pub fn new<T: Kind>(
        target: Target,
        build: &'a BuildInfo<'a>,
        item: &'a Item<T>,
        emitted: &'a mut Emitted,
    ) -> Self {
        let Item { name, origin, targeting, .. } = item;
        Self {
            target,
            build,
            targeting,
            origin,
            emitted,
            home: None,
            noun: T::NOUN,
            name,
            took_block: false,
        }
    }

    /// Warns if the item has a block for this engine that the engine did not use.
    pub fn finish(mut self) {
        if !self.took_block
            && let Some(block) = self.targeting.block(self.target.name)
        {
            self.warn_of_keys(block.keys());
        }
    }

    /// Adds a warning located at the item's file. `problem` continues a sentence that starts with
    /// the engine's name, and names the item.
    pub fn warn(&mut self, code: Code, problem: &str, hint: &str) {
        self.warn_at(self.origin, code, problem, hint);
    }

    pub fn warn_at(&mut self, origin: &Origin, code: Code, problem: &str, hint: &str) {
        self.emitted.diagnostics.push(warning(self.target, code, problem, hint).in_file(origin));
    }

    fn warn_of_keys<'k>(&mut self, keys: impl IntoIterator<Item = &'k String>) {
        let keys = quoted(keys);
        if !keys.is_empty() {
            let problem = format!(
                "does not accept {keys} for {} `{}`, so that is left out",
                self.noun, self.name
            );
            self.warn(Code::UnsupportedKey, &problem, "remove it from the engine's block");
        }
    }

    /// The active targets that the item is for and that read `path`.
    pub fn readers(&self, path: &str) -> impl Iterator<Item = Target> {
        self.build
            .targets
            .iter()
            .copied()
            .filter(move |target| self.targeting.includes(target.name) && target.reads(path))
    }

    /// Whether the engine already gets the item from a file that was written for another.
    pub fn already_has_item(&self) -> bool {
        self.home.is_none() && self.emitted.paths().any(|path| self.target.reads(path))
    }

    /// The `event` and the `matcher` in a hook's block for this engine, which are used
    /// untranslated.
    pub fn own_trigger(&self) -> [Option<&'a str>; 2] {
        TRIGGER.map(|key| self.targeting.block(self.target.name)?.get(key)?.as_str())
    }

    /// Passes over the item's block without a warning, as the engine gets the item in another way.
    pub fn skip_block(&mut self) {
        self.took_block = true;
    }

    /// `fields` merged with the item's block for this engine. The block wins.
    pub fn with_block(&mut self, fields: Map<String, Value>) -> Map<String, Value> {
        self.with_keys_of_block(fields, |_| true)
    }

    /// Like [`with_block`](Self::with_block), for an engine that rejects an item with an unknown
    /// key. Keys that are not `accepted` are left out, with a warning.
    pub fn with_strict_block(
        &mut self,
        fields: Map<String, Value>,
        accepted: &[&str],
    ) -> Map<String, Value> {
        self.with_keys_of_block(fields, |key| accepted.contains(&key))
    }

    fn with_keys_of_block(
        &mut self,
        mut fields: Map<String, Value>,
        accepts: impl Fn(&str) -> bool,
    ) -> Map<String, Value> {
        self.took_block = true;
        if let Some(block) = self.targeting.block(self.target.name) {
            let is_trigger = |key: &str| self.noun == Hook::NOUN && TRIGGER.contains(&key);
            let keys = block.iter().filter(|(key, _)| !is_trigger(key));
            let (taken, refused): (Vec<_>, Vec<_>) = keys.partition(|(key, _)| accepts(key));
            fields.extend(taken.into_iter().map(|(key, value)| (key.clone(), value.clone())));
            self.warn_of_keys(refused.into_iter().map(|(key, _)| key));
        }
        fields
    }

    /// The merged blocks of all the engines that write to the file or folder `path`. Warns of the
    /// keys that this engine gets from another engine's block.
    pub fn blocks_for(&mut self, path: &str) -> Map<String, Value> {
        self.took_block = true;
        if self.targeting.blocks.is_empty() {
            return Map::new();
        }
        let owners: Vec<_> =
            self.readers(path).filter(|target| target.paths().any(|own| own == path)).collect();
        let blocks: Vec<_> = owners
            .into_iter()
            .filter_map(|owner| Some((owner, self.targeting.block(owner.name)?)))
            .collect();
        let target = self.target;
        for (owner, block) in
            blocks.iter().filter(|(owner, block)| *owner != target && !block.is_empty())
        {
            let problem = format!(
                "gets {} from the `{}` block of {} `{}`, as both read `{path}`",
                quoted(block.keys()),
                owner.name,
                self.noun,
                self.name
            );
            self.warn(
                Code::Leaked,
                &problem,
                "accept this in `allow_warnings` if the keys do no harm there",
            );
        }
        blocks.into_iter().flat_map(|(_, block)| block.clone()).collect()
    }

    /// The one-line comment that marks the item's artifact as generated, and names the file to
    /// edit.
    pub fn notice(&self) -> String {
        notice::render(self.noun, self.name, self.origin)
    }

    pub fn file(&mut self, path: String, text: String) {
        self.file_from(path, text, self.origin);
    }

    /// Adds a file whose text comes from `origin`, rather than from the item's own file.
    pub fn file_from(&mut self, path: String, text: String, origin: &Origin) {
        let spans = vec![SourceSpan::made(0, origin)];
        self.emitted.files.push(File::new(path, Content::new(text), spans));
    }

    /// Adds a Markdown file with front matter.
    pub fn page(&mut self, path: String, fields: &Map<String, Value>, body: &str) {
        let text = self.render_page(fields, body);
        self.file(path, text);
    }

    /// Like [`page`](Self::page), for a `text` whose lines match those of `body` one to one.
    pub fn page_of(&mut self, path: String, fields: &Map<String, Value>, text: &str, body: &Prose) {
        let content = Content::new(self.render_page(fields, text));
        self.finished_page(path, content, text.len(), body);
    }

    /// Adds a rendered page whose last `length` bytes, before the final newline, come from `body`.
    pub fn finished_page(
        &mut self,
        path: String,
        content: Arc<Content>,
        length: usize,
        body: &Prose,
    ) {
        let start = content.bytes.len() - length - 1;
        let spans = vec![SourceSpan::made(0, self.origin), SourceSpan::copied(start, body, 0)];
        self.emitted.files.push(File::new(path, content, spans));
    }

    pub fn render_page(&self, fields: &Map<String, Value>, body: &str) -> String {
        let end = if body.is_empty() { "" } else { "\n" };
        [&front_matter::render(fields, &self.notice()), end, body, end].concat()
    }

    /// A TOML file that opens with the notice.
    pub fn render_toml(&self, fields: &Map<String, Value>) -> String {
        format!("# {}\n{}", self.notice(), crate::base::text::toml::to_string(fields))
    }

    pub fn entry(&mut self, file: &'static SharedFile, slot: Slot, value: impl Into<Value>) {
        self.entry_from(self.origin, file, slot, value);
    }

    pub fn entry_from(
        &mut self,
        origin: &Origin,
        file: &'static SharedFile,
        slot: Slot,
        value: impl Into<Value>,
    ) {
        let mut value = value.into();
        // An entry is identified by its value, so use the value that parsing the file will return.
        if file.syntax == Syntax::Toml {
            value = crate::base::text::toml::as_stored(&value);
        }
        self.emitted.entries.push(Entry {
            file,
            slot,
            digest: Entry::digest_of(&value),
            value,
            origin: origin.clone(),
        });
    }
}

/// A capability warning. `problem` continues a sentence that starts with the engine's name.
pub(crate) fn warning(target: Target, code: Code, problem: &str, hint: &str) -> Diagnostic {
    Diagnostic::new(code, format!("{target} {problem}")).for_target(target.name).with_hint(hint)
}
