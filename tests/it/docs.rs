//! The examples and the links of the README, `CONTRACTS.md` and `docs/`.
//!
//! Each page has a sandbox of its own, in which its blocks run in order:
//!
//! - a comment that starts with `<!-- set-up` holds a script, in which `$FIXTURES` is `fixtures/`. The
//!   README's is [`README_SET_UP`];
//! - the folder `../registry`, if that makes one, stands in for every source;
//! - a block whose language is followed by a path is saved there, and the place must then build;
//! - the commands of a `console` block must print what it shows, but for commits. The README
//!   shows standard output alone.

use std::{fs, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::Sandbox;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

#[cfg(unix)]
const README_SET_UP: &str = "echo 'Run the tests.' | tee CLAUDE.md >AGENTS.md";

/// Each with its path from the top.
fn pages() -> Vec<(String, String)> {
    let docs = walkdir::WalkDir::new(Path::new(TOP).join("docs")).into_iter().map(Result::unwrap);
    let docs = docs.filter(|page| page.file_type().is_file());
    let docs = docs
        .map(|page| page.path().strip_prefix(TOP).unwrap().to_str().unwrap().replace('\\', "/"));
    let paths = ["README.md", "CONTRACTS.md"].map(String::from).into_iter().chain(docs);
    paths
        .map(|path| (path.clone(), fs::read_to_string(Path::new(TOP).join(path)).unwrap()))
        .collect()
}

/// The info string and the text of each block of code. HTML has the info string `html`.
fn blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(page) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                open = Some((info.into_string(), String::new()));
            }
            (Event::Start(Tag::HtmlBlock), _) => open = Some(("html".to_owned(), String::new())),
            (Event::Text(text) | Event::Html(text), Some((_, block))) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

#[cfg(unix)]
#[test]
fn every_example_runs_and_prints_what_it_shows() {
    let commit = Regex::new("[0-9a-f]{40}").unwrap();
    let mut sessions = 0;
    for (path, page) in pages() {
        println!("{path}");
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        let shell = |script: &str| {
            let mut sh = place.command("sh");
            let prelude = if path == "README.md" { "" } else { "exec 2>&1" };
            sh.args(["-ec", &format!("{prelude}\n{script}")]);
            sh.env("FIXTURES", Path::new(TOP).join("fixtures"));
            let registry = Some("../registry").filter(|_| place.exists("../registry"));
            sh.envs(registry.map(|folder| ("AGENT_REGISTRY", folder)));
            crate::support::Run::of(&mut sh, &place.path)
        };
        if path == "README.md" {
            shell(README_SET_UP).exits(0);
        }
        for (info, text) in blocks(&page) {
            if let Some(script) = text.strip_prefix("<!-- set-up") {
                shell(script.trim_end().trim_end_matches("-->")).exits(0);
            } else if let Some((_, file)) = info.split_once(' ') {
                place.write(file, text);
                shell("touch .agent/manifest.yaml; agent-ctx build").exits(0);
            } else if info == "console" {
                let commands = text.lines().filter_map(|line| line.strip_prefix("$ "));
                let session: String = commands
                    .map(|it| format!("$ {it}\n{}", shell(it).stdout))
                    .collect::<Vec<_>>()
                    .concat();
                assert_eq!(
                    commit.replace_all(&session, "-"),
                    commit.replace_all(&text, "-"),
                    "\n{session}"
                );
                sessions += 1;
            }
        }
    }
    assert!(sessions >= 4);
}

