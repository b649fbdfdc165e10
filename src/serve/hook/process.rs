//! Runs the command of one hook.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use crate::{
    engines::{PROJECT_VARIABLE, placeholders::ROOT_VARIABLE},
    model::TranslatedHook,
};

/// How much of each stream is read. The hook may print more.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `hook` at the top of the place. The error says why it has no verdict, as in "timed out".
///
/// Its streams are files, so neither a large output nor a child that it leaves behind can stall it.
pub(super) fn run(hook: &TranslatedHook, root: &Path, input: &str) -> Result<Finished, String> {
    let cannot_start = |error: io::Error| format!("cannot start: {error}");
    let (mut child, streams) = start(hook, root, input).map_err(cannot_start)?;
    let timeout = Duration::from_secs(hook.timeout.into());
    let status = wait(&mut child, timeout).map_err(cannot_start)?;
    let status = status.ok_or_else(|| format!("timed out after {} s", hook.timeout))?;
    let [stdout, stderr] = streams.map(|stream| read(stream).unwrap_or_default());
    match status.code() {
        // The shell's codes for a program that is not executable, and one that is not found.
        Some(126 | 127) => Err(format!("cannot start: {}", stderr.trim())),
        Some(code) => Ok(Finished { code, stdout, stderr }),
        None => Err("was killed".to_owned()),
    }
}

fn start(hook: &TranslatedHook, root: &Path, input: &str) -> io::Result<(Child, [File; 2])> {
    let mut stdin = tempfile::tempfile()?;
    writeln!(stdin, "{input}")?;
    stdin.rewind()?;
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);

    let mut shell = Command::new("sh");
    shell.args(["-c", "--", &hook.command]).current_dir(root);
    shell.env(PROJECT_VARIABLE, root).env(ROOT_VARIABLE, root);
    shell.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut shell, 0);
    Ok((shell.spawn()?, [stdout, stderr]))
}

/// The status of `child`. After `timeout` it is `None`, and the child and its own children are killed.
fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(200), LONGEST_PAUSE));
    }
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    child.kill()?;
    child.wait().map(|_| None)
}

fn read(mut stream: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    stream.rewind()?;
    stream.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
