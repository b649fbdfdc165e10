//! A plain OpenContext project, which is read exactly as the standard says.
//!
//! A file that cannot be read is a finding, and the others are still loaded.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use rayon::prelude::*;
use serde_json::Value;

use super::{
    collection::{self, Address, Member},
    files::Files,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            TextFile,
            digest::Digest,
            front_matter::{self, Block},
            json, name, yaml,
        },
    },
    layers::source::Tree,
    model::{
        Knowledge, LayerId, LayerInfo, Policy,
        opencontext::{
            Availability, Check, Data, Fetched, Finding, Locator, Object, Sha256, Trust, uri,
        },
    },
};

/// Loads the project whose manifest is the file `manifest` at the top of `tree`.
pub(crate) fn project(tree: &Tree, manifest: &str) -> Result<Knowledge, Vec<Finding>> {
    let layer = LayerInfo {
        id: LayerId::repo(),
        prefix: String::new(),
        root: String::new(),
        is_pinned: false,
    };
    let files = Files::new(tree, "", &Arc::new(layer));
    let invalid = |error: Diagnostic| vec![Finding::with_code(Check::ManifestInvalid, error)];
    let entry = collection::file(&files, manifest).map_err(|finding| vec![*finding])?;
    let (data, locator) = files.text(&entry).and_then(|file| fields(&file)).map_err(invalid)?;
    let policy = Policy::read(data, locator)?.with_sound_roles()?;

    let mut findings = Vec::new();
    let members = collection::members(&files, &policy, &mut findings);
    let load = |member: &Member<'_>| {
        let mut findings = Vec::new();
        (object(&files, &policy, member, &mut findings), findings)
    };
    let (objects, more): (Vec<_>, Vec<_>) = members.par_iter().map(load).unzip();
    findings.extend(more.into_iter().flatten());
    let mut objects: Vec<_> = objects.into_iter().flatten().collect();
    inherit_labels(&mut objects);
    Ok(Knowledge { objects, policy: Arc::new(policy), findings })
}

/// When an object's `content_uri` is the file of another object, applies that object's label to it.
/// The label may come from a collection, and so not be visible in the file.
fn inherit_labels(objects: &mut [Object]) {
    let path = |object: &Object| uri::path(object.content_uri.as_deref()?, None);
    let shown: HashSet<_> = objects.iter().filter_map(path).collect();
    let owners = objects.iter().filter(|owner| shown.contains(owner.file()));
    let owners: HashMap<_, _> =
        owners.map(|owner| (owner.file().to_owned(), (owner.id.clone(), owner.label()))).collect();
    for object in objects {
        if let Some((id, label)) = path(object).and_then(|path| owners.get(&path)) {
            object.shows(id, label);
        }
    }
}

fn object(
    files: &Files<'_>,
    policy: &Policy,
    member: &Member<'_>,
    findings: &mut Vec<Finding>,
) -> Option<Object> {
    let entry = match &member.address {
        Address::File(entry) => entry,
        Address::Uri(uri) => {
            let written = Data::from_iter([("content_uri".to_owned(), (*uri).into())]);
            return Object::new(written, &member.inherited, policy.locator(), findings);
        }
    };
    let read = files
        .text(entry)
        .and_then(|file| Ok((written(&file)?, Digest::exact(file.text.as_bytes()))));
    let ((written, locator), digest) =
        read.map_err(|error| findings.push(Finding::of(error))).ok()?;
    let mut object = Object::new(written, &member.inherited, locator, findings)?;
    object.add_source(&format!("file://{}", entry.path), &Sha256::new(digest), Trust::Trusted);
    findings.extend(fill_from_file(files, Some(policy), &mut object));
    Some(object)
}

/// The file adapter: gives `object` the content of a `content_uri` that is a path.
pub(super) fn fill_from_file(
    files: &Files<'_>,
    policy: Option<&Policy>,
    object: &mut Object,
) -> Option<Finding> {
    let is_waiting = object.availability == Availability::Unfetched;
    let written = object.content_uri.clone()?;
    if !is_waiting || uri::scheme(&written).is_some() {
        return None;
    }
    let read = || {
        let unavailable = |why| (Check::SourceUnavailable, why);
        let trust =
            policy.map_or(Ok(None), |policy| policy.adapter("file")).map_err(unavailable)?;
        let entry = collection::file(files, &written)
            .map_err(|finding| (finding.code, finding.message().to_owned()))?;
        let file = files
            .text(&entry)
            .map_err(Finding::of)
            .map_err(|finding| (finding.code, finding.message().to_owned()))?;
        let fetched = Fetched::new(file.text, uri::media_type(&entry.path));
        Ok(Fetched { trust: trust.unwrap_or(Trust::Trusted), ..fetched })
    };
    let filled = read()
        .and_then(|fetched| object.fill(fetched).map_err(|why| (Check::SourceUnavailable, why)));
    filled.err().map(|(code, why)| object.unfetched(code, &why))
}

/// Whether `file` is JSON or YAML, rather than Markdown with front matter.
pub(crate) fn is_data(file: &str) -> bool {
    name::stem(file, &["json", "yaml", "yml"]).is_some()
}

/// The fields of an object as written in `file`. The text below front matter becomes `content`.
pub(crate) fn written(file: &TextFile) -> Result<(Data, Locator), Diagnostic> {
    if is_data(&file.name) {
        return fields(file);
    }
    let (mut data, end, body) = match front_matter::find(&file.text) {
        Block::Absent => (Data::new(), 0, file.text.as_str()),
        Block::Unclosed(at) => return Err(front_matter::unclosed(file, at)),
        Block::Closed(inside, end) => {
            let data = Some(yaml::data(file, inside.end)?).filter(|data| !data.is_null());
            let body = &file.text[end..];
            (
                data.map_or(Ok(Data::new()), |data| as_map(file, data))?,
                inside.end,
                body.strip_prefix('\n').unwrap_or(body),
            )
        }
    };
    if !body.trim().is_empty() {
        data.entry("content").or_insert_with(|| body.into());
    }
    Ok((data, Locator::new(file, end)))
}

/// Parses a JSON or YAML file that holds a map.
pub(super) fn fields(file: &TextFile) -> Result<(Data, Locator), Diagnostic> {
    let end = file.text.len();
    let data = match name::stem(&file.name, &["json"]) {
        Some(_) => json::parse(file)?,
        None => yaml::data(file, end)?,
    };
    Ok((as_map(file, data)?, Locator::new(file, end)))
}

fn as_map(file: &TextFile, data: Value) -> Result<Data, Diagnostic> {
    match data {
        Value::Object(data) => Ok(data),
        _ => Err(Diagnostic::new(Code::InvalidValue, "expected a map of fields")
            .in_file(&file.name)
            .with_hint("write `key: value` lines")),
    }
}
