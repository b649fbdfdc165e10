//! Whatever the documents and the budget, no line of prose is out of an agent's reach.

use std::{collections::BTreeSet, fmt::Write};

use proptest::{prelude::*, sample::select};

use super::{MANIFEST, document};
use crate::{
    support::{Folder, LAYERED, Sandbox},
    testing::seeded,
};

const FOLDERS: &[&str] =
    &["org", "org/solutions/billing", "place/.agent", "place/.agent", "place/.agent/library"];
const FIELDS: &[&str] =
    &["title: T", "tags: [a]", "summary: when S", "type: constraint", "paths: [a/**]"];

/// `WORD` becomes a word that is nowhere else, and `FILL` some length.
const BLOCKS: &[&str] = &[
    "WORD FILL",
    "- WORD FILL\n- WORD FILL",
    "# WORD",
    "## WORD\nWORD FILL",
    "## Same\n\nWORD FILL",
    "### 规约\n\nWORD FILL",
    "\nWORD\n---",
    "## WORD\n<!-- agent-ctx:on-demand when WORD -->",
    "```\n# WORD\nWORD FILL\n```",
    "> ## WORD\n> WORD FILL\n",
];

#[derive(Debug, Clone)]
struct Page {
    folder: &'static str,
    fields: &'static str,
    blocks: Vec<(&'static str, usize)>,
    ends_in_a_fence: bool,
}

fn pages() -> impl Strategy<Value = Vec<Page>> {
    let blocks = prop::collection::vec((select(BLOCKS), 0..300_usize), 1..10);
    let page = (select(FOLDERS), select(FIELDS), blocks, prop::bool::weighted(0.1)).prop_map(
        |(folder, fields, blocks, ends_in_a_fence)| Page {
            folder,
            fields,
            blocks,
            ends_in_a_fence,
        },
    );
    prop::collection::vec(page, 1..9)
}

fn body(page: &Page, number: usize) -> String {
    let mut text = String::new();
    for (index, (block, length)) in page.blocks.iter().enumerate() {
        for (line, pattern) in block.split('\n').enumerate() {
            let word = format!("w{number}x{index}x{line}");
            let line = pattern.replace("WORD", &word).replace("FILL", &"é".repeat(length / 2 + 1));
            writeln!(text, "{line}").unwrap();
        }
    }
    if page.ends_in_a_fence {
        writeln!(text, "~~~\nopen{number}").unwrap();
    }
    text
}

/// Every line of the context file, and of each file that can be reached from it.
fn reachable(place: &Folder<'_>) -> BTreeSet<String> {
    let (mut lines, mut pending) = (BTreeSet::new(), vec!["CLAUDE.md".to_owned()]);
    while let Some(path) = pending.pop() {
        for line in place.read(&path).lines().filter(|&line| lines.insert(line.to_owned())) {
            let paths = line.split('`').filter(|span| span.starts_with(".agents/context/"));
            pending.extend(paths.map(str::to_owned));
        }
    }
    lines
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_line_is_in_the_context_file_or_in_a_file_that_it_leads_to(
        pages in pages(),
        spare in prop_oneof![0..300_usize, 0..4000_usize],
    ) {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        sandbox.folder("org/solutions/billing").write("rule.md", "Rule.\n");
        let bodies: Vec<_> = pages.iter().zip(0..).map(|(page, at)| body(page, at)).collect();
        // Enough for the header, the index's pointer and what may not move, with its pointers.
        let mut budget = 600 + spare;
        for (number, (page, body)) in pages.iter().zip(&bodies).enumerate() {
            let text = document(page.fields, body);
            sandbox.folder(page.folder).write(&format!("{number}.md"), text);
            if page.fields == "type: constraint" {
                budget += body.len() + 60 + 30 * body.matches("on-demand").count();
            }
        }
        place.write(MANIFEST, format!("{LAYERED}budget: {{bytes: {budget}, overflow: store}}"));
        place.build();

        prop_assert!(place.read("CLAUDE.md").len() <= budget);
        let reached = reachable(&place);
        for line in bodies.iter().flat_map(|body| body.lines()) {
            prop_assert!(reached.contains(line), "`{line}` is out of reach");
        }
    }
}
