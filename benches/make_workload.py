#!/usr/bin/env python3
"""make_workload.py FORMAT SIZE DIR: write one benchmark workload in a tool's source format.

FORMAT  agent-ctx | rulesync | ruler | apm | ai-rules | agentsync
SIZE    usual (20 docs of ~3 KB, 30 skills with 2 assets each, 10 subagents,
        8 MCP servers, 5 hooks) | large (10x) | huge (100x)
DIR     must be empty or absent; the project is DIR/work

Every format gets the same text, aimed at Claude and Gemini. agent-ctx gets it split over
three layers (build with --registry DIR/registry); the others get one flat tree, less what
they cannot express: hooks (ruler, ai-rules, agentsync) and subagents (ai-rules).
"""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

SCALES = {"usual": 1, "large": 10, "huge": 100}
VOCABULARY = (
    "invoice ledger retry queue schema review deploy tenant refund audit cache branch "
    "service payment record migration always prefer check keep every before after with "
    "the a small stable test owner release contract"
)
WORDS = VOCABULARY.split()
EVENTS = ["SessionStart", "PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse"]
quote = json.dumps  # JSON strings and lists are valid YAML and TOML too

T = TypeVar("T")
Fields = dict[str, object]
Files = Iterator[tuple[str, str]]  # Each file's relative path and text.


def prose(seed: str, size: int) -> str:
    """About `size` bytes of Markdown bullets that depend on `seed` alone."""
    lines: list[str] = []
    total = 0
    while total < size:
        picks = hashlib.sha256(f"{seed}/{len(lines)}".encode()).digest()[:11]
        lines.append("- " + " ".join(WORDS[b % len(WORDS)] for b in picks).capitalize() + ".\n")
        total += len(lines[-1])
    return "".join(lines)


def describe(name: str) -> str:
    return "Use when: " + prose(f"{name}/description", 1)[2:].strip()


def script(name: str) -> str:
    steps = prose(f"{name}/script", 900)
    return f'"""Steps of {name}.\n\n{steps}"""\nprint(__doc__)\n'


class Content:
    """The workload itself, free of any format. Each attribute maps a name to its item."""

    def __init__(self, scale: int) -> None:
        def names(kind: str, count: int) -> list[str]:
            return [f"{kind}-{i:04}" for i in range(count * scale)]

        self.docs = {
            n: f"# Guide {n}\n\n"
            + "\n".join(
                f"## Part {part} of {n}\n\n{prose(f'{n}/{part}', 950)}" for part in (1, 2, 3)
            )
            for n in names("doc", 20)
        }
        self.skills = {
            n: (
                f"# {n}\n\nRead reference.md, then run scripts/run.py.\n\n{prose(n, 1500)}",
                {
                    "reference.md": f"# Reference for {n}\n\n{prose(f'{n}/reference', 2000)}",
                    "scripts/run.py": script(n),
                },
            )
            for n in names("skill", 30)
        }
        self.subagents = {n: prose(n, 800) for n in names("agent", 10)}
        self.servers: dict[str, Fields] = {
            n: {"url": f"https://{n}.example.com/mcp", "headers": {"X-Team": "billing"}}
            if i % 4 == 3
            else {"command": "acme-mcp", "args": ["--name", n], "env": {"LOG_LEVEL": "info"}}
            for i, n in enumerate(names("server", 8))
        }
        self.hooks = {
            n: {
                "event": EVENTS[i % 5],
                "matcher": "Bash" if i % 5 else "startup",
                "command": f"echo {n}",
            }
            for i, n in enumerate(names("hook", 5))
        }


def yaml(**fields: object) -> str:
    return "".join(f"{key}: {quote(value)}\n" for key, value in fields.items())


def page(body: str, /, **fields: object) -> str:
    return f"---\n{yaml(**fields)}---\n\n{body}"


def pretty(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def subagent_fields(name: str) -> Fields:
    return {"name": name, "description": describe(name), "tools": ["Read", "Grep", "Glob"]}


def skill_folders(content: Content, root: str) -> Files:
    for name, (body, assets) in content.skills.items():
        yield f"{root}/{name}/SKILL.md", page(body, name=name, description=describe(name))
        yield from ((f"{root}/{name}/{path}", text) for path, text in assets.items())


def subagent_pages(content: Content, pattern: str) -> Files:
    for name, prompt in content.subagents.items():
        yield pattern.format(name), page(prompt, **subagent_fields(name))


def servers_json(content: Content) -> str:
    return pretty(
        {
            "mcpServers": {
                name: {"type": "http", **server} if "url" in server else server
                for name, server in content.servers.items()
            }
        }
    )


def servers_toml(content: Content) -> str:
    def value(item: object) -> str:
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{quote(k)} = {quote(v)}" for k, v in item.items()) + " }"
        return quote(item)

    return "".join(
        f"\n[mcp_servers.{name}]\n" + "".join(f"{k} = {value(v)}\n" for k, v in server.items())
        for name, server in content.servers.items()
    )


def agent_ctx(content: Content) -> Files:
    def spread(items: dict[str, T]) -> Iterator[tuple[str, str, T]]:
        layers = ["registry/acme", "registry/acme/solutions/billing", "work/.agent"]
        return ((layers[i % 3], name, item) for i, (name, item) in enumerate(items.items()))

    yield (
        "work/.agent/manifest.yaml",
        "extends:\n  - org: acme\n  - solution: billing\ntargets: [claude, gemini]\n",
    )
    for layer, name, text in spread(content.docs):
        yield f"{layer}/{name}.md", text
    for layer, name, (body, assets) in spread(content.skills):
        yield f"{layer}/skills/{name}/skill.yaml", yaml(name=name, description=describe(name))
        yield f"{layer}/skills/{name}/body.md", body
        yield from ((f"{layer}/skills/{name}/files/{path}", text) for path, text in assets.items())
    for layer, name, prompt in spread(content.subagents):
        block = "".join(f"  {line}" for line in prompt.splitlines(keepends=True))
        yield f"{layer}/subagents/{name}.yaml", f"{yaml(**subagent_fields(name))}prompt: |\n{block}"
    for layer, name, server in spread(content.servers):
        yield f"{layer}/mcp/{name}.yaml", yaml(name=name, **server)
    for layer, name, hook in spread(content.hooks):
        yield f"{layer}/hooks/{name}.yaml", yaml(**hook)


