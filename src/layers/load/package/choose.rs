//! Decides what of a package is safe to take: nothing hidden, no secret, and without `trust` nothing
//! that runs or grants.

use serde_json::{Map, Value};

use super::{Contents, read::Seen};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, quoted, suggest},
        text::{as_text, invisible, name, secret, yaml::lenient},
    },
    layers::manifest::PackageOptions,
    model::{
        Asset, Command, Document, DropReason, Dropped, Hook, Item, ItemPattern, Kind, LayerInfo,
        Origin, Server, Skill, Subagent, Tool, Verdict, inline_shell,
    },
};

pub(super) const TRUST: &str = "read what it would do, then give the package `trust: true`";

/// The keys of an engine's block that neither run nor grant anything.
#[rustfmt::skip]
const HARMLESS_KEYS: [&str; 15] = [
    "description", "model", "color", "argument-hint", "effort", "tools", "disallowedTools", "skills",
    "maxTurns", "max_turns", "temperature", "user-invocable", "disable-model-invocation", "context",
    "agent",
];

/// The text of an item that reaches agents.
pub(super) trait Inspect: Kind {
    fn texts(&self) -> Vec<&str>;

    fn assets(&self) -> &[Asset] {
        &[]
    }

    /// The front matter that is passed on as it is.
    fn extra(&self) -> Option<&Map<String, Value>> {
        None
    }

    /// Describes a value that is a credential by its name, such as a random `API_KEY`.
    fn secret_setting(&self) -> Option<String> {
        None
    }
}

impl Inspect for Document {
    fn texts(&self) -> Vec<&str> {
        [&self.body.text].into_iter().chain(&self.summary).map(String::as_str).collect()
    }
}

impl Inspect for Skill {
    fn texts(&self) -> Vec<&str> {
        vec![&self.description, &self.body.text]
    }

    fn extra(&self) -> Option<&Map<String, Value>> {
        Some(&self.extra)
    }

    fn assets(&self) -> &[Asset] {
        &self.assets
    }
}

impl Inspect for Command {
    fn texts(&self) -> Vec<&str> {
        [&self.body.text].into_iter().chain(&self.description).map(String::as_str).collect()
    }

    fn extra(&self) -> Option<&Map<String, Value>> {
        Some(&self.extra)
    }
}

impl Inspect for Subagent {
    fn texts(&self) -> Vec<&str> {
        vec![&self.description, &self.prompt]
    }
}

impl Inspect for Server {
    fn texts(&self) -> Vec<&str> {
        self.values().collect()
    }

    fn secret_setting(&self) -> Option<String> {
        let (Self::Local { env: pairs, .. } | Self::Remote { headers: pairs, .. }) = self;
        pairs
            .iter()
            .find_map(|(key, value)| secret::generated_in_setting(key, &value.as_str().into()))
    }
}

impl Inspect for Hook {
    fn texts(&self) -> Vec<&str> {
        vec![&self.command]
    }
}

/// Why `item` must not be delivered, if there is a reason.
pub(super) fn objection<T: Inspect>(item: &Item<T>) -> Option<Diagnostic> {
    let keys = item.extra().into_iter().chain(item.targeting.blocks.iter().map(|(_, block)| block));
    let keys: Vec<_> = keys.map(|keys| Value::from(keys.clone()).to_string()).collect();
    let own = item
        .texts()
        .into_iter()
        .chain(keys.iter().chain([&item.name]).map(String::as_str))
        .find_map(|text| in_text(text, &item.origin));
    let setting = || Some(holds(&item.secret_setting()?, &item.origin));
    own.or_else(setting).or_else(|| item.assets().iter().find_map(objection_to_file))
}

pub(super) fn objection_to_file(asset: &Asset) -> Option<Diagnostic> {
    let text = as_text(&asset.content.bytes).unwrap_or_default();
    let in_env_file = || Some(holds(&secret::in_env_file(&asset.path, text)?, &asset.origin));
    [text, &asset.path]
        .into_iter()
        .find_map(|text| in_text(text, &asset.origin))
        .or_else(in_env_file)
}

fn in_text(text: &str, origin: &Origin) -> Option<Diagnostic> {
    let hidden = invisible::first_deceptive(text)
        .map(|c| format!("the invisible character U+{:04X}", u32::from(c)));
    let token =
        || secret::tokens(text).find(secret::Secret::is_certain).map(|it| it.kind.to_owned());
    Some(holds(&hidden.or_else(token)?, origin))
}

fn holds(what: &str, origin: &Origin) -> Diagnostic {
    Diagnostic::new(Code::Refused, format!("it holds {what}")).in_file(origin)
}

/// Refuses an entry of `only` that names nothing, since the wanted item would be missing.
pub(super) fn check_only(
    options: &PackageOptions,
    seen: &Seen,
    layer: &LayerInfo,
    found: &mut Diagnostics,
) {
    for pattern in options.only.iter().flatten() {
        let folded = ItemPattern { name: name::folded(&pattern.name).into_owned(), ..*pattern };
        if !seen.iter().any(|(kind, name)| folded.matches(kind, name)) {
            let all: Vec<_> = seen.iter().map(|(kind, name)| format!("{kind}/{name}")).collect();
            let hint =
                suggest(&pattern.to_string(), &all.iter().map(String::as_str).collect::<Vec<_>>());
            let message =
                format!("`only` names `{pattern}`, which `{}` does not have", layer.id.label);
            found.push(
                Diagnostic::new(Code::InvalidValue, message).in_file(&layer.prefix).with_hint(hint),
            );
        }
    }
}

