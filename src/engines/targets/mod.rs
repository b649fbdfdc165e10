//! The registry of engines. No code outside this folder names one.

mod agents;
mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod packages;

pub(super) use claude::{FOLDER_VARIABLES, SESSION_VARIABLES};
pub(crate) use claude::{IMPORTER, PROJECT_VARIABLE, STATE_BASELINE, STATE_FILE, read_subagent};
pub(crate) use packages::{MARKETPLACE, PACKAGE_FORMATS, marketplace_entries};

use super::engine::Engine;

/// An engine that borrows files comes after those that write them, so that it can see which items
/// it already has.
pub(super) static REGISTRY: &[&dyn Engine] = &[
    &claude::Claude,
    &gemini::Gemini,
    &antigravity::Antigravity,
    &agents::Agents,
    &codex::Codex,
    &copilot::Copilot,
    &opencode::Opencode,
    &cursor::Cursor,
];
