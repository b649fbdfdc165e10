//! SHA-256, under the newline rule of [`with_lf`].

use std::{fmt, str::FromStr};

use sha2::{Digest as _, Sha256};

use super::with_lf;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    /// The digest of a file's content, in which CRLF counts as LF if it is text.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::exact(&with_lf(bytes.as_ref()))
    }

    /// The digest of exactly these bytes, with no newline conversion.
    pub fn exact(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Finds the leading lines of `bytes` that have this digest, with or without their last
    /// newline, and returns their length in bytes.
    pub fn prefix_of(self, bytes: &[u8]) -> Option<usize> {
        let (mut hasher, mut length) = (Sha256::new(), 0);
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let mut pieces = lines.flat_map(|line| <[_; 2]>::from(line.split_at(line.len() - 1)));
        pieces.find_map(|piece| {
            hasher.update(piece);
            length += piece.len();
            (Self(hasher.clone().finalize().into()) == self).then_some(length)
        })
    }

    /// The first twelve hex digits, for names and headers.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Self)
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Hashes a sequence of fields. Each is length-prefixed, so `["ab", "c"]` and `["a", "bc"]` differ.
#[derive(Default)]
pub(crate) struct Hasher(Sha256);

impl Hasher {
    pub fn field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}
