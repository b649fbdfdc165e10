//! The registry of engines. No code outside this folder names one.

mod claude;
mod gemini;

use super::engine::Engine;

pub(super) static REGISTRY: &[&dyn Engine] = &[&claude::Claude, &gemini::Gemini];
