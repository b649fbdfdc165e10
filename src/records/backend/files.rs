//! The `files` backend: Markdown records in the org's source, with our fields as front matter.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Backend, Collections, Pulled, Update, adr, bindings::Collection};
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
        Field, Layer, Record, Role, is_same_field, iso_date,
        opencontext::{Classification, Dialect, Label, Trust},
    },
};

/// The snapshot day of a log in which no decision has a date.
const EPOCH: &str = "1970-01-01";

pub(crate) struct Files<'a> {
    tree: &'a Tree,
    org: &'a Layer,
    folders: &'a Collections<String>,
    /// The labels of the org's documents by path, since a record can also be in a collection.
    document_labels: HashMap<&'a str, &'a Label>,
    newest: String,
    warnings: Vec<Diagnostic>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree, org: &'a Layer, folders: &'a Collections<String>) -> Self {
        let documents = org.items.documents.iter();
        let document_labels = documents.map(|it| (&*it.origin.path, &it.label)).collect();
        Self { tree, org, folders, document_labels, newest: EPOCH.to_owned(), warnings: Vec::new() }
    }

    /// The day of the newest decision that was read.
    pub fn newest_day(&self) -> &str {
        &self.newest
    }

    /// Every record of `role`, in the order of their paths.
    pub fn read(&mut self, role: Role) -> Result<Vec<Record>> {
        let Some(folder) = self.folders.get(&role) else { return Ok(Vec::new()) };
        let mut found = Diagnostics::default();
        let records = load::pages(
            self.tree,
            self.org,
            &folder.address,
            &mut found,
            is_record,
            |path, file, found| {
                let mut own = Diagnostics::default();
                let record = self.record(role, folder, path, file, &mut own);
                // An error must not quote a record that its reader may not be allowed to see.
                let is_guarded =
                    || self.org.policy.is_some() || load::may_be_restricted(&file.text);
                found.extend(
                    own.into_iter().map(|it| if is_guarded() { it.without_excerpt() } else { it }),
                );
                record
            },
        );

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
                .unwrap_or(EPOCH)
                .clone_into(&mut self.newest);
        }
        Ok(records)
    }

    fn record(
        &self,
        role: Role,
        folder: &Collection<String>,
        path: &str,
        file: &TextFile,
        found: &mut Diagnostics,
    ) -> Option<Record> {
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
        if let Some(policy) = &self.org.policy {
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
        let stem = inside.rsplit('/').next().unwrap_or(inside);
        found.extend(adr::complete(&mut record, role, stem, &page, file));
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
        let bare = stem.trim_start_matches(|c: char| !c.is_alphabetic()).trim_start_matches("adr-");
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
        _: Option<&Pulled>,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<Pulled> {
        let records = self.read(role)?;
        // Files have no schema, so a field counts as missing if it is expected and no record has
        // it. Links, scopes and sources are optional: a log without any can still be audited in
        // full.
        let is_expected = |field: &Field| {
            matches!(field, Field::Date | Field::Status | Field::Topic)
                || self.folders.get(&role).is_some_and(|folder| folder.aliases.contains_key(field))
        };
        let lacks = |field: &Field| {
            is_expected(field)
                && !records.is_empty()
                && records.iter().all(|record| record[*field].is_empty())
        };
        let missing = role.fields().iter().copied().filter(lacks).collect();
        records.into_iter().try_for_each(|record| sink(Update::Put(Box::new(record))))?;
        Ok(Pulled { missing, ..Pulled::default() })
    }

    fn snapshot_day(&self, _: Timestamp) -> String {
        self.newest.clone()
    }

    fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }
}
