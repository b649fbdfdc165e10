"""A trusted plugin reaches each real engine with its skill, command, subagent, server and hook."""

import json
import shutil
import unittest

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE
from harness import EVERY_TARGET, HERE, Build, Script, install, probe, scratch

ROOT = "${CLAUDE_PLUGIN_ROOT}"
HOOK = {"type": "command", "command": f'sh "{ROOT}/hooks/start.sh"'}
SERVER = {"command": "python3", "args": [f"{ROOT}/mcp_server.py"]}
PLUGIN = {
    ".claude-plugin/plugin.json": json.dumps({"name": "kit"}),
    ".mcp.json": json.dumps({"canary": SERVER}),
    "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [HOOK]}]}}),
    "hooks/start.sh": '[ -n "$PROBE_QUIET" ] || cat "$CLAUDE_PLUGIN_ROOT/greeting.txt"\n',
    "greeting.txt": "CANARY-hook",
    "skills/plan/SKILL.md": f"---\ndescription: Plans.\n---\nCANARY-skill kit:ship {ROOT}/x.txt",
    "commands/ship.md": "---\ndescription: Ships.\n---\nCANARY-command $ARGUMENTS",
    "agents/critic.md": "---\nname: critic\ndescription: Reviews.\n---\nCANARY-subagent",
    "x.txt": "CANARY-tree",
}
MANIFEST = f"""
extends: [{{package: kit, trust: true}}]
sources: {{"package:kit": {{path: ../kit}}}}
targets: [{", ".join(EVERY_TARGET)}]
"""


class Plugin(unittest.TestCase):
    def test_every_part_arrives_in_every_engine(self) -> None:
        root = scratch()
        files = {f"kit/{path}": text for path, text in PLUGIN.items()}
        for path, text in {**files, "place/.agent/manifest.yaml": MANIFEST}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        shutil.copy(HERE / "fixture/place/tools/mcp_server.py", root / "kit")
        install(root)
        built, file = Build.of(root), ".agents/scripts/package-kit/x.txt"

        for engine in (CLAUDE, GEMINI, CODEX, COPILOT, OPENCODE):
            calls = [engine.use_skill("plan"), engine.read(f"{{root}}/{file}")]
            calls += [(engine.mcp_tool, {}), *engine.delegate("critic")]
            tour = Script(("Go.",), calls, {"CANARY-subagent": []}, is_quiet=False)
            use = [] if engine.expands_commands else [engine.use_skill("ship")]
            with self.subTest(engine.name):
                run = probe(engine, built, tour)
                self.assertEqual(run.opening.text.count("CANARY-hook"), 1)
                for text in (f"skill ship {file}", "tree", "mcp-result", "subagent"):
                    self.assertTrue(f"CANARY-{text}" in run.text, text)
                command = probe(engine, built, Script(engine.command("ship", "it"), use))
                self.assertTrue("CANARY-command" in command.text)
