//! Runs that are killed, or find the disk full, at one of their writes, by the preloaded `kill_at.c`.

use std::{path::Path, process::Command};

use super::Folder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Kill,
    FullDisk,
}

impl Fault {
    pub const ALL: [Self; 2] = [Self::Kill, Self::FullDisk];
}

impl Folder<'_> {
    /// Runs a command that meets `fault` at write number `point`. Returns whether it came that far.
    #[track_caller]
    pub fn meets(&self, fault: Fault, point: usize, arguments: &str) -> bool {
        let library = self.sandbox.root.join("kill_at.so");
        if !library.exists() {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/kill_at.c");
            let mut cc = Command::new("cc");
            cc.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl");
            assert!(cc.status().unwrap().success());
        }
        let variable = if fault == Fault::Kill { "KILL_AT" } else { "FULL_AT" };
        let variables = [("LD_PRELOAD", library.to_str().unwrap()), (variable, &point.to_string())];
        let run = self.run_with(arguments, &variables);
        let has_met = match fault {
            Fault::Kill => run.code.is_none(),
            Fault::FullDisk => run.stderr.contains("(the disk is full)"),
        };
        if has_met && fault == Fault::FullDisk && run.code != Some(0) {
            run.exits(2).says("hint:");
        } else if !has_met {
            run.exits(0);
        }
        has_met
    }
}
