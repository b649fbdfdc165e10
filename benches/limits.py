"""Try each stated limit at its value and just past it, under a cap on memory and time.

At a limit a command must finish its job, and past it refuse. It needs GNU `time` and `timeout`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from timing import Row, Runner, argument_parser, progress, report, run, verdict

CAP_GIB, CAP_SECONDS = 4, 120
MIB = 1 << 20
TARGETS = "targets: [claude, gemini, codex, copilot, cursor, opencode, antigravity]\n"
SKILL = ".agent/skills/a/"

Files = Iterable[tuple[str, str]]


class Case(NamedTuple):
    what: str
    command: str
    limit: int
    files: Callable[[int], Files]
    """The input of a given size. The file `stdin` is the command's standard input."""
    is_refused_past: bool = True
    manifest: str | None = TARGETS


def repeated(path: str, piece: str) -> Callable[[int], Files]:
    return lambda size: [(path, (piece * (size // len(piece) + 1))[:size])]


def skill(fields: str = "", assets: Files = ()) -> Iterator[tuple[str, str]]:
    yield SKILL + "skill.yaml", f"description: A skill.\n{fields}\n"
    yield SKILL + "body.md", "Do it.\n"
    yield from ((f"{SKILL}files/{path}", text) for path, text in assets)


def aliases(values: int) -> Files:
    return skill(f"x: [&a [{'x,' * 999}], {'*a,' * (values // 1000 - 1)}]")


def routed(glob: str) -> Files:
    return [(".agent/library/a.md", f"---\npaths: ['{glob}']\n---\nText.\n")]


def chain(length: int) -> Iterator[tuple[str, str]]:
    for at in range(length):
        fields = f"depends_on: [d{at - 1}]" if at else "title: First"
        fields += "\ncommands: [review]" if at == length - 1 else ""
        yield f".agent/library/d{at}.md", f"---\n{fields}\n---\nText.\n"


def library(entries: int) -> Files:
    return ((f".agent/library/{at}.txt", "") for at in range(entries))


def compile_context(padded_to: int = 0, **arguments: object) -> Files:
    parameters = {"name": "compile_context", "arguments": {"target_files": [], **arguments}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters})
    return [*routed("src/**"), ("stdin", call.ljust(padded_to - 1) + "\n")]


def cases() -> Iterator[Case]:
    shapes = {
        "prose": "Amounts are whole cents, and `src/a.rs` rounds them.\n\n",
        "headings": "## a\n",
        "mentions": "@a `",
        "brackets": "[a](",
        "quotes": "> ",
    }
    for shape, piece in shapes.items():
        what = f"A document of {shape}, bytes"
        yield Case(what, "build", 8 * MIB, repeated(".agent/a.md", piece))
        for command in "import", "lint", "memory update":
            yield Case(what, command, 8 * MIB, repeated("AGENTS.md", piece), False, None)
    yield Case("An asset, bytes", "build", 128 * MIB, lambda n: skill(assets=[("a", "a" * n)]))
    yield Case("A skill's assets", "build", 20_000, lambda n: skill("", numbered(n)))
    yield Case("An asset, levels", "build", 32, lambda n: skill("", [("d/" * (n - 1) + "a", "")]))
    yield Case("YAML, levels", "build", 32, lambda n: skill(f"x: {'[' * (n - 1)}{']' * (n - 1)}"))
    yield Case("YAML, values", "build", 100_000, lambda n: skill(f"x: [{'x,' * (n - 5)}]"))
    yield Case("YAML, values by alias", "build", 99_999, lambda n: aliases(n + (n > 99_999) * 1000))
    yield Case("A name, bytes", "build", 240, lambda n: skill(f"name: {'a' * n}"))
    yield Case("A library's entries", "check", 1_000_000, library)
    yield Case("A glob, bytes", f"route {'a' * 200}", 4096, lambda n: routed(("a*" * n)[:n]))
    yield Case("A glob, pairs of braces", "route a", 10, lambda n: routed("{a,b}" * n))
    yield Case("A chain of dependencies", "route --command review", 50_000, chain, False)
    yield Case("An MCP message, bytes", "serve", 8 * MIB, compile_context)
    yield Case("A plan, bytes", "serve", 100_000, lambda n: compile_context(plan=("ab " * n)[:n]))
    yield Case(
        "Files in a request",
        "serve",
        10_000,
        lambda n: compile_context(target_files=[f"src/{at}" for at in range(n)]),
    )


def numbered(count: int) -> Files:
    return ((str(at), "a") for at in range(count))


def attempt(case: Case, size: int, binary: Path, place: Path, runner: Runner) -> Row:
    progress(f"{case.what}: {size:,}")
    shutil.rmtree(place, ignore_errors=True)
    manifest = [] if case.manifest is None else [(".agent/manifest.yaml", case.manifest)]
    for path, text in ("stdin", ""), *manifest, *case.files(size):
        (place / path).parent.mkdir(parents=True, exist_ok=True)
        (place / path).write_text(text)
    capped = f'ulimit -d {CAP_GIB << 20}; exec env time -f "%e %M" timeout {CAP_SECONDS} "$@"'
    with (place / "stdin").open() as stdin:
        argv = ["sh", "-c", capped, "sh", str(binary.resolve()), *case.command.split()]
        done = subprocess.run(argv, cwd=place, env=runner.env, stdin=stdin, capture_output=True)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])

    has_failed = re.search(rb'"isError":true|"error":\{', done.stdout) and case.command == "serve"
    outcomes = {0: "refused" if has_failed else "done", 1: "done", 2: "refused", 124: "too slow"}
    outcome = outcomes.get(done.returncode, f"exit {done.returncode}")
    expected = "refused" if size > case.limit else "done"
    what = f"{case.what}: `{case.command[:22]}`"
    figure = f"{outcome}, {seconds:.2f} s, {kilobytes * 1024 / 1e6:,.0f} MB"
    return Row(f"{size:,}", what, figure, "", "", expected, verdict(outcome == expected))


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner = Runner(scratch)
    rows = [
        attempt(case, size, args.binary, scratch / "place", runner)
        for case in cases()
        for size in range(case.limit, case.limit + 1 + case.is_refused_past)
    ]
    return report(rows, f"one run, capped at {CAP_GIB} GiB and {CAP_SECONDS} s", scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
