//! How much it matters that a piece of text stays in the context file, judged by its words.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;

/// The lightest text moves to the store first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// Examples, trees, tables, changelogs, long code and a persona.
    Reference,
    Prose,
    /// An instruction such as "Use tabs", or a list under a heading such as "Conventions".
    Guidance,
    /// What one should, should not or may only do.
    Advice,
    /// A prohibition, an obligation, or a command to build or test.
    Rule,
    /// A rule in capitals, or text that says to read it first.
    Emphatic,
}

impl Weight {
    pub const HEAVIEST_FIRST: [Self; 6] =
        [Self::Emphatic, Self::Rule, Self::Advice, Self::Guidance, Self::Prose, Self::Reference];
}

/// A longer block of commands is reference.
const MAX_COMMAND_LINES: usize = 12;
/// A block of code up to this long is part of the sentence that leads into it.
const MAX_SNIPPET_LINES: usize = 4;

static EMPHATIC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u:\b)(?:MUST|NEVER|ALWAYS|NOT|DON'T|SHALL|CRITICAL|IMPORTANT|REQUIRED|MANDATORY)(?-u:\b)",
    )
});

static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let english = "must|never|always|shall|do not|don['’]t|may not|not allowed|forbidden|prohibited|mandatory|required";
    let european = "niemals|muss|müssen|darf nicht|jamais|toujours|doit|doivent|nunca|siempre|sempre|debe|deve";
    let asian = "必须|禁止|不要|不得|务必|必ず|しないで|ならない|반드시|금지";
    pattern(&format!(r"(?i)(?-u:\b)(?:{english}|{european})(?-u:\b)|{asian}|❌|⛔|🚫|(?m:^@\S+$)"))
});

static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = "should|shouldn['’]t|avoid|prefer|ensure|make sure|be sure|remember|cannot|important|critical|warning|requires?|only|need to";
    pattern(&format!(r"(?im)(?-u:\b)(?:{anywhere})(?-u:\b)|^[\W0-9]*no |应该|避免|⚠"))
});

static GUIDANCE: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "use|keep|run|add|write|put|follow|check|update|read|ask|place|treat|call|include|name|before|after|when|if";
    pattern(&format!(r"(?i)(?:^[\W0-9]*|[.:*] )(?:{verbs}) |instead of|rather than"))
});

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let runners = r"cargo|go|npm|pnpm|yarn|bun|deno|npx|turbo|uv|poetry|python3?|make|just|task|mise|mvn|gradlew?|dotnet|swift|zig|mix|bundle|rake|rails|composer|php|bazel|cmake";
    let jobs = r"build|test|tests|nextest|check|lint|clippy|typecheck|fmt|format";
    pattern(&format!(
        r"(?m)(?:^|[`$/ ])(?:(?:{runners}) (?:[^\n`#]* )?(?:{jobs})|pytest|tox|vitest|jest|phpunit|rspec|ctest)(?-u:\b)"
    ))
});

/// The weight of a sentence, a list item or a table row.
pub(super) fn of_words(text: &str) -> Weight {
    let has_command = || text.split('`').skip(1).step_by(2).any(|code| COMMAND.is_match(code));
    if EMPHATIC.is_match(text) {
        Weight::Emphatic
    } else if RULE.is_match(text) || has_command() {
        Weight::Rule
    } else if ADVICE.is_match(text) {
        Weight::Advice
    } else if GUIDANCE.is_match(text) {
        Weight::Guidance
    } else {
        Weight::Prose
    }
}

/// The weight of a block of code. `lead` is that of the sentence which leads into it.
pub(super) fn of_code(block: &str, lead: Option<Weight>) -> Weight {
    let lines = block.lines().filter(|line| !line.trim().is_empty()).count().saturating_sub(2);
    let is_tree = block.contains(['├', '└']);
    match lines {
        ..=MAX_COMMAND_LINES if !is_tree && COMMAND.is_match(block) => Weight::Rule,
        ..=MAX_COMMAND_LINES if of_words(block) >= Weight::Advice => Weight::Advice,
        ..=MAX_SNIPPET_LINES if !is_tree => lead.unwrap_or(Weight::Prose),
        _ => Weight::Reference,
    }
}

/// The weight that a heading gives to the plain text below it. `opening` is the start of that text.
pub(super) fn of_section(title: &str, opening: &str) -> Option<Weight> {
    static FIRST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)read (?:this |me |it )?(?:section |file )?first|read (?:this|it) (?:section )?before|before (?:doing )?anything|start here",
        )
    });
    static GUIDES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)rules?(?-u:\b)|convention|guideline|principle|polic(?:y|ies)|style|standard|securi|constraint|requirement|gotcha|pitfall|规范|规则|規約",
        )
    });
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)example|reference|change ?log|release notes|recent (?:changes|updates)|history|structure|layout|glossary|appendix|troubleshooting|faq|resources|persona|identity",
        )
    });
    let opening = opening.trim_start();
    if FIRST.is_match(title) || FIRST.is_match(opening) {
        Some(Weight::Emphatic)
    } else if EMPHATIC.is_match(title) || RULE.is_match(title) {
        Some(Weight::Rule)
    } else if GUIDES.is_match(title) {
        Some(Weight::Guidance)
    } else if REFERENCE.is_match(title) || opening.starts_with("You are a") {
        Some(Weight::Reference)
    } else {
        None
    }
}

/// How many lines of `text` state a rule or give advice.
pub(super) fn rule_lines(text: &str) -> usize {
    text.lines().filter(|line| of_words(line) >= Weight::Advice).count()
}
