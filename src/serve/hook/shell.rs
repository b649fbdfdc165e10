//! Finds the commands that a line of shell would run, and the files that it redirects.
//!
//! The line is parsed, never run. A variable stays as it is written, so this is no sandbox.

use tree_sitter::{Node, Parser};

use crate::base::text::name;

const MAX_BYTES: usize = 1 << 20;
/// How deeply substitutions may nest, and how many programs may start one another.
const MAX_DEPTH: usize = 32;

const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ksh", "fish"];

/// Programs that run the command in their arguments, each with its options that take a value.
#[rustfmt::skip]
const WRAPPERS: [(&str, &[&str]); 13] = [
    ("env", &["-u", "-C", "--unset", "--chdir"]),
    ("xargs", &["-I", "-n", "-P", "-L", "-s", "-d", "-E", "-a"]),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"]),
    ("nice", &["-n"]), ("stdbuf", &["-i", "-o", "-e"]), ("sudo", &["-u", "-g", "-C", "-D"]),
    ("doas", &["-u"]), ("exec", &["-a"]), ("time", &["-f", "-o"]),
    ("nohup", &[]), ("setsid", &[]), ("command", &[]), ("builtin", &[]),
];

#[derive(Debug, Default)]
pub(super) struct Script {
    /// In the order of the line. `env A=1 git tag` gives both `env …` and `git tag`.
    pub commands: Vec<Command>,
    /// The files after `<`.
    pub inputs: Vec<String>,
    /// The files after `>` and `>>`.
    pub outputs: Vec<String>,
}

/// A program and its arguments, without quotes, assignments or redirections.
#[derive(Debug)]
pub(super) struct Command {
    pub words: Vec<String>,
    /// Whether it only starts other commands, which are listed too.
    pub is_wrapper: bool,
}

impl Command {
    /// `git` for `/usr/bin/git`.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| name::leaf(word))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

impl Script {
    /// Fails, with the reason, past the limits of size and nesting.
    pub fn parse(line: &str) -> Result<Self, String> {
        if line.len() > MAX_BYTES {
            return Err(format!("its command has over {} MiB", MAX_BYTES >> 20));
        }
        let mut script = Self::default();
        script.add_line(line, 0)?;
        Ok(script)
    }

    fn add_line(&mut self, line: &str, depth: usize) -> Result<(), String> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|it| it.to_string())?;
        let tree = parser.parse(line, None).ok_or("its command cannot be parsed")?;

