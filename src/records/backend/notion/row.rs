//! Turns one row of a query into a record, asking Notion for whatever the row leaves out.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Bookmark, Error, Id, Notion, body, failure, property, query, scope};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, quoted},
        text::{Named, data},
    },
    model::{
        Field, Record, Role,
        opencontext::{Classification, Trust},
    },
    records::{
        backend::{
            Update, adr,
            bindings::{Collection, Database},
            unknown_status,
        },
        decisions::closed_label,
    },
};

impl Notion<'_> {
    /// Converts one query result into an update. Returns `None` for a result that is not a page,
    /// which a wiki can contain.
    pub(super) fn read_row(
        &mut self,
        role: Role,
        binding: &Collection<Database>,
        bookmark: &Bookmark,
        mut row: Value,
    ) -> Result<Option<Update>, Diagnostic> {
        let failed = |error| failure(role, &error);
        if row["object"].as_str().is_some_and(|object| object != "page") {
            return Ok(None);
        }
        let id = row["id"]
            .as_str()
            .and_then(Id::parse)
            .ok_or_else(|| failed(Error::Malformed("has a row with no id".into())))?;
        if !row["properties"].is_object() && row["in_trash"] != true {
            row = self.page(&id).map_err(failed)?.unwrap_or_else(|| json!({ "in_trash": true }));
        }
        if row["in_trash"] == true {
            return Ok(Some(Update::Delete(id.to_string())));
        }

        let properties = row["properties"].as_object().ok_or_else(|| {
            failed(Error::Malformed(format!("has no properties for the row {id}")))
        })?;
        let mut record =
            Record::new(id.to_string(), row["url"].as_str().unwrap_or_default().to_owned());
        record.created = row["created_time"]
            .as_str()
            .and_then(|time| time.parse().ok())
            .map_or(0, Timestamp::as_second);
        let numbers = properties
            .values()
            .filter(|property| property["type"] == "unique_id")
            .flat_map(property::values);
        record.aliases = numbers.collect::<Vec<_>>().join("\n");

        self.require_readable(role, binding, bookmark, &row)?;
        for &field in role.fields() {
            let Some(property) = bookmark.property(&row, binding, field) else { continue };
            if property::value_type(property) == "unsupported" {
                self.warn_of_uncomputed(role, field, &record);
            }
            let whole = property::may_be_truncated(property)
                .then(|| self.whole_property(&id, property))
                .transpose()
                .map_err(failed)?;
            let property = whole.as_ref().unwrap_or(property);
            record.set(field, &self.field_values(role, field, property)?);
            if field == Field::Source {
                // A URL may point to any page, but a relation or a bare id should name a record.
                let is_id = |value: &String| !value.contains('/') && Id::parse(value).is_some();
                record.has_inner_source = property::values(property).iter().any(is_id);
            }
        }
        for field in Field::LABELS {
            if let Some(property) = bookmark.property(&row, binding, field) {
                self.read_label(role, field, property, &mut record)?;
            }
        }
        if role == Role::Decisions {
            let written = &record[Field::Status];
            let known = binding.statuses.known(written).map(str::to_owned).ok_or_else(|| {
                unknown_status(written, "`statuses` in the binding of `decision-log`")
                    .in_file(&record.location)
            })?;
            record[Field::Status] = known;
            if record[Field::Decision].is_empty() {
                self.read_body(&id, &mut record).map_err(failed)?;
            }
            // A click on "New" leaves such a row, and with no status it would be in force.
            if [Field::Title, Field::Status, Field::Decision]
                .iter()
                .all(|&it| record[it].is_empty())
            {
                return Ok(Some(Update::Delete(record.id)));
            }
        }
        Ok(Some(Update::Put(Box::new(record))))
    }

    /// Takes the decision from the body of its page.
    fn read_body(&mut self, page: &Id, record: &mut Record) -> Result<(), Error> {
        let reply = match self.client.get(&format!("pages/{page}/markdown")) {
            // The page went to the trash after the query.
            Err(error) if error.status() == Some(404) => return Ok(()),
            reply => reply?,
        };
        let body = reply["markdown"]
            .as_str()
            .ok_or_else(|| Error::Malformed("has no `markdown`".into()))?;
        adr::read_prose(record, &body::as_common_mark(body));
        Ok(())
    }

    /// Adds the strictest value of `property` to the record's label. An unreadable value might have
    /// been a strict one, so it hides the record from every reader.
    fn read_label(
        &mut self,
        role: Role,
        field: Field,
        property: &Value,
        record: &mut Record,
    ) -> Result<(), Diagnostic> {
        let mut is_readable = property::value_type(property) != "unsupported"
            && !property::may_be_truncated(property);
        let label = &mut record.label;
        for value in self.field_values(role, field, property)? {
            // People decorate the word, as in "🔒 Restricted".
            let word =
                Value::from(value.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase());
            match (field, data::read(&word), data::read(&word)) {
                (Field::Classification, Ok(class), _) => {
                    label.classification = label.classification.max(Some(class));
                }
                (Field::Trust, _, Ok(trust)) => label.trust = label.trust.max(Some(trust)),
                _ => is_readable = false,
            }
        }
        if !is_readable {
            label.permissions = closed_label().permissions;
            self.warn_of_unreadable(role, field, record);
        }
        Ok(())
    }

    fn warn_of_unreadable(&mut self, role: Role, field: Field, record: &Record) {
        if self.unreadable.insert((role, field)) {
            let message = format!(
                "no agent gets a row of `{}` whose {} cannot be read; the first is {}",
                role.name(),
                field.name(),
                record.id
            );
            let words = if field == Field::Classification {
                quoted(Classification::ALL)
            } else {
                quoted(Trust::ALL)
            };
            let hint = format!(
                "set it to one of {words}; or, if the property means something else, rename it and run `agent-ctx mirror --full`"
            );
            self.warnings.push(Diagnostic::new(Code::MissingField, message).with_hint(hint));
        }
    }

    /// Warns that Notion did not compute a field, which then reads as empty.
    fn warn_of_uncomputed(&mut self, role: Role, field: Field, record: &Record) {
        if self.uncomputed.insert((role, field)) {
            let message = format!(
                "Notion did not compute the field {} of `{}`, so it counts as empty, first in {}",
                field.name(),
                role.name(),
                record.location
            );
            let hint = "simplify the formula or rollup, or bind the field to a plain property";
            self.warnings.push(Diagnostic::new(Code::MissingField, message).with_hint(hint));
        }
    }

    fn field_values(
        &mut self,
        role: Role,
        field: Field,
        property: &Value,
    ) -> Result<Vec<String>, Diagnostic> {
        match (field, property::value_type(property)) {
            (Field::Status, "checkbox" | "boolean") => {
                let status = |checked| if checked == "true" { "Active" } else { "Inactive" };
                Ok(property::values(property).into_iter().map(status).map(str::to_owned).collect())
            }
            (
                Field::Status
                | Field::Scope
                | Field::Topic
                | Field::Kind
                | Field::Classification
                | Field::Trust,
                "relation",
            ) => {
                let title = |page: String| match self.title(&page) {
                    Ok(None) if scope::is_guarded(field) => {
                        let why = format!("the page {page} is deleted, untitled or not shared");
                        Err(scope::unreadable(
                            role,
                            field,
                            &why,
                            "share that page with the integration, or relate the row to another",
                        ))
                    }
                    Ok(title) => Ok(title.unwrap_or(page)),
                    Err(error) => Err(failure(role, &error)),
                };
                property::values(property).into_iter().map(title).collect()
            }
            _ if field.is_link() => Ok(property::references(property)),
            _ => Ok(property::values(property)),
        }
    }

    /// Fetches a page. Returns `None` if it is deleted or not shared with the integration.
    fn page(&mut self, id: &Id) -> Result<Option<Value>, Error> {
        match self.client.get(&format!("pages/{id}")) {
            Err(error) if error.status() == Some(404) => Ok(None),
            page => page.map(Some),
        }
    }

    /// The title of a related page, if that can be read.
    fn title(&mut self, page: &str) -> Result<Option<String>, Error> {
        if let Some(title) = self.titles.get(page) {
            return Ok(title.clone());
        }
        let found =
            Id::parse(page).map(|id| self.page(&id)).transpose()?.flatten().unwrap_or_default();
        let properties =
            found["properties"].as_object().into_iter().flat_map(serde_json::Map::values);
        let title = properties
            .filter(|property| property["type"] == "title")
            .flat_map(property::values)
            .next();
        self.titles.insert(page.to_owned(), title.clone());
        Ok(title)
    }

    /// Fetches all elements of a truncated `property`. Notion lists them from the first, one per
    /// result.
    fn whole_property(&mut self, page: &Id, property: &Value) -> Result<Value, Error> {
        let (kind, _) = property::payload(property);
        // The id arrives percent-encoded. Only what would end the path segment is encoded here.
        let id = property["id"]
            .as_str()
            .unwrap_or_default()
            .replace('/', "%2F")
            .replace('\\', "%5C")
            .replace('?', "%3F")
            .replace('#', "%23");
        let (mut elements, mut seen, mut cursor) = (Vec::new(), HashSet::new(), None);
        loop {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query
                .append_pair("page_size", "100")
                .extend_pairs(cursor.iter().map(|cursor: &String| ("start_cursor", cursor)));
            let mut reply =
                self.client.get(&format!("pages/{page}/properties/{id}?{}", query.finish()))?;
            let results;
            (results, cursor) = query::list(&mut reply, &mut seen)?;
            elements.extend(results.iter().map(|item| item[kind].clone()));
            if cursor.is_none() {
                return Ok(json!({ "type": kind, kind: elements }));
            }
        }
    }
}
