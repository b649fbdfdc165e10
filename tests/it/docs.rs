//! The examples and the links of the README, `CONTRACTS.md` and `docs/`.
//!
//! Each page has a sandbox of its own, in which its blocks run in order:
//!
//! - a comment that starts with `<!-- set-up` holds a script, in which `$FIXTURES` is `fixtures/`;
//! - the folder `../registry`, if that makes one, stands in for every source;
//! - a block whose language is followed by a path is saved there, and the place must then build;
//! - the commands of a `console` block must print what it shows, but for commits.

use std::{fs, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::Sandbox;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

/// Each with its path from the top.
fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(Path::new(TOP).join("docs")).unwrap();
    let docs = docs.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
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
            sh.args(["-ec", &format!("exec 2>&1\n{script}")]);
            sh.env("FIXTURES", Path::new(TOP).join("fixtures"));
            let registry = Some("../registry").filter(|_| place.exists("../registry"));
            sh.envs(registry.map(|folder| ("AGENT_REGISTRY", folder)));
            crate::support::Run::of(&mut sh, &place.path)
        };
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
