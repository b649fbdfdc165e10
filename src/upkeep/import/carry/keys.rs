//! Carries back an edit of an item's file or of a settings entry. The engine's reader translates the
//! item as it was built and as it is now, and what differs goes into the source.

use std::{collections::BTreeSet, ops::Range};

use serde_json::Value;

use super::{Carrier, Part, Proposal};
use crate::{
    base::{
        disk::Found,
        text::{
            TextFile, as_text, diff, edited,
            front_matter::{self, Block},
            name, secret, toml,
            yaml::{Edit, Yaml, lenient},
        },
    },
    build::apply::{LockedEntry, shared},
    engines::{
        Entry, File, Links, Target, once,
        read::{self, Form, Page, Setting, Translation},
    },
    model::{Items, Origin},
};

impl Carrier<'_> {
    /// The sources with the edit that turns `built` into `text`. `None` if `built` is no item's own
    /// file, and `Some(None)` if the edit cannot be carried back.
    #[expect(clippy::option_option, reason = "the caller has another way for other files")]
    pub(super) fn page(&self, built: &File, text: &str) -> Option<Option<Vec<Proposal>>> {
        let (owner, input) = Links::input_at(&built.path)?;
        let read = match input.form {
            Form::Pages(_, read) => read,
            Form::Skills if once::skill_part(&built.path) == Some("SKILL.md") => {
                |page| Ok(read::skill(page))
            }
            _ => return None,
        };
        let item = |text: &str| {
            let (keys, body) = if name::stem(&built.path, &["toml"]).is_some() {
                (toml::parse(&TextFile { name: String::new(), text: text.to_owned() }).ok()?.0, "")
            } else {
                let (head, body) = lenient::split(text);
                (head.keys, body)
            };
            read(Page { name: "item".to_owned(), keys, body: body.to_owned() }).ok()
        };
        Some(self.item(
            built.origin_of(0)?,
            owner,
            &item(as_text(&built.content.bytes)?)?,
            item(text),
        ))
    }

    fn item(
        &self,
        origin: &Origin,
        owner: Target,
        old: &Translation,
        new: Option<Translation>,
    ) -> Option<Vec<Proposal>> {
        let new = new.filter(|new| new.name == old.name)?;
        let composition = &self.compiled.composition;
        let mut all =
            [composition].into_iter().chain(composition.members.iter().map(|it| &it.composition));
        let (head, holder, body) = all.find_map(|it| parts(&it.items, origin))?;
        let mut proposals = Vec::new();
        if new.body != old.body {
            let merged = if body == old.body {
                new.body.clone()
            } else {
                diff::merged(&old.body, body, &new.body)?
            };
            proposals
                .push((holder.clone(), with_body(&self.text(holder)?, holder, body, &merged)?));
        }
        if (&new.fields, &new.block) != (&old.fields, &old.block) {
            let so_far = proposals.pop_if(|(origin, _)| origin == head).map(|(_, text)| text);
            let text = so_far.or_else(|| self.text(head))?;
            proposals.push((head.clone(), with_keys(&text, head, owner, [old, &new], false)?));
        }
        // The edit was to something that the source does not hold, such as a comment.
        (!proposals.is_empty()).then_some(proposals)
    }

    /// Carries back each server and hook that was edited in a settings file.
    pub(super) fn entries(&mut self, part: Part<'_>) {
        for (owner, input) in
            Target::all().flat_map(|it| it.inputs.iter().map(move |input| (it, input)))
        {
            let Form::Shared(file, read) = input.form else { continue };
            let path = name::join(part.folder, file.path);
            let Ok(Found::File(blob)) = self.folder.read(&path) else { continue };
            let is_private = self.ignored.contains(&path, false).unwrap_or(true);
            let (Ok(root), false) = (shared::read(file, &path, &blob.bytes), is_private) else {
                continue;
            };
            let record = |it: &Setting| LockedEntry {
                file: file.path.to_owned(),
                slot: it.slot.clone(),
                digest: Entry::digest_of(&it.value),
            };
            let settings = read(&root);
            let present: BTreeSet<_> = settings.iter().map(record).collect();
            let is_lost = |entry: &&Entry| {
                let record = LockedEntry::of(entry);
                entry.file == file
                    && entry.value.is_object()
                    && part.lock.entries.contains(&record)
                    && !present.contains(&record)
            };
            let lost: Vec<_> = part.artifacts.entries.iter().filter(is_lost).collect();
            for entry in lost
                .iter()
                .filter(|entry| lost.iter().filter(|it| it.slot == entry.slot).count() == 1)
            {
                let is_known = |it: &Setting| {
                    part.lock.entries.contains(&record(it)) || part.lock.kept.contains(&record(it))
                };
                let rivals: Vec<_> =
                    settings.iter().filter(|it| it.slot == entry.slot && !is_known(it)).collect();
                let [rival] = rivals.as_slice() else { continue };
                let proposal = || {
                    let (old, new) = (
                        read(&shared::alone(entry)).pop()?.reading.ok()?,
                        rival.reading.as_ref().ok()?,
                    );
                    let mut values = new.fields.iter().chain(&new.block);
                    if values.any(|(key, value)| secret::in_field(key, value, true).is_some()) {
                        return None;
                    }
                    with_keys(&self.text(&entry.origin)?, &entry.origin, owner, [&old, new], true)
                };
                if proposal()
                    .is_some_and(|text| self.accept(&path, vec![(entry.origin.clone(), text)]))
                {
                    self.claims(part.folder).entries.insert(record(rival));
                }
            }
        }
    }
}

