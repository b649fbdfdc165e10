//! The two open standards and nothing else: `AGENTS.md` and Agent Skills.

use crate::emit::engine::{Context, Engine, Imports, Profile, Skills};

static PROFILE: Profile = Profile {
    name: "agents",
    title: "Plain AGENTS.md",
    is_default: false,
    context: Context::new("AGENTS.md", Imports::None),
    skills: Skills::COMMON,
    folders: &[],
    shared: &[],
    borrows: &[],
    approvals: &[],
    envelope: None,
    emulated: &[],
    probed: None,
};

pub(super) struct Agents;

impl Engine for Agents {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }
}