#[cfg(unix)]
#[test]
fn the_readme_leads_from_nothing_to_five_engines_in_under_ten_commands() {
    let readme = &pages()[0].1;
    let (_, walk) = blocks(readme.split_once("## From nothing").unwrap().1).remove(0);
    let commands = Regex::new("(?s)<<END.*END").unwrap().replace(&walk, "").lines().count();
    // Installing and `git init` come before.
    assert!(commands + 2 < 10, "{commands}");

    let sandbox = Sandbox::new();
    let package = sandbox.repository("superpowers.git");
    package
        .write("skills/brainstorming/SKILL.md", "---\ndescription: Thinks.\n---\nThink.\n")
        .commit();
    let place = sandbox.repository("shop");
    let key = format!("url.{}/.insteadOf", package.path.parent().unwrap().display());
    place.git(&["config", "--global", &key, "https://github.com/obra/"]);
    let shell = |script: &str| {
        crate::support::Run::of(place.command("sh").args(["-ec", script]), &place.path)
    };
    shell(&walk).exits(0).prints("up to date").omits("warning");

    for file in ["CLAUDE.md", "GEMINI.md", "AGENTS.md"] {
        assert!(place.read(file).contains("Never log a card number."), "{file}");
        assert!(place.read(&format!("packages/api/{file}")).contains("Return pages"), "{file}");
    }
    for folder in [".claude", ".agents"] {
        assert!(place.exists(&format!("{folder}/skills/brainstorming/SKILL.md")));
    }
    assert!(place.read(".claude/settings.json").contains("Read(.env)"));
    place.run("import").exits(0).prints("Nothing new").omits("left");
    place.run("build --place packages/api").exits(2).says("a member is built with its place");
    let launcher = place.read(".agents/guards/run.sh");
    for engine in ["gemini", "codex", "copilot", "opencode"] {
        assert!(launcher.contains(&format!("'{engine} PreToolUse')")), "{engine}");
    }
    let call = r#"{"tool_name": "Bash", "tool_input": {"command": "cat .env"}}"#;
    shell(&format!("echo '{call}' | sh .agents/guards/run.sh codex PreToolUse"))
        .exits(2)
        .says("org:acme");
}

#[test]
fn every_command_that_works_on_a_place_takes_it_as_an_option() {
    let sandbox = Sandbox::new();
    let (top, place) = (sandbox.folder(""), sandbox.place("decisions: adr\n"));
    place.write("adr/1-a.md", "# A\n").write(".agent/project.md", "Rule.\n");
    sandbox.repository("p").write("SKILL.md", "---\ndescription: P.\n---\nP.\n").commit();
    #[rustfmt::skip]
    let commands = [
        "build", "check", "status", "refresh", "add ./p", "remove p", "import", "store install",
        "store verify", "store export", "explain", "explain CLAUDE.md:1", "audit", "lint", "memory",
        "memory check", "route a", "serve", "proposals list", "context list", "eject --dry-run",
    ];
    for command in commands {
        top.run(&format!("{command} --place place")).exits(0);
    }
    assert!(!top.exists(".agent"));
    top.run("recall --search a --place place").prints("**A**");
    top.run("mirror --place place").exits(2).says("extends no org");
    top.run("build place --place place").exits(2).says("cannot be used with");
}

/// Arguments are read in order, so `--help` is reached only after all the others have passed.
#[test]
fn every_command_that_a_page_gives_is_one_that_exists() {
    let call = Regex::new(r"(?m)(?:^|`|&& |\|\| )agent-ctx ([a-z][^`#&|>\n]*)").unwrap();
    let sandbox = Sandbox::new();
    let mut calls = 0;
    for (_, page) in pages() {
        let scripts = blocks(&page).into_iter().filter(|(info, _)| info == "sh").map(|(_, it)| it);
        let spans = Parser::new(&page).filter_map(|event| match event {
            Event::Code(code) => Some(code.into_string()),
            _ => None,
        });
        for text in scripts.chain(spans) {
            for found in call.captures_iter(&text) {
                sandbox.folder("").run(&format!("{} --help", &found[1])).exits(0).prints("Usage:");
                calls += 1;
            }
        }
    }
    assert!(calls >= 20);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let slug = |heading: &str| {
        let kept = heading
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.trim().replace(' ', "-")
    };
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else { continue };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let from = Path::new(TOP).join(&path);
            let target = if file.is_empty() { from } else { from.parent().unwrap().join(file) };
            assert!(link.contains("://") || target.exists(), "{path}: {link}");
            if !anchor.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| slug(heading) == anchor), "{path}: {link}");
            }
        }
    }
}

#[test]
fn the_readme_lists_every_page_and_the_contract_every_command() {
    let pages = pages();
    for (path, _) in &pages[1..] {
        assert!(pages[0].1.contains(&format!("| [{path}]({path}) |")), "{path}");
    }
    let help = Sandbox::new().folder("").run("--help").exits(0).stdout;
    for command in Regex::new("(?m)^  ([a-z]+) ").unwrap().captures_iter(&help) {
        let row = Regex::new(&format!(r"(?m)^\| [^|]*`{}\b", &command[1])).unwrap();
        assert!(row.is_match(&pages[1].1), "{}", &command[1]);
    }
}
