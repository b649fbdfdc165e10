//! For any file, what people wrote is kept and a second run changes nothing.

use proptest::prelude::*;

use super::{FILE, MARKER, shop};
use crate::{support::Sandbox, testing::seeded};

/// A line of a managed list. Nothing else may go.
const STALE: &str = "- stale";

/// Blocks that people write, and managed sections among them.
fn file() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const OWN: &[&str] = &[
        "# 项目\n", "## Rules\n", "## 约定\n金额一律用分。\n", "## Commands\nAsk.\n", "### Deep\n",
        "Terms\n-----\n", "\n- 不要改 `a`  \n", "Text\twith a tab \n", "\n", " \n", "\n***\n",
        "\n    ## code\n", "```\n## Stack\n<!-- agent-memory:managed -->\n```\n", "> ## Quoted\n",
        "<!-- BEGIN X -->\n## Theirs\n<!-- END X -->\n", "<!-- a note -->\n", "🦀\n", "\u{3000}\n",
    ];
    let managed =
        prop::sample::select(&["Stack", "命令", "Decisions"][..]).prop_flat_map(|title| {
            prop::sample::select(vec![
                format!("\n## {title}\n{MARKER}\n{STALE}\n"),
                format!("\n{MARKER}\n## {title}\n\n{STALE}\n{STALE}\n"),
            ])
        });
    let block = prop_oneof![3 => prop::sample::select(OWN).prop_map(str::to_owned), 1 => managed];
    // Each block has its own line ends. A paragraph is set apart, or an underline could take it in.
    let block = (block, any::<bool>()).prop_map(|(block, is_crlf)| {
        let block = if block.starts_with("Terms") { format!("\n{block}") } else { block };
        if is_crlf { block.replace('\n', "\r\n") } else { block }
    });
    let start = prop::sample::select(&["", "\u{feff}", "---\r\nworkspace:  甲\r\n---\r\n"][..]);
    (start, prop::collection::vec(block, 0..10), any::<bool>()).prop_map(
        |(start, blocks, is_cut)| {
            let text = start.to_owned() + &blocks.concat();
            if is_cut { text.trim_end_matches(['\r', '\n']).to_owned() } else { text }
        },
    )
}

/// The lines that no update may change, with their ends.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split_inclusive('\n')
        .filter(|line| line.trim_end() != STALE)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn an_update_keeps_every_unmanaged_byte(old in file()) {
        let sandbox = Sandbox::new();
        let folder = shop(&sandbox);
        folder.write(FILE, &old).run("memory update --add-sections --max-lines 99").exits(0);
        let new = folder.read(FILE);
        prop_assert_eq!(new.starts_with('\u{feff}'), old.starts_with('\u{feff}'));
        let mut rest = own_lines(&new);
        for line in own_lines(&old) {
            prop_assert!(rest.any(|kept| kept.starts_with(line)), "{line:?} is not in {new:?}");
        }
        prop_assert!(new.contains("- Go 1.24"), "{new:?}");
        folder.run("memory update --add-sections --max-lines 99").exits(0);
        prop_assert_eq!(&folder.read(FILE), &new);
    }

    #[test]
    fn restructuring_keeps_every_line(old in file()) {
        let sandbox = Sandbox::new();
        let folder = sandbox.folder("shop");
        folder.write(FILE, &old).run("memory restructure").exits(0);
        let new = folder.read(FILE);
        let sorted = |text: &str| {
            let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty());
            let mut lines: Vec<_> = lines.map(str::to_owned).collect();
            lines.sort();
            lines
        };
        prop_assert_eq!(sorted(&new), sorted(&old));
        folder.run("memory restructure").exits(0);
        prop_assert_eq!(folder.read(FILE), new);
    }
}
