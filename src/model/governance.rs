//! Converts a document to an OpenContext object.

use serde_json::{Value, json};

use super::{Delivery, Document, Item};
use crate::{
    base::text::{Named, canonical, digest::Digest, name},
    model::opencontext::{
        Data, Decision, DecisionStatus, Finding, Inherited, Locator, OUR_EXTENSION, Object, Sha256,
        Status, Trust,
    },
};

impl Document {
    pub fn version(&self) -> u64 {
        self.governance.as_ref().map_or(1, |object| object.version())
    }

    /// Whether the document's status is `approved`, `accepted` or absent.
    pub fn is_in_force(&self) -> bool {
        self.governance.as_ref().is_none_or(|object| match &object.decision {
            Some(decision) => decision.status.is_none_or(|it| it == DecisionStatus::Accepted),
            None => object.status.is_none_or(|status| status == Status::Approved),
        })
    }

    /// The decision fields, if the document is a decision with an explicit `decision` key.
    pub fn stated_decision(&self) -> Option<&Decision> {
        self.governance.as_ref()?.decision.as_deref().filter(|decision| decision.is_stated)
    }
}

impl Item<Document> {
    /// This document as an OpenContext object, which roles and bundles work on. If it cannot be
    /// converted, returns `None` and adds the faults to `findings`.
    pub fn to_object(&self, findings: &mut Vec<Finding>) -> Option<Object> {
        let mut object = match &self.governance {
            Some(object) => Object::clone(object),
            None => {
                self.read_object(Data::new(), Locator::whole(self.origin.to_string()), findings)?
            }
        };
        if self.former_id.is_some() {
            object.rename(&self.id);
            object.former_id.clone_from(&self.former_id);
        }
        Some(object)
    }

    /// Reads this document and its OpenContext `fields` as an object. `None` if it cannot be one.
    /// Either way, each fault is added to `findings`.
    pub fn read_object(
        &self,
        fields: Data,
        locator: Locator,
        findings: &mut Vec<Finding>,
    ) -> Option<Object> {
        let digest = match fields.get("content") {
            Some(structured) => canonical::digest(structured),
            None => Digest::exact(self.body.text.as_bytes()),
        };
        let states_decision = fields.contains_key("decision");
        let kind = name::slug(&self.kind).replace('_', "-");
        let kind = Some(kind).filter(|kind| kind.starts_with(char::is_alphabetic));
        let inherited = Inherited {
            id: self.id.clone(),
            kind: kind.unwrap_or_else(|| Document::DEFAULT_KIND.to_owned()),
            defaults: [None; 2],
        };

        let mut data = Data::new();
        let texts = [("title", &self.title), ("summary", &self.summary)];
        data.extend(
            texts
                .into_iter()
                .filter_map(|(key, text)| Some((key.to_owned(), text.as_deref()?.into()))),
        );
        data.extend(lists([("tags", &self.tags), ("depends_on", &self.routing.depends_on)]));
        data.extend(fields);
        data.extend(self.label.to_data());
        if inherited.kind == Decision::KIND {
            // A decision written as prose has no `decision` key, so its title stands in.
            let title = data.entry("title").or_insert_with(|| self.id.as_str().into()).clone();
            data.entry("decision").or_insert(title);
        }
        if !self.body.text.is_empty() {
            data.entry("content").or_insert_with(|| self.body.text.as_str().into());
        }
        if let Value::Object(extensions) = data.entry("extensions").or_insert_with(|| json!({})) {
            extensions.insert(OUR_EXTENSION.to_owned(), self.own_keys().into());
        }

        let mut object = Object::new(data, &inherited, locator, findings)?;
        let uri = format!("agent-ctx:{}/{}", self.origin.layer.id.label, self.origin.path);
        if let Some(decision) = &mut object.decision {
            decision.is_stated = states_decision;
        }
        object.add_source(&uri, &Sha256::new(digest), Trust::Trusted);
        object.data_file.clone_from(&self.data_file);
        Some(object)
    }

    /// The agent-ctx keys that OpenContext has no field for, which go under `extensions`.
    fn own_keys(&self) -> Data {
        let routing = &self.routing;
        let mut keys =
            Data::from_iter([("delivery".to_owned(), Delivery::name(self.delivery).into())]);
        keys.extend(lists([
            ("paths", &self.paths),
            ("zones", &routing.zones),
            ("commands", &routing.commands),
        ]));
        keys.extend(routing.priority.map(|priority| ("priority".to_owned(), priority.into())));
        keys.extend(
            self.targeting.targets.as_deref().map(|targets| ("targets".to_owned(), targets.into())),
        );
        keys
    }
}

/// Converts each non-empty list to a JSON array without duplicates.
fn lists<'a, const N: usize>(
    lists: [(&'a str, &'a Vec<String>); N],
) -> impl Iterator<Item = (String, Value)> {
    lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| {
        let set: indexmap::IndexSet<_> =
            list.iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
        (key.to_owned(), set.into_iter().collect())
    })
}
