//! The files that an OpenContext manifest names, each with the defaults that it inherits.

use serde_json::Value;

use super::files::{Entry, Files};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::Walk,
        text::{glob::Pattern, name},
    },
    model::{
        Policy,
        opencontext::{Check, Data, Finding, Inherited, uri},
    },
};

const EXTENSIONS: &[&str] = &["md", "markdown", "yaml", "yml", "json"];
const SKIPPED_FOLDERS: [&str; 3] = ["node_modules", "dist", "build"];
const MAX_DEPTH: usize = 24;

pub(super) struct Member<'a> {
    pub address: Address<'a>,
    pub inherited: Inherited<'a>,
}

pub(super) enum Address<'a> {
    File(Entry),
    /// A URI whose scheme needs an adapter.
    Uri(&'a str),
}

/// The `context` entries and then the collections, in the order of the manifest.
pub(super) fn members<'a>(
    files: &Files<'_>,
    policy: &'a Policy,
    findings: &mut Vec<Finding>,
) -> Vec<Member<'a>> {
    let defaults = policy.data.get("defaults").and_then(Value::as_object);
    let mut members = Vec::new();
    for (key, written) in &policy.context {
        let address = match uri::scheme(written) {
            Some(_) => Ok(Address::Uri(written)),
            None => file(files, written).map(Address::File),
        };
        let inherited =
            Inherited { id: key.to_string(), kind: as_type(key), defaults: [None, defaults] };
        match address {
            Ok(address) => members.push(Member { address, inherited }),
            Err(finding) => findings.push(policy.locate(*finding, &["context", key])),
        }
    }
    for (key, collection) in &policy.collections {
        let own = policy.data["collections"][&**key].as_object();
        match Glob::new(files, collection.source())
            .and_then(|glob| glob.members(files, key, [own, defaults], findings))
        {
            Ok(more) => members.extend(more),
            Err(finding) => findings.push(policy.locate(*finding, &["collections", key])),
        }
    }
    members
}

type FindingResult<T> = Result<T, Box<Finding>>;

fn outside(written: &str) -> Box<Finding> {
    let finding = Finding::new(Check::PathTraversal, format!("`{written}` leads out of the root"));
    finding.with_remediation("name what lies below the folder of the manifest").into()
}

/// The file at a path or at a `file:` URI.
pub(super) fn file(files: &Files<'_>, written: &str) -> FindingResult<Entry> {
    let path = uri::path(written, files.local_root().as_deref()).ok_or_else(|| outside(written))?;
    let entry = files.find(&path).map_err(Finding::of)?;
    entry.filter(|entry| !files.is_folder(entry)).ok_or_else(|| {
        let finding = Finding::new(Check::SourceUnavailable, format!("there is no file `{path}`"));
        finding.with_remediation("create it, or correct the path and its letter case").into()
    })
}

/// The folder that holds all files of a collection: the part of `pattern` before any wildcard.
pub(crate) fn base(pattern: &str) -> &str {
    name::parent(&pattern[..pattern.find(['*', '?', '[', ']']).unwrap_or(pattern.len())])
}

/// OpenContext's glob, in which brackets and braces are literal.
struct Glob {
    pattern: String,
    matcher: Pattern,
}

impl Glob {
    fn new(files: &Files<'_>, written: &str) -> FindingResult<Self> {
        if let Some(scheme) = uri::scheme(written) {
            let finding = Finding::new(
                Check::UnknownScheme,
                format!("a collection cannot be listed over `{scheme}`"),
            );
            return Err(finding
                .with_remediation("give a glob of files, and each remote object a `content_uri`")
                .into());
        }
        let pattern =
            uri::path(written, files.local_root().as_deref()).ok_or_else(|| outside(written))?;
        Ok(Self { matcher: Pattern::of_wildcards(&pattern), pattern })
    }

    fn matches(&self, path: &str) -> bool {
        let names_extension = self
            .pattern
            .rsplit_once('.')
            .is_some_and(|(_, end)| end.chars().all(char::is_alphanumeric));
        (names_extension || name::stem(path, EXTENSIONS).is_some()) && self.matcher.matches(path)
    }

