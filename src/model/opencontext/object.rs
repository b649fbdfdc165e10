//! A loaded object: its data with defaults applied, and the same data as typed fields.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{
    Check, Data, DataFile, Decision, DecisionStatus, Finding, Header, Id, Label, Locator,
    MediaType, Ref, Sha256, Status, Trust, schema,
};
use crate::base::{
    diagnostic::Diagnostic,
    text::{BOM, Named, TextFile, data::Fault, digest::Digest},
};

/// The fields that an object may inherit.
const INHERITED: [&str; 7] =
    ["layer", "authority", "classification", "durability", "trust", "owner", "ttl"];

#[derive(Debug, Clone)]
pub(crate) struct Object {
    /// The typed fields. `header.sources` lists only the sources that the author declared.
    pub header: Header,
    pub decision: Option<Box<Decision>>,
    /// The data that a consumer gets, before redaction.
    pub data: Data,
    pub locator: Locator,
    pub availability: Availability,
    /// The original id, if the object was renamed because another layer has that id. Roles match
    /// either id.
    pub former_id: Option<String>,
    /// The ids of other objects whose text this one includes. A role that excludes one of them also
    /// excludes this object.
    pub shown_ids: Vec<String>,
    /// The format of the content, if it comes from a YAML or JSON file.
    pub data_file: Option<DataFile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Availability {
    Loaded,
    /// An adapter has not fetched the content yet, or has failed to.
    Unfetched,
    /// The object failed validation. Its valid fields still count, so it still retires the objects
    /// that it supersedes.
    Invalid,
}

impl Deref for Object {
    type Target = Header;

    fn deref(&self) -> &Header {
        &self.header
    }
}

/// The defaults that a file inherits from its collection and its manifest.
#[derive(Debug, Clone)]
pub(crate) struct Inherited<'a> {
    pub id: String,
    pub kind: String,
    /// The collection's defaults, and then the manifest's. The first that has a field wins.
    pub defaults: [Option<&'a Data>; 2],
}

impl Inherited<'_> {
    /// The default of each field that has one.
    pub fn inherited(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let find = |key| self.defaults.iter().flatten().find_map(|defaults| defaults.get(key));
        INHERITED.into_iter().filter_map(move |key| Some((key, find(key)?)))
    }
}

/// The content that an [`Adapter`](crate::serve::opencontext::Adapter) found.
#[derive(Debug, Clone)]
pub struct Fetched {
    pub(crate) text: String,
    pub(crate) media_type: String,
    pub(crate) trust: Trust,
}

impl Fetched {
    /// Content with its media type. It is untrusted, unless the manifest raises its trust with
    /// `adapters.<scheme>.trust`.
    pub fn new(text: impl Into<String>, media_type: impl Into<String>) -> Self {
        Self { text: text.into(), media_type: media_type.into(), trust: Trust::Untrusted }
    }
}

impl Object {
    /// Builds an object from its `written` fields and its defaults, and adds each fault to
    /// `findings`. `None` if it has no valid `id` or `type`.
    pub fn new(
        written: Data,
        inherited: &Inherited<'_>,
        locator: Locator,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let mut data = Data::with_capacity(written.len() + 8);
        data.extend([
            ("id".to_owned(), inherited.id.as_str().into()),
            ("type".to_owned(), inherited.kind.as_str().into()),
        ]);
        data.extend(written);
        let built_in =
            [("authority", "reference"), ("classification", "internal"), ("trust", "trusted")];
        for (key, value) in inherited.inherited() {
            data.entry(key).or_insert_with(|| value.clone());
        }
        for (key, value) in built_in {
            data.entry(key).or_insert_with(|| value.into());
        }
        let (header, decision, faults) = if data["type"] == Decision::KIND {
            schema::read_decision(&data)
        } else {
            let (header, faults) = schema::read_object(&data);
            (header, None, faults)
        };
        let id = data["id"].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        for fault in &faults {
            let codes = [Some(Check::SchemaInvalid), extra_code(fault)].into_iter().flatten();
            findings.extend(codes.map(|code| Finding {
                id: id.clone(),
                ..Finding::of_fault(code, fault, &locator)
            }));
        }
        let header = header?;
        let availability = match header.content_uri {
            _ if !faults.is_empty() => Availability::Invalid,
            Some(_) => Availability::Unfetched,
            None => Availability::Loaded,
        };
        Some(Self {
            header,
            decision: decision.map(Box::new),
            data,
            locator,
            availability,
            former_id: None,
            shown_ids: Vec::new(),
            data_file: None,
        })
    }

