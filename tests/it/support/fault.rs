//! Runs that are killed, or find the disk full, at one of their writes, by the preloaded `kill_at.c`.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::{Folder, Run};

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
        self.run_into(fault, point, arguments).is_some()
    }

    /// The same, for the run itself. One that finds the disk full must say what to do, or cope.
    #[track_caller]
    pub fn run_into(&self, fault: Fault, point: usize, arguments: &str) -> Option<Run> {
        let point = point.to_string();
        let mut variables = vec![("LD_PRELOAD", LIBRARY.to_str().unwrap())];
        variables.push((if fault == Fault::Kill { "KILL_AT" } else { "FULL_AT" }, &point));
        variables.extend((fault == Fault::FailedWrite).then_some(("FULL_FOR", "1")));
        let run = self.run_with(arguments, &variables);
        match run.code {
            Some(_) if !run.stderr.contains("(the disk is full)") => {
                run.exits(0);
                None
            }
            Some(1..) => Some(run.exits(2).says("hint:")),
            _ => Some(run),
        }
    }
}
