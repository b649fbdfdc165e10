//! JSON Schemas of the manifest and of a layer's files, for editors.
//!
//! They describe the usual spelling. The loader also takes other letter case, and checks more. A
//! test holds the keys of each against those that the loader knows.

use serde_json::{Value, json};

use crate::{
    base::diagnostic::{Code, Severity},
    engines::Target,
    model::{Delivery, EVENTS, LayerKind, opencontext},
};

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub(crate) struct Kind {
    pub name: &'static str,
    pub files: &'static str,
    #[serde(skip)]
    describe: fn() -> Value,
}

pub(crate) const KINDS: [Kind; 9] = [
    Kind { name: "manifest", files: ".agent/manifest.yaml", describe: manifest },
    Kind {
        name: "document",
        files: "the front matter of *.md and library/**/*.md",
        describe: document,
    },
    Kind {
        name: "skill",
        files: "skills/*/skill.yaml, and the front matter of SKILL.md",
        describe: skill,
    },
    Kind { name: "command", files: "the front matter of commands/**/*.md", describe: command },
    Kind { name: "subagent", files: "subagents/*.yaml", describe: subagent },
    Kind { name: "mcp", files: "mcp/*.yaml", describe: server },
    Kind { name: "hook", files: "hooks/*.yaml", describe: hook },
    Kind { name: "permissions", files: "permissions.yaml", describe: permissions },
    Kind { name: "routes", files: "routes.yaml", describe: routes },
];

impl Kind {
    pub fn schema(&self) -> Value {
        let head = json!({ "$schema": "https://json-schema.org/draft/2020-12/schema", "title": format!("agent-ctx {}", self.name), "description": self.files });
        with(head, (self.describe)())
    }
}

fn with(mut map: Value, more: Value) -> Value {
    if let (Value::Object(map), Value::Object(more)) = (&mut map, more) {
        map.extend(more);
    }
    map
}

fn of(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn text(description: &str) -> Value {
    of("string", description)
}

fn list(items: Value, description: &str) -> Value {
    with(of("array", description), Value::from_iter([("items", items)]))
}

fn texts(description: &str) -> Value {
    list(json!({ "type": ["string", "number"] }), description)
}

/// A list that may also be written as one text.
fn words(description: &str) -> Value {
    with(texts(description), json!({ "type": ["array", "string"] }))
}

fn choice<'a>(choices: impl IntoIterator<Item = &'a str>, description: &str) -> Value {
    json!({ "enum": choices.into_iter().collect::<Vec<_>>(), "description": description })
}

/// A map that has no other keys. One that needs none may also be left empty.
fn closed(properties: Value, required: &[&str]) -> Value {
    let kind = if required.is_empty() { json!(["object", "null"]) } else { json!("object") };
    with(
        json!({ "type": kind, "required": required, "additionalProperties": false }),
        Value::from_iter([("properties", properties)]),
    )
}

fn open(properties: Value, required: &[&str]) -> Value {
    with(closed(properties, required), json!({ "additionalProperties": true }))
}

fn targets(description: &str) -> Value {
    list(choice(Target::all().map(|target| target.name), "An engine"), description)
}

/// With what every item may have: `targets`, and a block for each engine.
fn item(properties: Value) -> Value {
    let blocks = Target::all()
        .map(|target| (target.name, of("object", &format!("Keys for {} alone", target.title))));
    with(
        with(properties, json!({ "targets": targets("The engines that get it. By default, all") })),
        blocks.collect(),
    )
}

fn manifest() -> Value {
    let layers =
        |description| list(choice(LayerKind::ALL.map(LayerKind::name), "A layer"), description);
    let warnings = Code::ALL
        .iter()
        .filter(|code| code.severity() == Severity::Warning)
        .map(|code| code.name());
    let git = closed(
        json!({ "repo": text("A git URL with no credential"), "ref": { "type": ["string", "number"], "description": "A tag, a branch or a full SHA" } }),
        &["repo", "ref"],
    );
    let folder = closed(json!({ "path": text("A folder, from the place") }), &["path"]);
    let compose = json!({
        "precedence": layers("Every extended layer, the highest first"),
        "context": layers("The layers that give prose"),
        "skills": closed(json!({ "exclude": texts("The skills that this place declines") }), &[]),
        "role": text("Compile only what this role may read. \"*\" is every reader"),
    });
    let budget = json!({ "overflow": choice(["fail", "store"], "What happens past it"), "bytes": with(of("integer", "The most for a context file"), json!({ "minimum": 1 })) });
    closed(
        json!({
            "version": { "const": 1 },
            "extends": list(closed(json!({ "org": text("The org"), "solution": text("A folder under the org's solutions/") }), &[]), "At most one org, and one solution of it"),
            "sources": { "type": "object", "propertyNames": { "pattern": "^org:" }, "additionalProperties": { "oneOf": [git, folder] } },
            "compose": closed(compose, &[]),
            "targets": with(targets("The engines to build for"), json!({ "minItems": 1 })),
            "allow_warnings": list(choice(warnings, "A code"), "The warnings that --strict accepts"),
            "decisions_cache": of("boolean", "Compile the org's decisions that are in force"),
            "budget": closed(budget, &["bytes"]),
            "store": choice(["repo", "home"], "Where on-demand documents are kept"),
            "serve": of("boolean", "Register `agent-ctx serve` with every target"),
        }),
        &[],
    )
}