    /// The object's id, followed by its former id if it was renamed.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&*self.header.id].into_iter().chain(self.former_id.as_deref())
    }

    /// Changes the object's id. Does nothing if `id` is not a valid id.
    pub fn rename(&mut self, id: &str) {
        if let Ok(id) = Id::try_from(id.to_owned()) {
            self.data.insert("id".to_owned(), (*id).into());
            self.header.id = id;
        }
    }

    /// Adds the restrictions of `label` to the object's own.
    pub fn restrict(&mut self, label: &Label) {
        let stricter = self.label().stricter(label);
        if stricter != self.label() {
            self.data.extend(stricter.to_data());
            let header = &mut self.header;
            (header.classification, header.trust) = (stricter.classification, stricter.trust);
            header.permissions = stricter.permissions;
        }
    }

    /// Records that this object includes the text of the object `id`, and inherits its
    /// restrictions.
    pub fn shows(&mut self, id: &str, label: &Label) {
        self.shown_ids.push(id.to_owned());
        self.restrict(label);
    }

    /// Updates links after a rename. `renamed` maps an old id to its new one, if it has changed.
    pub fn relink<'a>(&mut self, renamed: impl Fn(&str) -> Option<&'a str>) {
        let follow = |link: &mut Ref| {
            let id = link.parts().0;
            if let Some(Ok(new)) = renamed(id).map(|new| link.replacen(id, new, 1).try_into()) {
                *link = new;
            }
        };
        let header = &mut self.header;
        for (key, links) in [
            ("supersedes", &mut header.supersedes.0[..]),
            ("superseded_by", header.superseded_by.as_mut_slice()),
            ("conflicts_with", &mut header.conflicts_with.0),
            ("references", &mut header.references.0),
            ("depends_on", &mut header.depends_on.0),
        ] {
            links.iter_mut().for_each(follow);
            if let Some(written) = self.data.get_mut(key) {
                *written = if written.is_array() { json!(links) } else { json!(links.first()) };
            }
        }
    }

    /// Whether the status is `retired`, or `deprecated` for a decision.
    pub fn is_retired(&self) -> bool {
        match &self.decision {
            Some(decision) => decision.status == Some(DecisionStatus::Deprecated),
            None => self.status == Some(Status::Retired),
        }
    }

    pub fn content(&self) -> Option<&Value> {
        self.data.get("content")
    }

    pub fn file(&self) -> &str {
        self.locator.file()
    }

    /// Records where the content came from. There is no timestamp, so two loads give equal data.
    pub fn add_source(&mut self, uri: &str, digest: &Sha256, trust: Trust) {
        if let Value::Array(sources) = self.data.entry("sources").or_insert_with(|| json!([])) {
            let fields =
                [("uri", uri), ("type", "document"), ("digest", digest), ("trust", trust.name())];
            sources.push(fields.into_iter().collect());
        }
    }

    /// Stores the content fetched from `content_uri`. Fails if `sources` declares a different
    /// digest for that URI.
    pub fn fill(&mut self, fetched: Fetched) -> Result<(), String> {
        let uri = self.content_uri.as_deref().unwrap_or_default().to_owned();
        let digest = Sha256::new(Digest::exact(fetched.text.as_bytes()));
        let declared = self.sources.iter().filter(|source| *source.uri == *uri);
        if declared.filter_map(|source| source.digest.as_ref()).any(|other| *other != digest) {
            return Err(format!("its digest is {digest}, but `sources` declares a different one"));
        }
        let data_file = DataFile::of_media_type(&fetched.media_type);
        let file =
            TextFile { name: uri.clone(), text: fetched.text.trim_start_matches(BOM).into() };
        let label = Label::of_file(&file, data_file.is_some()).map_err(|error| {
            let errors = error.diagnostics().iter().map(Diagnostic::one_line);
            format!("its label cannot be read: {}", errors.collect::<Vec<_>>().join("; "))
        })?;
        let content = match fetched.media_type.as_str() {
            // Redaction needs structure, so invalid JSON must not be accepted as prose.
            "application/json" => serde_json::from_str(&file.text)
                .ok()
                .filter(|content: &Value| {
                    content.is_object() || content.is_array() || content.is_string()
                })
                .ok_or("it is not a JSON object or array")?,
            _ => Value::String(fetched.text),
        };
        let trust = fetched.trust.max(self.trust.unwrap_or(Trust::Trusted));
        self.data.insert("content".to_owned(), content);
        self.data.insert("trust".to_owned(), trust.name().into());
        if MediaType::try_from(fetched.media_type.clone()).is_ok() {
            self.data.entry("content_type").or_insert(fetched.media_type.into());
        }
        self.add_source(&uri, &digest, fetched.trust);
        (self.header.trust, self.availability) = (Some(trust), Availability::Loaded);
        self.data_file = data_file.or_else(|| DataFile::of_other_format(&uri, &file.text));
        self.restrict(&label);
        Ok(())
    }

    /// The finding for a `content_uri` that could not be loaded.
    pub fn unfetched(&self, code: Check, why: &str) -> Finding {
        let message = format!("the content of {} cannot be loaded: {why}", self.id);
        self.finding(
            code,
            &["content_uri"],
            message,
            "correct `content_uri`, or its adapter under `adapters`",
        )
    }

    /// A finding about the field at `path`, or about the whole object if `path` is empty.
    pub fn finding(&self, code: Check, path: &[&str], message: String, remedy: &str) -> Finding {
        Finding {
            id: Some(self.id.to_string()),
            ..Finding::new(code, message).at(&self.locator, path).with_remediation(remedy)
        }
    }
}

/// The code that the standard adds to `schema-invalid` for some faults.
fn extra_code(fault: &Fault) -> Option<Check> {
    match fault.path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["authority"] => Some(Check::UnknownAuthority),
        ["extensions", _] => Some(Check::UnknownExtension),
        ["supersedes", _] | ["superseded_by"] => Some(Check::BrokenSupersession),
        ["references" | "depends_on" | "conflicts_with", _] => Some(Check::BrokenReference),
        _ => None,
    }
}
