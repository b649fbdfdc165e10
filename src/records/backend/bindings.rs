//! An org's bindings, which say where its records are kept. They are the first YAML block under
//! `## Pattern bindings` in the org's `_schema.md`.

use std::{collections::BTreeMap, str::FromStr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::notion::Id;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, suggest},
        text::{
            Named, TextFile,
            data::{self, Invalid, Spanned, Text},
            digest::{Digest, Hasher},
            line_breaks,
            markdown::{CodeKind, Outline, opening_fence},
            name,
            yaml::{Fields, Yaml},
        },
    },
    model::{Field, KnownStatus, Layer, Prose, Role, Statuses, is_blank, is_same_field},
};

const HEADING: &str = "Pattern bindings";
/// Fewer backticks than this open a code span, not a block.
const MIN_FENCE_LENGTH: usize = 3;

#[derive(Debug)]
pub(crate) enum Bindings {
    Notion(Collections<Database>),
    /// Each role's folder in the org's source.
    Files(Collections<String>),
}

pub(crate) type Collections<T> = BTreeMap<Role, Collection<T>>;

#[derive(Debug)]
pub(crate) struct Collection<T> {
    pub address: T,
    /// The backend's own name for each field that the binding renames.
    pub aliases: BTreeMap<Field, String>,
    pub statuses: Statuses,
}

impl<T> Collection<T> {
    pub fn name_of(&self, field: Field) -> &str {
        self.aliases.get(&field).map_or(field.name(), String::as_str)
    }

    /// Whether the binding says that the backend lacks `field`, as in `Scope: none`.
    pub fn disowns(&self, field: Field) -> bool {
        is_blank(self.name_of(field))
    }
}

#[derive(Debug)]
pub(crate) struct Database {
    pub id: Option<Id>,
    /// The id or the name of one of the database's data sources.
    pub data_source: Option<String>,
}

impl Bindings {
    /// Binds a place's own decision log.
    pub fn own(folder: &str, statuses: &Statuses) -> Collections<String> {
        let log = Collection {
            address: folder.to_owned(),
            aliases: BTreeMap::new(),
            statuses: statuses.clone(),
        };
        [(Role::Decisions, log)].into()
    }

    /// The bindings of an org layer, if it has any.
    pub fn of(org: &Layer) -> Result<Option<Self>> {
        let Some(schema) = org.schema() else { return Ok(None) };
        let Some(file) = block(&schema.body)? else { return Ok(None) };
        let yaml = Yaml::parse(&file)?;
        let bindings = yaml.fields().and_then(read);
        let mut found = Diagnostics::default();
        // An error about the whole block has line 1, which is padding. Move it to the block's
        // start.
        let start = file.text.len() - file.text.trim_start().len();
        found.extend(yaml.into_diagnostics().into_iter().map(|problem| match problem.line() {
            Some(1) => problem.at(file.locate(start..start)),
            _ => problem,
        }));
        found.finish(bindings).map(Some)
    }

    /// A digest of what the bindings mean. Reformatting the YAML does not change it.
    pub fn digest(&self) -> Digest {
        fn feed<T>(
            hasher: &mut Hasher,
            collections: &Collections<T>,
            address: impl Fn(&T) -> String,
        ) {
            for (role, collection) in collections {
                hasher.field(role.name()).field(address(&collection.address));
                for &field in role.fields() {
                    hasher.field(collection.name_of(field));
                }
                // Label fields count only when renamed, so a mirror without labels keeps its
                // digest.
                for (field, alias) in
                    Field::LABELS.iter().filter_map(|it| collection.aliases.get_key_value(it))
                {
                    hasher.field(field.name()).field(alias);
                }
                for (own, known) in collection.statuses.pairs() {
                    hasher.field(own).field(known);
                }
            }
        }
        let mut hasher = Hasher::default();
        match self {
            Self::Files(folders) => feed(hasher.field("files"), folders, String::clone),
            Self::Notion(databases) => feed(hasher.field("notion"), databases, |database| {
                let id = database.id.as_ref().map_or("", Id::as_str);
                format!("{id} {}", database.data_source.as_deref().unwrap_or_default())
            }),
        }
        hasher.finish()
    }
}

/// The YAML block of the bindings. It is padded with blank lines, so that errors have the line
/// numbers of `_schema.md`.
fn block(schema: &Prose) -> Result<Option<TextFile>, Diagnostic> {
    let (text, outline) = (&schema.text, Outline::of(&schema.text));
    let is_ours = |title: &str| title.trim_end_matches(':').eq_ignore_ascii_case(HEADING);
    let mut headings =
        outline.headings.iter().skip_while(|heading| !is_ours(&text[heading.text.clone()]));
    let Some(heading) = headings.next() else { return Ok(None) };
    let end = headings
        .find(|next| next.level <= heading.level)
        .map_or(text.len(), |next| next.text.start);

    let inside =
        outline.code.iter().filter(|code| (heading.text.end..end).contains(&code.range.start));
    let mut blocks = inside.filter(|code| code.kind != CodeKind::Indented).filter_map(|code| {
        let block = text[code.range.clone()].trim();
        let fence = opening_fence(block);
        if fence.len() < MIN_FENCE_LENGTH {
            return None;
        }
        let (info, content) = block[fence.len()..].split_once('\n')?;
        let is_yaml = ["yaml", "yml", ""].contains(&info.trim().to_ascii_lowercase().as_str());
        is_yaml.then(|| (code.range.start, content.trim_end_matches(['`', '~'])))
    });
    let Some((start, content)) = blocks.next() else {
        return Err(Diagnostic::new(
            Code::MissingKey,
            format!("there is no YAML block under `{HEADING}`"),
        )
        .at(schema.locate(heading.text.start))
        .with_hint("add a fenced `yaml` block with `backend` and the roles"));
    };
    let above = schema.first_line + line_breaks(&text[..start]);
    Ok(Some(TextFile { name: schema.origin.to_string(), text: "\n".repeat(above) + content }))
}

