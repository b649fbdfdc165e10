//! `route` at the terminal.

use serde_json::json;

use super::{ids, route};
use crate::support::{Folder, Sandbox};

fn place(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.place("");
    place
        .shelve("money", "paths: [src/pay/**]\ntype: constraint", "# Money\n\nCount in cents.")
        .shelve("guide", "paths: [src/**]\ntitle: Guide", &"x".repeat(5000))
        .shelve("secret", "paths: [src/**]\nclassification: restricted", "Text.");
    place
}

#[test]
fn markdown_has_the_texts_the_pointers_the_reasons_and_what_was_left_out() {
    let sandbox = Sandbox::new();
    place(&sandbox)
        .run("route src/pay/a.rs web/b.ts --explain")
        .exits(0)
        .prints("## Money (`money`, constraint)\n\n# Money\n\nCount in cents.\n")
        .prints("## Guide (`guide`, guideline)\n\nRead `.agent/library/guide.md` (5000 bytes).\n")
        .prints("## Why\n\n- path `src/pay/**` -> `money`")
        .prints("## Warnings\n\n- no route covers 1 file: `web/b.ts`\n")
        .prints("## Notices\n\n- this reader's knowledge has left out 1 document")
        .omits("secret");
}

#[test]
fn json_is_the_result_of_compile_context_and_a_server_finds_its_audit() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let printed = route(&place, "src/pay/a.rs --plan cents");
    let mut server = place.serve("");

    let request = json!({ "target_files": ["src/pay/a.rs"], "plan": "cents" });
    let audit = server.call("get_compile_audit", json!({ "compile_id": printed["compile_id"] }));
    assert_eq!(audit["request"], request);
    let mut answer = server.call("compile_context", request);
    answer["compile_id"] = printed["compile_id"].clone();
    assert_eq!(answer, printed);
}

#[test]
fn a_file_is_named_from_the_working_directory_or_else_from_the_place() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);

    assert_eq!(ids(&route(&sandbox.folder("place/src"), "pay/a.rs")), ["money", "guide"]);
    for file in ["src/pay/a.rs", "../place/src/pay/a.rs"] {
        let answer = route(&sandbox.folder("elsewhere"), &format!("--place ../place {file}"));
        assert_eq!(ids(&answer), ["money", "guide"]);
    }
    place.refuses("route ../a.rs").says("is not a path inside the place");
}

#[test]
fn context_is_served_where_nothing_can_be_recorded() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    sandbox.folder("state").write("places", "A file where a folder should be.");

    let run = place.run("route src/pay/a.rs").exits(0);
    run.prints("Count in cents.").prints("this compile is not in the audit");
}
