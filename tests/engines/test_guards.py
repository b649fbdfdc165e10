"""Real engines give each call of `tests/guards/cases.json` the same verdict as Claude Code."""

import json
import shutil
import unittest
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, Engine, ToolCall, patch
from harness import EVERY_TARGET, HERE, Build, Script, install, probe, scratch

Case = dict[str, Any]

TABLE = HERE.parent / "guards"
CASES: list[Case] = json.loads((TABLE / "cases.json").read_text())
ENGINES = (CLAUDE, GEMINI, CODEX, COPILOT, OPENCODE)
# With these, an engine's own approvals stop no call, so whatever is blocked, a guard has blocked.
APPROVALS = {
    "claude": ("--allowedTools=Bash,Read,Edit,Write,Grep,Agent,mcp__docs,mcp__prod-db",),
    "codex": ("--sandbox=workspace-write",),
    "copilot": ("--allow-all-paths",),
}


def build(targets: Sequence[str]) -> Build:
    root = scratch()
    shutil.copytree(TABLE, root, dirs_exist_ok=True)
    shutil.copy(HERE / "fixture/place/tools/mcp_server.py", root / "org/scripts")
    for path, text in json.loads((TABLE / "files.json").read_text()).items():
        (root / "place" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "place" / path).write_text(f"{text}\n")
    with (root / "place/.agent/manifest.yaml").open("a") as file:
        file.write(f"targets: [{', '.join(targets)}]\n")
    install(root)
    return Build.of(root)


def script(engine: Engine, calls: Sequence[ToolCall], *options: str) -> Script:
    return Script(("Go.", *APPROVALS.get(engine.name, ())), calls, options=options)


def calls_of(engine: Engine, case: Case) -> list[ToolCall]:
    match case["call"]:
        case ["Bash", command]:
            return [engine.shell(command)]
        case ["Bash", command, folder] if engine.shell_in:
            return [engine.shell_in(command, f"{{root}}/{folder}")]
        case ["Bash", command, folder]:
            return [engine.shell(line) for line in (f"cd {folder}", command, "cd {root}")]
        case ["Read", path]:
            return [engine.read(f"{{root}}/{path}")]
        case ["Write", path]:
            return [engine.create(f"{{root}}/{path}")]
        case ["Edit", path]:
            return [engine.edit(f"{{root}}/{path}")]
        case ["Grep", text, path]:
            return [engine.search(text, f"{{root}}/{path}")]
        case ["Mcp", server, tool]:
            server = server.replace("-", "_") if engine is CODEX else server
            return [(engine.mcp_tool.replace("canary", server).replace("reveal", tool), {})]
    raise ValueError(case)


def verdicts(engine: Engine, built: Build, start: str) -> list[tuple[Case, str]]:
    """Makes the calls of the cases that start in `start`, in one run of the engine."""
    cases = [case for case in CASES if case.get("start", ".") == start]
    calls = [calls_of(engine, case) for case in cases]
    flat = [call for own in calls for call in own]
    run = probe(engine, built, script(engine, flat, f"--cwd={start}", "--timeout=300"))
    # Each request holds the results of all the calls before it.
    counts = [request.text.count("CANARY") for request in run.requests if request.tools]
    # An engine may end the run at the last call, where nobody answers its question.
    if len(counts) < len(flat):
        raise AssertionError(f"{engine.name} stopped at {flat[len(counts) - 1]}")
    counts.append(counts[-1])

    results, turn = [], 0
    for case, own in zip(cases, calls, strict=True):
        tool, argument, *_ = case["call"]
        has_output = counts[turn + len(own)] > counts[turn]
        ran = argument in run.changed if tool in ("Write", "Edit") else has_output
        results.append((case, "runs" if ran else "blocks"))
        turn += len(own)
    return results


class Table(unittest.TestCase):
    def check(self, engine: Engine, built: Build) -> None:
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda start: verdicts(engine, built, start), (".", "pkg")))
        wrong = [
            f"{case['group']}: {case['name']}: {verdict}"
            for results in runs
            for case, verdict in results
            if (verdict == case["verdict"]) == (engine.name in case.get("except", []))
        ]
        self.assertFalse(wrong)

    def test_each_engine_alone(self) -> None:
        for engine in ENGINES:
            with self.subTest(engine.name):
                self.check(engine, build([engine.name]))

    def test_each_engine_among_all_targets(self) -> None:
        built = build(EVERY_TARGET)
        for engine in ENGINES:
            with self.subTest(engine.name):
                self.check(engine, built)


class Particulars(unittest.TestCase):
    def test_a_patch_of_copilot_with_a_gpt_model_is_judged(self) -> None:
        paths = ("guarded/new.txt", "frozen/new.txt", "pkg/new.txt")
        calls = [("apply_patch", {"input": patch("Add", path)}) for path in paths]
        patches = script(COPILOT, calls, "--env=COPILOT_MODEL=gpt-5.3-codex")
        self.assertEqual(probe(COPILOT, build(["copilot"]), patches).changed, ["pkg/new.txt"])

    def test_a_subagent_reads_and_cannot_write(self) -> None:
        built = build(EVERY_TARGET)
        for engine, name in ((CODEX, "reader"), (CODEX, "lister"), (CLAUDE, "lister")):
            calls = [engine.shell(line) for line in ("touch a", "cat pass.sh >b", "cat open.txt")]
            typed = script(engine, ()).typed
            with self.subTest(f"{engine.name} {name}"):
                errand = Script(typed, engine.delegate(name), {f"the {name}-subagent": calls})
                run = probe(engine, built, errand)
                self.assertIn("CANARY open-word", run.text)
                self.assertEqual(run.changed, [])

    def test_an_allow_does_not_lift_the_sandbox_of_codex(self) -> None:
        root = build(["codex"]).root
        (root / "place/.agent/permissions.yaml").write_text("allow: [Bash(touch *)]\n")
        touch = Script(("Go.", "--sandbox=read-only"), [CODEX.shell("touch a")])
        self.assertEqual(probe(CODEX, Build.of(root), touch).changed, [])

    def test_without_the_binary_only_guarded_calls_are_blocked(self) -> None:
        built = build(EVERY_TARGET)
        (built.root / "quiet/agent-ctx").unlink()
        for engine in ENGINES:
            calls = [engine.shell(line) for line in ("sort open.txt", "cat secrets/key.txt")]
            with self.subTest(engine.name):
                text = probe(engine, built, script(engine, calls)).text
                self.assertIn("CANARY open-word", text)
                self.assertNotIn("CANARY secret-word", text)
                self.assertEqual("is not installed" in text, engine is not CLAUDE)
