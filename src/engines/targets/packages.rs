//! Where each package format keeps its parts.

use serde_json::{Value, json};

use super::{claude, copilot, gemini};
use crate::{
    base::text::name,
    engines::{
        Target,
        package::{EntryLocation, EntrySource, MarketplaceEntry, PackageFormat, Part},
        read::{self, Dialect, Keys, Setting},
    },
};

pub(crate) const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const PLUGIN_VARIABLES: (&str, &str) = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA");

/// In the order in which they are tried. The first is also that of a marketplace's entries.
pub(crate) static PACKAGE_FORMATS: [PackageFormat; 7] = [
    format("claude-plugin", ".claude-plugin/plugin.json", plugin),
    format("marketplace", MARKETPLACE, plugin),
    PackageFormat {
        accepts: |root| root["$schema"].as_str().is_some_and(|it| it.contains("agent-plugins.org")),
        variables: ("PLUGIN_ROOT", "PLUGIN_DATA"),
        ..format("agent-plugin", "plugin.json", agent_plugin)
    },
    PackageFormat {
        variables: ("extensionPath", ""),
        ..format("gemini-extension", "gemini-extension.json", extension)
    },
    format("apm", "apm.yml", apm),
    format("skills", "", |_| {
        [Part::SkillsAnywhere, Part::Layer(false)]
            .into_iter()
            .chain(plugin(&json!({ "skills": [] })))
            .collect()
    }),
    format("layer", "", |_| {
        vec![Part::Skills("skills".into()), Part::Layer(true), commands("commands")]
    }),
];

const fn format(
    name: &'static str,
    manifest: &'static str,
    parts: fn(&Value) -> Vec<Part>,
) -> PackageFormat {
    PackageFormat { name, manifest, accepts: |_| true, variables: PLUGIN_VARIABLES, parts }
}

fn engine(name: &str) -> Target {
    Target::all().find(|target| target.name == name).unwrap_or(Target::reference())
}

/// The texts of a key that holds one or a list of them. `None` if the key is absent.
fn paths(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(path) => Some(vec![path.clone()]),
        Value::Array(list) => {
            Some(list.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect())
        }
        _ => None,
    }
}

fn unread_keys<'a>(root: &'a Value, keys: &'a [&str]) -> impl Iterator<Item = Part> + 'a {
    let is_given = |value: &Value| !value.is_null() && *value != json!([]) && *value != json!({});
    keys.iter()
        .filter(move |key| is_given(&root[**key]))
        .map(|key| Part::UnreadKey(format!("`{key}`")))
}

fn commands(path: &str) -> Part {
    Part::Pages(Target::reference(), path.to_owned(), ".md", |page| Ok(read::command(page)))
}

fn hooks(root: &Value) -> Vec<Setting> {
    let root = if root.get("hooks").is_some() { root.clone() } else { json!({ "hooks": root }) };
    read::grouped_hooks(&root, &Dialect::NEUTRAL)
}

/// Many plugins leave out the key around their servers.
fn servers(root: &Value) -> Vec<Setting> {
    let root = json!({ "mcpServers": root.get("mcpServers").unwrap_or(root) });
    read::servers(&root, "mcpServers", |_| Ok(()))
}

