//! JSON Schemas of the manifest and of a layer's files, for editors.
//!
//! Each schema is assembled from the types that the loader reads. It describes the usual spelling:
//! the loader also accepts other letter case, and checks more.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::{
    load::{
        command::CommandKeys,
        document_keys::{DocumentKeys, IdentityKeys},
        hook::HookKeys,
        item::{LockedKey, NameKey, TargetsKey, ToolKeys},
        permissions::RuleKeys,
        routes::RoutesKeys,
        server::ServerKeys,
        skill::SkillKeys,
        subagent::SubagentKeys,
    },
    manifest::{ManifestKeys, PackageListKeys},
    version::VersionKey,
};
use crate::{
    base::text::data,
    engines::Target,
    model::opencontext::{self, Label},
};

/// A kind of source file that has a schema.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub(crate) struct SchemaKind {
    pub name: &'static str,
    pub files: &'static str,
    #[serde(skip)]
    describe: fn() -> Keys,
}

pub(crate) const KINDS: [SchemaKind; 10] = [
    SchemaKind { name: "manifest", files: ".agent/manifest.yaml", describe: manifest },
    SchemaKind {
        name: "document",
        files: "the front matter of *.md and library/**/*.md",
        describe: document,
    },
    SchemaKind {
        name: "skill",
        files: "skills/*/skill.yaml, and the front matter of SKILL.md",
        describe: skill,
    },
    SchemaKind {
        name: "command",
        files: "the front matter of commands/**/*.md",
        describe: command,
    },
    SchemaKind { name: "subagent", files: "subagents/*.yaml", describe: named::<SubagentKeys> },
    SchemaKind { name: "mcp", files: "mcp/*.yaml", describe: named::<ServerKeys> },
    SchemaKind { name: "hook", files: "hooks/*.yaml", describe: named::<HookKeys> },
    SchemaKind { name: "permissions", files: "permissions.yaml", describe: permissions },
    SchemaKind { name: "routes", files: "routes.yaml", describe: routes },
    SchemaKind { name: "packages", files: "an org's packages.yaml", describe: packages },
];

impl SchemaKind {
    pub fn schema(&self) -> Value {
        let Keys { properties, required, rules, is_open } = (self.describe)();
        let mut schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": format!("agent-ctx {}", self.name),
            "description": self.files,
            // A file that needs no key may be empty.
            "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
            "required": required,
            "additionalProperties": is_open,
            "properties": properties,
        });
        if let Some(rules) = rules {
            schema["oneOf"] = rules;
        }
        schema
    }
}

/// The keys of one kind of file.
#[derive(Default)]
struct Keys {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// The sets of keys that exclude each other.
    rules: Option<Value>,
    /// Whether other keys are allowed.
    is_open: bool,
}

impl Keys {
    fn of<T: JsonSchema>() -> Self {
        Self::default().and::<T>()
    }

    fn and<T: JsonSchema>(mut self) -> Self {
        let part = data::hand_written_schema::<T>().to_value();
        self.properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        self.required.extend(part["required"].as_array().cloned().unwrap_or_default());
        self.rules = part.get("oneOf").cloned().or(self.rules);
        self
    }

    /// Adds a text key whose accepted values are too many for a type to list.
    fn and_text(mut self, key: &str, description: &str) -> Self {
        let text = json!({ "type": ["string", "number"], "description": description });
        self.properties.insert(key.to_owned(), text);
        self
    }

    /// Adds `targets`, and a block for each engine.
    fn and_targets(mut self) -> Self {
        self.properties.extend(Target::all().map(|target| {
            let description = format!("Keys for {} alone", target.title);
            (target.name.to_owned(), json!({ "type": "object", "description": description }))
        }));
        self.and::<TargetsKey>()
    }

    /// Adds the keys that say who gets an item, and whether it is in force.
    fn and_label(mut self) -> Self {
        let label = object_fields().into_iter().filter(|(key, _)| Label::KEYS.contains(&&**key));
        self.properties.extend(label);
        self.and::<LockedKey>().and_text("status", "A draft or retired item is left out")
    }

    fn open(self) -> Self {
        Self { is_open: true, ..self }
    }
}

fn object_fields() -> Map<String, Value> {
    let schema = opencontext::Kind::Object.schema().to_value();
    schema["properties"].as_object().cloned().unwrap_or_default()
}

fn manifest() -> Keys {
    Keys::of::<VersionKey>().and::<ManifestKeys>()
}

fn document() -> Keys {
    const DATE: &str = "A date, with or without a time";
    Keys { properties: object_fields(), ..Keys::default() }
        .and_text("status", "Only an approved or accepted document is delivered")
        .and_text("version", "A whole number tells versions of one id apart")
        .and_text("created", DATE)
        .and_text("updated", DATE)
        .and_text("valid_from", DATE)
        .and::<IdentityKeys>()
        .and::<DocumentKeys>()
        .and::<LockedKey>()
        .and_targets()
        .open()
}

fn skill() -> Keys {
    named::<SkillKeys>().and::<ToolKeys>().open()
}

fn command() -> Keys {
    Keys::of::<CommandKeys>().and::<ToolKeys>().and_label().and_targets().open()
}

fn named<T: JsonSchema>() -> Keys {
    Keys::of::<NameKey>().and::<T>().and_label().and_targets()
}

fn permissions() -> Keys {
    Keys::of::<RuleKeys>().and_targets()
}

fn routes() -> Keys {
    Keys::of::<VersionKey>().and::<RoutesKeys>()
}

fn packages() -> Keys {
    Keys::of::<VersionKey>().and::<PackageListKeys>()
}
