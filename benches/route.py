#!/usr/bin/env python3
"""Time `serve` over stdio beside Aegis, and print the figures and targets as Markdown.

Both servers get the same documents, edges and requests, and must select the same documents. In
each round each is started anew, with an empty audit. A call is timed from the write of its request
to the end of its reply. Aegis runs with its tagger off.

Exit status: 0 every measured target is met, 1 one is missed, 2 could not run.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from make_workload import page, prose
from timing import (
    BenchmarkError,
    Command,
    Row,
    Runner,
    argument_parser,
    from_npm,
    milliseconds,
    progress,
    report,
    run,
    verdict,
)

AEGIS_VERSION = "1.7.0"
SIZES = 200, 2_000
DOCUMENT_BYTES = 2_000
PER_MODULE, SHARED = 5, 10
CALLS_PER_ROUND = 40
EARLY, LATE, WINDOW = 50, 5_000, 50
NOISE = 1.1  # What still counts as equally fast.
MAX_MEGABYTES = 50
PLAN = "Retry the refund payment and check the ledger record before the release"


class Session:
    """One run of an MCP server."""

    def __init__(self, command: Command, folder: Path, runner: Runner) -> None:
        self.started, self.runner, pipe = time.perf_counter(), runner, subprocess.PIPE
        with runner.log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=runner.env, stdin=pipe, stdout=pipe, stderr=log
            )
        # `serve` defers documents that exceed the client's cap. Claude Code's cap holds them all.
        hello = {"capabilities": {}, "clientInfo": {"name": "claude-code", "version": "1"}}
        self.request("initialize", {"protocolVersion": "2025-06-18", **hello})
        self.send({"method": "notifications/initialized"})

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send(self, message: dict[str, object]) -> float:
        """The time at which `message` was sent."""
        assert self.process.stdin
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        sent = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        return sent

    def request(self, method: str, params: dict[str, object]) -> tuple[Any, float]:
        """The result, and the seconds that it took."""
        assert self.process.stdout
        sent = self.send({"id": time.monotonic_ns() % 2**31, "method": method, "params": params})
        line = self.process.stdout.readline()
        seconds = time.perf_counter() - sent
        result = json.loads(line or "{}").get("result")
        if result is None or result.get("isError"):
            raise BenchmarkError(f"{method} failed: {line[:1000]!r}\n{self.runner.log.read_text()}")
        return result, seconds

    def call(self, tool: str, **arguments: object) -> tuple[Any, float]:
        params: dict[str, object] = {"name": f"aegis_{tool}", "arguments": arguments}
        result, seconds = self.request("tools/call", params)
        # Aegis puts advice after the JSON of some results.
        return json.JSONDecoder().raw_decode(result["content"][0]["text"])[0], seconds

    def compile(self, size: int, number: int) -> float:
        """The seconds of one `compile_context`. Successive numbers are about different modules."""
        module = number * 7 % (size // PER_MODULE)
        files = [f"src/m{module}/api/handler.rs", f"tests/m{module}/handler.rs"]
        answer, seconds = self.call("compile_context", target_files=files, plan=PLAN)
        documents = answer["base"]["documents"]
        served = {each["doc_id"] for each in documents if each["delivery"] == "inline"}
        own = range(module * PER_MODULE, (module + 1) * PER_MODULE)
        if served != {f"d{each}" for each in [*own, *filter(None, map(needed_by, own))]}:
            raise BenchmarkError(f"module {module} got {sorted(served)}")
        return seconds

    def megabytes(self) -> float | None:
        """Peak RSS, where the system tells it."""
        status = Path(f"/proc/{self.process.pid}/status")
        peak = re.search(r"VmHWM:\s*(\d+)", status.read_text() if status.exists() else "")
        return int(peak[1]) * 1024 / 1e6 if peak else None


def needed_by(number: int) -> int | None:
    """The document on which this one depends. The first few are the shared ones."""
    return 1 + number // PER_MODULE % SHARED if number > SHARED else None


def edges(number: int) -> dict[str, list[str]]:
    """The three edges of a document, as front matter has them."""
    module, needed = number // PER_MODULE, needed_by(number)
    third = {"depends_on": [f"d{needed}"]} if needed else {"commands": ["review"]}
    return {"paths": [f"src/m{module}/**", f"tests/m{module}/**/*.rs"], **third}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Server:
    """One server with its knowledge, and its timings. `start` begins with an empty audit."""

    def __init__(self, size: int, start: Callable[[], Session]) -> None:
        self.size, self.start = size, start
        self.first: list[float] = []
        self.calls: list[float] = []

    def play(self) -> None:
        with self.start() as session:
            session.compile(self.size, 0)
            self.first.append(time.perf_counter() - session.started)
            self.calls += (session.compile(self.size, 1 + n) for n in range(CALLS_PER_ROUND))


def agent_ctx(binary: Path, size: int, root: Path, runner: Runner) -> Server:
    write(root / "work/.agent/manifest.yaml", "")
    for number in range(size):
        text = page(prose(f"d{number}", DOCUMENT_BYTES), title=f"Rule {number}", **edges(number))
        write(root / f"work/.agent/library/d{number}.md", text)

    def start() -> Session:
        shutil.rmtree(root / "state", ignore_errors=True)
        command: Command = [binary, "serve", "--tool-prefix=aegis_", "--state-dir", root / "state"]
        return Session(command, root / "work", runner)

    return Server(size, start)


def aegis(program: Path, size: int, root: Path, runner: Runner) -> Server:
    work = root / "work"
    source = work / "aegis-share/source"
    files = {"paths": "path-requires", "commands": "command-requires"}
    lists: dict[str, list[object]] = {}
    for number in range(size):
        name = f"d{number}"
        fields = {"doc_id": name, "title": f"Rule {number}", "kind": "guideline"}
        text = page(prose(name, DOCUMENT_BYTES), **fields, ownership="standalone")
        write(source / f"documents/{name}.md", text)
        for key, values in edges(number).items():
            for at, value in enumerate(values):
                ends = (value, name) if key in files else (name, value)
                edge = dict(zip(("source_value", "target_doc_id"), ends, strict=True))
                ranks = {"edge_id": f"{name}-{key}-{at}", "priority": 100, "specificity": 0}
                lists.setdefault(files.get(key, "doc-depends-on"), []).append({**edge, **ranks})
    for name, listed in lists.items():
        write(source / f"edges/{name}.json", json.dumps(listed))

    with Session([program, "--surface", "admin", "--no-slm"], work, runner) as admin:
        preview, _ = admin.call("init_detect", project_root=str(work), skip_template=True)
        admin.call("init_confirm", preview_hash=preview["preview_hash"])
    fill: Command = [program, "share-materialize"]
    subprocess.run(fill, cwd=work, env=runner.env, stdout=subprocess.DEVNULL, check=True)
    shutil.rmtree(work / "aegis-share")
    shutil.copytree(work / ".aegis", root / "unused")

    def start() -> Session:
        shutil.copytree(root / "unused", work / ".aegis", dirs_exist_ok=True)
        return Session([program, "--no-slm"], work, runner)

    return Server(size, start)


def fine(seconds: float) -> str:
    return f"{seconds * 1000:,.2f} ms"


def faster(size: str, what: str, ours: list[float], theirs: list[float], times: int) -> Row:
    start, target = (size, what, fine(statistics.median(ours))), f"at least {times}x faster"
    if not theirs:
        return Row(*start, "Aegis", "", target, "not measured: needs npm or `--aegis`")
    ratio = statistics.median(theirs) / statistics.median(ours)
    against = f"Aegis {milliseconds(statistics.median(theirs))}"
    return Row(*start, against, f"{ratio:.1f}x faster", target, verdict(ratio >= times))


def endurance(size: str, server: Server, rounds: int) -> Iterator[Row]:
    """Whether a long run slows the server, and how large it grows."""
    early: list[float] = []
    late: list[float] = []
    peaks = []
    for _ in range(rounds):
        with server.start() as session:
            calls = [session.compile(server.size, number) for number in range(LATE + WINDOW)]
            early += calls[EARLY : EARLY + WINDOW]
            late += calls[LATE:]
            peaks.append(session.megabytes())
    before, after = statistics.median(early), statistics.median(late)
    cells = fine(after), f"call {EARLY} {fine(before)}", f"{after / before:.2f}x"
    yield Row(size, f"Call {LATE:,}", *cells, f"at most {NOISE}x", verdict(after <= before * NOISE))
    peak = max(filter(None, peaks), default=None)
    result = verdict(peak < MAX_MEGABYTES) if peak else "not measured: needs Linux"
    figure = f"{peak:.1f} MB" if peak else ""
    yield Row(size, "Peak RSS", figure, "", "", f"under {MAX_MEGABYTES} MB", result)


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, rows, peer = Runner(scratch), [], args.aegis
    if not peer and not args.no_aegis and shutil.which("npm"):
        peer = from_npm("@fuwasegu/aegis", AEGIS_VERSION)
    for size in SIZES:
        label, root = f"{size:,} documents", scratch / str(size)
        progress(f"Setting up {label}")
        ours = agent_ctx(args.binary.absolute(), size, root / "ours", runner)
        others = [aegis(peer.absolute(), size, root / "aegis", runner)] if peer else []
        for number in range(args.rounds):
            progress(f"Round {number + 1} of {args.rounds}")
            for server in [ours, *others][:: -1 if number % 2 else 1]:
                server.play()
        calls, first = (others[0].calls, others[0].first) if others else ([], [])
        rows.append(faster(label, "`compile_context`", ours.calls, calls, 50))
        rows.append(faster(label, "First answer", ours.first, first, 10))
        rows += endurance(label, ours, args.rounds)
    return report(rows, f"{args.rounds} starts with {CALLS_PER_ROUND} calls after each", scratch)


def main() -> int:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--aegis", type=Path, help=f"its executable (default: install {AEGIS_VERSION} with npm)")
    add("--no-aegis", action="store_true", help="leave out the comparison with Aegis")
    return run(parser, benchmark)


if __name__ == "__main__":
    sys.exit(main())
