//! The `notion` backend: a database for each role.

mod body;
mod client;
mod id;
mod property;
mod query;
mod row;
mod scope;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use client::Access;
use client::{Client, Error};
pub(crate) use id::Id;
use query::RowQuery;

use super::{
    Backend, Collections, Pass, Pulled, Update,
    bindings::{Collection, Database},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, quoted, suggest},
        settings::Settings,
        text::{Named, yaml::is_misspelled_key},
    },
    model::{Field, Role, is_same_field},
};

/// Edit times are rounded down to the minute, and may take a moment to show in queries.
const MARGIN_SECONDS: i64 = 120;

pub(crate) struct Notion<'a> {
    client: Client<'a>,
    settings: &'a Settings,
    databases: &'a Collections<Database>,
    /// The names of the org's solutions, which are the scopes that its places have.
    solutions: Vec<String>,
    /// The fields whose relation was checked to lead to a database that is shared.
    shared: BTreeSet<(Role, Field)>,
    /// A cache of page titles by id, for relations that give a scope, a topic or the like.
    titles: HashMap<String, Option<String>>,
    /// The fields that Notion did not compute, so that each is warned about once.
    uncomputed: BTreeSet<(Role, Field)>,
    /// The label fields that had an unreadable value, so that each is warned about once.
    unreadable: BTreeSet<(Role, Field)>,
    /// The latest edit among the rows of the role that is being pulled.
    newest_edit: Option<Timestamp>,
    warnings: Vec<Diagnostic>,
}

/// What an incremental pass needs to query for changes without first fetching the schema.
#[derive(Debug, Serialize, Deserialize)]
struct Bookmark {
    data_source: Id,
    /// The id of each field's property, which survives a rename.
    properties: BTreeMap<String, String>,
    includes_archived: bool,
    edited_since: Option<String>,
}

impl Bookmark {
    /// The property of `row` for `field`, even if it was renamed after the schema was read.
    fn property<'v>(
        &self,
        row: &'v Value,
        binding: &Collection<Database>,
        field: Field,
    ) -> Option<&'v Value> {
        let properties = row["properties"].as_object()?;
        let renamed = || {
            let id = self.properties.get(field.name())?;
            properties.values().find(|property| property["id"] == **id)
        };
        properties
            .get(binding.name_of(field))
            .or_else(renamed)
            .or_else(|| find_property(row, binding, field))
    }

    /// Whether `row` has gained or lost a field's property since the schema was read.
    fn is_outdated_by(&self, row: &Value, role: Role, binding: &Collection<Database>) -> bool {
        let differs = |field: Field| {
            self.property(row, binding, field).is_some()
                != self.properties.contains_key(field.name())
        };
        row["object"] == "page" && row["properties"].is_object() && role.bound_fields().any(differs)
    }
}

impl<'a> Notion<'a> {
    pub fn new(
        databases: &'a Collections<Database>,
        solutions: Vec<String>,
        access: Access,
        settings: &'a Settings,
    ) -> Result<Self, Diagnostic> {
        Ok(Self {
            client: Client::new(access, settings)?,
            settings,
            databases,
            solutions,
            shared: BTreeSet::new(),
            titles: HashMap::new(),
            uncomputed: BTreeSet::new(),
            unreadable: BTreeSet::new(),
            newest_edit: None,
            warnings: Vec::new(),
        })
    }

    /// The id and the schema of the data source that `database` means.
    fn data_source(&mut self, role: Role, database: &Database) -> Result<(Id, Value), Diagnostic> {
        let failed = |error| failure(role, &error);
        let chosen = database.data_source.as_deref();
        let id = match (chosen.and_then(Id::parse), &database.id) {
            (Some(id), _) => id,
            (None, None) => return Err(failed(Error::Malformed("names no database".into()))),
            (None, Some(id)) => match self.client.get(&format!("databases/{id}")) {
                Ok(found) => choose(role, &found, chosen)?,
                // People paste the ids of data sources too.
                Err(error) if error.status() == Some(404) => id.clone(),
                Err(error) => return Err(failed(error)),
            },
        };
        let schema = self.client.get(&format!("data_sources/{id}")).map_err(failed)?;
        if !schema["properties"].is_object() {
            return Err(failed(Error::Malformed("has no properties".into())));
        }
        Ok((id, schema))
    }