fn routing() -> Value {
    json!({
        "paths": words("Globs from the top of the place"),
        "tags": words("Topics by which a request can ask for it"),
        "zones": words("The zones that it governs"),
        "commands": words("The kinds of work that call for it"),
        "depends_on": words("The ids of the documents that it needs"),
        "priority": { "type": ["integer", "string"], "description": "Among equally narrow routes the lower comes first. By default, 100. Also a word such as high" },
    })
}

fn document() -> Value {
    let mut governance = opencontext::Kind::Object.schema().to_value()["properties"].take();
    // A decision has statuses of its own.
    governance["status"] = text("Only an approved or accepted document is delivered");
    // A layer also takes these as people write them.
    for key in ["created", "updated", "valid_from"] {
        governance[key] = text("A date, with or without a time");
    }
    governance["version"] = json!({ "type": ["integer", "number", "string"], "description": "A whole number tells versions of one id apart" });
    governance["id"] = text("Words of letters, digits, _ and -, joined by dots");
    let own = json!({
        "globs": words("The same as paths"),
        "applyTo": words("The same as paths"),
        "type": text("By default, guideline"),
        "summary": text("When to read it"),
        "delivery": choice(Delivery::ALL.map(Delivery::name), "When an agent gets it"),
        "source": text("file, file#Heading or file:10-20, which gives the text"),
    });
    open(item(with(with(governance, own), routing())), &[])
}

/// The keys that say who gets an item, and whether it is in force.
fn label() -> Value {
    let mut object = opencontext::Kind::Object.schema().to_value()["properties"].take();
    let keys = opencontext::Label::KEYS.map(|key| (key, object[key].take()));
    with(Value::from_iter(keys), json!({ "status": text("A draft or retired item is left out") }))
}

fn limits() -> Value {
    json!({ "allowed-tools": words("The tools that it may use unasked"), "disallowed-tools": words("The tools that it must not use") })
}

fn skill() -> Value {
    let own = json!({
        "name": text("By default, that of its folder"),
        "description": text("What it does, and when to use it"),
        "binary_assets": of("boolean", "Allow assets that are not text"),
        "compile_to": text("Its folder below an engine's skills"),
    });
    open(item(with(with(own, label()), limits())), &["description"])
}

fn command() -> Value {
    let own = json!({ "description": text("What it does") });
    open(item(with(with(own, label()), limits())), &[])
}

fn named(properties: Value) -> Value {
    let name = json!({ "name": text("By default, that of its file") });
    item(with(with(name, properties), label()))
}

fn subagent() -> Value {
    let own = json!({
        "description": text("When to hand work to it"),
        "prompt": text("Its instructions"),
        "tools": words("The only tools that it has. By default, all"),
        "disallowed-tools": words("The tools that it must not use"),
        "model": text("Its model"),
        "compile_to": text("Its file below an engine's subagents, less the ending"),
    });
    closed(named(own), &["description", "prompt"])
}

fn server() -> Value {
    let pairs = |description| {
        with(
            of("object", description),
            json!({ "additionalProperties": { "type": ["string", "number", "boolean"] } }),
        )
    };
    let own = json!({
        "command": text("The program of a local server"),
        "args": texts("Its arguments"),
        "env": pairs("Its environment. ${NAME} is never expanded"),
        "url": text("The address of a remote server"),
        "headers": pairs("Sent with each request"),
        "transport": choice(["http", "sse", "stdio"], "By default, http for a url"),
    });
    with(
        closed(named(own), &[]),
        json!({ "oneOf": [{ "required": ["command"] }, { "required": ["url"] }] }),
    )
}

fn hook() -> Value {
    let own = json!({
        "event": choice(EVENTS.iter().copied(), "When it runs"),
        "matcher": text("For which tools"),
        "command": text("What it runs. {{engine}} becomes the target's name"),
        "timeout": with(of("integer", "In seconds"), json!({ "minimum": 1 })),
    });
    closed(named(own), &["event", "command"])
}

fn permissions() -> Value {
    let rules = |verdict| texts(&format!("Rules such as Bash(git push *), which are {verdict}"));
    closed(
        item(
            json!({ "allow": rules("allowed"), "ask": rules("asked about"), "deny": rules("refused") }),
        ),
        &[],
    )
}

fn routes() -> Value {
    let zone = json!({ "anyOf": [words("Its globs"), closed(json!({ "paths": words("Its globs"), "priority": of("integer", "Among equally narrow zones the lower wins") }), &[])] });
    let route = with(
        routing(),
        json!({ "doc": text("The id of a document"), "suppress": of("boolean", "Take away the routes that are listed, or with none the document") }),
    );
    closed(
        json!({ "version": { "const": 1 }, "zones": { "type": ["object", "null"], "additionalProperties": zone }, "routes": list(closed(route, &["doc"]), "Routes for documents that this layer cannot edit") }),
        &[],
    )
}
