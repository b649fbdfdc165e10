//! The top-level modules depend on each other in one direction.

use std::{fs, path::Path};

use regex::Regex;

/// From the bottom up. A module may use only those before it.
const MODULES: [&str; 10] =
    ["base", "model", "engines", "layers", "select", "records", "build", "serve", "upkeep", "cli"];

/// The first name after each `crate::` in `code`, also within `use crate::{a::b, c}`.
fn imports(code: &str) -> Vec<String> {
    let code = Regex::new("//.*").unwrap().replace_all(code, "");
    let token = Regex::new(r"[{},]|\w+").unwrap();
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut depth, mut is_first) = (0, true);
        for token in token.find_iter(path).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => is_first = depth == 1,
                name if is_first => {
                    names.push(name.to_owned());
                    is_first = false;
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

#[test]
fn a_module_uses_only_those_below_it() {
    assert_eq!(
        imports("use crate::{a::{b, c}, d}; crate::e::f(g, h) // crate::i"),
        ["a", "d", "e"]
    );

    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    for entry in ignore::Walk::new(&src).map(Result::unwrap) {
        let path = entry.path().strip_prefix(&src).unwrap();
        let top = path.iter().next().and_then(|top| top.to_str()).unwrap_or_default();
        if !entry.path().is_file() || ["lib.rs", "main.rs", "fuzz", "testing.rs"].contains(&top) {
            continue;
        }
        let height = MODULES.iter().position(|module| *module == top).expect("a listed module");
        for name in imports(&fs::read_to_string(entry.path()).unwrap()) {
            // A name that `lib.rs` re-exports would hide its module, and fails here too.
            if name != "testing" && !MODULES[..=height].contains(&name.as_str()) {
                upward.push(format!("{} uses crate::{name}", path.display()));
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}
