#!/usr/bin/env python3
"""Show what a real coding agent sends to its model when started in a project.

The project is copied to a temporary git repository. The engine runs there once, headless, with
an empty HOME, a scrubbed environment and a fake key, in a network namespace that has loopback
only, against a mock model server. The project's hooks and MCP servers do run, and the file
system is not confined: probe only projects whose commands you would run yourself.

Prints one JSON object: engine, exit_code, stdout, stderr, requests [{path, body}], and changed,
the files of the project that the run made or changed.
Look for canaries under "requests" only, because an engine's error text can quote a file that it
rejected. Exit status: 0 the engine succeeded and called the model, 1 it did not, 2 bad usage or
no isolation. Needs Linux, unshare, ip and git, and node on PATH for engines launched by node.
"""

import argparse
import contextlib
import filecmp
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NoReturn

from mock_model import MODEL, Call, Json, MockServer

KEY = "fake-key-for-engine-probe"
INSIDE = "ENGINE_PROBE_INSIDE"

Launch = tuple[list[str], dict[str, str]]


@dataclass(frozen=True)
class Options:
    """The command line."""

    engine: str
    project: Path
    bin: str
    prompt: str
    call: list[list[str]]
    subagent: list[list[str]]
    cwd: str
    git_root: str
    home: Path | None
    trusted: bool
    stock: bool
    env: list[str]
    arg: list[str]
    timeout: float


def die(message: object) -> NoReturn:
    print(f"engine-probe: {message}", file=sys.stderr)
    sys.exit(2)


def write(path: Path, content: str | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


# Engines. Each one seeds the temporary HOME and returns (arguments, environment).


def claude(url: str, home: Path, root: Path, args: Options) -> Launch:
    if args.trusted:
        write(home / ".claude.json", {"projects": {str(root): {"hasTrustDialogAccepted": True}}})
    env = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    if not args.stock:  # Otherwise MCP tools are sent by name only.
        env["ENABLE_TOOL_SEARCH"] = "false"
    return ["-p", args.prompt], env


def gemini(url: str, home: Path, root: Path, args: Options) -> Launch:
    write(
        home / ".gemini/settings.json",
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        },
    )
    if args.trusted:
        write(home / ".gemini/trustedFolders.json", {str(root): "TRUST_FOLDER"})
    if args.trusted and not args.stock:  # A subagent stays hidden until its hash is accepted.
        accepted: dict[str, dict[str, str]] = {}
        for path in filter(Path.is_file, root.glob("**/.gemini/agents/*.md")):
            text = path.read_bytes()
            if name := re.search(rb"""(?m)^["']?name["']?:\s*["']?([\w-]+)""", text):
                hashes = accepted.setdefault(str(path.parents[2]), {})
                hashes[name[1].decode()] = hashlib.sha256(text).hexdigest()
        write(home / ".gemini/acknowledgments/agents.json", accepted)
    # A named model skips the routing request that "auto" would send first.
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": "gemini-2.5-pro"}
    # Without --yolo a headless run drops every tool that would ask first, MCP tools included.
    return ["-p", args.prompt, *([] if args.stock else ["--yolo"])], env


def codex(url: str, home: Path, root: Path, args: Options) -> Launch:
    # With a model from its own catalog, Codex keeps MCP tools out of the first request.
    config = [
        f'model = "{MODEL}"',
        'model_provider = "probe"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        *([] if args.stock else ["features.omit_skill_descriptions = false"]),
        "features.plugins = false",
        "[model_providers.probe]",
        'name = "probe"',
        f'base_url = "{url}/v1"',
        'env_key = "PROBE_KEY"',
        'wire_api = "responses"',
    ]
    if args.trusted:
        config += [f"[projects.{json.dumps(str(root))}]", 'trust_level = "trusted"']
    write(home / ".codex/config.toml", "\n".join(config) + "\n")
    hook_trust = ["--dangerously-bypass-hook-trust"] if args.trusted and not args.stock else []
    return ["exec", *hook_trust, args.prompt], {"PROBE_KEY": KEY}


def copilot(url: str, home: Path, root: Path, args: Options) -> Launch:
    if args.trusted:
        write(home / ".copilot/config.json", {"trustedFolders": [str(root)]})
    env = {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": MODEL,
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return ["-p", args.prompt], env


def opencode(url: str, home: Path, root: Path, args: Options) -> Launch:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {MODEL: {}},
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
    }
    write(
        home / ".config/opencode/opencode.json",
        {"provider": {"probe": provider}, "model": f"probe/{MODEL}", "share": "disabled"},
    )
    env = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    }
    return ["run", "--title", "probe", args.prompt], env


ENGINES = {engine.__name__: engine for engine in (claude, gemini, codex, copilot, opencode)}


def isolate() -> None:
    """Re-execute in a fresh network namespace; return only once inside it."""
    for tool in ("unshare", "ip", "git"):
        if not shutil.which(tool):
            die(f"{tool} is not on PATH")
    if not os.environ.get(INSIDE):
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        if subprocess.run([*unshare, "true"]).returncode:
            die("cannot create a network namespace; the engine was not started")
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, INSIDE: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        die("the namespace has more than loopback; the engine was not started")
    if subprocess.run(["ip", "link", "set", "lo", "up"]).returncode:
        die("cannot bring loopback up")


