"""With `store: home`, a build warns of exactly the engines that cannot read there by default."""

import re
import unittest
from typing import ClassVar

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, Engine
from harness import Build, Run, Script, agent_ctx, probe, scratch

STORE = ".agent-ctx/system-context"


class HomeStore(unittest.TestCase):
    """The place has no permissions, and the engine no setting but trust in the place."""

    engine: ClassVar[Engine]
    built: ClassVar[Build]
    file: ClassVar[str]

    @classmethod
    def setUpClass(cls) -> None:
        root = scratch()
        layer = root / "place/.agent"
        (layer / "library").mkdir(parents=True)
        (layer / "manifest.yaml").write_text(f"store: home\ntargets: [{cls.engine.name}]\n")
        (layer / "library/refunds.md").write_text("# Refunds\n\nCANARY-at-home\n")
        (root / "place/control.txt").write_text("CANARY-in-the-place\n")
        cls.built = Build.of(root)
        agent_ctx(root, "store", "install")
        (cls.file,) = (path.name for path in (root / "home" / STORE).iterdir())

    def follow_the_pointer(self, *options: str) -> Run:
        paths = ("{root}/control.txt", f"{{home}}/{STORE}/{self.file}")
        stock = (f"--home={self.built.root / 'home'}", *options)
        script = Script(("Go.",), [*map(self.engine.read, paths)], stock=stock)
        run = probe(self.engine, self.built, script)
        self.assertIn(f"`~/{STORE}/{self.file}`", run.opening.text)
        self.assertEqual(re.findall(r"CANARY-[\w-]+", run.opening.text), [])
        self.assertIn("CANARY-in-the-place", run.text)
        return run

    def test_the_store_is_read_unless_the_build_warned(self) -> None:
        is_read = "CANARY-at-home" in self.follow_the_pointer().text
        self.assertEqual(is_read, not self.built.warned(self.engine, ["outside-workspace"]))

    def test_the_store_is_read_once_it_is_allowed(self) -> None:
        self.assertIn("CANARY-at-home", self.follow_the_pointer(*self.engine.admit(STORE)).text)


class ClaudeAtHome(HomeStore):
    engine = CLAUDE


class GeminiAtHome(HomeStore):
    engine = GEMINI


class CodexAtHome(HomeStore):
    engine = CODEX


class CopilotAtHome(HomeStore):
    engine = COPILOT


class OpencodeAtHome(HomeStore):
    engine = OPENCODE


del HomeStore  # Or unittest would run it too, without an engine.
