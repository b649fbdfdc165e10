//! What `cargo fuzz` runs. It exists in that build and in the tests alone.
//!
//! Each function takes any bytes, and panics if agent-ctx does or if a promise is broken.
//! `tests/fuzz/` has a folder of inputs for each: seeds, and as `found-*` each that ever failed.

mod files;
mod text;

pub use files::files;
pub use text::text;

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// Prints each name, so that a panic shows which input it was.
    fn inputs(folder: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz").join(folder);
        fs::read_dir(folder).unwrap().map(Result::unwrap).map(|entry| {
            println!("{}", entry.path().display());
            (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
        })
    }

    #[test]
    fn every_kept_text_passes() {
        assert!(inputs("text").map(|(_, bytes)| super::text(&bytes)).count() > 0);
    }

    /// A seed that is refused would leave the later stages unfuzzed.
    #[test]
    fn every_kept_set_of_files_passes_and_every_seed_is_sound() {
        for (name, bytes) in inputs("files") {
            if name.starts_with("found-") {
                super::files(&bytes);
            } else {
                super::files::run(&bytes).unwrap_or_else(|error| panic!("{error}"));
            }
        }
    }
}
