"""With `serve: true`, a real engine starts agent-ctx as its MCP server and gets routed context."""

import unittest
from typing import ClassVar

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, Engine
from harness import EVERY_TARGET, Build, Run, Script, path_from, probe, scratch

DOCUMENTS = {
    "money": ("paths: [src/billing/**]\ndepends_on: [ledger]", "CANARY-routed"),
    "ledger": ("summary: when you post", "CANARY-needed"),
    "style": ("paths: [web/**]", "CANARY-elsewhere"),
    "salaries": ("paths: [src/billing/**]\nclassification: restricted", "CANARY-restricted"),
}


class Serve(unittest.TestCase):
    """All tests share one start of the engine, in a place that is built for every target."""

    engine: ClassVar[Engine]
    tool: ClassVar[str]
    """The engine's name for `compile_context`."""
    arguments: ClassVar[tuple[str, ...]] = ()
    sent: ClassVar[Run]

    @classmethod
    def setUpClass(cls) -> None:
        root = scratch()
        layer = root / "place/.agent"
        (layer / "library").mkdir(parents=True)
        (layer / "manifest.yaml").write_text(f"serve: true\ntargets: [{', '.join(EVERY_TARGET)}]\n")
        for name, (fields, body) in DOCUMENTS.items():
            (layer / f"library/{name}.md").write_text(f"---\n{fields}\n---\n{body}\n")
        (root / "bin").mkdir()
        (root / "bin/agent-ctx").symlink_to(path_from("AGENT_CTX_BINARY"))
        call = cls.tool, {"target_files": ["src/billing/tax.rs"], "plan": "Round the tax."}
        script = Script(("Go.", *cls.arguments), [call], is_quiet=False)
        cls.sent = probe(cls.engine, Build.of(root), script)

    def test_the_rule_and_the_tool_arrive_before_any_document(self) -> None:
        opening = self.sent.opening
        self.assertEqual(opening.text.count("call `compile_context` of the `agent-ctx` MCP"), 1)
        self.assertIn(self.tool, opening.tools)
        self.assertNotIn("CANARY-", opening.text)

    def test_no_tool_that_changes_a_layer_is_offered(self) -> None:
        self.assertEqual([name for name in self.sent.opening.tools if "proposal" in name], [])

    def test_the_call_brings_the_documents_of_the_file_and_no_other(self) -> None:
        arrived = [body for _, body in DOCUMENTS.values() if body in self.sent.closing.text]
        self.assertEqual(arrived, ["CANARY-routed", "CANARY-needed"])


class ClaudeServed(Serve):
    engine, tool = CLAUDE, "mcp__agent-ctx__compile_context"
    arguments = ("--allowedTools=mcp__agent-ctx",)


class GeminiServed(Serve):
    engine, tool = GEMINI, "mcp_agent-ctx_compile_context"


class CodexServed(Serve):
    engine, tool = CODEX, "mcp__agent_ctx.compile_context"


class CopilotServed(Serve):
    engine, tool = COPILOT, "agent-ctx-compile_context"


class OpencodeServed(Serve):
    engine, tool = OPENCODE, "agent-ctx_compile_context"


del Serve  # Or unittest would run it too, without an engine.