fn plugin(root: &Value) -> Vec<Part> {
    let owner = Target::reference();
    let or_default = |key: &str| paths(&root[key]).unwrap_or_else(|| vec![key.to_owned()]);
    let mut skills = paths(&root["skills"]).unwrap_or_default();
    if root["replacesSkills"] != true {
        skills.push("skills".to_owned());
    }
    let mut parts: Vec<_> = skills.into_iter().map(Part::Skills).collect();
    parts.extend(or_default("commands").iter().map(|path| commands(path)));
    parts.extend(
        or_default("agents")
            .into_iter()
            .map(|path| Part::Pages(owner, path, ".md", claude::read_subagent)),
    );
    let kinds: [(_, _, fn(&Value) -> _); 2] =
        [("hooks", "hooks/hooks.json", hooks), ("mcpServers", ".mcp.json", servers)];
    for (key, default, read) in kinds {
        let files = paths(&root[key]).into_iter().flatten().chain([default.to_owned()]);
        parts.extend(files.map(|path| Part::Settings(owner, path, read)));
        let inline = root[key].as_array().map_or(std::slice::from_ref(&root[key]), Vec::as_slice);
        parts.extend(
            inline.iter().filter(|it| it.is_object()).map(|it| Part::Inline(owner, read(it))),
        );
    }
    parts.extend(
        root["commands"]
            .is_object()
            .then(|| Part::UnreadKey("the map under `commands`".to_owned())),
    );
    parts.extend(unread_keys(
        root,
        &["dependencies", "userConfig", "channels", "lspServers", "outputStyles"],
    ));
    parts.extend([
        Part::UnreadPath(".lsp.json", "language servers"),
        Part::UnreadPath("output-styles", "output styles"),
        Part::UnreadPath("workflows", "workflows"),
        Part::UnreadPath("bin", "programs for the shell's `PATH`"),
        Part::UnreadPath("settings.json", "settings"),
        Part::UnreadPath("themes", "themes"),
        Part::UnreadPath("monitors", "monitors"),
    ]);
    parts
}

fn agent_plugin(root: &Value) -> Vec<Part> {
    let servers = |root: &Value| {
        read::servers(root, "mcpServers", |server| {
            // In this format any other variable is plain text, which an engine would fill in.
            let text = Value::from(server.clone()).to_string();
            if text.matches("${").count() > text.matches("${PLUGIN_").count() {
                return Err("it holds a `${…}` that its format does not expand".to_owned());
            }
            if server.contains_key("command")
                && (text.contains("${PLUGIN_") || text.contains("\"./") || has_script(server))
            {
                server.entry("cwd").or_insert_with(|| "${PLUGIN_ROOT}".into());
            }
            Ok(())
        })
    };
    let parts = [
        Part::Skills("skills".into()),
        Part::Settings(Target::reference(), "mcp.json".into(), servers),
    ];
    parts.into_iter().chain(unread_keys(root, &["extensions"])).collect()
}

fn has_script(server: &Keys) -> bool {
    let mut words = server.get("args").and_then(paths).into_iter().flatten();
    words.any(|word| name::stem(&word, &["js", "mjs", "cjs", "ts", "py", "sh", "rb"]).is_some())
}

fn extension(root: &Value) -> Vec<Part> {
    let owner = engine("gemini");
    // Its hooks are written for Gemini's own input and output.
    let hooks = |root: &Value| {
        let mut hooks = gemini::read_settings(&json!({ "hooks": root["hooks"] }));
        hooks.iter_mut().flat_map(|it| &mut it.reading).for_each(|hook| hook.is_own = true);
        hooks
    };
    let context =
        paths(&root["contextFileName"]).unwrap_or_else(|| vec![owner.context_file().to_owned()]);
    let settings =
        json!({ "mcpServers": root["mcpServers"], "tools": { "exclude": root["excludeTools"] } });
    let parts = [
        Part::Skills("skills".into()),
        Part::Pages(owner, "commands".into(), ".toml", gemini::read_command),
        Part::Pages(owner, "agents".into(), ".md", gemini::read_subagent),
        Part::Settings(owner, "hooks/hooks.json".into(), hooks),
        Part::Inline(owner, gemini::read_settings(&settings)),
        Part::UnreadPath("policies", "Gemini's policy rules"),
    ];
    let unread = unread_keys(root, &["settings", "themes", "plan"]);
    context.into_iter().map(Part::Context).chain(parts).chain(unread).collect()
}

