//! Makes a package's names and paths work in the place: its prefix, its root variable, and the
//! `plugin:name` by which it refers to its own items.

use std::{
    borrow::Cow,
    cell::Cell,
    collections::{HashMap, HashSet},
};

use serde_json::{Map, Value};

use super::{Contents, broken, layout::Layout};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::{as_text, edited, is_word_char, name},
    },
    engines::PROJECT_VARIABLE,
    layers::manifest::PackageOptions,
    model::{Asset, Content, Hook, Item, LayerId, Server, Tool},
};

/// The placeholder for the folder to which the package's tree is delivered.
const SCRIPTS: &str = "{{scripts}}";

pub(super) struct Relocation<'a> {
    /// `plugin:` and the like, each with the names that may follow and what both together become.
    references: Vec<(String, HashMap<String, String>)>,
    prefix: &'a str,
    /// The names of its skills, commands and subagents, without the prefix.
    names: HashSet<String>,
    /// Without trust, its variables stay as they are.
    is_trusted: bool,
    variables: (&'static str, &'static str),
    /// Where its tree is delivered, from the top of the place.
    folder: String,
    /// Where it may keep data, below the home folder.
    data: String,
    needs_tree: Cell<bool>,
}

impl<'a> Relocation<'a> {
    pub fn new(
        layout: &Layout,
        contents: &Contents,
        options: &'a PackageOptions,
        id: &LayerId,
    ) -> Self {
        let prefix = options.prefix.as_str();
        let plugin = layout.manifest["name"].as_str().unwrap_or(id.name());
        let skills = contents.skills.iter().map(|it| &it.name);
        let names = skills
            .chain(contents.commands.iter().map(|it| &it.name))
            .chain(contents.subagents.iter().map(|it| &it.name));
        let own = names.clone().cloned().collect();
        let items = names
            .map(|name| name.replace('/', ":"))
            .map(|name| (name.clone(), format!("{prefix}{name}")));
        let servers = contents
            .servers
            .iter()
            .map(|it| (it.name.clone(), format!("mcp__{prefix}{}", it.name)));
        let folders = contents.skills.iter().filter_map(|skill| {
            let (old, new) =
                (name::leaf(name::parent(&skill.origin.path)), format!("{prefix}{}", skill.name));
            (old != new).then(|| (format!("{old}/"), format!("../{new}/")))
        });
        let mut references = vec![
            (format!("{plugin}:"), items.collect::<HashMap<_, _>>()),
            (format!("mcp__plugin_{plugin}_"), servers.collect()),
            ("../".to_owned(), folders.collect()),
        ];
        references.retain(|(_, names)| !names.is_empty());
        let data = format!(".agent-ctx/package-data/{}", id.name());
        Self {
            references,
            prefix,
            names: own,
            is_trusted: options.is_trusted,
            variables: layout.format.variables,
            folder: id.scripts_folder(),
            data,
            needs_tree: Cell::new(false),
        }
    }

    /// Rewrites every item. Returns whether any refers to the package's own files.
    pub fn apply(&self, contents: &mut Contents, found: &mut Diagnostics) -> bool {
        for document in &mut contents.documents {
            self.prose(&mut document.spec.body.text);
        }
        for Item { name, spec: skill, targeting, .. } in &mut contents.skills {
            self.keys(targeting.blocks.iter_mut().map(|it| &mut it.1).chain([&mut skill.extra]));
            name.insert_str(0, self.prefix);
            (skill.home, skill.compile_to) = (None, None);
            self.prose(&mut skill.description);
            self.prose(&mut skill.body.text);
            self.tools(
                [&mut skill.allowed_tools, &mut skill.disallowed_tools]
                    .into_iter()
                    .flatten()
                    .flatten(),
            );
            skill.assets.iter_mut().for_each(|asset| self.file(asset));
        }
        for Item { name, spec: command, targeting, .. } in &mut contents.commands {
            self.keys(targeting.blocks.iter_mut().map(|it| &mut it.1).chain([&mut command.extra]));
            name.insert_str(0, self.prefix);
            command
                .description
                .iter_mut()
                .chain([&mut command.body.text])
                .for_each(|text| self.prose(text));
            self.tools(
                [&mut command.allowed_tools, &mut command.disallowed_tools]
                    .into_iter()
                    .flatten()
                    .flatten(),
            );
        }
        for Item { name, spec: subagent, targeting, .. } in &mut contents.subagents {
            self.keys(targeting.blocks.iter_mut().map(|it| &mut it.1));
            name.insert_str(0, self.prefix);
            subagent.compile_to = None;
            self.prose(&mut subagent.description);
            self.prose(&mut subagent.prompt);
            self.tools(subagent.tools.iter_mut().flatten().chain(&mut subagent.disallowed_tools));
        }
        contents.hooks.iter_mut().for_each(|hook| self.hook(hook));
        contents.servers.retain_mut(|server| {
            let outcome = self
                .server(server)
                .map_err(|why| Diagnostic::new(Code::Unsupported, why).in_file(&server.origin));
            outcome.map_err(|error| found.push(broken(&server.to_string(), &error))).is_ok()
        });
        self.needs_tree.get()
    }

