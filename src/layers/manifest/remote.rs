//! The two values of a manifest that reach git's command line. Both are checked on creation.

use std::{
    fmt,
    net::IpAddr,
    path::{Component, Path, PathBuf},
    str::FromStr,
};

use crate::base::text::secret;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RemoteError {
    #[error("`repo` holds credentials, which would be committed with the manifest")]
    Credentials,
    #[error("`repo` must be an https or ssh URL, or the path of a repository")]
    Unusable,
    #[error("`repo` must use an encrypted protocol, since a layer can run commands")]
    Unencrypted,
}

impl RemoteError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Credentials => {
                "give the URL with no password, token or query, and let a git credential helper or an ssh key sign in"
            }
            Self::Unusable | Self::Unencrypted => {
                "write it as `https://host/team/context.git` or `git@host:team/context.git`"
            }
        }
    }
}

/// Where a git repository is. It holds no secret, so it may be shown and stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Remote {
    text: String,
    kind: RemoteKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum RemoteKind {
    Path,
    Url,
    /// `http` or `git` to this machine.
    Loopback,
}

impl Remote {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_local(&self) -> bool {
        self.canonical_url().is_none()
    }

    /// This remote with a relative path made absolute, starting from `place`.
    pub fn anchored(&self, place: &Path) -> Self {
        if self.kind != RemoteKind::Path || self.text.starts_with('~') {
            return self.clone();
        }
        // Resolve `..` without touching the disk, so that the cache still works when the repository
        // is unreachable.
        let mut path = PathBuf::new();
        for part in place.join(&self.text).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                Component::CurDir => {}
                other => path.push(other),
            }
        }
        Self { text: path.to_string_lossy().into_owned(), kind: RemoteKind::Path }
    }

    /// The host and path, as in `github.com/acme/context`, which are the same over https and ssh.
    /// `None` for a repository on this machine's disk.
    pub fn canonical_url(&self) -> Option<String> {
        /// Hosts that are known to ignore letter case in a repository's path.
        const CASELESS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];

        let (authority, path) = match self.text.split_once("://") {
            _ if self.kind == RemoteKind::Path => return None,
            Some(("file", _)) => return None,
            // Over https a user only signs in.
            Some(("https", rest)) => {
                let rest = rest.rsplit('@').next().unwrap_or(rest);
                rest.split_once('/').unwrap_or((rest, ""))
            }
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => self.text.split_once(':')?,
        };
        // Any user but `git` is kept, since a relative path starts in that user's home.
        let host = authority.strip_prefix("git@").unwrap_or(authority).to_ascii_lowercase();
        let host = host.strip_suffix(":443").or(host.strip_suffix(":22")).unwrap_or(&host);
        let path = path.trim_matches('/');
        let url = format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path));
        Some(if CASELESS.contains(&host) { url.to_ascii_lowercase() } else { url })
    }

    /// The protocols that git may use for this remote, as a value of `GIT_ALLOW_PROTOCOL`.
    pub fn protocols(&self) -> &'static str {
        match self.kind {
            RemoteKind::Path | RemoteKind::Url => "https:ssh:file",
            RemoteKind::Loopback => "https:ssh:file:http:git",
        }
    }
}

impl FromStr for Remote {
    type Err = RemoteError;

    fn from_str(text: &str) -> Result<Self, RemoteError> {
        let text = text.trim();
        let kind = if let Some((scheme, rest)) = text.split_once("://") {
            url_kind(scheme, rest)?
        } else {
            match text.split_once(':') {
                // Git reads a colon before any slash as `host:path`, unless it follows a drive
                // letter.
                Some((host, path)) if host.len() > 1 && !host.contains(['/', '\\']) => {
                    if path.starts_with(':') {
                        return Err(RemoteError::Unusable);
                    } else if path.split('/').next().is_some_and(|start| start.contains('@')) {
                        return Err(RemoteError::Credentials);
                    }
                    RemoteKind::Url
                }
                _ => RemoteKind::Path,
            }
        };
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err(RemoteError::Unusable);
        }
        Ok(Self { text: text.to_owned(), kind })
    }
}

fn url_kind(scheme: &str, rest: &str) -> Result<RemoteKind, RemoteError> {
    let authority = rest.split('/').next().and_then(|it| it.rsplit('@').next()).unwrap_or_default();
    match scheme {
        "file" => Ok(RemoteKind::Url),
        "ssh" | "git+ssh" => match rest.rsplit_once('@') {
            Some((user, _)) if user.contains(':') => Err(RemoteError::Credentials),
            _ => Ok(RemoteKind::Url),
        },
        // A password may hold a slash, so the last `@` counts wherever it is.
        _ if rest.contains('?')
            || rest.rsplit_once('@').is_some_and(|(user, _)| !is_plain_user(user)) =>
        {
            Err(RemoteError::Credentials)
        }
        "https" => Ok(RemoteKind::Url),
        "http" | "git" if is_loopback(authority) => Ok(RemoteKind::Loopback),
        "http" | "git" => Err(RemoteError::Unencrypted),
        _ => Err(RemoteError::Unusable),
    }
}