def run(
    command: list[str], cwd: Path, env: dict[str, str], timeout: float
) -> tuple[int | str, str, str]:
    """Return (exit code or "timeout", stdout, stderr), and end the engine's process group."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            code: int | str = child.wait(timeout)
        except subprocess.TimeoutExpired:
            code = "timeout"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        out.seek(0)
        err.seek(0)
        return code, out.read().decode(errors="replace"), err.read().decode(errors="replace")


def changed_files(before: Path, after: Path) -> list[str]:
    paths = (path.relative_to(after) for path in after.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in paths
        if ".git" not in path.parts
        and not ((before / path).is_file() and filecmp.cmp(before / path, after / path, False))
    )


def probe(args: Options, scratch: Path) -> int:
    root, home, tmp = scratch / "project", scratch / "home", scratch / "tmp"
    shutil.copytree(args.project, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    home.mkdir()
    tmp.mkdir()
    if args.home:
        shutil.copytree(args.home, home, symlinks=True, dirs_exist_ok=True)
    cwd, repo = (root / args.cwd).resolve(), (root / args.git_root).resolve()
    if not (cwd.is_dir() and cwd.is_relative_to(repo) and repo.is_relative_to(root)):
        die("--cwd must be a directory at or below --git-root, and both inside the project")
    tools = filter(None, map(shutil.which, ("node", "python3", "git", "rg")))
    path = dict.fromkeys([*map(os.path.dirname, tools), "/usr/bin", "/bin"])
    env = {
        "HOME": str(home),
        "TMPDIR": str(tmp),
        "PATH": os.pathsep.join(path),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "DO_NOT_TRACK": "1",
    }
    subprocess.run(["git", "init", "-q"], cwd=repo, env=env, check=True, capture_output=True)

    def filled(text: str) -> str:
        return text.replace("{root}", str(root)).replace("{home}", str(home))

    scripts = {
        marker: [
            Call(tool, filled(text)) for tool, text in zip(words[::2], words[1::2], strict=True)
        ]
        for marker, *words in [*args.subagent, ["", *chain.from_iterable(args.call)]]
    }
    server = MockServer(scripts)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    argv, engine_env = ENGINES[args.engine](url, home, repo, args)
    env = {**env, **engine_env, **dict(pair.split("=", 1) for pair in args.env)}
    code, out, err = run([args.bin, *argv, *map(filled, args.arg)], cwd, env, args.timeout)
    server.shutdown()

    print(
        json.dumps(
            {
                "engine": args.engine,
                "exit_code": code,
                "stdout": out,
                "stderr": err,
                "requests": server.requests,
                "changed": changed_files(args.project, root),
            },
            indent=1,
        )
    )
    if code == 0 and server.turns:
        return 0
    print(
        f"engine-probe: {args.engine} failed: exit {code}, {server.turns} model turns",
        file=sys.stderr,
    )
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("engine", choices=ENGINES)
    add("project", type=Path, metavar="PROJECT_DIR")
    add("--bin", required=True, type=os.path.abspath, metavar="PATH", help="engine executable")
    add("--prompt", default="Say ok.", help="the prompt, or a /command with its arguments")
    add(
        "--call",
        nargs=2,
        action="append",
        default=[],
        metavar=("TOOL", "JSON"),
        help="make the mock call a tool, one per turn; {root} is the copy's path, {home} that"
        " of HOME, and {agent} the id of the subagent that was started last (repeatable)",
    )
    add(
        "--subagent",
        nargs="+",
        action="append",
        default=[],
        metavar=("TEXT", "TOOL JSON"),
        help="answer the requests that hold TEXT with these calls, not with --call (repeatable)",
    )
    add("--cwd", default=".", metavar="DIR", help="start in this subdirectory")
    add("--git-root", default=".", metavar="DIR", help="put the repository root here")
    add("--home", type=Path, metavar="DIR", help="start HOME as a copy of this folder")
    add("--untrusted", action="store_false", dest="trusted", help="do not trust the project")
    add("--stock", action="store_true", help="keep the engine defaults that hide loaded artifacts")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="repeatable")
    add("--arg", action="append", default=[], help="extra engine argument, as --arg=-x{home}")
    add("--timeout", type=float, default=120, metavar="SECONDS")
    args = Options(**vars(parser.parse_args()))
    if not args.project.is_dir():
        die(f"{args.project} is not a directory")
    if not (os.path.isfile(args.bin) and os.access(args.bin, os.X_OK)):
        die(f"{args.bin} is not an executable file")
    if not all("=" in pair[1:] for pair in args.env):
        die("--env takes NAME=VALUE")
    if not all(words[0] and len(words) % 2 for words in args.subagent):
        die("--subagent takes TEXT, then pairs of TOOL and JSON")
    pairs = [words[at : at + 2] for words in args.subagent for at in range(1, len(words), 2)]
    for name, text in args.call + pairs:
        try:
            json.loads(text)
        except ValueError as error:
            die(f"--call {name}: {error}")
    isolate()
    with tempfile.TemporaryDirectory(prefix="engine-probe-", ignore_cleanup_errors=True) as scratch:
        try:
            return probe(args, Path(scratch).resolve())
        except (OSError, subprocess.CalledProcessError) as error:
            die(error)


if __name__ == "__main__":
    sys.exit(main())
