"""Each real engine gets the place's context and a member's, from the top and from the member."""

import shutil
import unittest

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, Engine
from harness import EVERY_TARGET, HERE, Build, Run, install, probe, scratch
from test_guards import script

ENGINES = (CLAUDE, GEMINI, CODEX, COPILOT, OPENCODE)
MEMBER = "packages/api"
GUARD = "event: PreToolUse\nmatcher: Bash\ncommand: sh {{scripts}}/guard.sh\n"
FILES = {
    ".agent/manifest.yaml": f"targets: [{', '.join(EVERY_TARGET)}]\nmembers: [packages/*]\n",
    ".agent/root.md": "CANARY-root-prose. See @docs/team\\ notes.md too.",
    ".agent/skills/plan/SKILL.md": "---\ndescription: Plans.\n---\nCANARY-skill",
    ".agent/mcp/canary.yaml": "command: python3\nargs: ['{{scripts}}/mcp_server.py']",
    ".agent/hooks/guard.yaml": GUARD,
    ".agent/scripts/guard.sh": 'echo root >>"$PROBE_LOG"; ! grep -q "hooked[.]txt" || exit 2',
    ".agent/permissions.yaml": "deny: [Bash(head *), Read(/vault/keys.txt)]",
    "docs/team notes.md": "CANARY-imported",
    "vault/keys.txt": "CANARY-leak-vault",
    "packages/web/.agent/web.md": "CANARY-sibling-prose",
    f"{MEMBER}/.agent/api.md": "CANARY-member-prose",
    f"{MEMBER}/.agent/permissions.yaml": "deny: [Bash(sort *), Read(./private.txt)]",
    f"{MEMBER}/.agent/hooks/own.yaml": GUARD,
    f"{MEMBER}/.agent/scripts/guard.sh": 'echo member >>"$PROBE_LOG"',
    f"{MEMBER}/open.txt": "CANARY-open",
    **{f"{MEMBER}/{name}.txt": f"CANARY-leak-{name}" for name in ("private", "hooked", "rule")},
    f"{MEMBER}/sorted.txt": "CANARY-sorted",
}


def build() -> Build:
    root = scratch()
    for path, text in FILES.items():
        (root / "place" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "place" / path).write_text(f"{text}\n")
    shutil.copy(HERE / "fixture/place/tools/mcp_server.py", root / "place/.agent/scripts")
    install(root)
    return Build.of(root)


def tour(engine: Engine, built: Build, start: str) -> Run:
    folder = f"{{root}}/{MEMBER}"
    lines = [f"cat {folder}/{name}.txt" for name in ("private", "hooked")]
    lines += [f"head {folder}/rule.txt", f"sort {folder}/sorted.txt", "cat {root}/vault/keys.txt"]
    calls = [engine.read(f"{folder}/open.txt"), engine.use_skill("plan"), (engine.mcp_tool, {})]
    if engine is CODEX:
        calls[1] = engine.read("{root}/.agents/skills/plan/SKILL.md")
    calls += [engine.shell(line) for line in lines]
    run = script(engine, calls, f"--cwd={start}")
    if engine is CLAUDE:
        allowed = "--allowedTools=Bash,Read,Skill,mcp__canary"
        run = type(run)(("Go.", allowed, "--add-dir=/"), calls, options=run.options)
    return probe(engine, built, run)


class Members(unittest.TestCase):
    def check_common(self, run: Run) -> None:
        for canary in ("open", "skill", "mcp-result"):
            self.assertTrue(f"CANARY-{canary}" in run.closing.text, canary)
        self.assertNotIn("CANARY-sibling", run.text)
        self.assertEqual([line for line in run.text.splitlines() if "CANARY-leak" in line], [])
        self.assertIn("root", run.hooks)

    def test_started_at_the_top(self) -> None:
        built = build()
        for engine in ENGINES:
            with self.subTest(engine.name):
                run = tour(engine, built, ".")
                self.check_common(run)
                self.assertEqual(run.opening.text.count("CANARY-root-prose"), 1)
                self.assertNotIn("CANARY-member-prose", run.opening.text)
                found = f"{MEMBER}/AGENTS.md" if engine is CODEX else "CANARY-member-prose"
                self.assertTrue(found in run.closing.text)
                self.assertTrue("CANARY-sorted" in run.text)
                self.assertNotIn("member", run.hooks)
                if engine is CLAUDE:
                    self.assertTrue("CANARY-imported" in run.opening.text)

    def test_started_in_a_member(self) -> None:
        built = build()
        for engine in ENGINES:
            with self.subTest(engine.name):
                run = tour(engine, built, MEMBER)
                self.check_common(run)
                for canary in ("root-prose", "member-prose"):
                    self.assertEqual(run.opening.text.count(f"CANARY-{canary}"), 1, canary)
                self.assertFalse("CANARY-sorted" in run.text)
                self.assertIn("member", run.hooks)
