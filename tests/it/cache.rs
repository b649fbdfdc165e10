//! The cache of fetched commits: shared between processes, damaged, and cleared.

use std::thread;

use crate::support::{Folder, Node, Sandbox, pinned, publish};

/// A place that was built from the org's one commit, which is now in the cache.
fn built(sandbox: &Sandbox) -> Folder<'_> {
    publish(&sandbox.repository("org"), "Pinned rules.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    place
}

fn files(folder: &Folder<'_>) -> Vec<(String, Vec<u8>)> {
    let file = |(path, node)| match node {
        Node::File(bytes, _) => Some((path, bytes)),
        _ => None,
    };
    folder.tree().into_iter().filter_map(file).collect()
}

/// The path and the bytes of the one file in `cache`.
#[track_caller]
fn snapshot(cache: &Folder<'_>) -> (String, Vec<u8>) {
    let [snapshot] = files(cache).try_into().expect("the cache holds one file");
    snapshot
}

#[test]
fn parallel_builds_share_one_cache_and_fetch_each_commit_once() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let tags = ["v1", "v2"];
    for tag in tags {
        publish(&org, &format!("Rules of {tag}."));
        org.git(&["tag", tag]);
    }
    let places: Vec<_> =
        (0..16).map(|index| (sandbox.folder(&format!("place-{index}")), tags[index % 2])).collect();

    thread::scope(|scope| {
        for (place, tag) in &places {
            scope.spawn(move || {
                let trace = place.write(".agent/manifest.yaml", pinned(tag)).path.join("trace");
                place.run_with("build", &[("GIT_TRACE", trace.to_str().unwrap())]).exits(0);
            });
        }
    });

    for (place, tag) in &places {
        assert!(place.read("CLAUDE.md").ends_with(&format!("\nRules of {tag}.\n")));
    }
    let traces: String = places.iter().map(|(place, _)| place.read("trace")).collect();
    assert_eq!(traces.matches("built-in: git fetch ").count(), 2);
    assert_eq!(files(&sandbox.folder("cache")).len(), 2);
}

#[test]
fn of_parallel_builds_of_one_place_one_writes_and_the_rest_find_it_done() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Org rule.");
    let [place, alone] = ["place", "alone"].map(|name| sandbox.folder(name));
    for folder in [&place, &alone] {
        folder.write(".agent/manifest.yaml", pinned("main")).skill(".agent/skills/a", "Do it.");
        folder.write(".agent/mcp/a.yaml", "command: a").write(".mcp.json", "{\"mine\": 1}");
    }

    let runs = thread::scope(|scope| {
        let builds = [(); 16].map(|()| scope.spawn(|| place.build()));
        builds.map(|build| build.join().unwrap())
    });

    assert_eq!(runs.iter().filter(|run| run.stdout.contains("created")).count(), 1);
    alone.build();
    assert_eq!(place.tree(), alone.tree());
}

#[test]
fn a_truncated_snapshot_is_fetched_again() {
    let sandbox = Sandbox::new();
    let (place, cache) = (built(&sandbox), sandbox.folder("cache"));
    let (path, whole) = snapshot(&cache);

    for length in [0, whole.len() / 2, whole.len() - 1] {
        cache.write(&path, &whole[..length]);
        place.run("check").exits(0);
        assert_eq!(snapshot(&cache).1, whole);
    }
}

#[test]
fn damaged_content_is_never_compiled_and_clearing_the_cache_mends_it() {
    let sandbox = Sandbox::new();
    let (place, cache) = (built(&sandbox), sandbox.folder("cache"));
    let (path, mut bytes) = snapshot(&cache);
    let document = memchr::memmem::find(&bytes, b"Pinned rules.").unwrap();
    bytes[document] = b'T';
    cache.write(&path, bytes);

    place.refuses("build").says("damaged").says("agent-ctx cache clear");

    place.run("cache clear").exits(0);
    place.run("check").exits(0);
}

#[test]
fn clearing_removes_the_fetched_commits_and_counts_them() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    for removed in [1, 0] {
        let report = place.run("cache clear --format json").exits(0).json();
        assert_eq!(report["ok"], true);
        assert_eq!(report["removed"], removed);
        assert_eq!(sandbox.folder("cache").tree(), [].into());
    }
}

#[test]
fn clearing_leaves_foreign_files_at_every_depth() {
    let sandbox = Sandbox::new();
    let (place, cache) = (built(&sandbox), sandbox.folder("cache"));
    let (ours, _) = snapshot(&cache);
    cache.write("notes.txt", "Mine.").write("other-tool/data.snapshot", "Mine.");
    for (slash, _) in ours.match_indices('/') {
        cache.write(&format!("{}/notes.txt", &ours[..slash]), "Mine.");
    }
    let mut expected = cache.tree();
    expected.remove(&ours);

    place.run("cache clear").exits(0);

    assert_eq!(cache.tree(), expected);
}

#[test]
fn the_flag_chooses_the_cache_over_the_variable() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Rules.");

    sandbox.place(&pinned("main")).run("build --cache-dir ../chosen").exits(0);

    assert_eq!(files(&sandbox.folder("chosen")).len(), 1);
    assert_eq!(files(&sandbox.folder("cache")), []);
}

#[test]
fn a_cache_that_cannot_be_written_stops_the_build() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Rules.");
    sandbox.folder("").write("cache", "A file, where the folder goes.");

    sandbox.place(&pinned("main")).refuses("build").says("error[cache]").says("--cache-dir");
}

#[cfg(unix)]
#[test]
fn a_fetched_commit_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    built(&sandbox);
    let cache = sandbox.folder("cache");
    let (snapshot, _) = files(&cache).into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    let folder = cache.path.join(snapshot).parent().unwrap().metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o077, 0);
}