/// For the item that has the file `origin`: the file of its keys, that of its text, and its text.
fn parts<'a>(items: &'a Items, origin: &Origin) -> Option<(&'a Origin, &'a Origin, &'a str)> {
    let documents = items.documents.iter().map(|it| (&it.origin, &it.body));
    let skills = items.skills.iter().map(|it| (&it.origin, &it.body));
    let prose =
        documents.chain(skills).chain(items.commands.iter().map(|it| (&it.origin, &it.body)));
    let subagents = items.subagents.iter().map(|it| (&it.origin, &it.origin, &*it.prompt));
    let mut all = prose.map(|(head, body)| (head, &body.origin, &*body.text)).chain(subagents);
    all.find(|(head, holder, _)| *head == origin || *holder == origin)
}

fn is_yaml(origin: &Origin) -> bool {
    name::stem(&origin.path, &["yaml", "yml"]).is_some()
}

/// `source` with `new` in place of its text `old`. In YAML the text keeps its indentation.
fn with_body(source: &str, origin: &Origin, old: &str, new: &str) -> Option<String> {
    if !is_yaml(origin) {
        let at = if old.is_empty() { source.len() } else { source.rfind(old)? };
        return Some(edited(source, &[(at..at + old.len(), new.to_owned())]));
    }
    let in_block = ["  ", "    "].into_iter().find_map(|indent| {
        let line = |line: &str| {
            if line.is_empty() { "\n".to_owned() } else { format!("\n{indent}{line}") }
        };
        let [old, new] = [old, new].map(|text| text.lines().map(line).collect::<String>());
        let at = source
            .rfind(&old)
            .filter(|&at| source[..at].trim_end_matches(['-', '+']).ends_with('|'))?;
        Some(edited(source, &[(at..at + old.len(), new)]))
    });
    in_block.or_else(|| Edit::Set(new.into()).apply(source, &["prompt"]))
}

/// `source` with each key that differs between `old` and `new`. With `is_wrapped`, a build may have
/// put text around a value, which then must not go into the source.
fn with_keys(
    source: &str,
    origin: &Origin,
    owner: Target,
    [old, new]: [&Translation; 2],
    is_wrapped: bool,
) -> Option<String> {
    let range: Range<usize> = match front_matter::find(source) {
        _ if is_yaml(origin) => 0..source.len(),
        Block::Closed(inside, _) => inside,
        _ => {
            return with_keys(
                &format!("---\n---\n\n{source}"),
                origin,
                owner,
                [old, new],
                is_wrapped,
            );
        }
    };
    let mut yaml = source[range.clone()].to_owned();
    let written =
        Yaml::parse(&TextFile { name: String::new(), text: yaml.clone() }).ok()?.to_json();
    for (old, new, is_block) in [(&old.fields, &new.fields, false), (&old.block, &new.block, true)]
    {
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        for key in keys.into_iter().filter(|&key| old.get(key) != new.get(key)) {
            let own = written[owner.name].get(key);
            let is_own = own.is_some() || (is_block && written.get(key).is_none());
            let path: &[&str] = if is_own { &[owner.name, key] } else { &[key] };
            let edit = match (new.get(key), old.get(key).zip(own.or(written.get(key)))) {
                (None, _) => Edit::Remove,
                (Some(new), Some((built, source))) if is_wrapped && built != source => {
                    Edit::Set(unwrapped(source, built, new)?)
                }
                (Some(new), _) => Edit::Set(new.clone()),
            };
            yaml = edit.apply(&yaml, path)?;
        }
    }
    Some(edited(source, &[(range, yaml)]))
}

/// `new` without the text that a build put around `source` to make `built`.
fn unwrapped(source: &Value, built: &Value, new: &Value) -> Option<Value> {
    let (before, after) = built.as_str()?.rsplit_once(source.as_str()?.trim())?;
    Some(new.as_str()?.strip_prefix(before)?.strip_suffix(after)?.into())
}
