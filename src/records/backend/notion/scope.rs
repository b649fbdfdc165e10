//! Stops a sync in which a row's Scope or Status cannot be read. Either would count as empty, and
//! an empty one puts the row in force for every team.

use serde_json::Value;

use super::{Bookmark, Id, Notion, failure, find_property, property};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, suggest},
        text::{Named, name, yaml::is_misspelled_key},
    },
    model::{Field, Role, Status},
    records::backend::bindings::{Collection, Database},
};

const GUARDED: [Field; 2] = [Field::Scope, Field::Status];

pub(super) fn is_guarded(field: Field) -> bool {
    GUARDED.contains(&field)
}

pub(super) fn unreadable(role: Role, field: Field, why: &str, hint: &str) -> Diagnostic {
    let message = format!("the {} of `{}` cannot be read: {why}", field.name(), role.name());
    Diagnostic::new(Code::Backend, message).with_hint(format!("{hint}; the mirror is unchanged"))
}

fn lost(role: Role, binding: &Collection<Database>, field: Field, guess: &str) -> Diagnostic {
    let why = format!("its database has no property `{}`", binding.name_of(field));
    let hint = format!(
        "name the property under `fields`, and share any database that it relates to, or write `{}: none` there if there is none; {guess}",
        field.name()
    );
    unreadable(role, field, &why, &hint)
}

/// Fails if a `missing` field should be there: the binding names it, the `last` pass had it, one of
/// the database's `properties` has nearly its name, or it keeps the decisions of `solutions` apart.
pub(super) fn require_known(
    role: Role,
    binding: &Collection<Database>,
    missing: &[Field],
    last: Option<&Bookmark>,
    properties: &[&str],
    solutions: usize,
) -> Result<(), Diagnostic> {
    for &field in missing.iter().filter(|it| is_guarded(**it) && !binding.disowns(**it)) {
        let wanted = binding.name_of(field);
        let is_alike = |other: &&str| {
            is_misspelled_key(other, wanted) || name::folded(other).contains(&*name::folded(wanted))
        };
        if binding.aliases.contains_key(&field)
            || last.is_some_and(|last| last.properties.contains_key(field.name()))
            || properties.iter().any(is_alike)
            || (role == Role::Decisions && field == Field::Scope && solutions > 1)
        {
            return Err(lost(role, binding, field, &suggest(wanted, properties)));
        }
    }
    Ok(())
}

impl Notion<'_> {
    /// Fails if `row` has a Scope or a Status that its record would lack.
    pub(super) fn require_readable(
        &mut self,
        role: Role,
        binding: &Collection<Database>,
        bookmark: &Bookmark,
        row: &Value,
    ) -> Result<(), Diagnostic> {
        for &field in role.fields().iter().filter(|it| is_guarded(**it) && !binding.disowns(**it)) {
            let Some(found) = bookmark.property(row, binding, field) else {
                if bookmark.properties.contains_key(field.name()) {
                    return Err(lost(role, binding, field, "Notion listed it before"));
                } else if let Some(other) = self.stand_in(role, binding, field, row) {
                    return Err(lost(role, binding, field, &format!("is it `{other}`?")));
                }
                continue;
            };
            let is_related = matches!(property::payload(found).0, "relation" | "rollup");
            if property::value_type(found) == "unsupported" {
                let hint = "simplify the formula or rollup, or bind the field to a plain property";
                return Err(unreadable(role, field, "Notion did not compute it", hint));
            } else if is_related && property::values(found).is_empty() {
                self.require_shared(role, field, &bookmark.data_source, &found["id"])?;
            }
        }
        Ok(())
    }

    /// The name of a property that no field uses, and that holds a value such as `field` would.
    /// A machine that has never synced can tell a renamed property only by that.
    fn stand_in<'v>(
        &self,
        role: Role,
        binding: &Collection<Database>,
        field: Field,
        row: &'v Value,
    ) -> Option<&'v str> {
        let fits = |value: &String| match field {
            Field::Scope => self.solutions.iter().any(|it| name::folded(it) == name::folded(value)),
            _ => Status::of(value).is_some_and(|status| status != Status::Active),
        };
        let is_bound = |found: &Value| {
            role.bound_fields().any(|other| find_property(row, binding, other) == Some(found))
        };
        let is_stand_in = |(_, found): &(&String, &Value)| {
            ["select", "multi_select", "status"].contains(&property::value_type(found))
                && property::values(found).iter().any(fits)
                && !is_bound(found)
        };
        row["properties"].as_object()?.iter().find(is_stand_in).map(|(name, _)| name.as_str())
    }

    /// Fails unless the integration may read the database that the property `id` relates to. Notion
    /// gives the relations to any other as empty.
    fn require_shared(
        &mut self,
        role: Role,
        field: Field,
        source: &Id,
        id: &Value,
    ) -> Result<(), Diagnostic> {
        if !self.shared.insert((role, field)) {
            return Ok(());
        }
        let failed = |error| failure(role, &error);
        let schema = self.client.get(&format!("data_sources/{source}")).map_err(failed)?;
        let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
        let with_id = |id: &Value| properties.clone().find(|it| it["id"] == *id);
        let relation = with_id(id).and_then(|own| match &own["rollup"]["relation_property_id"] {
            Value::Null => Some(own),
            relation => with_id(relation),
        });
        let target =
            relation.map(|it| it["relation"]["data_source_id"].as_str().and_then(Id::parse));
        match target.map(|it| it.map(|id| self.client.get(&format!("data_sources/{id}")))) {
            Some(None | Some(Ok(_))) => Ok(()),
            Some(Some(Err(error))) if !matches!(error.status(), Some(403 | 404)) => {
                Err(failed(error))
            }
            _ => Err(unreadable(
                role,
                field,
                "it relates to a database that is not shared",
                "share that database with the integration",
            )),
        }
    }
}
