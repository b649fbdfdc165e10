//! Adapters, which fetch an object's content when its `content_uri` is not a local file.

use std::{error::Error, fmt, path::Path, time::Duration};

use rusqlite::{Connection, OpenFlags, OptionalExtension, types::ValueRef};
use serde_json::Value;

use crate::{
    base::{
        disk, http,
        text::{TextFile, is_identifier, name},
    },
    layers::source::git::work_tree,
    model::opencontext::{Fetched, Trust, uri},
};

const MAX_BYTES: usize = 5 << 20;
const HTTP_TIMEOUT_MS: u64 = 10_000;

type FetchResult = Result<Fetched, Box<dyn Error + Send + Sync>>;

/// Fetches the content at the URIs of one scheme. A closure with the signature of
/// [`fetch`](Self::fetch) is an adapter too.
pub trait Adapter: Send + Sync {
    /// Fetches the content that `request` names.
    ///
    /// # Errors
    ///
    /// If there is no such content, or if `request` is offline and the content is remote.
    fn fetch(&self, request: &Fetch<'_>) -> Result<Fetched, Box<dyn Error + Send + Sync>>;
}

impl<F: Fn(&Fetch<'_>) -> FetchResult + Send + Sync> Adapter for F {
    fn fetch(&self, request: &Fetch<'_>) -> FetchResult {
        self(request)
    }
}

impl fmt::Debug for dyn Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Adapter")
    }
}

/// What an [`Adapter`] is asked for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Fetch<'a> {
    /// The object's `content_uri`, exactly as it is written.
    pub uri: &'a str,
    /// The folder that the adapter must not leave. A layer that is pinned in git has none.
    pub root: Option<&'a Path>,
    /// Whether the network is forbidden.
    pub is_offline: bool,
    /// The manifest's `adapters.<scheme>`, or null.
    pub config: &'a Value,
}

impl Fetch<'_> {
    /// The URI without its scheme: `main/a.md` for `git://main/a.md`.
    fn address(&self) -> &str {
        self.uri.split_once(':').map_or("", |(_, rest)| rest.strip_prefix("//").unwrap_or(rest))
    }

    fn local_root(&self) -> Result<&Path, &'static str> {
        self.root
            .ok_or("the layer is pinned in git, so it has no local folder to read the content from")
    }
}

/// The fetch failures that OpenContext reports with a code or a severity of their own.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it leads out of the root")]
    Outside,
    #[error("it is remote, and `--offline` is given")]
    Offline,
}

pub(super) fn built_in(scheme: &str) -> Option<&'static dyn Adapter> {
    match scheme {
        "http" | "https" => Some(&web),
        "git" => Some(&git),
        "sqlite" => Some(&sqlite),
        _ => None,
    }
}

fn decoded(bytes: Vec<u8>) -> Result<String, &'static str> {
    TextFile::decode(String::new(), bytes).map(|file| file.text).map_err(|_| "it is not UTF-8 text")
}

/// Resolves `path` against `root`, following symbolic links. Fails if it leads out of `root`.
fn inside(root: &Path, path: &str) -> Result<std::path::PathBuf, Box<dyn Error + Send + Sync>> {
    let relative = uri::path(path, Some(root)).ok_or(Refusal::Outside)?;
    let real = disk::real_path(&root.join(&relative))
        .map_err(|error| format!("cannot open `{relative}`: {error}"))?;
    if real.starts_with(disk::real_path(root)?) { Ok(real) } else { Err(Refusal::Outside.into()) }
}

fn web(request: &Fetch<'_>) -> FetchResult {
    let is_plain = uri::scheme(request.uri).as_deref() == Some("http");
    if request.is_offline {
        return Err(Refusal::Offline.into());
    } else if is_plain && request.config["allow_insecure"] != true {
        return Err("plain `http` needs `adapters.http.allow_insecure: true`".into());
    }
    let timeout = Duration::from_millis(
        request.config["timeout_ms"].as_u64().unwrap_or(HTTP_TIMEOUT_MS).min(3_600_000),
    );
    // A redirect must not lead from TLS to plain text.
    let client = http::client(timeout).https_only(!is_plain).build().map_err(http::causes)?;
    let response = client.get(request.uri).timeout(timeout).send().map_err(http::causes)?;
    let declared = response
        .headers()
        .get(reqwest::header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok()?.split(';').next());
    let media_type = declared.unwrap_or("text/plain").trim().to_ascii_lowercase();
    // The bytes are not normalised, because a declared digest covers them as they were served.
    let text =
        String::from_utf8(http::body(response, MAX_BYTES)?).map_err(|_| "it is not UTF-8 text")?;
    Ok(Fetched::new(text, media_type))
}

