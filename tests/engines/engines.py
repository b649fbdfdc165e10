"""What differs between engines: their names for tools, and the shape of a call to each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

ToolCall = tuple[str, Mapping[str, object]]

TASK = {"description": "Go", "prompt": "Go."}


def patch(verb: str, path: str) -> str:
    return f"*** Begin Patch\n*** {verb} File: {path}\n+new\n*** End Patch\n"


def patch_by_shell(verb: str, path: str) -> ToolCall:
    return ("exec_command", {"cmd": f"apply_patch <<'END'\n{patch(verb, path)}END"})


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
    shell_in: Callable[[str, str], ToolCall] | None
    """Runs a command in a folder. `None` if the shell keeps its folder from call to call."""
    create: Callable[[str], ToolCall]
    edit: Callable[[str], ToolCall]
    """Changes a file that holds one line."""
    search: Callable[[str, str], ToolCall]
    delegate: Callable[[str], list[ToolCall]]
    """The calls that start a subagent and wait for it."""
    mcp_tool: str
    """Its name for the tool `reveal` of the server `canary`."""
    read_and_grep: frozenset[str]
    """The tools that `tools: [Read, Grep]` should grant."""
    fetch_tool: str
    """Its name for `WebFetch`. Empty if a run without a network is never offered one."""
    command: Callable[[str, str], tuple[str, ...]] = lambda name, text: (f"/{name} {text}",)
    """The prompt that starts a command with some text, then any arguments that it takes."""
    finish: ToolCall | None = None
    """The call that ends a subagent, if text does not."""
    arguments: tuple[str, ...] = ()
    """Arguments without which it would refuse the calls in a headless run."""
    expands_commands: bool = True
    """Whether a headless run expands a command. If not, the model has to use it as a skill."""
    cuts_hook_output: bool = False
    """Whether the fixture's records are more than a hook may print there."""
    housekeeping: frozenset[str] = frozenset()
    """Tools that every subagent is offered, whatever its list."""
    has_scoped_rules: bool = False
    """Whether it adds a document with `paths` once it has read a file that matches."""
    admit: Callable[[str], tuple[str, ...]] = lambda folder: ()
    """The options of the probe that let it read a folder in HOME, if it needs any."""


CLAUDE = Engine(
    name="claude",
    skills=".claude/skills",
    use_skill=lambda name: ("Skill", {"skill": name}),
    read=lambda path: ("Read", {"file_path": path}),
    shell=lambda command: ("Bash", {"command": command}),
    shell_in=None,
    create=lambda path: ("Write", {"file_path": path, "content": "new"}),
    edit=lambda path: ("Edit", {"file_path": path, "old_string": "NARY", "new_string": "new"}),
    search=lambda text, path: ("Grep", {"pattern": text, "path": path, "output_mode": "content"}),
    delegate=lambda name: [("Agent", {**TASK, "subagent_type": name, "run_in_background": False})],
    mcp_tool="mcp__canary__reveal",
    read_and_grep=frozenset({"Read", "Grep"}),
    fetch_tool="WebFetch",
    # The shell is left to the fixture's own `allow`.
    arguments=("--allowedTools=Skill,mcp__canary",),
    cuts_hook_output=True,
    has_scoped_rules=True,
    admit=lambda folder: (f"--arg=--add-dir={{home}}/{folder}",),
)

GEMINI = Engine(
    name="gemini",
    skills=".agents/skills",
    use_skill=lambda name: ("activate_skill", {"name": name}),
    read=lambda path: ("read_file", {"file_path": path}),
    shell=lambda command: ("run_shell_command", {"command": command}),
    shell_in=lambda command, path: ("run_shell_command", {"command": command, "dir_path": path}),
    create=lambda path: ("write_file", {"file_path": path, "content": "new"}),
    edit=lambda path: (
        "replace",
        {"file_path": path, "old_string": "NARY", "new_string": "new", "instruction": "Go"},
    ),
    search=lambda text, path: ("grep_search", {"pattern": text, "dir_path": path}),
    delegate=lambda name: [("invoke_agent", {"agent_name": name, "prompt": "Go."})],
    mcp_tool="mcp_canary_reveal",
    read_and_grep=frozenset({"read_file", "list_directory", "grep_search"}),
    fetch_tool="web_fetch",
    finish=("complete_task", {"result": "Done."}),
    housekeeping=frozenset({"complete_task"}),
    admit=lambda folder: (f"--arg=--include-directories={{home}}/{folder}",),
)

CODEX = Engine(
    name="codex",
    skills=".agents/skills",
    use_skill=lambda name: ("exec_command", {"cmd": f"cat .agents/skills/{name}/SKILL.md"}),
    read=lambda path: ("exec_command", {"cmd": f"cat {path}"}),
    shell=lambda command: ("exec_command", {"cmd": command}),
    shell_in=lambda command, path: ("exec_command", {"cmd": command, "workdir": path}),
    create=lambda path: patch_by_shell("Add", path),
    edit=lambda path: patch_by_shell("Update", path),
    search=lambda text, path: ("exec_command", {"cmd": f"rg {text} {path}"}),
    delegate=lambda name: [
        ("multi_agent_v1.spawn_agent", {"agent_type": name, "message": "Go."}),
        ("multi_agent_v1.wait_agent", {"targets": ["{agent}"], "timeout_ms": 60_000}),
    ],
    mcp_tool="mcp__canary.reveal",
    read_and_grep=frozenset(),
    fetch_tool="",
    command=lambda name, text: (f"${name} {text}",),
    cuts_hook_output=True,
)

COPILOT = Engine(
    name="copilot",
    skills=".agents/skills",
    use_skill=lambda name: ("skill", {"skill": name}),
    read=lambda path: ("view", {"path": path}),
    shell=lambda command: ("bash", {"command": command, "description": "Go"}),
    shell_in=lambda command, path: (
        "bash",
        {"command": f"cd {path} && {command}", "description": "Go"},
    ),
    create=lambda path: ("create", {"path": path, "file_text": "new"}),
    edit=lambda path: ("edit", {"path": path, "old_str": "NARY", "new_str": "new"}),
    search=lambda text, path: ("grep", {"pattern": text, "paths": path, "output_mode": "content"}),
    delegate=lambda name: [("task", {**TASK, "agent_type": name, "name": name, "mode": "sync"})],
    mcp_tool="canary-reveal",
    read_and_grep=frozenset({"view", "grep"}),
    fetch_tool="",
    arguments=("--allow-all-tools",),
    expands_commands=False,
    has_scoped_rules=True,
    admit=lambda folder: (f"--arg=--add-dir={{home}}/{folder}",),
)

OPENCODE = Engine(
    name="opencode",
    skills=".agents/skills",
    use_skill=lambda name: ("skill", {"name": name}),
    read=lambda path: ("read", {"filePath": path}),
    shell=lambda command: ("bash", {"command": command}),
    shell_in=lambda command, path: ("bash", {"command": command, "workdir": path}),
    create=lambda path: ("write", {"filePath": path, "content": "new"}),
    edit=lambda path: ("edit", {"filePath": path, "oldString": "NARY", "newString": "new"}),
    search=lambda text, path: ("grep", {"pattern": text, "path": path}),
    delegate=lambda name: [("task", {**TASK, "subagent_type": name})],
    mcp_tool="canary_reveal",
    read_and_grep=frozenset({"read", "grep"}),
    fetch_tool="webfetch",
    command=lambda name, text: (text, f"--command={name}"),
    admit=lambda folder: (
        f'--env=OPENCODE_PERMISSION={{"external_directory": {{"~/{folder}/*": "allow"}}}}',
    ),
)
