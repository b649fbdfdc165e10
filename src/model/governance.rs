//! A document as an OpenContext object.

use serde_json::{Value, json};

use super::{Delivery, Document, Item};
use crate::{
    base::text::{canonical, digest::Digest, name},
    model::opencontext::{
        Data, Decision, Finding, Inherited, Locator, OUR_EXTENSION, Object, Sha256, Trust,
    },
};

/// The fields that only OpenContext gives a meaning, with the defaults of the document's layer.
#[derive(Debug, Clone)]
pub(crate) struct Governance {
    /// It has `content` only if that has a structure.
    pub fields: Data,
    pub locator: Locator,
}

impl Document {
    pub fn governed(&self, key: &str) -> Option<&Value> {
        self.governance.as_ref()?.fields.get(key)
    }

    pub fn version(&self) -> u64 {
        self.governed("version").and_then(Value::as_u64).unwrap_or(1)
    }
}

impl Item<Document> {
    /// `None` if it cannot be one. Either way, each fault is added to `findings`.
    pub fn object(&self, findings: &mut Vec<Finding>) -> Option<Object> {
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
        data.extend(self.governance.iter().flat_map(|governance| governance.fields.clone()));
        data.extend(self.label.to_data());
        if inherited.kind == Decision::KIND {
            // A decision that is written as prose states itself there.
            let title = data.entry("title").or_insert_with(|| self.id.as_str().into()).clone();
            data.entry("decision").or_insert(title);
        }
        if !self.body.text.is_empty() {
            data.entry("content").or_insert_with(|| self.body.text.as_str().into());
        }
        if let Value::Object(extensions) = data.entry("extensions").or_insert_with(|| json!({})) {
            extensions.insert(OUR_EXTENSION.to_owned(), self.own_keys().into());
        }

        let locator = self.governance.as_ref().map(|governance| governance.locator.clone());
        let locator = locator.unwrap_or_else(|| Locator::whole(self.origin.to_string()));
        let mut object = Object::new(data, &inherited, locator, findings)?;
        let uri = format!("agent-ctx:{}/{}", self.origin.layer.label, self.origin.path);
        let digest = match self.governed("content") {
            Some(structured) => canonical::digest(structured),
            None => Digest::exact(self.body.text.as_bytes()),
        };
        object.add_source(&uri, &Sha256::new(digest), Trust::Trusted);
        object.former_id.clone_from(&self.former_id);
        object.data_file.clone_from(&self.data_file);
        Some(object)
    }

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

/// The lists that hold anything, as sets.
fn lists<'a, const N: usize>(
    lists: [(&'a str, &'a Vec<String>); N],
) -> impl Iterator<Item = (String, Value)> {
    lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| {
        let set: indexmap::IndexSet<_> =
            list.iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
        (key.to_owned(), set.into_iter().collect())
    })
}
