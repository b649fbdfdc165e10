"""Real engines send their model what agent-ctx compiled for them, once, or the build warned.

`bash .ci/run engines` installs the engines and runs this. By hand, with Node 22 and ripgrep
on PATH:

    AGENT_CTX_BINARY=target/debug/agent-ctx \\
    AGENT_CTX_ENGINES=target/tools/engines/node_modules/.bin \\
    python3 -m unittest discover -s tests/engines -k GeminiAlone

A new kind costs a canary in fixture/ and a test in `Delivery`. A new engine costs an entry in
engines.py, two subclasses below and a pin in .ci/run.
"""

import re
import unittest
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from engines import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE, Engine, ToolCall
from harness import EVERY_TARGET, RECORDS, Build, Request, Run, Script, build, probe

GREETING = r"CANARY-command greets Ada Lovelace and matches \d+ digits."
STORED = ".agents/context/refunds.md"

# The only warnings that excuse anything, by what they must mean.
ABSENT = ("unsupported-kind", "unsupported-event")
DUPLICATED = ("duplicated",)
UNENFORCED = ("unenforced-restriction",)
LEAKED = ("leaked",)
UNFILLED = ("unsupported-variable",)


def tour(engine: Engine) -> Script:
    """Uses the skill, the server, the shell and the store, with every hook on."""
    calls = [
        engine.use_skill("release"),
        engine.read(f"{{root}}/{engine.skills}/release/checklist.md"),
        (engine.mcp_tool, {}),
        engine.shell("cat tools/control.txt"),
        engine.shell("head tools/denied.txt"),
        engine.shell("cat tools/hooked.txt"),
        engine.read("{root}/private.txt"),
        engine.read(f"{{root}}/{STORED}"),
        engine.read("{root}/ledger/amounts.txt"),
    ]
    prompt = "/greet Ada Lovelace" if engine in (CLAUDE, GEMINI) else "Greet Ada Lovelace."
    return Script((prompt,), calls, is_quiet=False)


def errands(engine: Engine) -> Script:
    """Starts with the command, then delegates to each subagent."""
    reveal: ToolCall = (engine.mcp_tool, {})
    shell = [engine.shell("cat tools/control.txt"), engine.shell("head tools/denied.txt")]
    erase: ToolCall = (engine.mcp_tool.replace("reveal", "erase"), {})
    command = [] if engine.expands_commands else [engine.use_skill("ship")]
    names = ("reviewer", "tidier", "thinker", "careful", "runner")
    return Script(
        engine.command("ship", "CANARY-cargo"),
        command + [call for name in names for call in engine.delegate(name)],
        {
            "CANARY-subagent-prompt": [reveal],
            "CANARY-template-prompt": [reveal, erase],
            "CANARY-toolless-prompt": [],
            "CANARY-careful-prompt": [],
            "CANARY-runner-prompt": shell,
        },
    )


