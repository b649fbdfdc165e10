//! Runs that are killed, or find the disk full, at one of their writes, by the preloaded `kill_at.c`.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::Folder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Kill,
    FullDisk,
    /// The disk is full for one write, so that whatever undoes the others can run.
    FailedWrite,
}

impl Fault {
    pub const ALL: [Self; 3] = [Self::Kill, Self::FullDisk, Self::FailedWrite];
}

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/kill_at.c");
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kill_at.so");
    // Another run of the tests may have the library loaded.
    let draft = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).args([draft.path(), &source]).arg("-ldl");
    assert!(cc.status().unwrap().success());
    draft.persist(&library).unwrap();
    library
});

impl Folder<'_> {
    /// Runs a command that meets `fault` at write number `point`. Returns whether it came that far.
    #[track_caller]
    pub fn meets(&self, fault: Fault, point: usize, arguments: &str) -> bool {
        let point = point.to_string();
        let mut variables = vec![("LD_PRELOAD", LIBRARY.to_str().unwrap())];
        variables.push((if fault == Fault::Kill { "KILL_AT" } else { "FULL_AT" }, &point));
        variables.extend((fault == Fault::FailedWrite).then_some(("FULL_FOR", "1")));
        let run = self.run_with(arguments, &variables);
        let has_met = run.code.is_none() || run.stderr.contains("(the disk is full)");
        if !has_met {
            run.exits(0);
        } else if fault != Fault::Kill && run.code != Some(0) {
            run.exits(2).says("hint:");
        }
        has_met
    }
}