#[derive(Deserialize, JsonSchema)]
struct BackendKey {
    backend: Spanned<Backend>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Backend {
    Notion,
    Files,
}

#[derive(Deserialize, JsonSchema)]
struct AliasesKey {
    fields: Option<IndexMap<String, Spanned<Text>>>,
}

#[derive(Deserialize, JsonSchema)]
struct StatusesKey {
    statuses: Option<IndexMap<String, KnownStatus>>,
}

#[derive(Deserialize, JsonSchema)]
struct FolderKey {
    path: Folder,
}

#[derive(Deserialize, JsonSchema)]
struct DatabaseKeys {
    database: Option<DatabaseId>,
    data_source: Option<Text>,
}

fn read(mut fields: Fields<'_>) -> Option<Bindings> {
    let (backend, yaml) = (fields.read::<BackendKey>()?.backend, fields.yaml());
    let bindings = match backend.value {
        Backend::Notion => Bindings::Notion(collections(&mut fields, database)),
        Backend::Files => Bindings::Files(collections(&mut fields, |fields| {
            Some(fields.read::<FolderKey>()?.path.0)
        })),
    };
    let is_unbound = fields.len() == 1;
    fields.deny_unknown();
    if is_unbound {
        let hint = "add `decision-log`, `activity-log` or `knowledge`";
        return yaml.reject(&backend, Code::MissingKey, "no role is bound", hint);
    }
    Some(bindings)
}

fn collections<T>(
    roles: &mut Fields<'_>,
    address: impl Fn(&mut Fields<'_>) -> Option<T>,
) -> Collections<T> {
    let collection = |role: Role| {
        let mut fields = roles.get_even_empty(role.name())?.fields()?;
        let aliases = aliases(role, &mut fields);
        let statuses = (role == Role::Decisions).then(|| fields.read::<StatusesKey>()?.statuses);
        let statuses = statuses.into_iter().flatten().flatten().collect();
        let address = address(&mut fields);
        fields.deny_unknown();
        Some((role, Collection { address: address?, aliases, statuses }))
    };
    Role::ALL.iter().copied().filter_map(collection).collect()
}

fn aliases(role: Role, fields: &mut Fields<'_>) -> BTreeMap<Field, String> {
    let written = fields.read::<AliasesKey>().and_then(|key| key.fields);
    let alias = |(key, alias): (String, Spanned<Text>)| {
        let field = role.bound_fields().find(|field| is_same_field(field.name(), &key));
        if field.is_none() {
            let names: Vec<_> = role.bound_fields().map(Field::name).collect();
            let message = format!("`{}` has no field `{key}`", role.name());
            fields.yaml().reject_key(&alias, Code::UnknownKey, message, suggest(&key, &names));
        }
        Some((field?, alias.value.trimmed()))
    };
    written.into_iter().flatten().filter_map(alias).collect()
}

fn database(fields: &mut Fields<'_>) -> Option<Database> {
    let keys: DatabaseKeys = fields.read()?;
    let data_source = keys.data_source.as_ref().map(Text::trimmed);
    let source_id = data_source.as_deref().and_then(Id::parse);
    if source_id.is_none() && fields.get("database").is_none() {
        fields.report_missing("database");
    }
    let data_source = source_id.map(|id| id.as_str().to_owned()).or(data_source);
    Some(Database { id: keys.database.map(|id| id.0), data_source })
}

struct DatabaseId(Id);

impl FromStr for DatabaseId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Id::parse(text).map(Self).ok_or_else(|| {
            Invalid::new(
                "this is neither the id nor the link of a Notion database",
                "open the database as a full page and copy its link",
            )
        })
    }
}

data::scalar!(DatabaseId, { "type": "string" });

/// A folder inside the org's source.
struct Folder(String);

impl FromStr for Folder {
    type Err = Invalid;

    fn from_str(path: &str) -> Result<Self, Invalid> {
        let parts: Vec<_> = path.split(['/', '\\']).filter(|it| !matches!(*it, "" | ".")).collect();
        if path.starts_with(['/', '\\'])
            || parts.is_empty()
            || parts.iter().any(|part| name::check(part).is_err())
        {
            let message = "`path` must be a folder inside the org's source";
            return Err(Invalid::new(message, "write it as in `path: docs/adr`"));
        }
        Ok(Self(parts.join("/")))
    }
}

data::scalar!(Folder, { "type": "string" });
