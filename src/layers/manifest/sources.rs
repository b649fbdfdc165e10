//! Checks the values that say where a layer comes from, in a manifest or in `packages.yaml`.

use super::{Remote, Source, remote::RemoteError};
use crate::base::{
    diagnostic::{Code, Diagnostic},
    text::{TextFile, data::Spanned, name, yaml::Yaml},
};

pub(super) fn git(
    (file, yaml): (&TextFile, &Yaml<'_>),
    repo: Option<&Spanned<String>>,
    reference: Option<&Spanned<String>>,
) -> Option<Source> {
    let repo = repo.and_then(|url| remote(file, yaml, url));
    let reference = reference.and_then(|name| match name.value.parse() {
        Ok(reference) => Some(name.with(reference)),
        Err(error) => {
            let hint = "write it as in `ref: v1.2` or `ref: main`";
            yaml.reject(name, Code::InvalidValue, format!("{error}"), hint)
        }
    });
    Some(Source::Git { repo: repo?, reference: reference? })
}

fn remote(file: &TextFile, yaml: &Yaml<'_>, url: &Spanned<String>) -> Option<Spanned<Remote>> {
    match url.value.parse() {
        Ok(remote) => Some(url.with(remote)),
        Err(error @ RemoteError::Credentials) => {
            let at = file.locate(url.span.clone()).without_excerpt();
            yaml.report(
                Diagnostic::new(Code::Credentials, error.to_string())
                    .at(at)
                    .with_hint(error.hint()),
            );
            None
        }
        Err(error) => yaml.reject(url, Code::InvalidValue, error.to_string(), error.hint()),
    }
}

pub(super) fn subdir(yaml: &Yaml<'_>, written: Option<&Spanned<String>>) -> String {
    let folder = |written: &Spanned<String>| {
        name::resolve("", &written.value.trim().replace('\\', "/")).or_else(|| {
            let hint = "name a folder from the top of the source, as in `subdir: plugins/review`";
            yaml.reject(written, Code::InvalidValue, "`subdir` leads out of the source", hint)
        })
    };
    written.and_then(folder).unwrap_or_default()
}

pub(super) fn prefix(yaml: &Yaml<'_>, written: Option<&Spanned<String>>) -> String {
    written.and_then(|it| yaml.name(it)).unwrap_or_default().to_owned()
}

/// The name of a package, which is also part of a folder's name and of its hooks' names.
pub(super) fn package_name(yaml: &Yaml<'_>, written: &Spanned<String>) -> Spanned<String> {
    let (text, slug) = (written.value.trim(), name::slug(&written.value));
    if slug != text || name::check(text).is_err() {
        let message = format!("`{text}` cannot be the name of a package");
        let hint = "use small letters, digits and hyphens";
        yaml.reject::<_, ()>(written, Code::InvalidName, message, hint);
    }
    written.with(text.to_owned())
}
