"""With `serve: true`, a real engine starts agent-ctx as its MCP server and gets routed context."""

import re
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
RULES = 30


def rule(number: int, lines: int) -> str:
    return "".join(f'Rule {number} says "this" in line {it}.\n' for it in range(lines))


def lines_of(number: int, text: str) -> list[int]:
    return [int(it) for it in re.findall(rf"Rule {number} says \W+this\W+ in line (\d+)", text)]


class Serve(unittest.TestCase):
    """All tests share one start of the engine, in a place that is built for every target."""

    engine: ClassVar[Engine]
    tool: ClassVar[str]
    """The engine's name for `compile_context`."""
    arguments: ClassVar[tuple[str, ...]] = ()
    room: ClassVar[int]
    """How many of the rules fit into the engine's cap, at the least."""
    sent: ClassVar[Run]

    @classmethod
    def setUpClass(cls) -> None:
        root = scratch()
        layer = root / "place/.agent"
        (layer / "library").mkdir(parents=True)
        (layer / "manifest.yaml").write_text(f"serve: true\ntargets: [{', '.join(EVERY_TARGET)}]\n")
        for name, (fields, body) in DOCUMENTS.items():
            (layer / f"library/{name}.md").write_text(f"---\n{fields}\n---\n{body}\n")
        for number in range(RULES):
            kind = "constraint" if number == RULES - 1 else "guideline"
            head = f"---\npaths: [api/**]\ntype: {kind}\n---\n"
            text = f"{head}{rule(number, 120)}END-{number}-OF-RULE\n"
            (layer / f"library/rule-{number}.md").write_text(text)
        (layer / "library/long.md").write_text(rule(RULES, 3000))
        for number in range(100):
            (layer / f"library/hit-{number}.md").write_text("A needle is here. " * 30)
        (root / "bin").mkdir()
        (root / "bin/agent-ctx").symlink_to(path_from("AGENT_CTX_BINARY"))
        call = cls.tool, {"target_files": ["src/billing/tax.rs"], "plan": "Round the tax."}
        large: list[tuple[str, dict[str, object]]] = [
            (cls.tool, {"target_files": ["api/a.rs"]}),
            (cls.tool.replace("compile_context", "get_document"), {"doc_id": "long"}),
            (cls.tool.replace("compile_context", "search"), {"query": "needle", "limit": 100}),
        ]
        script = Script(("Go.", *cls.arguments), [call, *large], is_quiet=False)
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

    def test_each_rule_arrives_whole_or_by_name_and_the_constraint_whole(self) -> None:
        text = self.sent.closing.text
        whole = [it for it in range(RULES) if f"END-{it}-OF-RULE" in text]
        self.assertIn(RULES - 1, whole)
        self.assertGreaterEqual(len(whole), self.room)
        for number in range(RULES):
            self.assertRegex(text, rf"rule-{number}\b")
            self.assertEqual(lines_of(number, text), list(range(120 if number in whole else 0)))

    def test_a_page_of_a_long_document_arrives_with_no_gap(self) -> None:
        lines = lines_of(RULES, self.sent.closing.text)
        self.assertEqual(lines, list(range(max(len(lines), 200))))
        self.assertIn("next_offset", self.sent.closing.text.split(f"in line {lines[-1]}.")[-1])

    def test_every_hit_of_a_search_arrives_or_is_counted(self) -> None:
        text = self.sent.closing.text
        left_out = sum(map(int, re.findall(r"left_out\W+(\d+)", text)))
        self.assertEqual(len(set(re.findall(r"hit-\d+", text))) + left_out, 100)


class ClaudeServed(Serve):
    engine, tool = CLAUDE, "mcp__agent-ctx__compile_context"
    room = 7
    arguments = ("--allowedTools=mcp__agent-ctx",)


class GeminiServed(Serve):
    engine, tool = GEMINI, "mcp_agent-ctx_compile_context"
    room = 6


class CodexServed(Serve):
    engine, tool = CODEX, "mcp__agent_ctx.compile_context"
    room = 1


class CopilotServed(Serve):
    engine, tool = COPILOT, "agent-ctx-compile_context"
    room = 3


class OpencodeServed(Serve):
    engine, tool = OPENCODE, "agent-ctx_compile_context"
    room = 7


del Serve  # Or unittest would run it too, without an engine.
