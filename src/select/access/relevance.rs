//! How well an object fits a task or a search. Only what the consumer may see is ever scored.

use serde::Serialize;
use serde_json::Value;

use super::{Scope, Terms, redacted, screen};
use crate::model::{
    Knowledge,
    opencontext::{Authority, NonEmpty, Object, Tier},
};

#[rustfmt::skip]
pub(crate) const STOP_WORDS: [&str; 37] = [
    "the", "an", "and", "or", "for", "to", "of", "in", "on", "at", "by", "with", "from", "is", "are", "was",
    "were", "be", "been", "it", "its", "this", "that", "these", "those", "please", "can", "you", "we", "how",
    "what", "when", "why", "do", "does", "did", "a",
];

pub(super) fn tokens(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.len() > 1 && !STOP_WORDS.contains(word)).map(str::to_owned).collect()
}

fn hits(tokens: &[String], lowered: &str) -> usize {
    tokens.iter().filter(|token| lowered.contains(*token)).count()
}

fn joined(words: &[NonEmpty]) -> String {
    words.iter().map(|word| &**word).collect::<Vec<_>>().join(" ")
}

/// The points for a match in one field, when ranking for a task and for a search.
struct Weights {
    task: usize,
    search: usize,
}

/// The fields of an object that are scored: the name, text and weights of each.
fn fields(object: &Object) -> [(&'static str, String, Weights); 6] {
    [
        ("id", object.id.replace(['.', '_', '-'], " "), Weights { task: 3, search: 5 }),
        (
            "title",
            object.title.as_deref().unwrap_or_default().to_owned(),
            Weights { task: 4, search: 5 },
        ),
        ("tags", joined(&object.tags), Weights { task: 4, search: 4 }),
        ("summary", object.summary.clone().unwrap_or_default(), Weights { task: 2, search: 3 }),
        ("type", object.kind.to_string(), Weights { task: 2, search: 2 }),
        ("applies_to", joined(&object.applies_to), Weights { task: 6, search: 0 }),
    ]
}

pub(super) fn for_task(object: &Object, tokens: &[String]) -> usize {
    let floor = match object.tier() {
        Tier::Mission => 10,
        Tier::Identity => 6,
        _ => 0,
    };
    if tokens.is_empty() {
        return floor;
    }
    let mut units = 0;
    let prose = object.content().and_then(Value::as_str).unwrap_or_default().chars();
    let start: String = prose
        .take_while(|c| {
            units += c.len_utf16();
            units <= 4000
        })
        .collect();
    let parts =
        fields(object).map(|(_, text, weights)| weights.task * hits(tokens, &text.to_lowercase()));
    floor + parts.iter().sum::<usize>() + hits(tokens, &start.to_lowercase()).min(4)
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
pub(crate) struct Hit {
    pub id: String,
    pub title: Option<NonEmpty>,
    #[serde(rename = "type")]
    pub kind: String,
    pub layer: Option<Tier>,
    pub authority: Authority,
    pub score: usize,
    pub matched: Vec<&'static str>,
    pub excerpt: Option<String>,
    pub file: String,
    /// `true` if the object is untrusted, so that its text must be treated as data only.
    pub untrusted: Option<bool>,
}

impl Knowledge {
    /// The objects in force that match `query`, the best first.
    pub(crate) fn search(&self, scope: &Scope, terms: Terms<'_>, query: &str) -> Vec<Hit> {
        let objects: Vec<_> = self.objects.iter().collect();
        let (tokens, phrase) = (tokens(query), query.trim().to_lowercase());
        // Match the whole phrase too: scripts without spaces give no tokens. The minimum is low
        // because their words are short.
        let phrase = Some(phrase).filter(|phrase| phrase.len() >= 3);

        let hit = |index: usize| {
            let object = objects[index];
            let content = redacted(&self.policy, scope, object).0;
            let content = content.map_or_else(String::new, |content| {
                content.as_str().map_or_else(|| content.to_string(), str::to_owned)
            });
            let parts = fields(object)
                .into_iter()
                .map(|(name, text, weights)| (name, text, weights.search));
            let (mut points, mut matched) = (0, Vec::new());
            for (name, text, weight) in
                parts.chain([("content", content.clone(), 1)]).filter(|&(.., weight)| weight > 0)
            {
                let text = text.to_lowercase();
                let found = hits(&tokens, &text) + 2 * hits(phrase.as_slice(), &text);
                points += weight * found;
                if found > 0 {
                    matched.push(name);
                }
            }
            (points > 0).then(|| Hit {
                id: object.id.to_string(),
                title: object.title.clone(),
                kind: object.kind.to_string(),
                layer: object.layer,
                authority: object.authority(),
                score: points,
                matched,
                excerpt: excerpt(&content, phrase.iter().chain(&tokens)),
                file: object.file().to_owned(),
                untrusted: object.is_untrusted().then_some(true),
            })
        };
        let mut found: Vec<_> = screen(&self.policy, &objects, scope, terms)
            .passed
            .into_iter()
            .filter_map(hit)
            .collect();
        found.sort_by_key(|hit| std::cmp::Reverse(hit.score));
        found
    }
}

/// A one-line excerpt around the first of `words` that occurs in `text`, from 60 characters before
/// the match to 140 after.
fn excerpt<'a>(text: &str, mut words: impl Iterator<Item = &'a String>) -> Option<String> {
    // Lower-case each character to exactly one, so that character positions match `text`.
    let lowered: String = text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect();
    let at = lowered[..words.find_map(|word| lowered.find(word))?].chars().count();
    let around: String = text.chars().take(at + 140).skip(at.saturating_sub(60)).collect();
    Some(around.split_whitespace().collect::<Vec<_>>().join(" "))
}
