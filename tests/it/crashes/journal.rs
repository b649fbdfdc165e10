//! A journal may have come with a clone, so it is untrusted input.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Folder, Sandbox};

const STAGING: &str = ".agent/.staging";
const TEXT: &str = "Shipped.\n";

/// A repository whose journal says that `.agent/a.md` is written, and that `path` is still to be.
fn with_journal<'a>(sandbox: &'a Sandbox, path: &str) -> Folder<'a> {
    let place = sandbox.repository("place");
    let entry =
        |path| json!({ "path": path, "old": null, "new": hex::encode(Sha256::digest(TEXT)) });
    let journal = json!({ "version": 1, "files": [entry(".agent/a.md"), entry(path)] });
    place.write(".agent/manifest.yaml", "").write(".agent/a.md", TEXT);
    place.write(&format!("{STAGING}/journal"), journal.to_string());
    place
}

fn write_draft(place: &Folder<'_>, path: &str) {
    place.write(&format!("{STAGING}/authored/{}", path.trim_start_matches('/')), TEXT);
}

#[test]
fn a_sound_one_is_finished_and_moves_only_the_files_that_it_lists() {
    let sandbox = Sandbox::new();
    let place = with_journal(&sandbox, "docs/b.md");
    write_draft(&place, "docs/b.md");
    write_draft(&place, "docs/unlisted.md");
    place.refuses("check");

    place.build();

    assert_eq!(place.read("docs/b.md"), TEXT);
    assert!(!place.exists("docs/unlisted.md") && !place.exists(STAGING));
}

#[test]
fn no_path_leads_out_of_the_place_or_into_git() {
    for path in
        ["../b", "<sandbox>/b", ".git/b", ".GIT/b", "sub/.git/b", "docs/../.git/b", "docs//b"]
    {
        let sandbox = Sandbox::new();
        let top = sandbox.folder("");
        let path = path.replace("<sandbox>/", top.path.to_str().unwrap());
        let place = with_journal(&sandbox, &path);
        write_draft(&place, &path);
        for command in ["build", "check", "memory update"] {
            place.refuses(command).says("journal").says("delete `.agent/.staging`");
        }
        assert!(!top.exists("b") && !place.exists(".git/b"), "{path}");
        place.remove(STAGING).build();
    }
}

#[test]
fn no_link_is_followed_or_moved_into_the_place() {
    for link in ["docs", ".agent/.staging/authored/docs", ".agent/.staging/authored/docs/b.md"] {
        let sandbox = Sandbox::new();
        let (place, outside) = (with_journal(&sandbox, "docs/b.md"), sandbox.folder("outside"));
        let mut target = outside.path.clone();
        if link == "docs" {
            write_draft(&place, "docs/b.md");
        } else {
            outside.write("b.md", TEXT);
            target.extend(link.ends_with("b.md").then_some("b.md"));
        }
        let before = outside.tree();

        place.link(link, target.to_str().unwrap()).build();

        assert!(outside.tree() == before && !place.exists("docs/b.md"), "{link}");
    }
}

#[test]
fn one_that_cannot_be_read_stops_every_command_and_says_what_to_do() {
    for journal in ["", "{", r#"{"version": 2, "files": []}"#] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(&format!("{STAGING}/journal"), journal);
        for command in ["build", "check"] {
            place.refuses(command).says("damaged, or is from a newer release");
        }
    }
}
