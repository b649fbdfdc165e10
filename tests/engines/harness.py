"""Builds the fixture, runs an engine in it through the probe, and reads what the model was sent."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines import Engine, ToolCall

HERE = Path(__file__).resolve().parent
SERVER_VARIABLES = ("PROBE_ARGUMENT=CANARY-mcp-argument", "PROBE_VARIABLE=CANARY-mcp-variable")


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
        groups = (tool.get("functionDeclarations", [tool]) for tool in self.body.get("tools", []))
        return {tool.get("function", tool)["name"] for group in groups for tool in group}


@dataclass(frozen=True)
class Run:
    """The requests of one engine start. Its output is left out, as it may quote rejected files."""

    requests: list[Request]

    @property
    def opening(self) -> Request:
        """The first request that offers tools: what the model knows before it does anything."""
        return next(request for request in self.requests if request.tools)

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


@functools.cache
def built_place() -> Path:
    """A copy of the fixture's place, built for every target."""
    scratch = Path(tempfile.mkdtemp(prefix="agent-ctx-engines-"))
    unittest.addModuleCleanup(shutil.rmtree, scratch)
    unittest.addModuleCleanup(built_place.cache_clear)
    place = shutil.copytree(HERE / "fixture", scratch / "fixture") / "place"
    output_of([path_from("AGENT_CTX_BINARY"), "build", place], env={"HOME": str(scratch)})
    return place


def probe(engine: Engine, prompt: str, calls: Sequence[ToolCall], *variables: str) -> Run:
    """Start `engine` once in the built place, with a model that makes `calls` in order."""
    command: list[str | Path] = [sys.executable, HERE / "engine_probe.py", engine.name]
    command += [built_place(), "--bin", path_from("AGENT_CTX_ENGINES") / engine.name]
    command += [f"--prompt={prompt}", *(f"--arg={argument}" for argument in engine.arguments)]
    command += [f"--env={variable}" for variable in (*SERVER_VARIABLES, *variables)]
    for tool, arguments in calls:
        command += ["--call", tool, json.dumps(arguments)]
    requests = json.loads(output_of(command))["requests"]
    return Run([Request(each["body"]) for each in requests if isinstance(each["body"], dict)])
