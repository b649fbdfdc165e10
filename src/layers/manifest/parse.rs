//! Reads and validates a manifest, reporting every error that it holds.

use super::{
    Budget, Manifest, Org, Reference, Remote, Source, Store, VERSION, Written, remote::RemoteError,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics, Severity, quoted, suggest},
        text::{
            TextFile, name,
            yaml::{Fields, Value, Yaml},
        },
    },
    engines::Target,
    model::LayerKind,
};

const PERSONAL: &str = "personal";

pub(super) fn manifest(file: &TextFile, found: &mut Diagnostics) -> Option<Manifest> {
    let yaml = found.keep(Yaml::parse(file))?;
    let manifest = yaml.fields().and_then(|mut fields| {
        version(fields.get("version"))?;
        let mut org = fields.get("extends").and_then(extends);
        if let Some(value) = fields.get("sources") {
            sources(value, org.as_mut());
        }
        let compose = compose(fields.get("compose"), org.as_ref());
        let manifest = Manifest {
            file: file.clone(),
            org,
            context: compose.context.unwrap_or_else(|| compose.precedence.clone()),
            precedence: compose.precedence,
            excluded_skills: compose.excluded_skills,
            role: compose.role,
            targets: fields.get("targets").and_then(targets).unwrap_or_else(Target::defaults),
            allowed_warnings: fields
                .get("allow_warnings")
                .and_then(|value| value.each(warning_code))
                .unwrap_or_default(),
            decisions_cache: fields
                .get("decisions_cache")
                .and_then(Value::boolean)
                .unwrap_or(false),
            budget: fields.get("budget").and_then(budget),
            store: fields.get("store").and_then(store).unwrap_or(Store::Repo),
            serves: fields.get("serve").and_then(Value::boolean).unwrap_or(false),
        };
        fields.deny_unknown();
        Some(manifest)
    });
    found.extend(yaml.into_diagnostics());
    manifest
}

fn budget(value: Value<'_>) -> Option<Written<Budget>> {
    let mut fields = value.fields()?;
    let choices = [("fail", false), ("store", true)];
    let overflow = fields
        .get("overflow")
        .and_then(|value| value.one_of("overflow", &choices, |(name, _)| name));
    let limit = fields.require("bytes");
    fields.deny_unknown();
    let bytes = usize::try_from(limit?.positive(u32::MAX, "bytes")?).ok()?;
    Some(written(Budget { bytes, overflows: overflow.is_some_and(|(_, moves)| moves) }, limit?))
}

fn store(value: Value<'_>) -> Option<Store> {
    let choices = [("repo", Store::Repo), ("home", Store::Home)];
    Some(value.one_of("store", &choices, |(name, _)| name)?.1)
}

fn written<T>(value: T, at: Value<'_>) -> Written<T> {
    Written { value, span: at.span() }
}

/// Stops at a newer format, whose keys would only give misleading errors.
fn version(value: Option<Value<'_>>) -> Option<()> {
    match value {
        Some(value) if value.text()? != VERSION.to_string() => value.reject(
            Code::Unsupported,
            format!("this release of agent-ctx reads manifests of version {VERSION} only"),
            "upgrade agent-ctx, or correct `version`",
        ),
        _ => Some(()),
    }
}

fn refuse_personal(value: Value<'_>, in_key: bool) {
    let message = "personal context is refused: in a committed manifest it would lock out colleagues and CI, and put one person's taste into the team's files";
    let hint =
        "remove `personal`, and keep that context in your dotfiles, where engines read it too";
    if in_key {
        value.reject_key(Code::Refused, message, hint);
    } else {
        value.reject::<()>(Code::Refused, message, hint);
    }
}

fn is_personal(word: &str) -> bool {
    word.split(':').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case(PERSONAL))
}

