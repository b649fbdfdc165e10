//! What `docs/devdocs/` adds to the memory file.

use super::{FILE, section, shop, update};
use crate::support::{Folder, Sandbox};

fn documented<'a>(sandbox: &'a Sandbox, at: &str) -> Folder<'a> {
    let design = "### ADR-9: Storage\n- **Decision**: Use SQLite.\n\n### ADR-10：队列\n- 决策：不用队列\n\n\
        ### ADR-11: Cache\n- Status: Superseded\n";
    let terms =
        "## 术语表\n\n| 术语 | 含义 |\n| --- | --- |\n| **SKU** | 库存单位 |\n\n## F-001\n- A: b\n";
    let folder = shop(sandbox);
    folder.write(&format!("{at}/00-context.md"), "F-999\n");
    folder.write(&format!("{at}/01-requirements.md"), terms);
    folder.write(&format!("{at}/02-system-design.md"), design);
    folder.write(&format!("{at}/04-dev-tasks.md"), "T-01\n");
    folder
}

#[test]
fn it_gives_decisions_terms_a_link_and_routing() {
    let sandbox = Sandbox::new();
    let folder = documented(&sandbox, "docs/devdocs");
    let sources = sandbox.folder("shop/docs");
    let (before, text) = (sources.times(), update(&folder));
    assert_eq!(
        section(&text, "Decisions"),
        ["ADR-10：队列: 不用队列", "ADR-9: Storage: Use SQLite."]
    );
    assert_eq!(section(&text, "Terms"), ["SKU: 库存单位"]);
    assert_eq!(section(&text, "Tasks"), ["[04-dev-tasks.md](docs/devdocs/04-dev-tasks.md)"]);
    assert_eq!(section(&text, "Workflow Routing").len(), 4);
    assert_eq!(sources.times(), before);
    folder.run("memory").prints("is fine");
}

#[test]
fn without_that_folder_there_is_none_of_it() {
    let sandbox = Sandbox::new();
    let folder = documented(&sandbox, "docs/other");
    let text = update(&folder);
    assert!(["ADR", "SKU", "tasks", "Routing"].iter().all(|word| !text.contains(word)), "{text}");
    assert!(!folder.exists(".claude"));
}

#[test]
fn routing_by_hand_is_kept_and_other_tasks_do_not_stand_for_the_link() {
    let sandbox = Sandbox::new();
    let own = "## Common Tasks\nA.\n\n## 工作流路由\nB.\n";
    let text = update(documented(&sandbox, "docs/devdocs").write(FILE, own));
    assert!(text.contains("(docs/devdocs/04-dev-tasks.md)") && !text.contains("Routing"), "{text}");
}
