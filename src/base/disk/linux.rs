//! How [`Folder`](super::Folder) reads a file on Linux.
//!
//! `openat2` refuses a link anywhere in the path, so nothing can swap a link in between a check and
//! the read. This module handles only a regular or missing file. After any other error, and on an
//! old kernel, the caller falls back to the portable code.

use std::{os::fd::OwnedFd, path::Path};

use rustix::{
    buffer::spare_capacity,
    fs::{FileType, Mode, OFlags, ResolveFlags},
    io::Errno,
};

use super::{Blob, Found, MAX_FILE_BYTES};

#[derive(Debug)]
pub(super) struct Handle(OwnedFd);

impl Handle {
    pub fn open(path: &Path) -> Option<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(Self)
    }

    fn open_below(&self, path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
        let path = if path.is_empty() { "." } else { path };
        let flags = flags | OFlags::RDONLY | OFlags::CLOEXEC;
        rustix::fs::openat2(&self.0, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }

    pub fn read(&self, path: &str) -> Option<Found> {
        // Without `NONBLOCK`, opening a named pipe would wait for a writer.
        let file = match self.open_below(path, OFlags::NONBLOCK) {
            Err(Errno::NOENT) => return Some(Found::Missing),
            opened => opened.ok()?,
        };
        let stat = rustix::fs::fstat(&file).ok()?;
        let size = u64::try_from(stat.st_size).ok().filter(|&size| size <= MAX_FILE_BYTES)?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
            return None;
        }
        // Asking for one byte more than the size shows the end of the file without a second read.
        let size = usize::try_from(size).ok()?;
        let mut bytes = Vec::with_capacity(size + 1);
        let read = rustix::io::read(&file, spare_capacity(&mut bytes)).ok()?;
        let executable = Some(stat.st_mode & 0o100 != 0);
        (read == size).then_some(Found::File(Blob { bytes, executable }))
    }
}
