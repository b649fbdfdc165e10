//! Builds and runs git commands. No other module starts a process.

use std::{
    env,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use indexmap::IndexSet;

use super::Error;
use crate::{base::settings::Settings, layers::manifest::Remote};

/// The variables that tie git to one repository. A git hook inherits them, and they override `-C`.
///
/// `GIT_CONFIG_COUNT` and `GIT_CONFIG_PARAMETERS` stay: they carry the user's credential and
/// `insteadOf` settings.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// How long a transfer runs before its progress is shown.
const QUIET: Duration = Duration::from_millis(500);
/// How long a transfer may run at all.
const LONGEST: Duration = Duration::from_secs(30 * 60);

/// A git command that keeps the environment, so that in a hook it sees the commit under way.
pub(super) fn inherited() -> Command {
    let mut git = Command::new("git");
    git.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    git
}

/// A git command that is not tied to the repository in which agent-ctx was started.
pub(super) fn detached() -> Command {
    let mut git = inherited();
    for variable in REPOSITORY_VARIABLES {
        git.env_remove(variable);
    }
    // A global `core.hooksPath` would fire in our repositories too.
    git.args(["-c", "core.hooksPath=/dev/null"]);
    git
}

/// A git command for the bare repository `git_dir`, which starts no background maintenance.
pub(super) fn bare(git_dir: &Path) -> Command {
    let mut git = detached();
    git.arg("--git-dir").arg(git_dir);
    git.args(["--no-replace-objects", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    git
}

/// Like [`bare`], for a command that talks to a remote. It also gets the person's settings that
/// depend on the repository in which they work.
pub(super) fn for_remote(git_dir: &Path, settings: &Settings) -> Command {
    let mut git = bare(git_dir);
    for file in settings.git_place.iter().flat_map(|place| conditional_settings(place)) {
        git.arg("-c").arg(format!("include.path={file}"));
    }
    git
}

/// The files that git includes in `place` and not elsewhere. Only the names of keys are read.
fn conditional_settings(place: &Path) -> IndexSet<String> {
    let list = |git: &mut Command| {
        git.args(["config", "--list", "--name-only", "--show-scope", "--show-origin", "-z"]);
        String::from_utf8_lossy(&run(git).unwrap_or_default()).into_owned()
    };
    let files = |listing: &str| {
        let fields: Vec<_> = listing.split('\0').collect();
        let personal = fields.chunks_exact(3).filter(|it| matches!(it[0], "global" | "system"));
        personal
            .filter_map(|it| Some(it[1].strip_prefix("file:")?.to_owned()))
            .collect::<IndexSet<_>>()
    };
    let here = list(detached().arg("-C").arg(place));
    if !here.contains("\0includeif.") {
        return IndexSet::new();
    }
    &files(&here) - &files(&list(&mut bare(Path::new("/dev/null"))))
}

/// Gives `git` its standard input from a file, so that neither side can block the other.
pub(super) fn feed(git: &mut Command, input: &[u8]) -> Result<(), Error> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        Ok(file)
    };
    git.stdin(write().map_err(not_started)?);
    Ok(())
}

#[expect(clippy::needless_pass_by_value, reason = "it is the argument of `map_err`")]
pub(super) fn not_started(error: io::Error) -> Error {
    Error::Spawn(error.to_string())
}

/// Runs a command that stays on this machine, and returns its standard output.
pub(super) fn run(git: &mut Command) -> Result<Vec<u8>, Error> {
    let output = git.output().map_err(not_started)?;
    if output.status.success() { Ok(output.stdout) } else { Err(failure(&output.stderr)) }
}

/// Runs a command that talks to `remote`, and stops it once it has been silent for too long.
pub(super) fn transfer(
    git: &mut Command,
    settings: &Settings,
    remote: &Remote,
) -> Result<Vec<u8>, Error> {
    if env::var_os("GIT_ALLOW_PROTOCOL").is_none() {
        git.env("GIT_ALLOW_PROTOCOL", remote.protocols());
    }
    if !settings.interactive {
        forbid_prompts(git);
    }
    let mut child =
        git.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(not_started)?;

    let (sender, chunks) = mpsc::channel();
    forward(child.stdout.take(), sender.clone(), Chunk::Output);
    forward(child.stderr.take(), sender, Chunk::Message);

    let (mut output, mut messages) = (Vec::new(), Vec::new());
    let started = Instant::now();
    let mut last_output = started;
    loop {
        match chunks.recv_timeout(QUIET / 5) {
            Ok(chunk) => {
                last_output = Instant::now();
                match chunk {
                    Chunk::Output(bytes) => output.extend(bytes),
                    Chunk::Message(bytes) => messages.extend(bytes),
                }
            }
            Err(RecvTimeoutError::Disconnected) => break,
            // An ssh master connection can hold the pipes open long after git has ended.
            Err(RecvTimeoutError::Timeout)
                if last_output.elapsed() > 4 * QUIET && matches!(child.try_wait(), Ok(Some(_))) =>
            {
                break;
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if last_output.elapsed() > settings.git_timeout() || started.elapsed() > LONGEST {
            stop(&mut child);
            return Err(Error::Stalled(settings.git_timeout().as_secs()));
        }
        if started.elapsed() > QUIET {
            let recent = String::from_utf8_lossy(&messages[messages.len().saturating_sub(200)..]);
            let meter = recent.rsplit(['\r', '\n']).find(|line| line.contains('%'));
            settings.announce(&format!("fetching {remote}  {}", meter.unwrap_or_default().trim()));
        }
    }
    let status = child.wait().map_err(not_started)?;
    if status.success() { Ok(output) } else { Err(failure(&messages)) }
}

/// Makes any interactive prompt fail at once. Stored credentials and `GIT_ASKPASS` still work.
fn forbid_prompts(git: &mut Command) {
    git.env("GCM_INTERACTIVE", "never").env("SSH_ASKPASS_REQUIRE", "force");
    if env::var_os("SSH_ASKPASS").is_none() {
        git.env("SSH_ASKPASS", "false");
    }
    // In a group of its own, git can be stopped together with the helpers that it starts.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(git, 0);
}

enum Chunk {
    Output(Vec<u8>),
    Message(Vec<u8>),
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    sender: mpsc::Sender<Chunk>,
    wrap: fn(Vec<u8>) -> Chunk,
) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(read @ 1..) = pipe.read(&mut buffer) {
            if sender.send(wrap(buffer[..read].to_vec())).is_err() {
                break;
            }
        }
    });
}

/// Kills git and its helpers. Failures are ignored: they mean that the process has already exited,
/// or does not lead a process group.
fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// The error for a failed git command: its stderr, without progress meters and general advice.
fn failure(stderr: &[u8]) -> Error {
    let stderr = String::from_utf8_lossy(stderr);
    let lines =
        stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains('\r'));
    let lines = lines.take_while(|line| !line.starts_with("Please make sure you have")).take(8);
    let lines: Vec<_> = lines.map(|line| line.trim_start_matches("fatal: ")).collect();
    Error::Failed(lines.join("; "))
}
