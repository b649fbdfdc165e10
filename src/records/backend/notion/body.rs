//! The body of a page, from Notion's own dialect of Markdown.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;

/// Notion writes each block on one line with no blank line after it, indents nested blocks with
/// tabs, and has tags and attributes of its own.
pub(super) fn as_common_mark(body: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let tags = "callout|columns?|details|summary|empty-block|unknown|span|synced_block[a-z_]*|mention-[a-z-]+|table_of_contents";
        pattern(&format!(r#"</?(?:{tags})(?: [^<>]*)?/?>| \{{(?:color|toggle)="[^{{}}]*\}}$"#))
    });
    let (mut text, mut is_code) = (String::new(), false);
    for line in body.lines() {
        let bare = line.trim_start_matches('\t');
        let is_fence = bare.starts_with("```");
        is_code ^= is_fence;
        if is_code {
            text.extend([if is_fence { bare } else { line }, "\n"]);
            continue;
        }
        let plain = MARKUP.replace_all(bare, "");
        if !plain.trim().is_empty() {
            text.extend([&*plain, if plain.starts_with(['|', '<']) { "\n" } else { "\n\n" }]);
        }
    }
    text
}
