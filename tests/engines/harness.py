"""Builds the fixture, runs an engine in it through the probe, and reads what the model was sent."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engines import Engine, ToolCall

HERE = Path(__file__).resolve().parent
RECALL_HOOK = HERE.parents[1] / "templates/recall-hook.yaml"
EVERY_TARGET = (
    "claude",
    "gemini",
    "codex",
    "copilot",
    "opencode",
    "cursor",
    "antigravity",
    "agents",
)
SERVER_VARIABLES = {
    "PROBE_ARGUMENT": "CANARY-mcp-argument",
    "PROBE_VARIABLE": "CANARY-mcp-variable",
    "PROBE_FORWARDED": "CANARY-mcp-forwarded",
}
RECORDS = 10


@dataclass(frozen=True)
class Request:
    """One request to the model, in any wire format."""

    body: Any

    @functools.cached_property
    def text(self) -> str:
        """Every string in the request, free of JSON's escapes."""
        return "\n".join(strings(self.body))

    @property
    def tools(self) -> set[str]:
        """The names of the tools on offer."""
        names = set()
        for group in self.body.get("tools", []):
            namespace = f"{group['name']}." if "tools" in group else ""
            for tool in group.get("functionDeclarations") or group.get("tools") or [group]:
                names.add(namespace + (tool.get("function", tool).get("name") or tool["type"]))
        return names


@dataclass(frozen=True)
class Run:
    """The requests of one engine start. Its output is left out, as it may quote rejected files."""

    requests: list[Request]
    hooks: list[str] = field(default_factory=list)
    """The name of each hook of the fixture, once for each time that it ran."""
    changed: Sequence[str] = ()
    """The files of the place that the run made or changed."""

    @property
    def opening(self) -> Request:
        """The first request that offers tools: what the model knows before it does anything."""
        return next(request for request in self.requests if request.tools)

    @property
    def closing(self) -> Request:
        """The last request that offers tools, which holds the result of every call."""
        return next(request for request in reversed(self.requests) if request.tools)

    @property
    def text(self) -> str:
        return "\n".join(request.text for request in self.requests)

    def holding(self, canary: str) -> "Run":
        """The requests that hold `canary`, such as those of one subagent. There must be some."""
        requests = [request for request in self.requests if canary in request.text]
        if not requests:
            raise AssertionError(f"no request holds {canary!r}")
        return Run(requests)


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def path_from(variable: str) -> Path:
    if not os.environ.get(variable):
        raise RuntimeError(f"{variable} is not set; `bash .ci/run engines` sets everything up")
    return Path(os.environ[variable]).absolute()


