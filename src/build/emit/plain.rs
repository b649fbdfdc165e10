//! Turns artifacts into files that look and work as if people had written them.

use regex::Regex;

use super::{Artifacts, context};
use crate::{
    base::text::{as_text, pattern},
    engines::{
        File, Target, notice,
        placeholders::{GO_TO_MEMBER, GO_TO_TOP},
        variables,
    },
    model::Content,
    records::decisions::DecisionsCache,
};

/// Finds the top of a place that has no manifest any more.
const GO_TO_SCRIPTS: &str =
    "until [ -d .agents/scripts ] || [ -e .git ] || [ . -ef .. ]; do cd ..; done";

/// Takes every mark of agent-ctx out of `artifacts`, and every need for `.agent/`.
pub(crate) fn strip(artifacts: &mut Artifacts) {
    let marks = pattern(&format!(
        r"(?m)^(<!-- (repo|(org|solution|package|member):.+): .+ -->\n\n|{}.*\n|2\. If you cannot, ask `agent-ctx serve`.*\n)",
        regex::escape(DecisionsCache::MARKER)
    ));
    let strip_one = |artifacts: &mut Artifacts| {
        for file in &mut artifacts.files {
            if let Some(text) = plain_text(file, &marks) {
                file.content = Content::new(text);
            }
        }
        for entry in &mut artifacts.entries {
            let mut value = entry.value.clone();
            variables::rewrite_all(&mut value, &without_manifest);
            *entry = entry.with_value(value);
        }
    };
    strip_one(artifacts);
    artifacts.members.iter_mut().for_each(|(_, member)| strip_one(member));
}

fn without_manifest(text: &str) -> String {
    text.replace(GO_TO_TOP, GO_TO_SCRIPTS).replace(GO_TO_MEMBER, GO_TO_SCRIPTS)
}

/// `None` for a file that is a copy of its source.
fn plain_text(file: &File, marks: &Regex) -> Option<String> {
    let text = as_text(&file.content.bytes)?;
    if Target::is_context_file(&file.path) {
        let (_, body) = text.split_once(context::NOTICE)?;
        let body = marks
            .replace_all(body, "")
            .replace("\n3. If that fails too, stop,", "\n2. If you cannot, stop,");
        return Some(body.trim_start_matches('\n').to_owned());
    }
    if file.spans.first().is_none_or(|span| span.line.is_some()) {
        return None;
    }
    let text: String = text.split_inclusive('\n').filter(|line| !notice::is_notice(line)).collect();
    Some(without_manifest(
        text.strip_prefix("---\n---\n").unwrap_or(&text).trim_start_matches('\n'),
    ))
}
