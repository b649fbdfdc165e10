//! A lock on a folder, shared between processes and released when its holder dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

/// How long to wait for a lock before telling the user.
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);
/// How long to wait for a lock before giving up.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Holds the lock until it is dropped. It leaves no file in the folder.
#[derive(Debug)]
pub(crate) struct Guard {
    _handle: File,
}

impl Guard {
    /// Creates `folder` if necessary and locks it for writing. Retries if the previous holder of
    /// the lock removes the folder in between.
    pub fn create(folder: &Path, waiting: impl Fn()) -> io::Result<Self> {
        loop {
            std::fs::create_dir_all(folder)?;
            if let Some(guard) = super::if_exists(Self::acquire(folder, Access::Write, &waiting))? {
                return Ok(guard);
            }
        }
    }

    /// Locks `folder`, and calls `waiting` once if that takes a while.
    pub fn acquire(folder: &Path, access: Access, waiting: impl FnOnce()) -> io::Result<Self> {
        let started = Instant::now();
        let mut waiting = Some(waiting);
        loop {
            let handle = open(folder)?;
            let attempt = match access {
                Access::Read => handle.try_lock_shared(),
                Access::Write => handle.try_lock(),
            };
            match attempt {
                // A network file system may not support locks. Carry on without one: each write is
                // still an atomic rename.
                Err(TryLockError::Error(_)) => return Ok(Self { _handle: handle }),
                Ok(()) if is_same_folder(&handle, folder)? => {
                    return Ok(Self { _handle: handle });
                }
                Ok(()) | Err(TryLockError::WouldBlock) => {}
            }
            let waited = started.elapsed();
            if waited > TIMEOUT {
                let message = "another agent-ctx process has held the lock for half an hour";
                return Err(io::Error::new(io::ErrorKind::TimedOut, message));
            }
            if waited > ANNOUNCE_AFTER
                && let Some(waiting) = waiting.take()
            {
                waiting();
            }
            thread::sleep((waited / 8).clamp(Duration::from_millis(1), Duration::from_millis(100)));
        }
    }
}

#[cfg(unix)]
fn open(folder: &Path) -> io::Result<File> {
    // The trailing dot makes this fail unless the path is a folder. Opening a pipe would block.
    File::open(folder.join("."))
}

/// Whether `handle` still refers to `folder`, which may have been replaced since it was opened.
#[cfg(unix)]
fn is_same_folder(handle: &File, folder: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    let (held, current) = (handle.metadata()?, folder.metadata()?);
    Ok((held.dev(), held.ino()) == (current.dev(), current.ino()))
}

/// Windows cannot lock a folder, so an empty file in the temporary folder is locked instead.
#[cfg(not(unix))]
fn open(folder: &Path) -> io::Result<File> {
    let path = super::real_path(folder)?;
    let key = crate::base::text::digest::Digest::exact(path.as_os_str().as_encoded_bytes()).short();
    let stand_in = std::env::temp_dir().join(format!("agent-ctx-{key}.lock"));
    File::options().read(true).write(true).create(true).truncate(false).open(stand_in)
}

#[cfg(not(unix))]
fn is_same_folder(_: &File, folder: &Path) -> io::Result<bool> {
    Ok(folder.metadata()?.is_dir())
}
