//! Where an engine puts the artifacts and the warnings of one item.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Map, Value};

use super::{Entry, File, SharedFile, Slot, SourceSpan, Syntax, Target};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, quoted},
        text::{front_matter, markdown},
    },
    model::{Content, Hook, Item, Kind, Origin, Prose, Targeting},
};

const TRIGGER: [&str; 2] = ["event", "matcher"];

/// What holds for every item of a build.
pub(crate) struct Setting<'a> {
    pub targets: &'a [Target],
    pub skill_names: HashSet<&'a str>,
    pub command_names: HashSet<&'a str>,
}

/// What all targets have made of one item so far.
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

pub(crate) struct Output<'a> {
    /// The engine that is writing.
    pub target: Target,
    pub setting: &'a Setting<'a>,
    pub targeting: &'a Targeting,
    pub origin: &'a Origin,
    pub emitted: &'a mut Emitted,
    noun: &'static str,
    name: &'a str,
    /// Whether the engine has looked at the block that is named after it.
    took_block: bool,
}

impl<'a> Output<'a> {
    pub fn new<T: Kind>(
        target: Target,
        setting: &'a Setting<'a>,
        item: &'a Item<T>,
        emitted: &'a mut Emitted,
    ) -> Self {
        let Item { name, origin, targeting, .. } = item;
        Self { target, setting, targeting, origin, emitted, noun: T::NOUN, name, took_block: false }
    }

    /// Warns if the item has a block for this engine that went nowhere.
    pub fn finish(mut self) {
        if let Some(block) = self.targeting.block(self.target.name).filter(|_| !self.took_block) {
            self.warn_of_keys(block.keys());
        }
    }

    /// Warns at the item's file. `problem` goes on from the engine's name, and names the item.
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
        self.setting
            .targets
            .iter()
            .copied()
            .filter(move |target| self.targeting.includes(target.name) && target.reads(path))
    }

    /// Whether the engine already gets the item from a file that was written for another.
    pub fn is_served(&self) -> bool {
        self.emitted.paths().any(|path| self.target.reads(path))
    }

    /// The event and the matcher that a hook's block gives in the engine's own words.
    pub fn own_trigger(&self) -> [Option<&'a str>; 2] {
        TRIGGER.map(|key| self.targeting.block(self.target.name)?.get(key)?.as_str())
    }

    /// `fields` with the keys of this engine's block, which win.
    pub fn with_block(&mut self, fields: Map<String, Value>) -> Map<String, Value> {
        self.with_keys_of_block(fields, |_| true)
    }

    /// The same for an engine that rejects an item for one unknown key.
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

    /// The blocks of all the engines that share the file or folder `path` as their own.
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

    /// One line that says where the item comes from, for a comment in its artifact.
    pub fn notice(&self) -> String {
        let (noun, name, layer) = (self.noun, self.name, &self.origin.layer.id.label);
        markdown::inert(&format!(
            "{} the {noun} {name} of {layer}. Edit that, not this file.",
            super::NOTICE
        ))
    }

    pub fn file(&mut self, path: String, text: String) {
        self.file_from(path, text, self.origin);
    }

    /// A file whose text is to be edited in `origin`, rather than in the item's own file.
    pub fn file_from(&mut self, path: String, text: String, origin: &Origin) {
        let spans = vec![SourceSpan::made(0, origin)];
        self.emitted.files.push(File::new(path, Content::new(text), spans));
    }

    /// A Markdown file with front matter.
    pub fn page(&mut self, path: String, fields: &Map<String, Value>, body: &str) {
        let text = self.render_page(fields, body);
        self.file(path, text);
    }

    /// The same with `text`, which follows `body` line by line.
    pub fn page_of(&mut self, path: String, fields: &Map<String, Value>, text: &str, body: &Prose) {
        let content = Content::new(self.render_page(fields, text));
        self.finished_page(path, content, text.len(), body);
    }

    /// A rendered page that ends in `length` bytes from `body`, and a newline.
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
        // An entry is known by its value, which must be the one that the file will give back.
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

/// A capability warning. `problem` goes on from the engine's name.
pub(crate) fn warning(target: Target, code: Code, problem: &str, hint: &str) -> Diagnostic {
    Diagnostic::new(code, format!("{target} {problem}")).for_target(target.name).with_hint(hint)
}