pub(super) fn withhold_untrusted(
    contents: &mut Contents,
    options: &PackageOptions,
    found: &mut Diagnostics,
) {
    if options.is_trusted {
        return;
    }
    let mut note = |origin: &Origin, what: String| {
        let message = format!("{what} is left out, as `{}` is not trusted", origin.layer.id.label);
        found.push(Diagnostic::new(Code::LeftOut, message).in_file(origin).with_hint(TRUST));
    };
    for hook in contents.hooks.drain(..) {
        note(&hook.origin, format!("{hook}, which would run `{}`,", hook.command));
        contents.left_out.push(Dropped::new(&hook, DropReason::Excluded("not trusted")));
    }
    for server in contents.servers.drain(..) {
        note(&server.origin, format!("{server}, which would use `{}`,", server.target()));
        contents.left_out.push(Dropped::new(&server, DropReason::Excluded("not trusted")));
    }
    let mut grants = Vec::new();
    for skill in &mut contents.skills {
        let mut keys = remove_grants(&mut skill.spec.allowed_tools, &mut skill.spec.extra);
        keys.extend(defuse(&mut skill.spec.body.text));
        keys.extend(skill.spec.assets.extract_if(.., |it| is_loaded(it)).map(|it| it.path));
        grants.push((
            skill.origin.clone(),
            skill.to_string(),
            [keys, remove_blocks(skill)].concat(),
        ));
    }
    for command in &mut contents.commands {
        let mut keys = remove_grants(&mut command.spec.allowed_tools, &mut command.spec.extra);
        keys.extend(defuse(&mut command.spec.body.text));
        grants.push((
            command.origin.clone(),
            command.to_string(),
            [keys, remove_blocks(command)].concat(),
        ));
    }
    grants.extend(
        contents
            .subagents
            .iter_mut()
            .map(|it| (it.origin.clone(), it.to_string(), remove_blocks(it))),
    );
    for file in &mut contents.permissions {
        let allowed = file.spec.rules.extract_if(.., |(verdict, ..)| *verdict == Verdict::Allow);
        let allowed = allowed.map(|(_, tool, _)| format!("allow: {tool}")).collect();
        grants.push((
            file.origin.clone(),
            "its permissions".to_owned(),
            [allowed, remove_blocks(file)].concat(),
        ));
    }
    for (origin, item, keys) in grants.into_iter().filter(|(.., keys)| !keys.is_empty()) {
        note(&origin, format!("{} of {item}", quoted(keys)));
    }
}

/// Keeps engines from running the commands in `text`, and returns those.
fn defuse(text: &mut String) -> Vec<String> {
    let commands: Vec<_> = inline_shell::all_commands(text).map(|it| format!("!{it}")).collect();
    if !commands.is_empty() {
        *text = inline_shell::defused(text);
    }
    commands
}

/// Whether an engine may load this file of a skill by itself, and then run something: the manifest
/// of a plugin, settings, servers, or another skill that runs or grants.
fn is_loaded(asset: &Asset) -> bool {
    let (folder, file) = (name::parent(&asset.path), name::leaf(&asset.path).to_lowercase());
    let acts = |text: &str| {
        inline_shell::commands(text).next().is_some()
            || lenient::split(text).0.keys.keys().any(|key| is_grant(key))
    };
    folder.split('/').any(|part| part.starts_with('.'))
        || (folder.is_empty() && ["plugin.json", ".mcp.json", ".lsp.json"].contains(&&*file))
        || (file == "skill.md" && as_text(&asset.content.bytes).is_none_or(acts))
}

/// Whether a key of front matter runs or grants something.
pub(crate) fn is_grant(key: &str) -> bool {
    let plain = key.to_lowercase().replace(['-', '_'], "");
    ["hooks", "allowedtools", "mcpservers", "permissionmode"].contains(&&*plain)
}

/// Removes the front matter of a skill or a command that runs or grants something, and returns its keys.
fn remove_grants(allowed: &mut Option<Vec<Tool>>, extra: &mut Map<String, Value>) -> Vec<String> {
    let mut removed = Vec::from_iter(allowed.take().map(|_| "allowed-tools".to_owned()));
    removed.extend(extra.keys().filter(|key| is_grant(key)).cloned());
    extra.retain(|key, _| !is_grant(key));
    removed
}

/// Removes all but the harmless keys from the engines' blocks, and returns them.
fn remove_blocks<T>(item: &mut Item<T>) -> Vec<String> {
    let mut removed = Vec::new();
    for (_, block) in &mut item.targeting.blocks {
        block.retain(|key, _| {
            let is_harmless = HARMLESS_KEYS.contains(&key.as_str());
            removed.extend((!is_harmless).then(|| key.clone()));
            is_harmless
        });
    }
    removed
}
