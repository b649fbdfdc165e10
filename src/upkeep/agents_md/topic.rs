//! The subjects that a memory file has sections for, and the headings that name them.

/// What a section is about, in the order of a well-structured file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Overview,
    Stack,
    Commands,
    Folders,
    Conventions,
    Release,
    Decisions,
    Terms,
    Tasks,
    Routing,
    /// The highest ids. Only the state file has this section.
    Numbering,
}

/// Each topic, the title of a new section on it, and the words that identify it in a heading.
#[rustfmt::skip]
const TOPICS: [(Topic, &str, &[&str]); 11] = [
    (Topic::Routing, "Workflow Routing", &["workflow routing", "工作流路由"]),
    (Topic::Release, "Release Status", &["release status", "发布状态"]),
    (Topic::Overview, "Overview", &["overview", "about", "概述", "概览", "简介", "概要"]),
    (Topic::Stack, "Stack", &["stack", "技术栈", "技術スタック"]),
    (Topic::Commands, "Commands", &["commands", "命令", "コマンド"]),
    (Topic::Folders, "Key Folders", &["folders", "directories", "structure", "layout", "目录"]),
    (Topic::Conventions, "Conventions", &["conventions", "convention", "约定", "规范", "規約"]),
    (Topic::Decisions, "Decisions", &["decisions", "adr", "adrs", "决策"]),
    (Topic::Terms, "Terms", &["terms", "glossary", "terminology", "术语", "用語"]),
    (Topic::Tasks, "Tasks", &["tasks", "任务"]),
    (Topic::Numbering, "Numbering", &["numbering", "编号"]),
];

impl Topic {
    /// The topic of a heading. An English keyword must end the heading, as in "Tech Stack". A
    /// Chinese or Japanese one may be anywhere in it.
    pub fn of(title: &str) -> Option<Self> {
        let title =
            title.split("<!--").next().filter(|title| title.len() >= "adr".len())?.to_lowercase();
        let english =
            title.split('(').next()?.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let names = |word: &&str| {
            if word.is_ascii() {
                english
                    .strip_suffix(word)
                    .is_some_and(|before| !before.ends_with(char::is_alphanumeric))
            } else {
                title.contains(word)
            }
        };
        TOPICS.iter().find(|(.., words)| words.iter().any(names)).map(|&(topic, ..)| topic)
    }

    pub fn title(self) -> &'static str {
        TOPICS.iter().find(|(topic, ..)| *topic == self).map_or("", |(_, title, _)| title)
    }
}
