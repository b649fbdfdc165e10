//! Looks after the files that people write: `import` adopts them, `lint` checks them, and
//! `agents_md` keeps a hand-written `AGENTS.md` current.

pub(crate) mod agents_md;
pub(crate) mod import;
pub(crate) mod lint;
