//! The two open standards and nothing else: `AGENTS.md` and Agent Skills.

use crate::engines::{
    Input,
    engine::{COMMON_SKILLS, ContextSupport, Engine, Imports, Profile, SkillSupport},
};

static PROFILE: Profile = Profile {
    name: "agents",
    title: "Plain AGENTS.md",
    is_default: false,
    context: ContextSupport {
        loads_nested: false,
        ..ContextSupport::new("AGENTS.md", Imports::None)
    },
    skills: SkillSupport::COMMON,
    folders: &[],
    shared: &[],
    inputs: &[Input::context("AGENTS.md"), Input::skills(COMMON_SKILLS)],
    borrows: &[],
    approvals: &[],
    envelope: None,
    hooks: None,
    mcp_client: None,
    emulated: &[],
    probed: None,
};

pub(super) struct Agents;

impl Engine for Agents {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }
}