    /// Reads the data source's schema for a full pass. Returns a new bookmark, and the bound fields
    /// that have no property. `last` is the bookmark of the pass before.
    fn read_schema(
        &mut self,
        role: Role,
        binding: &Collection<Database>,
        last: Option<&Bookmark>,
    ) -> Result<(Bookmark, Vec<Field>), Diagnostic> {
        let (data_source, schema) = self.data_source(role, &binding.address)?;
        let (mut properties, mut missing) = (BTreeMap::new(), Vec::new());
        for field in role.bound_fields() {
            match find_property(&schema, binding, field) {
                Some(property) => properties.extend(
                    property["id"].as_str().map(|id| (field.name().to_owned(), id.to_owned())),
                ),
                None => missing.push(field),
            }
        }

        let names: Vec<_> = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect();
        for &field in missing.iter().filter(|field| Field::LABELS.contains(field)) {
            require_label(role, binding, field, &names)?;
        }
        let last = last.filter(|last| last.data_source == data_source);
        scope::require_known(role, binding, &missing, last, &names, self.solutions.len())?;
        let is_meant =
            |field: &&Field| binding.aliases.contains_key(field) && !binding.disowns(**field);
        for &field in missing.iter().filter(is_meant) {
            let name = binding.name_of(field);
            let message = format!(
                "the database of `{}` has no property `{name}` for the field {}",
                role.name(),
                field.name()
            );
            let hint = format!(
                "name it under `fields`, and share any database that it relates to; {}",
                suggest(name, &names)
            );
            self.warnings.push(Diagnostic::new(Code::MissingField, message).with_hint(hint));
        }
        Ok((
            Bookmark { data_source, properties, includes_archived: true, edited_since: None },
            missing,
        ))
    }

    /// Passes the rows edited since `bookmark` to `sink`, and advances the bookmark. Returns
    /// whether any row's properties differ from those that the bookmark recorded.
    fn read_rows(
        &mut self,
        role: Role,
        binding: &Collection<Database>,
        bookmark: &mut Bookmark,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<bool> {
        let started = Timestamp::now().as_second();
        let failed = |error| failure(role, &error);
        let mut query = RowQuery::new(
            &bookmark.data_source,
            bookmark.edited_since.take(),
            bookmark.includes_archived,
        );
        let (mut count, mut is_outdated) = (0, false);
        while let Some(rows) = query.next_page(&mut self.client).map_err(failed)? {
            count += rows.len();
            for row in rows {
                let edited = row["last_edited_time"].as_str().and_then(|time| time.parse().ok());
                self.newest_edit = self.newest_edit.max(edited);
                is_outdated |= bookmark.is_outdated_by(&row, role, binding);
                if let Some(update) = self.read_row(role, binding, bookmark, row)? {
                    sink(update)?;
                }
            }
            self.settings.announce(&format!("mirroring {}: {count} rows", role.name()));
        }

        if bookmark.includes_archived && !query.includes_archived {
            let message = format!(
                "Notion would not list the archived rows of `{}`, so they count as deleted",
                role.name()
            );
            self.warnings.push(
                Diagnostic::new(Code::ArchivedRows, message)
                    .with_hint("unarchive any row that agents or links still need"),
            );
        }
        let since = (started - self.client.clock_lead.max(0)) / 60 * 60 - MARGIN_SECONDS;
        bookmark.edited_since = Timestamp::from_second(since).ok().map(|since| since.to_string());
        bookmark.includes_archived = query.includes_archived;
        Ok(is_outdated)
    }
}

/// Fails if the database lacks the label property `field` although it was clearly meant to have it:
/// the binding names it, or a property looks like a misspelling of it. Continuing would open every
/// row to every reader.
fn require_label(
    role: Role,
    binding: &Collection<Database>,
    field: Field,
    properties: &[&str],
) -> Result<(), Diagnostic> {
    let name = binding.name_of(field);
    let hint = match properties.iter().find(|other| is_misspelled_key(other, name)) {
        Some(other) => {
            format!("rename its property `{other}` to `{name}`, or to a clearly different name")
        }
        None if binding.aliases.contains_key(&field) => {
            format!("correct it under `fields`; {}", suggest(name, properties))
        }
        None => return Ok(()),
    };
    let message = format!(
        "the database of `{}` has no property `{name}`, so its rows would lose their {}",
        role.name(),
        field.column()
    );
    Err(Diagnostic::new(Code::Backend, message).with_hint(hint))
}

/// The property for `field` among those of a schema or a page.
fn find_property<'v>(
    holder: &'v Value,
    binding: &Collection<Database>,
    field: Field,
) -> Option<&'v Value> {
    let (properties, wanted) = (holder["properties"].as_object()?, binding.name_of(field));
    let alike = || {
        properties
            .iter()
            .find(|(name, _)| is_same_field(name, wanted))
            .map(|(_, property)| property)
    };
    let title = || {
        properties.values().find(|property| field == Field::Title && property["type"] == "title")
    };
    properties.get(wanted).or_else(alike).or_else(title)
}