    /// Rewrites a file that is delivered as it is. A script reads the root variable itself.
    pub fn file(&self, asset: &mut Asset) {
        let Some(old) = as_text(&asset.content.bytes) else { return };
        let is_prose = name::stem(&asset.path, &["md"]).is_some();
        let mut new = self.with_names(old, is_prose);
        if is_prose && let Some(text) = self.with_root(&new, &self.folder) {
            new = text.into();
        }
        if let Cow::Owned(new) = new {
            asset.content = Content::new(new);
        }
    }

    fn prose(&self, text: &mut String) {
        let new = self.with_names(text, true);
        *text = self.with_root(&new, &self.folder).unwrap_or_else(|| new.into_owned());
        if self.is_trusted && !self.variables.1.is_empty() {
            *text =
                text.replace(&format!("${{{}}}", self.variables.1), &format!("~/{}", self.data));
        }
    }

    /// Rewrites the front matter that is passed on as it is.
    fn keys<'k>(&self, maps: impl Iterator<Item = &'k mut Map<String, Value>>) {
        for (key, value) in maps.flatten() {
            self.value(value, ["agent", "skills"].contains(&key.as_str()));
        }
    }

    fn value(&self, value: &mut Value, names_items: bool) {
        match value {
            Value::String(text) if names_items && self.names.contains(text) => {
                text.insert_str(0, self.prefix);
            }
            Value::String(text) => self.prose(text),
            Value::Array(values) => values.iter_mut().for_each(|it| self.value(it, names_items)),
            Value::Object(keys) => keys.values_mut().for_each(|it| self.value(it, false)),
            _ => {}
        }
    }

    fn tools<'t>(&self, tools: impl Iterator<Item = &'t mut Tool>) {
        for tool in tools {
            let mut text = tool.to_string();
            self.prose(&mut text);
            *tool = Tool::new(&text);
        }
    }

    /// `text` with each reference to an item under that item's name in the place.
    fn with_names<'t>(&self, text: &'t str, moves_links: bool) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for (start, names) in
            self.references.iter().filter(|(start, _)| moves_links || start != "../")
        {
            let is_in_name = |c: char| is_word_char(c) || c == '-';
            let edit = |(at, _): (usize, &str)| {
                let rest = &text[at + start.len()..];
                let is_whole = |name: &&String| {
                    let after = rest.strip_prefix(name.as_str());
                    after.is_some_and(|it| {
                        name.ends_with('/') || it.starts_with("__") || !it.starts_with(is_in_name)
                    })
                };
                let name = names.keys().filter(is_whole).max_by_key(|name| name.len())?;
                let starts_word = !text[..at].ends_with(is_in_name);
                starts_word.then(|| (at..at + start.len() + name.len(), names[name].clone()))
            };
            let mut edits: Vec<_> = text.match_indices(start.as_str()).filter_map(edit).collect();
            edits.dedup_by(|next, last| next.0.start < last.0.end);
            if !edits.is_empty() {
                text = edited(&text, &edits).into();
            }
        }
        text
    }

    /// `text` with `folder` for the root variable. `None` if it stays as it is.
    fn with_root(&self, text: &str, folder: &str) -> Option<String> {
        let root = self.variables.0;
        if !text.contains(root) {
            return None;
        }
        let new = text
            .replace(&format!("${{{root}}}"), folder)
            .replace(&format!("${root}/"), &format!("{folder}/"));
        self.needs_tree.set(self.needs_tree.get() || new != text);
        self.is_trusted.then(|| new.replace("${/}", "/"))
    }

    /// `text` with the placeholders of a layer for the package's variables, and whether it had the root.
    fn in_command(&self, text: &str, root: &str) -> (String, bool) {
        // The `scripts/` of a package that is laid out as a layer is one folder of its tree.
        let mut text = text.replace(SCRIPTS, &format!("${{{}}}/scripts", self.variables.0));
        let has_root = text.contains(self.variables.0);
        self.needs_tree.set(self.needs_tree.get() || has_root);
        text = self.with_root(&text, root).unwrap_or(text);
        (text.replace("${workspacePath}", "{{root}}").replace("${/}", "/"), has_root)
    }

    fn hook(&self, hook: &mut Item<Hook>) {
        let (root, data) = self.variables;
        let (command, has_root) = self.in_command(&hook.command, SCRIPTS);
        let mut exports = Vec::from_iter(has_root.then(|| format!("{root}={SCRIPTS}")));
        if !data.is_empty() && (has_root || command.contains(data)) {
            exports.push(format!("{data}=~/{}", self.data));
        }
        hook.spec.command = if exports.is_empty() {
            command
        } else {
            format!("export {}; {command}", exports.join(" "))
        };
        hook.spec.matcher =
            hook.matcher.as_deref().map(|matcher| self.with_names(matcher, false).into_owned());
    }

    fn server(&self, server: &mut Item<Server>) -> Result<(), &'static str> {
        server.name.insert_str(0, self.prefix);
        if server.values().any(|value| value.contains("${user_config.")) {
            return Err("it needs a value that its engine asks for when a plugin is enabled");
        }
        let mut blocks = server.targeting.blocks.iter_mut();
        let cwd = blocks.find_map(|(_, block)| block.shift_remove("cwd"));
        server.targeting.blocks.retain(|(_, block)| !block.is_empty());
        let Server::Local { command, args, env } = &mut server.spec else { return Ok(()) };

        // The server starts at the top of the place, or in the folder of the package that it asks for.
        let folder =
            cwd.map(|cwd| self.folder_of(cwd.as_str().unwrap_or_default())).transpose()?.flatten();
        let root =
            folder.as_deref().map_or(SCRIPTS.to_owned(), |folder| name::from_folder(folder, "."));
        let (data, mut has_root) = (format!("${{{}}}", self.variables.1), folder.is_some());
        for value in [&mut *command]
            .into_iter()
            .chain(&mut *args)
            .chain(env.iter_mut().map(|(_, value)| value))
        {
            let (new, names_root) = self.in_command(value, &root);
            *value = new
                .replace(&format!("${{{PROJECT_VARIABLE}}}"), "{{root}}")
                .replace(&data, &format!("${{HOME}}/{}", self.data));
            has_root |= names_root;
        }
        if has_root && env.iter().all(|(name, _)| name != self.variables.0) {
            env.push((self.variables.0.to_owned(), root));
        }
        if let Some(folder) = folder {
            self.needs_tree.set(true);
            let launcher =
                ["-c".to_owned(), format!("cd {SCRIPTS}/{folder} && exec \"$@\""), "sh".to_owned()];
            args.splice(
                0..0,
                launcher.into_iter().chain([std::mem::replace(command, "sh".to_owned())]),
            );
        }
        Ok(())
    }

    /// The folder of the package that a server's `cwd` names. `None` for the top of the place.
    fn folder_of(&self, cwd: &str) -> Result<Option<String>, &'static str> {
        let (cwd, _) = self.in_command(cwd, ".");
        if cwd == "{{root}}" {
            return Ok(None);
        }
        let is_plain = |folder: &String| {
            folder.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        };
        name::resolve("", &cwd)
            .filter(is_plain)
            .map(Some)
            .ok_or("its `cwd` is not a plain folder of the package")
    }
}