/// Whether `user` is the name of a person or an organisation, as in the URLs of Azure DevOps. Hosts
/// also take a token in its place, which has a long run of letters and digits.
fn is_plain_user(user: &str) -> bool {
    let is_random = |run: &str| {
        run.len() > 30 || (run.len() > 15 && run.contains(|c: char| c.is_ascii_digit()))
    };
    let mut runs = user.split(['-', '.', '_']);
    user.len() <= 50
        && secret::tokens(user).next().is_none()
        && !["ghp_", "github_pat_", "glpat-"].iter().any(|start| user.starts_with(start))
        && runs.all(|run| run.chars().all(|c| c.is_ascii_alphanumeric()) && !is_random(run))
}

fn is_loopback(authority: &str) -> bool {
    let host = match authority.strip_prefix('[') {
        Some(rest) => rest.split(']').next(),
        None => authority.split(':').next(),
    };
    host.is_some_and(|host| {
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not the name of a tag or a branch, nor a full commit SHA")]
pub(crate) struct InvalidReference(String);

/// A tag, a branch or a full SHA, validated so that git cannot mistake it for an option or a
/// pattern.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reference(String);

impl Reference {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_hex(&self) -> bool {
        self.0.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

impl FromStr for Reference {
    type Err = InvalidReference;

    /// Applies the rules of `git check-ref-format` in process, since a cached build must not start
    /// git.
    fn from_str(text: &str) -> Result<Self, InvalidReference> {
        let text = text.trim();
        let bad_part = |part: &str| {
            part.is_empty() || part.starts_with('.') || part.strip_suffix(".lock").is_some()
        };
        let invalid = text.starts_with(['-', '+'])
            || text.ends_with('.')
            || text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
            || text.contains("..")
            || text.contains("@{")
            || text.split('/').any(bad_part);
        if invalid {
            return Err(InvalidReference(text.to_owned()));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_are_told_apart() {
        for (text, expected) in [
            ("https://example.com/a.git", Ok(RemoteKind::Url)),
            ("ssh://git@example.com:22/a.git", Ok(RemoteKind::Url)),
            ("git@example.com:acme/a.git", Ok(RemoteKind::Url)),
            ("../a b", Ok(RemoteKind::Path)),
            ("C:\\repos\\a", Ok(RemoteKind::Path)),
            ("http://127.0.0.1:8000/a", Ok(RemoteKind::Loopback)),
            ("http://localhost.example.com/a", Err(RemoteError::Unencrypted)),
            ("https://0a1b2c3d4e5f6a7b8c9d@example.com/a", Err(RemoteError::Credentials)),
            ("https://me:a/b@example.com/a", Err(RemoteError::Credentials)),
            ("https://example.com/a?token=x", Err(RemoteError::Credentials)),
            ("ssh://me:secret@example.com/a", Err(RemoteError::Credentials)),
            ("me:secret@example.com/a", Err(RemoteError::Credentials)),
            ("ext::sh -c id", Err(RemoteError::Unusable)),
            ("--upload-pack=id", Err(RemoteError::Unusable)),
        ] {
            assert_eq!(text.parse::<Remote>().map(|remote| remote.kind), expected, "{text}");
        }
    }

    #[test]
    fn spellings_of_one_repository_have_one_canonical_url() {
        let canonical = |text: &str| text.parse::<Remote>().unwrap().canonical_url();
        for text in [
            "https://github.com/acme/context",
            "https://GitHub.com:443/Acme/Context.git/",
            "git@github.com:acme/context.git",
            "ssh://git@github.com:22/acme/context",
        ] {
            assert_eq!(canonical(text).unwrap(), "github.com/acme/context", "{text}");
        }
        for (a, b) in [
            ("https://example.com/a", "https://example.com/A"),
            ("https://example.com/a", "https://example.com:8443/a"),
            ("ann@example.com:a", "bob@example.com:a"),
        ] {
            assert_ne!(canonical(a), canonical(b));
        }
        assert_eq!([canonical("../a"), canonical("file:///a")], [None, None]);
    }

    #[test]
    fn a_reference_is_never_an_option_or_a_pattern() {
        for text in ["v1.2", "feature/é", "refs/tags/v1"] {
            assert!(text.parse::<Reference>().is_ok(), "{text}");
        }
        for text in ["", "--upload-pack=id", "+a", "a:b", "v*", "a..b", "a^", "a b", "a/", "a.lock"]
        {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
