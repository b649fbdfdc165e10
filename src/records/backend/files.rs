//! The `files` backend: Markdown records in an org's source or in a place, with our fields as front matter.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    Backend, Collections, Pass, Pulled, Update, adr, bindings::Collection, unknown_status,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{
            TextFile,
            data::Text,
            front_matter::{self},
            name,
            yaml::{Fields, Value},
        },
    },
    layers::{load, source::Tree},
    model::{
        Field, Layer, NO_DAY, Record, Role, Statuses, is_same_field, iso_date,
        opencontext::{Classification, Dialect, Label, Trust},
    },
    records::decisions::is_brief,
};

pub(crate) struct Files<'a> {
    tree: &'a Tree,
    layer: &'a Layer,
    folders: &'a Collections<String>,
    /// The labels of the org's documents by path, since a record can also be in a collection.
    document_labels: HashMap<&'a str, &'a Label>,
    newest: String,
    warnings: Vec<Diagnostic>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree, layer: &'a Layer, folders: &'a Collections<String>) -> Self {
        let documents = layer.items.documents.iter();
        let document_labels = documents.map(|it| (&*it.origin.path, &it.label)).collect();
        Self {
            tree,
            layer,
            folders,
            document_labels,
            newest: NO_DAY.to_owned(),
            warnings: Vec::new(),
        }
    }

    /// The day of the newest decision that was read.
    pub fn newest_day(&self) -> &str {
        &self.newest
    }

    /// Every record of `role`, in the order of their paths.
    pub fn read(&mut self, role: Role) -> Result<Vec<Record>> {
        let Some(folder) = self.folders.get(&role) else { return Ok(Vec::new()) };
        let mut found = Diagnostics::default();
        let mut records = load::pages(
            self.tree,
            self.layer,
            &folder.address,
            &mut found,
            is_record,
            |path, file, found| {
                let mut own = Diagnostics::default();
                let record = self.record(role, folder, path, file, &mut own);
                // An error must not quote a record that its reader may not be allowed to see.
                let is_guarded =
                    || self.layer.policy.is_some() || load::may_be_restricted(&file.text);
                found.extend(
                    own.into_iter().map(|it| if is_guarded() { it.without_excerpt() } else { it }),
                );
                record
            },
        );

        if role == Role::Decisions {
            found.extend(self.take_guides(&mut records));
        }
        let mut seen = HashMap::new();
        for record in &records {
            if let Some(other) = seen.insert(&record.id, &record.location) {
                let message =
                    format!("`{other}` and `{}` both have the id `{}`", record.location, record.id);
                let file = format!("{}{}", self.tree.prefix, record.location);
                found.push(
                    Diagnostic::new(Code::NameClash, message)
                        .in_file(file)
                        .with_hint("give each record an `id` of its own"),
                );
            }
        }
        found.checkpoint()?;
        self.warnings.extend(found);
        if role == Role::Decisions {
            records
                .iter()
                .map(Record::day)
                .max()
                .filter(|day| !day.is_empty())
                .unwrap_or(NO_DAY)
                .clone_into(&mut self.newest);
        }
        Ok(records)
    }

    /// Takes the files with neither a number nor a status out of a log in which most are numbered.
    /// They are guides and the like, and would otherwise count as decisions in force.
    fn take_guides(&self, records: &mut Vec<Record>) -> Vec<Diagnostic> {
        let is_numbered =
            |it: &Record| name::leaf(&it.location).contains(|c: char| c.is_ascii_digit());
        let is_numbered_log =
            2 * records.iter().filter(|it| is_numbered(it)).count() > records.len();
        let is_guide =
            |it: &mut Record| is_numbered_log && !is_numbered(it) && it[Field::Status].is_empty();
        let note = |guide: Record| {
            Diagnostic::new(
                Code::Skipped,
                "this file has no number and no status, so it is no decision",
            )
            .in_file(format!("{}{}", self.tree.prefix, guide.location))
            .with_hint("if it is one, give it a status")
        };
        records.extract_if(.., is_guide).map(note).collect()
    }

    /// The records of `role`, and the fields that they lack.
    pub fn read_with_gaps(&mut self, role: Role) -> Result<(Vec<Record>, Pulled)> {
        let records = self.read(role)?;
        // Files have no schema, so a field counts as missing if it is expected and no record has
        // it. Links, scopes and sources are optional: a log without any can still be audited in
        // full.
        let is_expected = |field: &Field| {
            matches!(field, Field::Date | Field::Topic)
                || self.folders.get(&role).is_some_and(|folder| folder.aliases.contains_key(field))
        };
        let lacks = |field: &Field| {
            is_expected(field)
                && !records.is_empty()
                && records.iter().all(|record| record[*field].is_empty())
        };
        let missing = role.fields().iter().copied().filter(lacks).collect();
        Ok((records, Pulled { missing, ..Pulled::default() }))
    }

    /// Replaces a status that the log maps, and refuses one that means nothing to us.
    fn place_status(
        &self,
        record: &mut Record,
        statuses: &Statuses,
        file: &TextFile,
    ) -> Result<(), Diagnostic> {
        let written = &record[Field::Status];
        let Some(known) = statuses.known(written) else {
            let key = if self.layer.id.is_repo() {
                "`decision_statuses` in the manifest"
            } else {
                "`statuses` in the binding of `decision-log`"
            };
            let error = unknown_status(written, key);
            return Err(match file.text.find(written) {
                Some(at) => error.at(file.locate(at..at + written.len())),
                None => error.in_file(&file.name),
            });
        };
        record[Field::Status] = known.to_owned();
        Ok(())
    }

    fn record(
        &self,
        role: Role,
        folder: &Collection<String>,
        path: &str,
        file: &TextFile,
        found: &mut Diagnostics,
    ) -> Option<Record> {
        if file.text.trim().is_empty() {
            return None;
        }
        // Text that was pasted from a wiki has no-break spaces, which would hide a heading such as
        // `## Status`.
        let file = &TextFile { name: file.name.clone(), text: file.text.replace('\u{a0}', " ") };
        let requoted;
        let (page, file) = match front_matter::split(file) {
            Ok(page) => (page, file),
            Err(error) => {
                requoted = front_matter::with_quotes(file, |_| true);
                (found.keep(front_matter::split(&requoted).map_err(|_| error))?, &requoted)
            }
        };
        let inside = name::stem(name::below(path, &folder.address)?, &["md"])?;
        let mut record = Record::new(inside.to_owned(), path.to_owned());
        let mut fields = page.front_matter.fields();
        record.label = fields.as_mut().map(|it| label(it, folder)).unwrap_or_default();
        record.label = std::mem::take(&mut record.label).stricter(&adr::label(page.body));
        if let Some(of_document) = self.document_labels.get(path) {
            record.label = Label::clone(of_document).stricter(&record.label);
        }
        if let Some(policy) = &self.layer.policy {
            let subject = format_args!("the record `{path}`");
            found.extend(
                policy.misspelled_denial(subject, &record.label).map(|it| it.in_file(&file.name)),
            );
        }
        for entry in fields.into_iter().flat_map(Fields::rest) {
            if entry.key().eq_ignore_ascii_case("id") {
                record.id = entry.read::<Text>().map_or(record.id, |id| id.trimmed());
            }
            for &field in role
                .fields()
                .iter()
                .filter(|&&field| is_same_field(folder.name_of(field), entry.key()))
            {
                record.set(field, &values(field, entry));
            }
        }
        // A place's own records all hold there, whatever they mean by a scope.
        if self.layer.id.is_repo() {
            record[Field::Scope].clear();
        }
        let stem = inside.rsplit('/').next().unwrap_or(inside);
        found.extend(adr::complete(&mut record, role, stem, &page, file));
        if role == Role::Decisions {
            found.keep(self.place_status(&mut record, &folder.statuses, file));
            if !self.layer.id.is_repo() && !is_brief(&record) {
                page.body.trim().clone_into(&mut record.whole);
            }
        }
        found.extend(page.front_matter.into_diagnostics());

        record.aliases =
            [path, stem].into_iter().chain(adr::number(stem)).collect::<Vec<_>>().join("\n");
        let source = record[Field::Source].lines().next().unwrap_or_default();
        let is_bound = |folder: &Collection<String>| name::below(source, &folder.address).is_some();
        record.has_inner_source =
            self.folders.values().any(is_bound) || adr::names_a_record(source);
        Some(record)
    }
}

