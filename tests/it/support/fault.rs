//! Runs that are killed, paused, or find the disk full at one of their writes, by the preloaded `kill_at.c`.

use std::{
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, ChildStderr, Command, Stdio},
    sync::LazyLock,
};

use super::{BINARY, Folder, Run};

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

    /// Runs a command for which `folder` is another file system, and kills it at write number `point`.
    pub fn run_with_mount(&self, folder: &str, point: usize, arguments: &str) -> Run {
        let (mount, point) = (self.path.join(folder), point.to_string());
        let variables = [
            ("LD_PRELOAD", LIBRARY.to_str().unwrap()),
            ("MOUNT", mount.to_str().unwrap()),
            ("KILL_AT", &point),
        ];
        self.run_with(arguments, &variables)
    }

    /// Runs a command, and `meanwhile` while it is paused at write number `point`. Returns `None` if
    /// it did not come that far.
    pub fn run_paused(
        &self,
        point: usize,
        arguments: &str,
        meanwhile: impl FnOnce(),
    ) -> Option<Run> {
        let mut running = self.start(point, arguments);
        let is_paused = running.reaches("(paused)");
        if is_paused {
            meanwhile();
        }
        let run = running.finish();
        is_paused.then_some(run)
    }

    /// Runs `second` as far as it can go while `first` is paused at write number `point`, and then
    /// lets both finish.
    pub fn race(&self, point: usize, first: &str, second: &str) -> Option<[Run; 2]> {
        let mut rival = None;
        let first = self.run_paused(point, first, || {
            rival.insert(self.start(0, second)).reaches("(waiting)");
        })?;
        Some([first, rival?.finish()])
    }

    fn start(&self, pause_at: usize, arguments: &str) -> Running {
        let mut command = self.command(BINARY);
        command.args(arguments.split_whitespace());
        command.env("LD_PRELOAD", &*LIBRARY).env("PAUSE_AT", pause_at.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let errors = BufReader::new(child.stderr.take().unwrap());
        Running { child, errors, stderr: String::new() }
    }
}

struct Running {
    child: Child,
    errors: BufReader<ChildStderr>,
    /// What has been read of `errors`.
    stderr: String,
}

impl Running {
    /// Waits until the process prints `notice` or ends. Returns whether it printed it.
    fn reaches(&mut self, notice: &str) -> bool {
        while !self.stderr.contains(notice) {
            if self.errors.read_line(&mut self.stderr).unwrap() == 0 {
                return false;
            }
        }
        true
    }

    fn finish(mut self) -> Run {
        let output = self.child.wait_with_output().unwrap();
        self.errors.read_to_string(&mut self.stderr).unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        Run { code: output.status.code(), stdout, stderr: self.stderr }
    }
}