        // Each node comes with the number of commands around it, and with its redirections.
        let mut pending = vec![(tree.root_node(), depth, Vec::new())];
        while let Some((node, mut depth, mut redirects)) = pending.pop() {
            match node.kind() {
                "command" | "declaration_command" | "unset_command" => {
                    depth += 1;
                    redirects.extend(field(node, "redirect"));
                    self.add_node(node, &std::mem::take(&mut redirects), line, depth)?;
                }
                "redirected_statement" => redirects = field(node, "redirect"),
                "file_redirect" => self.add_redirect(node, line),
                _ => {}
            }
            // In `a && b <<EOF`, the parser gives the redirection to the list, and it belongs to `b`.
            for child in children(node).into_iter().rev() {
                let is_redirect = child.kind().ends_with("_redirect");
                let inherited =
                    if is_redirect { Vec::new() } else { std::mem::take(&mut redirects) };
                pending.push((child, depth, inherited));
            }
        }
        if tree.root_node().has_error() {
            self.add_unparsed(line, depth);
        }
        Ok(())
    }

    fn add_node(
        &mut self,
        command: Node<'_>,
        redirects: &[Node<'_>],
        line: &str,
        depth: usize,
    ) -> Result<(), String> {
        let mut nodes = match command.kind() {
            "command" => [field(command, "name"), field(command, "argument")].concat(),
            _ => command.children(&mut command.walk()).collect(),
        };
        // In `git 2>log tag`, the parser takes `tag` for a second destination.
        nodes.extend(redirects.iter().flat_map(|it| field(*it, "destination").into_iter().skip(1)));
        let words: Vec<_> = nodes.into_iter().map(|node| unquoted(node, line)).collect();

        let is_shell = words.first().is_some_and(|word| SHELLS.contains(&name::leaf(word)));
        self.add_command(words, depth)?;
        if is_shell {
            for script in redirects.iter().filter_map(|redirect| standard_input(*redirect, line)) {
                self.add_line(&script, depth)?;
            }
        }
        Ok(())
    }

    fn add_command(&mut self, words: Vec<String>, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("its command is nested over {MAX_DEPTH} levels deep"));
        }
        let command = Command { words, is_wrapper: false };
        let (line, inner) = (line_in(&command), wrapped(&command).map(<[_]>::to_vec));
        self.commands.push(Command { is_wrapper: line.is_some() || inner.is_some(), ..command });
        match (line, inner) {
            (Some(line), _) => self.add_line(&line, depth + 1),
            (_, Some(words)) => self.add_command(words, depth + 1),
            _ => Ok(()),
        }
    }

    fn add_redirect(&mut self, redirect: Node<'_>, line: &str) {
        let Some(destination) = redirect.child_by_field_name("destination") else { return };
        let operator = &line[redirect.start_byte()..destination.start_byte()];
        let file = unquoted(destination, line);
        let is_descriptor = operator.trim_end().ends_with('&') && file.parse::<u8>().is_ok();
        if !is_descriptor && file != "/dev/null" {
            if operator.contains('>') { &mut self.outputs } else { &mut self.inputs }.push(file);
        }
    }

    /// The parser lacks some of the syntax of shells. So that such a line hides no command, it is
    /// also cut at every sign that could end one.
    fn add_unparsed(&mut self, line: &str, depth: usize) {
        const KEYWORDS: [&str; 9] =
            ["if", "then", "else", "elif", "while", "until", "do", "!", "{"];
        for piece in line.split([';', '&', '|', '(', ')', '`', '\n']) {
            let words = piece.split(|c: char| c.is_whitespace() || c == '<' || c == '>');
            let words = words.map(|word| word.replace(['"', '\'', '\\'], ""));
            let words: Vec<_> = words
                .filter(|word| !word.is_empty())
                .skip_while(|word| word.contains('=') || KEYWORDS.contains(&word.as_str()))
                .collect();
            let mut command = Command { words, is_wrapper: false };
            for _ in depth..MAX_DEPTH {
                let inner = wrapped(&command).map(<[_]>::to_vec);
                self.commands.push(command);
                let Some(words) = inner else { break };
                command = Command { words, is_wrapper: false };
            }
        }
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The text of a here-document or a here-string.
fn standard_input(redirect: Node<'_>, line: &str) -> Option<String> {
    let parts = children(redirect);
    let text = match redirect.kind() {
        "heredoc_redirect" => parts.into_iter().find(|part| part.kind() == "heredoc_body")?,
        "herestring_redirect" => *parts.last()?,
        _ => return None,
    };
    Some(unquoted(text, line))
}

/// A word as the program gets it, but with variables and substitutions as they are written.
fn unquoted(word: Node<'_>, line: &str) -> String {
    let text = line.get(word.byte_range()).unwrap_or_default();
    let inside = |start: usize| text.get(start..text.len().saturating_sub(1)).unwrap_or_default();
    match word.kind() {
        "command_name" | "concatenation" => {
            word.children(&mut word.walk()).map(|part| unquoted(part, line)).collect()
        }
        "word" => unescaped(text, |_| true),
        "string" => unescaped(inside(1), |c| "\"\\$`\n".contains(c)),
        "raw_string" => inside(1).to_owned(),
        "ansi_c_string" => inside(2).replace("\\n", "\n"),
        _ => text.to_owned(),
    }
}

/// `text` without the backslash before each character that `is_escapable` accepts.
fn unescaped(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(c) = characters.next() {
        match characters.next_if(|&next| c == '\\' && is_escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// The line that `sh -c LINE` or `eval LINE` runs.
fn line_in(command: &Command) -> Option<String> {
    if command.program() == "eval" {
        return Some(command.arguments().join(" "));
    }
    if !SHELLS.contains(&command.program()) {
        return None;
    }
    let is_dash_c = |it: &str| it.starts_with('-') && !it.starts_with("--") && it.contains('c');
    let mut rest = command.arguments().iter().skip_while(|word| !is_dash_c(word));
    rest.find(|word| !word.starts_with('-')).cloned()
}

/// The command that a wrapper such as `env` or `xargs` starts.
fn wrapped(command: &Command) -> Option<&[String]> {
    let (wrapper, valued) = WRAPPERS.iter().find(|(name, _)| *name == command.program())?;
    let mut rest = command.arguments();
    while let Some((word, after)) = rest.split_first() {
        rest = match word.as_str() {
            // This only says where a program is.
            "-v" | "-V" if *wrapper == "command" => return None,
            option if valued.contains(&option) => after.get(1..)?,
            other if other.starts_with('-') || other.contains('=') => after,
            _ => break,
        };
    }
    // The first word after `timeout` is a duration.
    rest.get(usize::from(*wrapper == "timeout")..).filter(|words| !words.is_empty())
}
