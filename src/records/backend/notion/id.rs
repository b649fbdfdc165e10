//! Notion's ids, in every form in which people paste them.

use std::fmt;

/// A UUID with dashes and in lower case, so it is safe in a URL and can be compared.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Id(String);

impl Id {
    /// Reads an id with or without dashes, `collection://<id>`, or a link. In a link the id ends
    /// the path; the query names a view or a page that was open at the time.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_matches(['<', '>', '{', '}']);
        let path = text.split(['?', '#']).next()?.trim_end_matches('/');
        let last = path.rsplit('/').next()?;
        let digits = [36, 32].into_iter().find_map(|length| {
            let (before, id) = last.split_at_checked(last.len().checked_sub(length)?)?;
            let digits = id.replace('-', "").to_ascii_lowercase();
            let is_whole = before.is_empty() || before.ends_with('-');
            (is_whole && digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
                .then_some(digits)
        })?;
        Some(Self([0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a Notion id")
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pasted_form_gives_the_same_id() {
        let (id, hex, other) = (
            "0123abcd-0000-4000-8000-00000000000f",
            "0123ABCD00004000800000000000000f",
            "f".repeat(32),
        );
        for text in [
            id.to_owned(),
            hex.to_owned(),
            format!("collection://{id}"),
            format!("https://www.notion.so/acme/Décisions-{hex}?v={other}&p={other}"),
            format!("https://app.notion.com/p/{hex}/#{other}"),
        ] {
            assert_eq!(Id::parse(&text).unwrap().as_str(), id, "{text}");
        }
        for text in
            ["", "Decisions", &format!("https://www.notion.so/acme?v={hex}"), &format!("a{hex}")]
        {
            assert_eq!(Id::parse(text), None, "{text}");
        }
    }
}
