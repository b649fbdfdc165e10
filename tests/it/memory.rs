//! `memory`: the hand-written AGENTS.md.
