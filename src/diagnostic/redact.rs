//! Masks the parts of URLs that can hold a secret.

const MASK: &str = "***";

/// Replaces the user information and the query of every URL in `text`.
pub(super) fn redact(text: String) -> String {
    if !text.contains('@') && !text.contains('?') {
        return text;
    }
    text.split_inclusive(char::is_whitespace).map(redact_word).collect()
}

fn redact_word(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        return redact_scp(word);
    };
    // A password may hold a slash, so everything up to the last `@` goes.
    let (user, rest) = match rest.rsplit_once('@') {
        Some((user, _)) if scheme.ends_with("ssh") && !user.contains(':') => (String::new(), rest),
        Some((_, host)) => (format!("{MASK}@"), host),
        None => (String::new(), rest),
    };
    let rest = match rest.split_once('?') {
        Some((path, query)) => {
            let kept =
                query.trim_end_matches(|c: char| c.is_whitespace() || "`'\":,}]".contains(c));
            format!("{path}?{MASK}{}", &query[kept.len()..])
        }
        None => rest.to_owned(),
    };
    format!("{scheme}://{user}{rest}")
}

/// Masks `user:password@host.name/path`, which is a URL whose scheme was forgotten.
fn redact_scp(word: &str) -> String {
    match word.rsplit_once('@') {
        Some((user, host)) if user.contains(':') && names_a_host(host) => format!("{MASK}@{host}"),
        _ => word.to_owned(),
    }
}

fn names_a_host(text: &str) -> bool {
    text.split_once(['/', ':']).is_some_and(|(host, _)| host.contains('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, expected) in [
            ("repo: https://me:s3/cr@t@host/a.git", "repo: https://***@host/a.git"),
            ("'https://token@host/a.git': no", "'https://***@host/a.git': no"),
            ("`https://host/a?token=x` failed", "`https://host/a?***` failed"),
            ("ssh://me:secret@host/a", "ssh://***@host/a"),
            ("me:secret@example.com/a", "***@example.com/a"),
            ("ssh://git@host/a git@example.com:a", "ssh://git@host/a git@example.com:a"),
            ("org:acme@0123abc:skills/a.md?", "org:acme@0123abc:skills/a.md?"),
        ] {
            assert_eq!(redact(text.to_owned()), expected);
        }
    }
}