def rulesync(content: Content) -> Files:
    # rulesync 17 has no Gemini CLI target; antigravity-cli is the one that replaced it.
    yield (
        "work/rulesync.jsonc",
        pretty(
            {
                "targets": ["claudecode", "antigravity-cli"],
                "delete": True,
                "features": ["rules", "skills", "subagents", "mcp", "hooks"],
            }
        ),
    )
    for i, (name, text) in enumerate(content.docs.items()):
        yield f"work/.rulesync/rules/{name}.md", page(text, root=i == 0, targets=["*"])
    yield from skill_folders(content, "work/.rulesync/skills")
    for name, prompt in content.subagents.items():
        fields = subagent_fields(name)
        claude = {"tools": fields.pop("tools")}
        yield (
            f"work/.rulesync/subagents/{name}.md",
            page(prompt, **fields, targets=["*"], claudecode=claude),
        )
    yield "work/.rulesync/mcp.jsonc", servers_json(content)
    hooks: dict[str, list[dict[str, str]]] = {}
    for hook in content.hooks.values():
        event = hook["event"][0].lower() + hook["event"][1:]
        hooks.setdefault(event, []).append({"matcher": hook["matcher"], "command": hook["command"]})
    yield "work/.rulesync/hooks.jsonc", pretty({"version": 1, "hooks": hooks})


def ruler(content: Content) -> Files:
    yield (
        "work/.ruler/ruler.toml",
        (
            'default_agents = ["claude", "gemini-cli"]\n\n[agents]\nenabled = true\n\n'
            "[gitignore]\nenabled = false\n\n[backup]\nenabled = false\n" + servers_toml(content)
        ),
    )
    yield from ((f"work/.ruler/{name}.md", text) for name, text in content.docs.items())
    yield from skill_folders(content, "work/.ruler/skills")
    yield from subagent_pages(content, "work/.ruler/agents/{}.md")


def apm(content: Content) -> Files:
    servers = [
        {
            "name": name,
            "registry": False,
            "transport": "http" if "url" in server else "stdio",
            **server,
        }
        for name, server in content.servers.items()
    ]
    yield (
        "work/apm.yml",
        yaml(
            name="work",
            version="1.0.0",
            targets=["claude", "gemini"],
            includes="auto",
            dependencies={"apm": [], "mcp": servers},
        ),
    )
    for name, text in content.docs.items():
        yield f"work/.apm/instructions/{name}.instructions.md", page(text, description=name)
    yield from skill_folders(content, "work/.apm/skills")
    yield from subagent_pages(content, "work/.apm/agents/{}.agent.md")
    for name, hook in content.hooks.items():
        entry = {
            "matcher": hook["matcher"],
            "hooks": [{"type": "command", "command": hook["command"]}],
        }
        yield f"work/.apm/hooks/{name}.json", pretty({"hooks": {hook["event"]: [entry]}})


def ai_rules(content: Content) -> Files:
    yield "work/ai-rules/ai-rules-config.yaml", yaml(agents=["claude", "gemini"])
    yield from ((f"work/ai-rules/{name}.md", text) for name, text in content.docs.items())
    yield from skill_folders(content, "work/ai-rules/skills")
    yield "work/ai-rules/mcp.json", servers_json(content)


def agentsync(content: Content) -> Files:
    # agentsync only makes links, so its docs have to arrive already joined.
    links = [
        ("claude", "AGENTS.md", "CLAUDE.md"),
        ("claude", "skills", ".claude/skills"),
        ("claude", "agents", ".claude/agents"),
        ("gemini", "AGENTS.md", "GEMINI.md"),
        ("gemini", "skills", ".gemini/skills"),
    ]
    tables = "".join(
        f"\n[agents.{agent}.targets.link{i}]\n"
        f'source = "{source}"\ndestination = "{link}"\ntype = "symlink"\n'
        for i, (agent, source, link) in enumerate(links)
    )
    yield (
        "work/.agents/agentsync.toml",
        "[gitignore]\nenabled = false\n" + tables + servers_toml(content),
    )
    yield "work/.agents/AGENTS.md", "\n".join(content.docs.values())
    yield from skill_folders(content, "work/.agents/skills")
    yield from subagent_pages(content, "work/.agents/agents/{}.md")


FORMATS: dict[str, Callable[[Content], Files]] = {
    f.__name__.replace("_", "-"): f for f in (agent_ctx, rulesync, ruler, apm, ai_rules, agentsync)
}


def write(tool: str, size: str, root: Path) -> None:
    """Write the workload of `size` under `root`, in the source format of `tool`."""
    for relative, text in FORMATS[tool](Content(SCALES[size])):
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        (root / relative).write_bytes(text.encode())


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[1] not in FORMATS or sys.argv[2] not in SCALES:
        sys.exit(__doc__)
    root = Path(sys.argv[3])
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        sys.exit(f"make-workload: {root} is not an empty directory")
    write(sys.argv[1], sys.argv[2], root)


if __name__ == "__main__":
    main()