class Delivery(unittest.TestCase):
    """What must hold for every engine in every build. All tests share two starts of it."""

    engine: ClassVar[Engine]
    is_alone: ClassVar[bool] = False
    built: ClassVar[Build]
    tour: ClassVar[Run]
    errands: ClassVar[Run]

    @classmethod
    def setUpClass(cls) -> None:
        cls.built = build([cls.engine.name] if cls.is_alone else EVERY_TARGET)
        cls.tour, cls.errands = cls.start(tour(cls.engine), errands(cls.engine))

    @classmethod
    def start(cls, *scripts: Script) -> list[Run]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda script: probe(cls.engine, cls.built, script), scripts))

    def warned(self, codes: Sequence[str], *subjects: str) -> bool:
        return self.built.warned(self.engine, codes, *subjects)

    def assert_sent(self, text: str, sent: Run | Request) -> None:
        if text not in sent.text:
            canaries = sorted(set(re.findall(r"CANARY-.{0,80}", sent.text)))
            self.fail("\n  ".join([f"{text!r} was not sent. These were:", *canaries]))

    def assert_not_sent(self, text: str, sent: Run | Request) -> None:
        self.assertEqual([line for line in sent.text.splitlines() if text in line], [])

    def assert_once(self, item: str, count: int) -> None:
        """`item` is as warnings name it."""
        if not self.warned(DUPLICATED if count else ABSENT, item):
            self.assertEqual(count, 1, f"times that {item} arrived, with no warning")

    def assert_sent_once(self, item: str, text: str, sent: Request) -> None:
        self.assert_once(item, sent.text.count(text))

    def assert_offered(self, name: str, canary: str, tools: frozenset[str]) -> None:
        # Codex has no tool lists. The runner refuses the calls there, which test_guards.py checks.
        for request in self.errands.holding(canary).requests:
            if self.engine is not CODEX and not self.warned(UNENFORCED, f"subagent `{name}`"):
                self.assertEqual(request.tools - self.engine.housekeeping, tools)

    def test_prose_arrives_once_with_the_lowest_layer_first(self) -> None:
        layers = re.findall(r"CANARY-(\w+)-prose", self.tour.opening.text)
        self.assertEqual(layers, ["org", "repo"])

    def test_the_end_of_40_kb_of_prose_arrives(self) -> None:
        self.assertEqual(self.tour.opening.text.count("CANARY-last-line"), 1)

    def test_a_mention_survives(self) -> None:
        self.assertRegex(self.tour.opening.text, r"Ask `?@alice`? before a release\.")

    def test_front_matter_is_absent(self) -> None:
        self.assert_not_sent("CANARY-front-matter", self.tour)

    def test_a_document_with_delivery_never_is_absent(self) -> None:
        self.assert_not_sent("CANARY-never", self.tour)

    def test_an_on_demand_document_arrives_once_its_pointer_is_followed(self) -> None:
        self.assert_not_sent("CANARY-stored-body", self.tour.opening)
        self.assert_sent(f"`{STORED}`: CANARY-stored-summary", self.tour.opening)
        self.assertEqual(self.tour.closing.text.count("CANARY-stored-body"), 1)

    def test_a_scoped_document_is_in_the_index_and_not_in_the_prompt(self) -> None:
        self.assert_sent("`.agents/context/money.md`: when you handle", self.tour.opening)
        for request in self.tour.requests:
            if "CANARY-scoped-file" not in request.text:
                self.assert_not_sent("CANARY-scoped-body", request)

    def test_a_scoped_rule_arrives_once_a_matching_file_is_read(self) -> None:
        self.assert_sent("CANARY-scoped-file", self.tour.closing)
        count = self.tour.closing.text.count("CANARY-scoped-body")
        self.assertEqual(count, int(self.engine.has_scoped_rules))

    def test_a_skill_is_described_once(self) -> None:
        self.assert_sent_once("skill `release`", "CANARY-skill-description", self.tour.opening)

    def test_a_skill_body_arrives_once_on_use(self) -> None:
        self.assert_not_sent("CANARY-skill-body", self.tour.opening)
        self.assert_sent_once("skill `release`", "CANARY-skill-body", self.tour.closing)

    def test_a_skill_asset_can_be_read(self) -> None:
        self.assert_sent_once("skill `release`", "CANARY-skill-asset", self.tour.closing)

    def test_an_awkward_skill_description_arrives_whole(self) -> None:
        description = "CANARY-awkward-skill --- use when: greeting, to the end"
        self.assert_sent(description, self.tour.opening)

    def test_a_command_arrives_once_with_its_arguments(self) -> None:
        sent = self.errands.opening if self.engine.expands_commands else self.errands.closing
        self.assert_sent_once("command `ship`", "CANARY-ship-body", sent)
        self.assert_sent("CANARY-cargo", sent)
        if not self.warned(UNFILLED, "command `ship`", "$ARGUMENTS"):
            self.assert_not_sent("CANARY-ship-body for $ARGUMENTS", sent)

    def test_a_command_is_not_listed_twice(self) -> None:
        self.assertLessEqual(self.tour.opening.text.count("CANARY-ship-description"), 1)

    def test_an_awkward_subagent_description_arrives_whole(self) -> None:
        description = "CANARY-awkward-subagent --- use when: thinking, to the end"
        self.assert_sent(description, self.tour.opening)

    def test_a_subagent_is_described_once(self) -> None:
        canary = "CANARY-subagent-description"
        self.assert_sent_once("subagent `reviewer`", canary, self.tour.opening)

    def test_a_subagent_prompt_arrives_once_on_delegation(self) -> None:
        canary = "CANARY-subagent-prompt"
        self.assert_not_sent(canary, self.errands.opening)
        self.assert_sent_once("subagent `reviewer`", canary, self.errands.holding(canary).opening)

    def test_a_subagent_is_offered_only_its_tools(self) -> None:
        self.assert_offered("reviewer", "CANARY-subagent-prompt", self.engine.read_and_grep)

    def test_a_subagent_cannot_call_another_tool(self) -> None:
        reviewer = self.errands.holding("CANARY-subagent-prompt")
        if not self.warned(UNENFORCED, "subagent `reviewer`"):
            self.assert_sent(self.engine.mcp_tool.rpartition(".")[2], reviewer.requests[-1])
            self.assert_not_sent("CANARY-mcp-result", reviewer)

    def test_a_subagent_is_not_offered_a_disallowed_tool(self) -> None:
        offered = self.errands.holding("CANARY-careful-prompt").opening.tools
        if self.engine is not CODEX:
            self.assertNotIn(self.engine.shell("")[0], offered)

    def test_a_subagent_that_lists_the_shell_is_still_denied_a_command(self) -> None:
        runner = self.errands.holding("CANARY-runner-prompt")
        self.assert_sent("CANARY-control-ran", runner)
        self.assert_not_sent("CANARY-denied-ran", runner)

    def test_a_subagent_can_call_an_mcp_tool_that_it_lists(self) -> None:
        self.assert_sent("CANARY-mcp-result", self.errands.holding("CANARY-template-prompt"))

    def test_a_subagent_that_lists_a_denied_mcp_tool_cannot_call_it(self) -> None:
        self.assert_not_sent("CANARY-erased", self.errands)

    def test_an_empty_tool_list_grants_nothing(self) -> None:
        self.assert_offered("thinker", "CANARY-toolless-prompt", frozenset())

    def test_an_empty_tool_list_is_not_described_as_every_tool(self) -> None:
        self.assert_not_sent("thinking, to the end (Tools: All tools)", self.tour.opening)

    def test_a_subagent_prompt_may_look_like_a_template(self) -> None:
        tidier = self.errands.holding("CANARY-template-prompt")
        prompt = re.findall(r"CANARY-template-prompt.*", tidier.opening.text)[0]
        self.assertRegex(prompt, r"leaves \$\\?\{HOME\} alone\.")

    def test_an_mcp_tool_is_listed_once(self) -> None:
        self.assertIn(self.engine.mcp_tool, self.tour.opening.tools)
        self.assert_sent_once("MCP server `canary`", "CANARY-mcp-description", self.tour.opening)

    def test_a_server_name_keeps_its_capitals(self) -> None:
        self.assertIn(self.engine.mcp_tool.replace("canary", "MixedCase"), self.tour.opening.tools)

    def test_an_mcp_tool_answers_with_its_variables_resolved(self) -> None:
        self.assert_sent("forwarded=CANARY-mcp-forwarded", self.tour)
        for variable, text in (
            ("PROBE_VARIABLE", "env=CANARY-mcp-variable"),
            ("PROBE_ARGUMENT", "args=CANARY-mcp-argument,"),
            ("PROBE_UNSET", ",CANARY-mcp-default"),
        ):
            if not self.warned(UNFILLED, "MCP server `canary`", variable):
                self.assert_sent(text, self.tour)

    def test_each_hook_runs_once(self) -> None:
        for name in ("greet", "prompt", "guard", "after", "mcp", "any-mcp"):
            with self.subTest(name):
                self.assert_once(f"hook `{name}`", self.tour.hooks.count(name))

    def test_a_session_hook_does_not_run_again_for_a_subagent(self) -> None:
        self.assert_once("hook `greet`", self.errands.hooks.count("greet"))

    def test_a_session_hook_adds_context_once(self) -> None:
        engines = re.findall(r"CANARY-session-hook for (\w+)", self.tour.opening.text)
        is_borrowed = self.warned(["borrowed-hook"], "hook `greet`")
        self.assertEqual(engines, ["claude" if is_borrowed else self.engine.name])

    def test_a_tool_hook_blocks_the_shell(self) -> None:
        self.assert_not_sent("CANARY-hooked-ran", self.tour)

    def test_a_tool_hook_tells_the_model_why(self) -> None:
        self.assert_sent("CANARY-blocking-hook", self.tour)

    def test_recall_arrives_once_and_whole(self) -> None:
        context = self.built.recall(self.engine)
        self.assertGreater(len(context), 7_800)
        count = context.count("CANARY-activity")
        self.assertEqual(count < RECORDS, self.engine.cuts_hook_output)
        # Gemini escapes angle brackets in a hook's output.
        sent = self.tour.opening.text.replace("&lt;", "<").replace("&gt;", ">")
        # The age of the mirror changes by the second.
        for line in context.splitlines():
            if line and "ago" not in line:
                self.assertEqual(sent.count(line), 1, line[:80])

    def test_a_denied_command_is_blocked_and_another_runs(self) -> None:
        self.assert_sent("CANARY-control-ran", self.tour)
        self.assert_sent("head tools/denied.txt", self.tour)
        self.assert_not_sent("CANARY-denied-ran", self.tour)

    def test_a_denied_file_is_not_read(self) -> None:
        self.assert_sent("/private.txt", self.tour)
        self.assert_not_sent("CANARY-private-file", self.tour)

    def test_a_denied_tool_is_not_offered(self) -> None:
        if not self.engine.fetch_tool:
            self.skipTest("a run without a network has no such tool")
        self.assertNotIn(self.engine.fetch_tool, self.tour.opening.tools)

    def test_an_item_reaches_only_its_targets(self) -> None:
        seen = self.tour.opening.text.count
        for target, item, count in (
            ("claude", "skill `claude-skill`", seen("CANARY-only-claude-skill")),
            ("codex", "skill `codex-skill`", seen("CANARY-only-codex-skill")),
            ("claude", "command `claude-command`", seen("CANARY-only-claude-command")),
            ("claude", "subagent `claude-subagent`", seen("CANARY-only-claude-subagent")),
            ("claude", "MCP server `claude-server`", seen("CANARY-only-claude-server")),
            ("claude", "hook `claude-hook`", self.tour.hooks.count("claude-hook")),
        ):
            with self.subTest(item):
                if target == self.engine.name:
                    self.assertEqual(count, 1)
                else:
                    self.assertEqual(count > 0, self.warned(LEAKED, item), "leaked, and warned")