def output_of(command: Sequence[str | Path], env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(f"exit {done.returncode}: {command}\n{done.stdout[:4000]}{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Build:
    """A folder whose `place` has been built."""

    root: Path
    diagnostics: list[dict[str, Any]]

    @classmethod
    def of(cls, root: Path) -> "Build":
        report = json.loads(agent_ctx(root, "build", "--format=json"))
        return cls(root, report["diagnostics"] + report["places"][0]["diagnostics"])

    def warned(self, engine: Engine, codes: Sequence[str], *subjects: str) -> bool:
        """Whether one warning for `engine` has one of `codes` and names all of `subjects`."""
        return any(
            (each["severity"], each.get("target")) == ("warning", engine.name)
            and each["code"] in codes
            and all(subject in each["message"] for subject in subjects)
            for each in self.diagnostics
        )

    def recall(self, engine: Engine) -> str:
        """The context that the recall hook prints for `engine`."""
        printed = json.loads(agent_ctx(self.root, "recall", "--hook", engine.name))
        return str(printed.get("hookSpecificOutput", printed)["additionalContext"])


def agent_ctx(root: Path, *arguments: str) -> str:
    env = {"HOME": str(root / "home"), "AGENT_STATE": str(root / "state")}
    return output_of([path_from("AGENT_CTX_BINARY"), *arguments, root / "place"], env)


def scratch() -> Path:
    root = Path(tempfile.mkdtemp(prefix="agent-ctx-engines-"))
    unittest.addModuleCleanup(shutil.rmtree, root)
    return root


def add_bulk(root: Path) -> None:
    """What is too long to keep in the fixture: 40 KB of prose, and 10 KB of activity records."""
    with (root / "place/.agent/project.md").open("a") as prose:
        prose.write(
            "\nThis line is here to fill the context file.\n" * 900 + "\nCANARY-last-line\n"
        )
    (root / "org/log").mkdir()
    for number in range(RECORDS):
        summary = f"CANARY-activity-{number} {'and so on ' * 90}to the end"
        record = f"---\ntitle: Work\ndate: 2026-01-{10 + number}\nsummary: {summary}\n---\n"
        (root / f"org/log/{number}.md").write_text(record)


def install(root: Path) -> None:
    """Puts agent-ctx into `bin`, and into `quiet` one whose `recall` prints nothing."""
    for folder in ("bin", "quiet"):
        (root / folder).mkdir()
    (root / "bin/agent-ctx").symlink_to(path_from("AGENT_CTX_BINARY"))
    quiet = root / "quiet/agent-ctx"
    quiet.write_text(f'#!/bin/sh\n[ "$1" = recall ] || exec "{root}/bin/agent-ctx" "$@"\n')
    quiet.chmod(0o755)


def build(targets: Sequence[str]) -> Build:
    """A copy of the fixture, built for `targets` and mirrored."""
    root = scratch()
    shutil.copytree(HERE / "fixture", root, dirs_exist_ok=True)
    shutil.copy(RECALL_HOOK, root / "org/hooks/recall.yaml")
    add_bulk(root)
    # A mirror belongs to its source, which the probe's copy of the place must therefore find too.
    manifest = root / "place/.agent/manifest.yaml"
    text = manifest.read_text().replace("../org", str(root / "org"))
    manifest.write_text(f"{text}targets: [{', '.join(targets)}]\n")
    install(root)
    built = Build.of(root)
    agent_ctx(root, "mirror")
    return built


@dataclass(frozen=True)
class Script:
    """What is typed at one start of an engine, and what its model does."""

    typed: tuple[str, ...]
    """The prompt, then any arguments that go with it."""
    calls: Sequence[ToolCall] = ()
    subagents: Mapping[str, Sequence[ToolCall]] = field(default_factory=dict)
    """The calls of each subagent, by the canary in its prompt."""
    is_quiet: bool = True
    """Whether the `SessionStart` hooks print nothing."""
    stock: Sequence[str] | None = None
    """If given, the engine keeps its own defaults, and the probe gets these options."""
    options: Sequence[str] = ()
    """More options for the probe."""


def probe(engine: Engine, built: Build, script: Script) -> Run:
    """Start `engine` once in the built place."""
    prompt, *arguments = script.typed
    log = Path(tempfile.mkdtemp(dir=built.root)) / "hooks.log"
    log.touch()
    programs = filter(None, map(shutil.which, ("node", "python3", "git", "rg")))
    own = str(built.root / ("quiet" if script.is_quiet else "bin"))
    variables = {
        **SERVER_VARIABLES,
        "AGENT_STATE": str(built.root / "state"),
        "PATH": os.pathsep.join([own, *map(os.path.dirname, programs), "/usr/bin", "/bin"]),
        "PROBE_LOG": str(log),
        "PROBE_QUIET": "1" if script.is_quiet else "",
    }
    command: list[str | Path] = [sys.executable, "-B", HERE / "engine_probe.py", engine.name]
    command += [built.root / "place", "--bin", path_from("AGENT_CTX_ENGINES") / engine.name]
    if script.stock is None:
        arguments = [*engine.arguments, *arguments]
    else:
        command += ["--stock", *script.stock]
    command += [f"--prompt={prompt}", *(f"--arg={each}" for each in arguments)]
    command += [f"--env={name}={value}" for name, value in variables.items()]
    command += script.options
    for tool, values in script.calls:
        command += ["--call", tool, json.dumps(values)]
    for canary, calls in script.subagents.items():
        command += ["--subagent", canary]
        for tool, values in [*calls, *filter(None, [engine.finish])]:
            command += [tool, json.dumps(values)]
    report = json.loads(output_of(command))
    bodies = (each["body"] for each in report["requests"])
    requests = [Request(body) for body in bodies if isinstance(body, dict)]
    return Run(requests, log.read_text().split(), report["changed"])