/// The value, unless it is the word `personal`.
fn impersonal(value: Value<'_>) -> Option<Value<'_>> {
    if value.as_text().is_some_and(is_personal) {
        refuse_personal(value, false);
        return None;
    }
    Some(value)
}

/// The fields of a map, less a key `personal`.
fn impersonal_fields(value: Value<'_>) -> Option<Fields<'_>> {
    let mut fields = impersonal(value)?.fields()?;
    if let Some(personal) = fields.take(PERSONAL) {
        refuse_personal(personal, true);
    }
    Some(fields)
}

fn extends(value: Value<'_>) -> Option<Org> {
    let (mut org, mut solution) = (None, None);
    for mut entry in impersonal(value)?.list()?.filter_map(impersonal_fields) {
        for (key, slot) in [("org", &mut org), ("solution", &mut solution)] {
            match entry.get_even_empty(key) {
                Some(value) if slot.is_some() => value.reject_key(
                    Code::InvalidValue,
                    format!("a place extends at most one {key}"),
                    "remove one of the two",
                ),
                Some(value) => *slot = Some(value),
                None => {}
            }
        }
        entry.deny_unknown();
    }

    let Some(org) = org else {
        let message = "a solution is a folder of an org, and no org is extended";
        return solution?.reject(Code::MissingKey, message, "add `- org: <name>` to `extends`");
    };
    Some(Org { name: layer_name(org), solution: solution.map(layer_name), source: None })
}

/// A bad name is reported and still returned, so that it causes no further errors.
fn layer_name(value: Value<'_>) -> Written<String> {
    written(value.name().or(value.as_text()).unwrap_or_default().to_owned(), value)
}

fn sources(value: Value<'_>, mut org: Option<&mut Org>) {
    for entry in impersonal(value).and_then(Value::fields).into_iter().flat_map(Fields::rest) {
        let key = entry.key();
        match org.as_deref_mut() {
            _ if is_personal(key) => refuse_personal(entry, true),
            Some(org) if org.key() == key => org.source = source(entry),
            other => {
                let hint = match other {
                    _ if key.starts_with("solution:") => {
                        "remove it: a solution comes from `solutions/` in its org's source".into()
                    }
                    Some(org) => suggest(key, &[&org.key()]),
                    None => {
                        "add `- org: <name>` to `extends`, and name the source `org:<name>`".into()
                    }
                };
                entry.reject_key(Code::UnknownKey, format!("`{key}` is not an extended org"), hint);
            }
        }
    }
}

fn source(value: Value<'_>) -> Option<Source> {
    let mut fields = impersonal_fields(value)?;
    let source = if let Some(path) = fields.get("path") {
        for other in [fields.get("repo"), fields.get("ref")].into_iter().flatten() {
            let message = format!("`{}` and `path` exclude each other", other.key());
            other.reject_key(
                Code::InvalidValue,
                message,
                "give either `repo` and `ref`, or `path`",
            );
        }
        // A backslash would make the manifest work on Windows alone.
        path.filled_text().map(|text| Source::Path(written(text.replace('\\', "/"), path)))
    } else {
        let repo = fields.require("repo").and_then(remote);
        let reference = fields.require("ref").and_then(reference);
        repo.zip(reference).map(|(repo, reference)| Source::Git { repo, reference })
    };
    fields.deny_unknown();
    source
}

fn remote(value: Value<'_>) -> Option<Written<Remote>> {
    match value.text()?.parse() {
        Ok(remote) => Some(written(remote, value)),
        Err(error @ RemoteError::Credentials) => {
            let hint = "give the URL with no user, password or query, and let a git credential helper or an ssh key sign in";
            value.reject_unseen(Code::Credentials, error.to_string(), hint)
        }
        Err(error) => value.reject(
            Code::InvalidValue,
            error.to_string(),
            "write it as `https://host/team/context.git` or `git@host:team/context.git`",
        ),
    }
}

fn reference(value: Value<'_>) -> Option<Written<Reference>> {
    match value.text()?.parse::<Reference>() {
        Ok(reference) => Some(written(reference, value)),
        Err(error) => value.reject(
            Code::InvalidValue,
            error.to_string(),
            "write it as in `ref: v1.2` or `ref: main`",
        ),
    }
}

struct Compose {
    precedence: Vec<LayerKind>,
    context: Option<Vec<LayerKind>>,
    excluded_skills: Vec<Written<String>>,
    role: Option<Written<String>>,
}

fn compose(value: Option<Value<'_>>, org: Option<&Org>) -> Compose {
    let extended: Vec<_> = LayerKind::ALL
        .into_iter()
        .filter(|kind| match kind {
            LayerKind::Repo => true,
            LayerKind::Org => org.is_some(),
            LayerKind::Solution => org.is_some_and(|org| org.solution.is_some()),
        })
        .collect();
    let Some(mut fields) = value.and_then(impersonal_fields) else {
        return Compose {
            precedence: extended,
            context: None,
            excluded_skills: Vec::new(),
            role: None,
        };
    };

    let precedence = fields.get("precedence").and_then(|value| precedence(value, &extended));
    let context = fields.get("context").and_then(|value| layers(value, &extended));
    let excluded_skills = fields.get("skills").and_then(skills).unwrap_or_default();
    let role = fields
        .get_even_empty("role")
        .and_then(|value| Some(written(value.filled_text()?.trim().to_owned(), value)));
    fields.deny_unknown();
    Compose { precedence: precedence.unwrap_or(extended), context, excluded_skills, role }
}

fn layers(value: Value<'_>, extended: &[LayerKind]) -> Option<Vec<LayerKind>> {
    let mut seen = Vec::new();
    let read: Vec<_> = impersonal(value)?
        .list()?
        .map(|element| {
            let kind = impersonal(element)?.one_of("layer", &LayerKind::ALL, LayerKind::name)?;
            let (problem, hint) = if !extended.contains(&kind) {
                ("is not extended", "remove it here, or add it to `extends`")
            } else if seen.contains(&kind) {
                ("is named twice", "remove one of the two")
            } else {
                seen.push(kind);
                return Some(kind);
            };
            element.reject(Code::InvalidValue, format!("the {} layer {problem}", kind.name()), hint)
        })
        .collect();
    read.into_iter().collect()
}

fn precedence(value: Value<'_>, extended: &[LayerKind]) -> Option<Vec<LayerKind>> {
    let order = layers(value, extended)?;
    if order.len() == extended.len() {
        return Some(order);
    }
    let missing = extended.iter().filter(|kind| !order.contains(kind)).map(|kind| kind.name());
    value.reject(
        Code::InvalidValue,
        format!("`precedence` leaves out {}", quoted(missing)),
        "name every layer, highest first; to drop a layer's prose, use `compose.context`",
    )
}

fn skills(value: Value<'_>) -> Option<Vec<Written<String>>> {
    let mut fields = impersonal_fields(value)?;
    if let Some(include) = fields.take("include") {
        include.reject_key(
            Code::Refused,
            "`compose.skills.include` is refused: a skill added upstream must arrive everywhere until a place declines it",
            "list the skills that this place does not want under `compose.skills.exclude`",
        );
    }
    let excluded = fields.get("exclude").and_then(|list| {
        list.each(|entry| {
            Some(written(name::composed(entry.filled_text()?.trim()).into_owned(), entry))
        })
    });
    fields.deny_unknown();
    excluded
}

fn targets(value: Value<'_>) -> Option<Vec<Target>> {
    if value.list()?.next().is_none() {
        let hint = "name at least one engine, or remove `targets` for the default";
        return value.reject(
            Code::InvalidValue,
            "`targets` is empty, so nothing would be built or checked",
            hint,
        );
    }
    Target::list(value)
}

fn warning_code(value: Value<'_>) -> Option<Code> {
    let codes = Code::ALL.iter().copied().filter(|code| code.severity() == Severity::Warning);
    value.one_of("warning code", &codes.collect::<Vec<_>>(), Code::name)
}
