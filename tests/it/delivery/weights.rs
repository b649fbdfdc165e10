//! The budget moves reference before rules, and leaves pointers that can be followed.

use super::{filler, stored};
use crate::support::{Folder, Sandbox};

/// A built place whose one document is `text`.
#[track_caller]
fn fitted<'a>(sandbox: &'a Sandbox, text: &str, bytes: usize) -> (Folder<'a>, String) {
    let place = sandbox.place(&format!("budget: {{bytes: {bytes}, overflow: store}}\n"));
    place.write(".agent/a.md", text).build();
    let context = place.read("CLAUDE.md");
    assert!(context.len() <= bytes);
    (place, context)
}

fn lines(pattern: &str, count: usize) -> String {
    (0..count).map(|number| pattern.replace('%', &number.to_string()) + "\n").collect()
}

#[test]
fn reference_moves_before_rules_that_are_larger() {
    let rules = lines("- Never call service % from a request handler.", 40);
    for reference in [
        format!("```\n{}```\n", lines("├── module%/   # one part of the program", 30)),
        format!(
            "| Name | Port |\n| --- | --- |\n{}",
            lines("| the service with number % | 80 |", 40)
        ),
        format!("```ts\n{}```\n", lines("const value% = compute(first, second);", 35)),
        format!("You are a wizard.\n\n{}", filler("wise", 1300)),
    ] {
        let sandbox = Sandbox::new();
        let text = format!("# A\n\n## One\n\n{rules}\n## Two\n\n{reference}");
        let (place, context) = fitted(&sandbox, &text, 2900);
        assert!(context.contains(&rules), "{context}");
        assert_eq!(stored(&place), ["a.two"]);
    }
}

#[test]
fn the_rules_and_commands_of_a_moved_section_stay_under_its_pointer() {
    let sandbox = Sandbox::new();
    let kept = ["You MUST NOT edit a merged migration.", "Check it with `cargo test`."];
    let section = format!("## Data\n\n{}\n{}\n\n{}\n", filler("tables", 3000), kept[0], kept[1]);
    let (place, context) = fitted(&sandbox, &format!("# A\n\nHello.\n\n{section}"), 1200);
    assert!(kept.iter().all(|line| context.contains(line)), "{context}");
    assert_eq!(place.read(".agents/context/a.data.md"), section);
}

#[test]
fn a_section_that_says_to_read_it_first_stays() {
    let sandbox = Sandbox::new();
    let first = format!("## Setup\n\nRead this before anything else.\n\n{}", filler("first", 1500));
    let text = format!("# A\n\n{first}\n## Notes\n\n{}", filler("note", 1200));
    assert!(fitted(&sandbox, &text, 2500).1.contains(&first));
}

#[test]
fn a_document_is_split_at_any_depth_and_the_budget_is_used() {
    let sandbox = Sandbox::new();
    let part = |top: usize| {
        let leaves = (0..10).map(|it| format!("#### Leaf {top}.{it}\n\n{}\n", filler("text", 900)));
        format!("# Part {top}\n\n## Inner\n\n{}", leaves.collect::<String>())
    };
    let (_, context) = fitted(&sandbox, &[part(1), part(2)].concat(), 12_000);
    assert!(context.len() > 9000, "{}", context.len());
}

#[test]
fn a_pointer_names_the_subheadings_and_links_still_lead_somewhere() {
    let sandbox = Sandbox::new();
    let leaves = ["Fixtures", "Mocks", "Snapshots", "Clocks", "Ports", "Seeds"].map(|it| {
        format!("### {it}\n\nSee [this](docs/a.md) and [that][b].\n\n{}\n", filler("t", 400))
    });
    let text =
        format!("# A\n\n[b]: docs/b.md\n\n## Testing\n\n{}## End\n\nNever lie.\n", leaves.concat());
    let (place, context) = fitted(&sandbox, &text, 800);
    assert!(context.contains("when you work on Testing (Fixtures, Mocks"), "{context}");
    let moved = place.read(".agents/context/a.testing.md");
    assert!(moved.contains("(../../docs/a.md)") && moved.contains("../../docs/b.md"), "{moved}");
    assert!(place.read(".agents/context/_index.md").contains("a.testing.md"));
}

#[test]
fn explain_previews_a_budget_and_counts_the_rules_that_would_go() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(
        ".agent/a.md",
        format!("# A\n\n{}", lines("- Never call service % from here.", 100)),
    );
    place.build();
    let before = place.tree();
    let report = place.run("explain --budget 2000 --format json").exits(0).json();
    assert_eq!(place.tree(), before);

    let gone = report["places"][0]["on_demand"][0]["rule_lines"].as_u64().unwrap();
    place.write(super::MANIFEST, "budget: {bytes: 2000, overflow: store}").build();
    let kept = place.read("CLAUDE.md").matches("Never call").count() as u64;
    assert!(kept > 0 && gone == 100 - kept, "{gone} went, {kept} stayed");
}
