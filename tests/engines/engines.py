"""What differs between engines: their names for tools, and the shape of a call to each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

ToolCall = tuple[str, Mapping[str, object]]


@dataclass(frozen=True)
class Engine:
    """How to drive one engine through the fixture."""

    name: str
    """Its name as a target, as an engine of the probe and as an executable."""
    skills: str
    """The folder from which it reads skills."""
    use_skill: Callable[[str], ToolCall]
    read: Callable[[str], ToolCall]
    shell: Callable[[str], ToolCall]
    delegate: Callable[[str], ToolCall]
    mcp_tool: str
    """Its name for the tool `reveal` of the server `canary`."""
    read_and_grep: frozenset[str]
    """The tools that `tools: [Read, Grep]` should grant."""
    finish: ToolCall | None = None
    """The call that ends a subagent, if text does not. Every subagent is offered this tool."""
    arguments: tuple[str, ...] = ()
    """Arguments without which it would refuse the calls in a headless run."""


CLAUDE = Engine(
    name="claude",
    skills=".claude/skills",
    use_skill=lambda name: ("Skill", {"skill": name}),
    read=lambda path: ("Read", {"file_path": path}),
    shell=lambda command: ("Bash", {"command": command}),
    delegate=lambda name: (
        "Agent",
        {"subagent_type": name, "description": "Go", "prompt": "Go.", "run_in_background": False},
    ),
    mcp_tool="mcp__canary__reveal",
    read_and_grep=frozenset({"Read", "Grep"}),
    arguments=("--allowedTools=Bash,Skill,mcp__canary",),
)

GEMINI = Engine(
    name="gemini",
    skills=".agents/skills",
    use_skill=lambda name: ("activate_skill", {"name": name}),
    read=lambda path: ("read_file", {"file_path": path}),
    shell=lambda command: ("run_shell_command", {"command": command}),
    delegate=lambda name: ("invoke_agent", {"agent_name": name, "prompt": "Go."}),
    mcp_tool="mcp_canary_reveal",
    read_and_grep=frozenset({"read_file", "list_directory", "grep_search"}),
    finish=("complete_task", {"result": "Done."}),
)
