//! Git's history as the evidence that a name is stale, and `lint --fix`.

use serde_json::json;

use super::{NONE, findings, project};
use crate::support::{Folder, Sandbox};

const CODE: &str = "export function chargeCard() {\n  return 1;\n}\nexport const a = 2;\n";

/// A repository that has committed `context` together with what it names.
fn committed<'a>(sandbox: &'a Sandbox, context: &str) -> Folder<'a> {
    let package = r#"{"scripts": {"seed": "", "test": ""}}"#;
    let files = [("billing/pay.ts", CODE), ("package.json", package), ("AGENTS.md", context)];
    let folder = project(sandbox, &files);
    folder.commit();
    assert_eq!(findings(&folder), NONE);
    folder
}

#[test]
fn a_name_that_has_gone_is_stale_whatever_the_sentence_says() {
    for (code, context) in [
        ("dead-path", "Never edit `billing/pay.ts`."),
        ("dead-path", "Put new code in `billing/`."),
        ("dead-path", "Start at pay.ts, and read on."),
        ("dead-path", "```sh\nnode billing/pay.ts --help\n```"),
        ("dead-path", "```\nshop/\n├── billing/\n│   └── pay.ts\n└── docs/\n```"),
        ("dead-symbol", "Never call `chargeCard()` twice."),
        ("unknown-command", "Do not run `yarn seed` in production."),
    ] {
        let sandbox = Sandbox::new();
        let folder = committed(&sandbox, context);
        folder.remove("billing").write("package.json", r#"{"scripts": {"test": ""}}"#).commit();
        let found = findings(&folder);
        assert!(found.len() == 1 && found[0].starts_with(code), "{context}: {found:?}");
    }
}

#[test]
fn a_name_that_never_existed_or_that_records_the_past_is_not() {
    let sandbox = Sandbox::new();
    let context = "Create `billing/tax.ts` with `addTax()`. Import from `@acme/billing`.\n\n\
                   ## Changelog\n\n- Added `billing/pay.ts`.\n";
    let folder = committed(&sandbox, context);
    folder.remove("billing").commit();
    folder.append("AGENTS.md", "\n## Now\n\nWe removed `billing/pay.ts`.\n").commit();
    assert_eq!(findings(&folder), NONE);
}

#[test]
fn a_line_is_judged_by_its_own_commit_although_the_file_came_and_went_around_it() {
    let sandbox = Sandbox::new();
    let folder = committed(&sandbox, "Never call `chargeCard()`, or edit `billing/pay.ts`.\n");
    folder.remove("billing").commit();
    folder.append("AGENTS.md", "\nCreate `billing/tax.ts` with `addTax()`.\n").commit();
    folder.write("billing/tax.ts", "export function addTax() {}\n");
    folder.write("billing/pay.ts", "export function refundCard() {}\n").commit();
    folder.append("AGENTS.md", "\nNever call `refundCard()` twice.\n").commit();
    folder.remove("billing").commit();
    let mut found = findings(&folder);
    found.sort();
    let stale = ["dead-path AGENTS.md:1", "dead-symbol AGENTS.md:1", "dead-symbol AGENTS.md:5"];
    assert_eq!(found, stale);
}

#[test]
fn a_script_that_has_left_its_package_is_stale_unless_the_page_names_its_new_one() {
    let sandbox = Sandbox::new();
    let folder = committed(&sandbox, "Run `npm run seed`.\n");
    folder.write("tools/db/package.json", folder.read("package.json")).write("package.json", "{}");
    folder.commit();
    assert_eq!(findings(&folder), ["unknown-command AGENTS.md:1"]);
    folder.append("AGENTS.md", "\nCommands run in `tools/db`.\n");
    assert_eq!(findings(&folder), NONE);
}

#[test]
fn fix_follows_the_renames_that_are_certain_and_keeps_every_other_byte() {
    let sandbox = Sandbox::new();
    let text = |folder: &str, file: &str| {
        format!("\u{feff}Voilà `{folder}/{file}`, in `{folder}/`.\r\n\r\nSee `docs/guide.md`.\r\n")
    };
    let folder = committed(&sandbox, &text("billing", "pay.ts"));
    folder.git(&["mv", "billing", "money"]);
    folder.commit();
    folder.git(&["mv", "money", "payments"]);
    folder.remove("docs/guide.md").write("docs/other.md", "").commit();

    let before = folder.tree();
    folder.run("lint").prints("did you mean `payments/pay.ts`?");
    assert_eq!(folder.tree(), before);
    let report = folder.run("lint --fix --format json").json();
    let fix =
        json!({"file": "AGENTS.md", "line": 1, "old": "billing/pay.ts", "new": "payments/pay.ts"});
    assert_eq!(report["places"][0]["fixed"][0], fix);
    assert_eq!(folder.read("AGENTS.md"), text("payments", "pay.ts"));
    folder.commit();
    folder.git(&["mv", "payments/pay.ts", "payments/charge.ts"]);
    folder.commit();
    folder.run("lint --fix").prints("payments/pay.ts -> payments/charge.ts");
    assert_eq!(folder.read("AGENTS.md"), text("payments", "charge.ts"));
    assert_eq!(findings(&folder), ["dead-path AGENTS.md:3"]);
}

#[test]
fn fix_follows_many_renames_in_many_folders() {
    let sandbox = Sandbox::new();
    let path = |number: usize, stem: &str| match number % 3 {
        0 => format!("tool{number}/{stem}.ts"),
        1 => format!("src/part{number}/{stem}.ts"),
        _ => format!("src/deep/part{number}/{stem}.ts"),
    };
    let text =
        |stem| (0..12).map(|it| format!("- See `{}`.\n", path(it, stem))).collect::<Vec<_>>();
    let folder = project(&sandbox, &[("AGENTS.md", &text("old").concat())]);
    for number in 0..12 {
        folder.write(&path(number, "old"), format!("export const value = {number};\n"));
    }
    folder.commit();
    for number in 0..12 {
        folder.git(&["mv", &path(number, "old"), &path(number, "new")]);
        folder.commit();
    }
    folder.run("lint --fix");
    assert_eq!(folder.read("AGENTS.md"), text("new").concat());
}

#[test]
fn a_shallow_clone_keeps_the_plain_rules_and_says_so() {
    let sandbox = Sandbox::new();
    let folder = committed(&sandbox, "Never call `chargeCard()`.\n");
    folder.remove("billing").append("AGENTS.md", "\nSee `src/old.rs`.\n").commit();
    folder.run("lint").omits("no-history");
    folder.git(&["clone", "--quiet", "--no-local", "--depth=1", ".", "../shallow"]);

    let shallow = sandbox.folder("shallow");
    assert_eq!(findings(&shallow), ["dead-path AGENTS.md:3"]);
    shallow.run("lint --strict --allow dead-path").exits(0).says("fetch-depth: 0");
}

#[test]
fn fix_leaves_what_may_mean_something_else() {
    let sandbox = Sandbox::new();
    let folder = committed(&sandbox, "Users have a `pay.ts`.\n\nEdit `billing/pay.ts`.\n");
    folder.git(&["mv", "billing/pay.ts", "billing/charge.ts"]);
    folder.commit();
    let reworded = "Users have a `pay.ts`.\n\nThe name `billing/pay.ts` breaks the build.\n";
    folder.write("AGENTS.md", reworded).commit();
    folder.run("lint --fix").prints("git takes that for its new name");
    assert_eq!(folder.read("AGENTS.md"), reworded);
}

#[test]
fn a_branch_is_no_path_and_an_instruction_about_the_changelog_is_no_entry() {
    let sandbox = Sandbox::new();
    let context = "Merge `origin/main`.\n\n## Changelog\n\nAlways run `notes.sh`.\n";
    let files = [("tests/refs/origin/main", "a"), ("notes.sh", "b"), ("AGENTS.md", context)];
    let folder = project(&sandbox, &files);
    folder.commit();
    folder.remove("tests").remove("notes.sh").commit();
    assert_eq!(findings(&folder), ["dead-path AGENTS.md:5"]);
}

#[test]
fn a_tracked_file_counts_although_an_ignore_rule_matches_it() {
    let sandbox = Sandbox::new();
    let folder = committed(&sandbox, "Call `chargeCard()`.\n");
    folder.write(".gitignore", "billing/\nAGENTS.md\n").append("billing/pay.ts", "\n").commit();
    assert_eq!(findings(&folder), NONE);
    folder.write("billing/pay.ts", "").commit();
    assert_eq!(findings(&folder), ["dead-symbol AGENTS.md:1"]);
}

#[test]
fn a_variable_of_another_program_is_not_the_repositorys_to_lose() {
    let sandbox = Sandbox::new();
    let code = "env('GIT_EDITOR');\nenv('CODEX_HOME');\nenv('SHOP_MODE');\n";
    let context = "CI sets `GIT_EDITOR` and `CODEX_HOME`.\n\nSet `SHOP_MODE`.\n";
    let folder = project(&sandbox, &[("run.ts", code), ("AGENTS.md", context)]);
    folder.commit();
    folder.write("run.ts", "").commit();
    assert_eq!(findings(&folder), ["dead-symbol AGENTS.md:3"]);
}

#[test]
fn the_entries_of_a_tree_lie_below_the_path_at_its_root() {
    let sandbox = Sandbox::new();
    let context = "```\napps/web/\n└── tsconfig.json\n```\n";
    let files = [("tsconfig.json", "1"), ("apps/web/tsconfig.json", "2"), ("AGENTS.md", context)];
    let folder = project(&sandbox, &files);
    folder.commit();
    folder.remove("apps/web/tsconfig.json").commit();
    assert_eq!(findings(&folder), ["dead-path AGENTS.md:3"]);
}