    fn members<'a>(
        &self,
        files: &Files<'_>,
        key: &str,
        defaults: [Option<&'a Data>; 2],
        findings: &mut Vec<Finding>,
    ) -> FindingResult<Vec<Member<'a>>> {
        let (base, before) = (base(&self.pattern), findings.len());
        let top = files.find(base).map_err(Finding::of)?;
        let entries = top.map(|top| self.walk(files, top, findings)).unwrap_or_default();
        if entries.is_empty() && findings.len() == before {
            let message = format!("the collection `{key}` has no files");
            let warning = Diagnostic::new(Code::EmptyCollection, message)
                .with_hint("add a file, or correct the glob, as in `policies/**`");
            return Err(Finding::of(warning).into());
        }
        if !base.is_empty() {
            files.also_holds(base);
        }
        let [of_collection, _] = defaults;
        let declared = of_collection.and_then(|own| own.get("type")?.as_str());
        let kind = declared.map_or_else(|| as_type(&singular(key)), str::to_owned);
        let member = |entry: Entry| {
            let id = member_id(key, name::below(&entry.path, base).unwrap_or(&entry.path));
            Member {
                inherited: Inherited { id, kind: kind.clone(), defaults },
                address: Address::File(entry),
            }
        };
        Ok(entries.into_iter().map(member).collect())
    }

    /// The matching files below `top`, sorted by path. A symbolic link to a folder is not followed.
    fn walk(&self, files: &Files<'_>, top: Entry, findings: &mut Vec<Finding>) -> Vec<Entry> {
        let depth = |path: &str| path.split('/').filter(|part| !part.is_empty()).count();
        let deepest = if self.pattern.contains("**") {
            depth(&top.path) + MAX_DEPTH + 1
        } else {
            depth(&self.pattern)
        };
        let (mut walk, mut entries) = (Walk::new([top]), Vec::new());
        while let Some(entry) = walk.next() {
            let is_skipped = entry.name.starts_with('.')
                || (files.is_folder(&entry)
                    && (entry.is_link() || SKIPPED_FOLDERS.contains(&&*entry.name)));
            if is_skipped && walk.depth() > 1 {
                continue;
            }
            let is_wanted = files.is_folder(&entry) || self.matches(&entry.path);
            let is_ignored = if is_wanted { files.skips(&entry) } else { Ok(false) };
            let listing = match is_ignored {
                Ok(true) => continue,
                Ok(false) => files.list(&entry),
                Err(error) => Err(error),
            };
            match listing {
                Ok(Some(listing)) if depth(&entry.path) < deepest => {
                    walk.enter(listing.into_entries());
                }
                Ok(None) if self.matches(&entry.path) => entries.push(entry),
                Err(error) if self.matches(&entry.path) || !entry.name.contains('.') => {
                    findings.push(Finding::of(error));
                }
                Ok(_) | Err(_) => {}
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        entries
    }
}

fn singular(key: &str) -> String {
    match (key.strip_suffix("ies"), key.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if !stem.is_empty() && !stem.ends_with('s') => stem.to_owned(),
        _ => key.to_owned(),
    }
}

/// Turns a key of the manifest into an object type, which may not contain `_`.
fn as_type(key: &str) -> String {
    key.replace('_', "-")
}

/// The id of the file at `path` below the base of the collection `key`.
fn member_id(key: &str, path: &str) -> String {
    let path = name::stem(path, EXTENSIONS).unwrap_or(path).to_lowercase();
    // The standard drops accented letters, so this is not `name::slug`.
    let mut parts: Vec<_> =
        path.split('/').map(name::hyphenated).filter(|part| !part.is_empty()).collect();
    parts.pop_if(|last| last == "index" || last == "readme");
    parts.iter().fold(key.to_owned(), |id, part| id + "." + part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_named_after_its_path() {
        for (path, id) in [
            ("support/refund.md", "policies.support.refund"),
            ("Refund Policy (v2).md", "policies.refund-policy-v2"),
            ("a.v2.md", "policies.a-v2"),
            ("README.md", "policies"),
        ] {
            assert_eq!(member_id("policies", path), id);
        }
        assert_eq!(["policies", "process", "sops"].map(singular), ["policy", "process", "sop"]);
    }
}
