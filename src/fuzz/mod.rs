//! The targets that `cargo fuzz` runs. This module is compiled only for fuzzing and for tests.
//!
//! Each target takes any bytes, and panics if agent-ctx panics or breaks an invariant.
//! `tests/fuzz/` has a folder of inputs for each target: the seeds, and as `found-*` every input
//! that has ever failed.

mod files;
mod hook;
mod text;

pub use files::files;
pub use hook::hook;
pub use text::text;

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// The saved inputs of one target. Prints each path, so that a panic shows which input failed.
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

    #[test]
    fn every_kept_input_of_a_hook_passes() {
        assert!(inputs("hook").map(|(_, bytes)| super::hook(&bytes)).count() > 0);
    }

    /// Seeds must succeed, because a seed that is rejected would leave the later stages unfuzzed.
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