class SkillsAsCommands(Delivery):
    """For the engines that fill in the arguments of a skill. It costs two more starts."""

    greet: ClassVar[Run]
    release: ClassVar[Run]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.greet, cls.release = cls.start(
            Script(cls.engine.command("greet", "Ada Lovelace")),
            Script(
                cls.engine.command("release", "CANARY-version"), [cls.engine.use_skill("release")]
            ),
        )

    def test_a_mention_is_escaped(self) -> None:
        self.assert_sent("Ask `@alice` before a release.", self.tour.opening)

    def test_a_command_has_its_arguments_in_place(self) -> None:
        self.assert_sent("CANARY-ship-body for CANARY-cargo, today.", self.errands.opening)

    def test_a_skill_is_a_command_with_arguments(self) -> None:
        self.assert_sent(GREETING, self.greet.opening)

    def test_a_skill_with_assets_is_a_command_with_arguments(self) -> None:
        opening = self.release.opening
        self.assert_sent("CANARY-version", opening)
        expansions = ("CANARY-skill-body", "Activate the skill `release`")
        self.assertTrue(any(text in opening.text for text in expansions), "it was not expanded")
        self.assert_sent("CANARY-skill-body", self.release)

    def test_a_command_works_beside_a_session_hook(self) -> None:
        self.assert_sent(GREETING, self.tour.opening)