/// Reads a record's access label from its front matter. Where the binding renames a label field,
/// both keys are read and the stricter value wins.
fn label(fields: &mut Fields<'_>, folder: &Collection<String>) -> Label {
    let mut take_renamed = |field| {
        let alias = folder.aliases.get(&field)?;
        let value = fields.take_if(|value| is_same_field(alias, value.key())).into_iter().next();
        fields.refuse_near_miss(&alias.to_lowercase(), |_| false);
        value.filter(|value| !value.is_empty())
    };
    let classification =
        take_renamed(Field::Classification).and_then(Value::read::<Classification>);
    let trust = take_renamed(Field::Trust).and_then(Value::read::<Trust>);
    let mut own = Label::read(fields, Dialect::Shared);
    if fields.take("delivery").is_some_and(|value| value.is_like(["never"])) {
        own = own.stricter(&Label::for_nobody());
    }
    Label {
        classification: own.classification.max(classification),
        trust: own.trust.max(trust),
        ..own
    }
}

/// Whether the file name is that of a record, and not an ADR folder's index or template.
pub(crate) fn is_record(file: &str) -> bool {
    name::stem(file, &["md"]).map(str::to_ascii_lowercase).is_some_and(|stem| {
        // Such as `ODH-ADR-0000-template`, but not `0007-use-a-template`.
        let after_number = stem.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        let bare = after_number
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .trim_start_matches("adr-");
        !stem.starts_with(['.', '_'])
            && !["readme", "index", "toc"].contains(&stem.as_str())
            && bare != "template"
            && !stem.starts_with("adr-template")
    })
}

fn values(field: Field, value: Value<'_>) -> Vec<String> {
    let values = match value.as_text() {
        Some(text) => vec![text.to_owned()],
        None if value.is_empty() => Vec::new(),
        None => value.read().unwrap_or_default(),
    };
    if field == Field::Date
        && values.iter().any(|date| !date.is_empty() && iso_date(date.trim()).is_none())
    {
        value.reject::<()>(
            Code::UnreadableDate,
            "this date cannot be read, so the record has none",
            adr::DATE_ADVICE,
        );
    }
    if field.is_link() {
        values.iter().flat_map(|text| adr::link_targets(text)).collect()
    } else {
        values
    }
}

impl Backend for Files<'_> {
    fn roles(&self) -> Vec<Role> {
        self.folders.keys().copied().collect()
    }

    fn is_incremental(&self) -> bool {
        false
    }

    fn pull(
        &mut self,
        role: Role,
        _: Pass<'_>,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<Pulled> {
        let (records, pulled) = self.read_with_gaps(role)?;
        records.into_iter().try_for_each(|record| sink(Update::Put(Box::new(record))))?;
        Ok(pulled)
    }

    fn snapshot_day(&self, _: Timestamp) -> String {
        self.newest.clone()
    }

    fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }
}
