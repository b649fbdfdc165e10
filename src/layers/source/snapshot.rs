//! One commit as one file: its blobs, then a JSON index of them, then the index's offset.
//!
//! A checkout would adapt names, links and modes to the file system that holds it. A snapshot keeps
//! them as git has them, appears in one rename, and verifies each blob when it is read.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use crate::base::{
    disk::{Blob, Kind},
    text::{digest::Digest, name},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

impl Mode {
    fn kind(self) -> Kind {
        match self {
            Self::File | Self::Executable => Kind::File,
            Self::Link => Kind::Link,
            Self::Submodule => Kind::Other,
        }
    }
}

/// The mode of a path, and its offset, length and short digest unless it was left out.
#[derive(Debug, Serialize, Deserialize)]
struct Record(Mode, Option<(u64, usize, String)>);

type Index = BTreeMap<String, Record>;

/// The size of the trailer, which holds the offset of the index and its digest.
const TRAILER: usize = 8 + 32;

#[derive(Debug)]
pub(super) struct Snapshot {
    file: Mutex<File>,
    index: Index,
}

impl Snapshot {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let end = file.metadata()?.len().checked_sub(TRAILER as u64).ok_or_else(damaged)?;
        let trailer = read_at(&mut file, end, TRAILER)?;
        let (offset, digest) = trailer.split_first_chunk().ok_or_else(damaged)?;
        let offset = u64::from_le_bytes(*offset);
        let length = end.checked_sub(offset).and_then(|length| usize::try_from(length).ok());
        let index = read_at(&mut file, offset, length.ok_or_else(damaged)?)?;
        if Digest::exact(&index).as_ref() != digest {
            return Err(damaged());
        }
        Ok(Self { file: Mutex::new(file), index: serde_json::from_slice(&index)? })
    }

    fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Record)> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.index
            .range(start..)
            .map_while(move |(path, record)| Some((name::below(path, folder)?, record)))
    }

    pub fn list(&self, folder: &str) -> Vec<(OsString, Kind)> {
        let mut entries: Vec<_> = self
            .below(folder)
            .map(|(path, Record(mode, _))| match path.split_once('/') {
                Some((child, _)) => (child, Kind::Folder),
                None => (path, mode.kind()),
            })
            .collect();
        entries.dedup();
        entries.into_iter().map(|(child, kind)| (child.into(), kind)).collect()
    }

    pub fn kind(&self, path: &str) -> Option<Kind> {
        match self.index.get(path) {
            Some(Record(mode, _)) => Some(mode.kind()),
            None => self.below(path).next().map(|_| Kind::Folder),
        }
    }

    pub fn read(&self, path: &str) -> io::Result<Blob> {
        let Record(mode, stored) = self.index.get(path).ok_or(io::ErrorKind::NotFound)?;
        let (offset, length, digest) = stored.as_ref().ok_or_else(crate::base::disk::too_large)?;
        let bytes = read_at(
            &mut self.file.lock().unwrap_or_else(PoisonError::into_inner),
            *offset,
            *length,
        )?;
        if Digest::exact(&bytes).short() != *digest {
            return Err(damaged());
        }
        Ok(Blob { bytes, executable: Some(*mode == Mode::Executable) })
    }
}

fn read_at(file: &mut File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "its cached copy is damaged")
}

/// Writes a snapshot, one file after another.
pub(super) struct Writer<W> {
    out: W,
    offset: u64,
    index: Index,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { out, offset: 0, index: Index::new() }
    }

    /// Adds a file. `bytes` is `None` for a file that is too large to keep, which is an error only
    /// if the file is read.
    pub fn add(&mut self, path: String, mode: Mode, bytes: Option<&[u8]>) -> io::Result<()> {
        let stored = bytes.map(|bytes| (self.offset, bytes.len(), Digest::exact(bytes).short()));
        let bytes = bytes.unwrap_or_default();
        self.out.write_all(bytes)?;
        self.offset += bytes.len() as u64;
        self.index.insert(path, Record(mode, stored));
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        let index = serde_json::to_vec(&self.index)?;
        self.out.write_all(&index)?;
        self.out.write_all(&self.offset.to_le_bytes())?;
        self.out.write_all(Digest::exact(&index).as_ref())?;
        self.out.flush()
    }
}
