"""Real engines send their model what agent-ctx compiled for them.

`bash .ci/run engines` installs the engines and runs this. By hand, with Node 22 on PATH:

    AGENT_CTX_BINARY=target/debug/agent-ctx \\
    AGENT_CTX_ENGINES=target/tools/engines/node_modules/.bin \\
    python3 -m unittest discover -s tests/engines -k Gemini

A new kind costs a canary in fixture/ and a test in `Delivery`. A new engine costs a target in the
fixture's manifest, an entry in engines.py, a subclass below and a pin in .ci/run.
"""

import re
import unittest
from typing import ClassVar

from engines import CLAUDE, GEMINI, Engine, ToolCall
from harness import Request, Run, probe

GREETING = r"CANARY-command greets Ada Lovelace and matches \d+ digits."


class Delivery(unittest.TestCase):
    """What must hold for every engine. All tests share three starts of it."""

    engine: ClassVar[Engine]
    tour: ClassVar[Run]
    command: ClassVar[Run]
    command_with_assets: ClassVar[Run]

    @classmethod
    def setUpClass(cls) -> None:
        engine = cls.engine
        reveal: ToolCall = (engine.mcp_tool, {})

        # A subagent takes every call that is left, so each start ends with one.
        def subagent(name: str, *calls: ToolCall) -> list[ToolCall]:
            return [engine.delegate(name), *calls, *([engine.finish] if engine.finish else [])]

        tour = [
            engine.use_skill("release"),
            engine.read(f"{{root}}/{engine.skills}/release/checklist.md"),
            reveal,
            engine.shell("printf CANARY-shell-%s ran"),
            *subagent("thinker"),
        ]
        cls.tour = probe(engine, "/greet Ada Lovelace", tour)
        quiet = "PROBE_QUIET=1"  # Silences the SessionStart hook.
        cls.command = probe(engine, "/greet Ada Lovelace", subagent("reviewer", reveal), quiet)
        cls.command_with_assets = probe(
            engine,
            "/release CANARY-version",
            [engine.use_skill("release"), *subagent("tidier", reveal)],
            quiet,
        )

    def assert_sent(self, text: str, sent: Run | Request) -> None:
        if text not in sent.text:
            canaries = sorted(set(re.findall(r"CANARY-.{0,80}", sent.text)))
            self.fail("\n  ".join([f"{text!r} was not sent. These were:", *canaries]))

    def assert_not_sent(self, text: str, sent: Run | Request) -> None:
        self.assertEqual([line for line in sent.text.splitlines() if text in line], [])

    def assert_offered(self, tools: frozenset[str], subagent: Run) -> None:
        given = {self.engine.finish[0]} if self.engine.finish else set()
        for request in subagent.requests:
            self.assertEqual(request.tools - given, tools)

    def test_prose_arrives_once_with_the_lowest_layer_first(self) -> None:
        layers = re.findall(r"CANARY-(\w+)-prose", self.tour.opening.text)
        self.assertEqual(layers, ["org", "repo"])

    def test_a_mention_survives(self) -> None:
        self.assert_sent("Ask `@alice` before a release.", self.tour.opening)

    def test_front_matter_is_absent(self) -> None:
        self.assert_not_sent("CANARY-front-matter", self.tour)

    def test_a_document_with_delivery_never_is_absent(self) -> None:
        self.assert_not_sent("CANARY-never", self.tour)

    def test_a_skill_is_described(self) -> None:
        self.assert_sent("CANARY-skill-description", self.tour.opening)

    def test_a_skill_body_arrives_on_use(self) -> None:
        self.assert_not_sent("CANARY-skill-body", self.tour.opening)
        self.assert_sent("CANARY-skill-body", self.tour)

    def test_a_skill_asset_can_be_read(self) -> None:
        self.assert_sent("CANARY-skill-asset", self.tour)

    def test_a_skill_is_a_command_with_arguments(self) -> None:
        self.assert_sent(GREETING, self.command.opening)

    def test_a_skill_with_assets_is_a_command_with_arguments(self) -> None:
        opening = self.command_with_assets.opening
        self.assert_sent("CANARY-version", opening)
        expansions = ("CANARY-skill-body", "Activate the skill `release`")
        self.assertTrue(any(text in opening.text for text in expansions), "it was not expanded")
        self.assert_sent("CANARY-skill-body", self.command_with_assets)

    def test_a_command_works_beside_a_session_hook(self) -> None:
        self.assert_sent(GREETING, self.tour.opening)

    def test_an_awkward_skill_description_arrives_whole(self) -> None:
        description = "CANARY-awkward-skill --- use when: greeting, to the end"
        self.assert_sent(description, self.tour.opening)

    def test_an_awkward_subagent_description_arrives_whole(self) -> None:
        description = "CANARY-awkward-subagent --- use when: thinking, to the end"
        self.assert_sent(description, self.tour.opening)

    def test_a_subagent_is_described(self) -> None:
        self.assert_sent("CANARY-subagent-description", self.tour.opening)

    def test_a_subagent_prompt_arrives_on_delegation(self) -> None:
        self.assert_not_sent("CANARY-subagent-prompt", self.command.opening)
        self.assert_sent("CANARY-subagent-prompt", self.command)

    def test_a_subagent_is_offered_only_its_tools(self) -> None:
        reviewer = self.command.holding("CANARY-subagent-prompt")
        self.assert_offered(self.engine.read_and_grep, reviewer)

    def test_a_subagent_cannot_call_another_tool(self) -> None:
        reviewer = self.command.holding("CANARY-subagent-prompt")
        self.assert_sent(self.engine.mcp_tool, reviewer.requests[-1])
        self.assert_not_sent("CANARY-mcp-result", reviewer)

    def test_a_subagent_can_call_an_mcp_tool_that_it_lists(self) -> None:
        tidier = self.command_with_assets.holding("CANARY-template-prompt")
        self.assert_sent("CANARY-mcp-result", tidier)

    def test_an_empty_tool_list_grants_nothing(self) -> None:
        self.assert_offered(frozenset(), self.tour.holding("CANARY-toolless-prompt"))

    def test_an_empty_tool_list_is_not_described_as_every_tool(self) -> None:
        self.assert_not_sent("thinking, to the end (Tools: All tools)", self.tour.opening)

    def test_a_subagent_prompt_may_look_like_a_template(self) -> None:
        tidier = self.command_with_assets.holding("CANARY-template-prompt")
        prompt = re.findall(r"CANARY-template-prompt.*", tidier.opening.text)[0]
        self.assertRegex(prompt, r"leaves \$\\?\{HOME\} alone\.")

    def test_an_mcp_tool_is_listed(self) -> None:
        self.assertIn(self.engine.mcp_tool, self.tour.opening.tools)
        self.assert_sent("CANARY-mcp-description", self.tour.opening)

    def test_an_mcp_tool_answers_with_its_variables_resolved(self) -> None:
        result = "env=CANARY-mcp-variable args=CANARY-mcp-argument,CANARY-mcp-default"
        self.assert_sent(f"CANARY-mcp-result {result}", self.tour)

    def test_a_session_hook_adds_context_once(self) -> None:
        engines = re.findall(r"CANARY-session-hook for (\w+)", self.tour.opening.text)
        self.assertEqual(engines, [self.engine.name])

    def test_a_tool_hook_blocks_the_shell(self) -> None:
        self.assert_sent("CANARY-blocking-hook", self.tour)
        self.assert_not_sent("CANARY-shell-ran", self.tour)


class Claude(Delivery):
    engine = CLAUDE

    @unittest.expectedFailure
    def test_an_empty_tool_list_is_not_described_as_every_tool(self) -> None:
        # The subagent gets no tools, yet the model that delegates is told "Tools: All tools".
        super().test_an_empty_tool_list_is_not_described_as_every_tool()


class Gemini(Delivery):
    engine = GEMINI

    @unittest.expectedFailure
    def test_a_command_works_beside_a_session_hook(self) -> None:
        # A headless run puts the hook's context before the prompt, then looks for a leading `/`.
        super().test_a_command_works_beside_a_session_hook()


del Delivery  # Or unittest would run it too, without an engine.