fn apm(root: &Value) -> Vec<Part> {
    let owner = engine("copilot");
    let mut parts = vec![
        Part::SkillsAnywhere,
        Part::Skills(".apm/skills".into()),
        Part::Pages(owner, ".apm/instructions".into(), ".instructions.md", copilot::read_rule),
        Part::Pages(owner, ".apm/prompts".into(), ".prompt.md", |page| Ok(read::command(page))),
        Part::Pages(owner, ".apm/agents".into(), ".md", copilot::read_subagent),
        Part::Settings(Target::reference(), ".apm/hooks".into(), hooks),
        Part::Settings(owner, ".apm/hooks".into(), |root| {
            if hooks(root).is_empty() { copilot::read_hooks(root) } else { Vec::new() }
        }),
        Part::UnreadPath(".apm/chatmodes", "chat modes"),
        Part::UnreadPath(".apm/context", "context files"),
    ];
    let lists = root["dependencies"].as_object().into_iter().flatten();
    let dependencies = lists.flat_map(|(_, list)| list.as_array().into_iter().flatten());
    parts.extend(dependencies.map(|it| {
        let name = [it, &it["name"], &it["git"]].into_iter().find_map(Value::as_str);
        Part::UnreadKey(format!("the dependency `{}`", name.unwrap_or("with no name")))
    }));
    parts.extend(unread_keys(root, &["scripts"]));
    parts
}

pub(crate) fn marketplace_entries(root: &Value) -> Vec<MarketplaceEntry<'_>> {
    let base = root["metadata"]["pluginRoot"].as_str().unwrap_or_default();
    let entries = root["plugins"].as_array().into_iter().flatten();
    let entry = |keys| {
        let keys: &Value = keys;
        Some(MarketplaceEntry {
            name: keys["name"].as_str()?,
            keys,
            location: location(&keys["source"], base),
        })
    };
    entries.filter_map(entry).collect()
}

fn location<'a>(source: &'a Value, base: &str) -> EntryLocation<'a> {
    if let Some(path) = source.as_str() {
        return EntryLocation::Folder(if path.starts_with('.') {
            path.to_owned()
        } else {
            name::join(base, path)
        });
    }
    let text = |key: &str| source[key].as_str().map(str::to_owned);
    let repo = match (source["source"].as_str(), text("repo").or(text("url"))) {
        (Some("github" | "url" | "git-subdir"), Some(repo))
            if repo.contains(':') || repo.starts_with(['/', '.']) =>
        {
            repo
        }
        (Some("github" | "url" | "git-subdir"), Some(repo)) => {
            format!("https://github.com/{repo}.git")
        }
        (kind, _) => return EntryLocation::Other(kind.unwrap_or("unknown")),
    };
    EntryLocation::Git(EntrySource {
        repo,
        reference: text("sha").or(text("ref")),
        subdir: text("path").unwrap_or_default(),
    })
}

impl MarketplaceEntry<'_> {
    /// The plugin's whole manifest, given its `own` one. An entry that `is_at_top` shares its folder
    /// with other entries, and then has only the skills that it lists.
    pub fn manifest(&self, own: &Value, is_at_top: bool) -> Value {
        let mut manifest = self.keys.clone();
        if self.keys["strict"] != false {
            for (key, value) in own.as_object().into_iter().flatten() {
                manifest[key] = match (paths(&manifest[key]), paths(value)) {
                    (Some(listed), Some(more))
                        if ["skills", "commands", "agents"].contains(&&**key) =>
                    {
                        [listed, more].concat().into()
                    }
                    _ => value.clone(),
                };
            }
        }
        manifest["replacesSkills"] = (is_at_top && !self.keys["skills"].is_null()).into();
        manifest
    }

    /// The names of the skills, if the entry is nothing but a choice of skills.
    pub fn chosen_skills(&self) -> Vec<String> {
        let listed = if self.keys["strict"] == false { paths(&self.keys["skills"]) } else { None };
        let names =
            listed.into_iter().flatten().map(|it| name::leaf(it.trim_end_matches('/')).to_owned());
        names.filter(|name| !matches!(name.as_str(), "" | "." | "skills")).collect()
    }
}