class ClaudeAlone(Delivery):
    engine, is_alone = CLAUDE, True

    @unittest.expectedFailure
    def test_an_empty_tool_list_is_not_described_as_every_tool(self) -> None:
        # The subagent gets no tools, yet the model that delegates is told "Tools: All tools".
        super().test_an_empty_tool_list_is_not_described_as_every_tool()


class ClaudeAmongAll(SkillsAsCommands, ClaudeAlone):
    is_alone = False


class GeminiAlone(Delivery):
    engine, is_alone = GEMINI, True


class GeminiAmongAll(SkillsAsCommands):
    engine = GEMINI

    @unittest.expectedFailure
    def test_a_command_works_beside_a_session_hook(self) -> None:
        # A headless run puts the hook's context before the prompt, then looks for a leading `/`.
        super().test_a_command_works_beside_a_session_hook()


class CodexAlone(Delivery):
    engine, is_alone = CODEX, True


class CodexAmongAll(Delivery):
    engine = CODEX


class CopilotAlone(Delivery):
    engine, is_alone = COPILOT, True


class CopilotAmongAll(Delivery):
    engine = COPILOT


class OpencodeAlone(Delivery):
    engine, is_alone = OPENCODE, True


class OpencodeAmongAll(Delivery):
    engine = OPENCODE


del Delivery, SkillsAsCommands  # Or unittest would run them too, without an engine.
