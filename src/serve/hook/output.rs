//! Reads a hook's exit code and output as Claude Code would, and adds up the replies of several.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};

use super::process::Finished;
use crate::{
    base::text::{Named, floor_boundary},
    engines::contract::{Fields, Reply},
    model::{Hook, TranslatedHook, Verdict},
};

/// How much of one hook's reason reaches the model.
const MAX_REASON_BYTES: usize = 9_000;

/// What a hook may print. A key of the wrong type is passed over, so that it cannot void a denial.
#[serde_as]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Printed {
    #[serde_as(as = "DefaultOnError")]
    #[serde(rename = "continue")]
    goes_on: Option<bool>,
    #[serde_as(as = "DefaultOnError")]
    stop_reason: String,
    #[serde_as(as = "DefaultOnError")]
    system_message: String,
    #[serde_as(as = "DefaultOnError")]
    decision: String,
    #[serde_as(as = "DefaultOnError")]
    reason: String,
    #[serde_as(as = "DefaultOnError")]
    hook_specific_output: Specific,
    /// Where a script that has noticed another engine puts its context.
    #[serde_as(as = "DefaultOnError")]
    #[serde(alias = "additional_context")]
    additional_context: Option<String>,
}

#[serde_as]
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    #[serde_as(as = "DefaultOnError")]
    permission_decision: String,
    #[serde_as(as = "DefaultOnError")]
    permission_decision_reason: String,
    #[serde_as(as = "DefaultOnError")]
    additional_context: String,
    #[serde_as(as = "DefaultOnError")]
    updated_input: Option<Fields>,
}

/// The reply of `hook`, which has finished or has failed for the given reason.
pub(super) fn reply(hook: &TranslatedHook, outcome: Result<Finished, String>) -> Reply {
    let name = &hook.name;
    let notice = |message| Reply { message, ..Reply::default() };
    let mut reply = match outcome {
        Err(why) if hook.event == Hook::BEFORE_TOOL => Reply::deny(format!(
            "The hook `{name}` {why}. It guards this call, so the call is blocked."
        )),
        Err(why) => notice(format!("The hook `{name}` {why}")),
        Ok(Finished { code: 2, stderr, .. }) => Reply::deny(stderr.trim()),
        Ok(Finished { code, stdout, stderr }) => match serde_json::from_str(&stdout) {
            Ok(object @ serde_json::Value::Object(_)) => {
                printed_reply(&hook.event, Printed::deserialize(object).unwrap_or_default())
            }
            _ if code != 0 => notice(format!("The hook `{name}` failed: {}", stderr.trim())),
            _ if matches!(&*hook.event, "SessionStart" | "UserPromptSubmit") => {
                Reply { context: stdout.trim_end().to_owned(), ..Reply::default() }
            }
            _ => Reply::default(),
        },
    };
    // Some engines let a call through if they are given no reason.
    if reply.verdict > Some(Verdict::Allow) && reply.reason.is_empty() {
        reply.reason = format!("The hook `{name}` objects.");
    }
    for text in [&mut reply.reason, &mut reply.message] {
        text.truncate(floor_boundary(text, MAX_REASON_BYTES));
    }
    reply
}

fn printed_reply(event: &str, printed: Printed) -> Reply {
    let specific = printed.hook_specific_output;
    let mut reply = Reply {
        verdict: match printed.decision.as_str() {
            "block" | "deny" => Some(Verdict::Deny),
            "approve" => Some(Verdict::Allow),
            _ => None,
        },
        reason: printed.reason,
        context: printed.additional_context.unwrap_or(specific.additional_context),
        message: printed.system_message,
        updated_input: None,
        stop_reason: (printed.goes_on == Some(false)).then_some(printed.stop_reason),
    };
    if event == Hook::BEFORE_TOOL {
        reply.add(Reply {
            verdict: Verdict::named(&specific.permission_decision),
            reason: specific.permission_decision_reason,
            updated_input: specific.updated_input,
            ..Reply::default()
        });
    }
    // Not every engine can be stopped, but each can be kept from this call or prompt, or be told.
    if let Some(reason) = reply.stop_reason.clone()
        && matches!(event, Hook::BEFORE_TOOL | "PostToolUse" | "UserPromptSubmit")
    {
        reply.add(Reply::deny(reason));
    }
    reply
}

impl Reply {
    /// Adds `other`. The stricter verdict wins, and texts add up.
    pub(super) fn add(&mut self, other: Self) {
        match other.verdict.cmp(&self.verdict) {
            Ordering::Greater => (self.verdict, self.reason) = (other.verdict, other.reason),
            Ordering::Equal => append(&mut self.reason, &other.reason),
            Ordering::Less => {}
        }
        append(&mut self.context, &other.context);
        append(&mut self.message, &other.message);
        self.updated_input = other.updated_input.or(self.updated_input.take());
        self.stop_reason = self.stop_reason.take().or(other.stop_reason);
    }
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}
