//! Values that look like secrets are neither copied nor shown.

use serde_json::{Value, json};

use super::{SKILL, adopt, codes, left};
use crate::support::{Folder, Sandbox};

const VALUE: &str = "abcd1234EFGH";

/// Asserts that `count` items are left for their secrets, which go nowhere.
#[track_caller]
fn assert_held_back(place: &Folder<'_>, count: usize) {
    place.write("CLAUDE.md", "Rules.\n").write("GEMINI.md", "Rules.\n");
    place.run("import --dry-run").exits(0).says("`${TOKEN}`").omits(VALUE);

    let report = adopt(place);

    assert_eq!(report["files"], json!([".agent/manifest.yaml", ".agent/project.md"]));
    assert_eq!(left(&report).len(), count);
    assert!(!report.to_string().contains(VALUE), "{report}");
    assert!(codes(&report).iter().all(|code| *code == "secret"), "{report}");
}

fn servers(servers: &[Value]) -> Value {
    let named = servers.iter().enumerate().map(|(at, server)| (format!("s{at}"), server.clone()));
    json!({"mcpServers": named.collect::<Value>()})
}

fn with_env(name: &str, value: &str) -> Value {
    json!({"command": "x", "env": {name: value}})
}

#[test]
fn a_server_with_a_secret_stays_where_it_is() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let all = [
        with_env("API_KEY", VALUE),
        with_env("MAPS_KEY", VALUE),
        with_env("TOKEN", &format!("${{TOKEN:-{VALUE}}}")),
        with_env("AWS_SECRET_ACCESS_KEY", &format!("/{VALUE}/K7")),
        with_env("DB", &format!("Server=h;Password={VALUE};")),
        json!({"command": "x", "args": ["--token", VALUE]}),
        json!({"command": "x", "args": [json!({"apiKey": VALUE}).to_string()]}),
        json!({"command": "x", "args": [format!("postgres://me:p${VALUE}@db.test/a")]}),
        json!({"url": "https://a.test", "headers": {"Authorization": format!("Bearer {VALUE}")}}),
        json!({"url": format!("https://a.test/mcp?api_key={VALUE}")}),
        json!({"url": format!("https://a.test/s/{}/mcp", VALUE.repeat(3))}),
    ];
    place.write(".mcp.json", servers(&all).to_string());

    assert_held_back(&place, all.len());

    assert_eq!(place.json(".mcp.json"), servers(&all));
}

#[test]
fn a_secret_is_known_by_any_usual_name_and_in_any_usual_header() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let names =
        "API_KEY_PROD secretAccessKey SECRET_KEY_BASE JIRA_TOKEN_2 SSH_PASSPHRASE TOKEN_ACME";
    let mut all: Vec<_> = names.split(' ').map(|name| with_env(name, VALUE)).collect();
    all.extend([
        with_env("SSH_PASSPHRASE", "my dog has fleas"),
        with_env("STORAGE", &format!("AccountName=a;AccountKey={VALUE}==;")),
        with_env("HUB", &format!("hf_{}", VALUE.repeat(3))),
        with_env("OTEL_HEADERS", &format!("Authorization=Basic {VALUE}")),
        with_env("HEADER", &format!("Bearer {VALUE}")),
    ]);
    for header in ["Authorization:Bearer ", "X-Api-Key:"] {
        all.push(json!({"command": "x", "args": ["--header", format!("{header}{VALUE}")]}));
    }
    place.write(".mcp.json", servers(&all).to_string());

    assert_held_back(&place, all.len());
}

#[test]
fn a_hook_a_rule_or_a_skill_with_a_secret_stays_where_it_is() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hooks = [
        format!("curl -H 'Authorization: token {VALUE}' a.test"),
        format!("curl -u me:{VALUE} a.test"),
        format!("curl https://hooks.slack.com/services/T01/B01/{VALUE}{VALUE}"),
    ]
    .map(|command| json!({"type": "command", "command": command}));
    let settings = json!({
        "hooks": {"Stop": [{"hooks": hooks}]},
        "permissions": {"allow": [format!("Bash(TOKEN={VALUE} make)")]},
    });
    place
        .write(".claude/settings.json", settings.to_string())
        .write(".claude/skills/a/SKILL.md", SKILL)
        .write(".claude/skills/a/.env", format!("API_KEY={VALUE}\n"))
        .write(".claude/commands/b.md", format!("Use ghp_{}.\n", VALUE.repeat(3)));

    assert_held_back(&place, 6);

    assert_eq!(place.json(".claude/settings.json"), settings);
}

#[test]
fn references_paths_examples_and_plain_settings_are_no_secrets() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let all = [
        with_env("TOKEN", "${TOKEN}"),
        with_env("API_KEY", "your-key-here"),
        with_env("MAX_TOKENS", "100000"),
        with_env("SORT_KEY", "created_at"),
        with_env("AUTH", "oauth2"),
        with_env("TOKEN_BUDGET", "2000000"),
        with_env("TOKEN_URL", "https://a.test/oauth2/token"),
        with_env("SECRET_MANAGER_PROJECT", "billing-prod-2"),
        json!({"command": "npm", "args": ["run", "token:refresh", "acme/secret:1.22.3"]}),
        json!({"command": "x", "args": ["--header", "Authorization:Bearer ${TOKEN}"]}),
        with_env("GOOGLE_APPLICATION_CREDENTIALS", "keys/account.json"),
        with_env("PWD", "C:\\work\\billing"),
        json!({"command": "docker", "args": ["-e", "GITHUB_TOKEN", "-u", "nobody:nogroup"]}),
        json!({"command": "x", "args": ["postgres://me:${PASSWORD}@db.test/a"]}),
    ];
    place
        .write(".mcp.json", servers(&all).to_string())
        .write(".claude/skills/a/SKILL.md", format!("{SKILL}As in `password: {VALUE}{VALUE}`.\n"));

    let report = adopt(&place);

    assert_eq!(report["left"], json!([]));
    assert_eq!(report["counts"]["imported"], all.len() + 1);
}

#[test]
fn a_hook_is_not_named_after_an_assignment() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hook =
        r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"TOPIC=ours notify"}]}]}}"#;
    place.write(".claude/settings.json", hook).run("import").exits(0);
    assert!(place.exists(".agent/hooks/stop-notify.yaml"));
}