/// Reads `git://<rev>/<path>` from the project's repository, or
/// `git://<host>/<owner>/<repo>/<path>` from a checkout that `adapters.git.repos` names.
fn git(request: &Fetch<'_>) -> FetchResult {
    let (root, address) = (request.local_root()?, request.address());
    if address.split(['/', '\\']).any(|part| part == "..") {
        return Err(Refusal::Outside.into());
    }
    let (folder, revision, path, trust) = match address.splitn(4, '/').collect::<Vec<_>>()[..] {
        [host, owner, repo, path]
            if host.contains('.') && !host.ends_with(|c: char| c.is_ascii_digit()) =>
        {
            let name = [host, owner, repo].join("/");
            let mapped = request.config["repos"][&name].as_str();
            let mapped = mapped.ok_or_else(|| {
                format!("nothing is cloned: map `{name}` to a checkout under `adapters.git.repos`")
            })?;
            // The manifest names this checkout, so it may lie beside the root.
            (root.join(mapped), "HEAD", path, Trust::Verified)
        }
        _ => {
            let (revision, path) =
                address.split_once('/').ok_or("write it as `git://<rev>/<path>`")?;
            (root.to_owned(), revision, path, Trust::Trusted)
        }
    };
    let is_plain = revision.starts_with(|c: char| c.is_ascii_alphanumeric())
        && revision.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if !is_plain || revision.contains("..") {
        return Err("its revision may hold only letters, digits, `.`, `_` and `-`".into());
    }
    let path = name::resolve("", path).ok_or(Refusal::Outside)?;
    let bytes = work_tree::committed_file(&folder, revision, &path, MAX_BYTES)?
        .ok_or("it is over the limit of 5 MiB")?;
    Ok(Fetched { trust, ..Fetched::new(decoded(bytes)?, uri::media_type(&path)) })
}

/// Reads one cell, named as `sqlite://<file>?table=&id=[&column=content][&key=id]`.
fn sqlite(request: &Fetch<'_>) -> FetchResult {
    let (file, query) = request.address().split_once('?').unwrap_or((request.address(), ""));
    let path = inside(request.local_root()?, file)?;
    let given = |key: &str| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    };
    let identifier =
        |key, default: Option<&'static str>| match given(key).or(default.map(Into::into)) {
            Some(word) if is_identifier(&word) => Ok(word),
            Some(_) => Err(format!("its `{key}` is not a plain name")),
            None => Err(format!("it needs `{key}=`")),
        };
    let (table, column, key) = (
        identifier("table", None)?,
        identifier("column", Some("content"))?,
        identifier("key", Some("id"))?,
    );
    let id = given("id").ok_or("it needs `id=`")?;

    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // SQLite reads an unknown `"name"` as a string literal. The prefix `t.` makes it an error.
    let statement =
        format!(r#"SELECT t."{column}" FROM "{table}" AS t WHERE t."{key}" = ?1 LIMIT 1"#);
    let bytes = db.query_row(&statement, [&id], |row| {
        Ok(match row.get_ref(0)? {
            ValueRef::Null => Vec::new(),
            ValueRef::Integer(number) => number.to_string().into(),
            ValueRef::Real(number) => number.to_string().into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                bytes[..bytes.len().min(MAX_BYTES + 1)].to_vec()
            }
        })
    });
    let bytes = bytes.optional()?.ok_or_else(|| format!("`{table}` has no such row"))?;
    if bytes.len() > MAX_BYTES {
        return Err("it is over the limit of 5 MiB".into());
    }
    let text = decoded(bytes)?;
    let is_json =
        serde_json::from_str(&text).is_ok_and(|value: Value| value.is_object() || value.is_array());
    Ok(Fetched {
        trust: Trust::Verified,
        ..Fetched::new(text, if is_json { "application/json" } else { "text/plain" })
    })
}