/// The one data source of a database, or the one that the binding names.
fn choose(role: Role, database: &Value, chosen: Option<&str>) -> Result<Id, Diagnostic> {
    let sources = database["data_sources"].as_array().into_iter().flatten();
    let all: Vec<_> = sources
        .filter_map(|source| {
            Some((source["name"].as_str().unwrap_or_default(), Id::parse(source["id"].as_str()?)?))
        })
        .collect();
    let fitting: Vec<_> = all
        .iter()
        .filter(|(name, _)| chosen.is_none_or(|chosen| is_same_field(name, chosen)))
        .collect();
    if let [(_, id)] = fitting.as_slice() {
        return Ok(id.clone());
    }
    let listed = quoted(all.iter().map(|(name, id)| format!("{name}: {id}")));
    let (problem, hint) = match chosen {
        _ if all.is_empty() => (
            "has no data source".to_owned(),
            "bind the original database, not a linked view of it".to_owned(),
        ),
        Some(chosen) => (
            format!("has no single data source `{chosen}`"),
            format!("set `data_source` to one of {listed}"),
        ),
        None => (
            "has several data sources".to_owned(),
            format!("add `data_source` to the binding, with one of {listed}"),
        ),
    };
    Err(Diagnostic::new(Code::Backend, format!("the database of `{}` {problem}", role.name()))
        .with_hint(hint))
}

fn failure(role: Role, error: &Error) -> Diagnostic {
    Diagnostic::new(Code::Backend, format!("cannot read `{}`: {error}", role.name()))
        .with_hint(error.hint())
}

impl Backend for Notion<'_> {
    fn roles(&self) -> Vec<Role> {
        self.databases.keys().copied().collect()
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn pull(
        &mut self,
        role: Role,
        pass: Pass<'_>,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<Pulled> {
        let Some(binding) = self.databases.get(&role) else { return Ok(Pulled::default()) };
        let last: Option<Bookmark> =
            pass.last.and_then(|last| serde_json::from_str(&last.bookmark).ok());
        let resume = if pass.is_full { None } else { pass.last };
        self.newest_edit = resume.and_then(|last| last.newest_edit);
        let is_resumed = resume.is_some() && last.is_some();
        let (mut bookmark, mut missing) = match (resume, last) {
            (Some(resume), Some(last)) => (last, resume.missing.clone()),
            (_, last) => self.read_schema(role, binding, last.as_ref())?,
        };
        // Adding or deleting a property changes no row's edit time. So when an edited row reveals
        // such a change, every row is read again.
        if self.read_rows(role, binding, &mut bookmark, sink)? && is_resumed {
            let (new_bookmark, new_missing) = self.read_schema(role, binding, Some(&bookmark))?;
            if new_missing != missing {
                (bookmark, missing) = (new_bookmark, new_missing);
                self.read_rows(role, binding, &mut bookmark, sink)?;
            }
        }
        let bookmark = serde_json::to_string(&bookmark).unwrap_or_default();
        Ok(Pulled { bookmark, missing, newest_edit: self.newest_edit })
    }

    fn snapshot_day(&self, started: Timestamp) -> String {
        started.strftime("%Y-%m-%d").to_string()
    }

    fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }
}
