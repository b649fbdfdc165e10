"""What the benchmarks share: running and timing commands, the table, and the command line."""

import argparse
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or Path(__file__).resolve().parents[1] / "target")
TOOLS = Path(os.environ.get("AGENT_CTX_TOOLS") or TARGET / "tools")

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A command that the benchmark needs is missing or failed."""


class Runner:
    """Runs commands with an empty HOME and none of the user's settings."""

    def __init__(self, scratch: Path) -> None:
        (scratch / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "LC_ALL": "C"}
        self.log = scratch / "stderr"
        self.stdin = Path(os.devnull)

    def seconds(self, command: Command) -> float:
        """The wall time of `command`, which must succeed."""
        argv = [str(word) for word in command]
        program = shutil.which(argv[0])
        if program is None:
            raise BenchmarkError(f"cannot find {argv[0]}")
        with self.stdin.open() as stdin, open(os.devnull, "wb") as null, self.log.open("wb") as log:
            streams = enumerate((stdin, null, log))
            actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for number, file in streams]
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, argv, self.env, file_actions=actions), 0)
            elapsed = time.perf_counter() - start
        if code := os.waitstatus_to_exitcode(status):
            raise BenchmarkError(f"exit {code}: {' '.join(argv)}\n{self.log.read_text()}")
        return elapsed

    def output(self, command: Command) -> str:
        """The standard output of `command`, which must succeed."""
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        if done.returncode:
            words = " ".join(map(str, command))
            raise BenchmarkError(f"exit {done.returncode}: {words}\n{done.stderr or done.stdout}")
        return done.stdout

    def succeeds(self, command: Command) -> bool:
        try:
            self.seconds(command)
        except BenchmarkError:
            return False
        return True

    def megabytes(self, command: Command) -> float:
        """Peak RSS. A child starts at its parent's peak, so the parent is time(1), not Python."""
        if platform.system() == "Darwin":
            flags, pattern, unit = ["-l"], r"(\d+)\s+maximum resident", 1
        else:
            flags, pattern, unit = ["-f", "peak %M"], r"peak (\d+)", 1024
        self.seconds(["time", *flags, *command])
        return int(re.findall(pattern, self.log.read_text())[-1]) * unit / 1e6


@dataclass
class Series:
    """One command's timings. `prepare` does the untimed work, and returns the command."""

    label: str
    prepare: Callable[[], Command]
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


class Row(NamedTuple):
    size: str
    what: str
    figure: str
    against: str
    ratio: str
    target: str
    result: str


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def from_npm(package: str, version: str) -> Path:
    """The program of a peer, which is installed on first use."""
    name = package.rpartition("/")[2]
    prefix = TOOLS.absolute() / f"{name}-{version}"
    program = prefix / "node_modules/.bin" / name
    if not program.exists():
        progress(f"Installing {name} {version} in {prefix}")
        flags = ["--ignore-scripts", "--omit=optional", "--no-package-lock", "--no-audit"]
        install: Command = ["npm", "install", "--prefix", prefix, *flags, f"{package}@{version}"]
        subprocess.run(install, stdout=sys.stderr, check=True)
    return program


def measure(groups: list[tuple[list[Series], int]], rounds: int, runner: Runner) -> None:
    """Give each group its number of turns in every round, after one turn to warm up."""
    for number in range(rounds + 1):
        progress(f"Round {number} of {rounds}" if number else "Warming up")
        for group, turns in groups:
            for _ in range(turns if number else 1):
                # The order alternates, so that no command always follows the same one.
                for series in group[:: -1 if len(group[0].samples) % 2 else 1]:
                    command = series.prepare()
                    os.sync()  # No command pays for the writes of the one before.
                    seconds = runner.seconds(command)
                    if number:
                        series.samples.append(seconds)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def at_most(size: str, ours: Series, other: Series, limit: float, label: str = "") -> Row:
    ratio = ours.median / other.median
    against = f"{label or other.label} {milliseconds(other.median)}"
    cells = milliseconds(ours.median), against, f"{ratio:.2f}x", f"at most {limit:g}x"
    return Row(size, ours.label, *cells, verdict(ratio <= limit))


def memory_row(size: str, series: Series, limit: int, runner: Runner) -> Row:
    start, target = (size, f"{series.label}, peak RSS"), f"under {limit} MB"
    if not shutil.which("time"):
        return Row(*start, "", "", "", target, "not measured: needs the `time` program")
    peak = max(runner.megabytes(series.prepare()) for _ in range(3))
    return Row(*start, f"{peak:.1f} MB", "", "", target, verdict(peak < limit))


def hardware(scratch: Path) -> str:
    def output(*command: str) -> str:
        if not shutil.which(command[0]):
            return ""
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    if sys.platform == "linux":
        models = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        cpu, cores = "".join(models[:1]), len(os.sched_getaffinity(0))
        disk = output("findmnt", "--noheadings", "-o", "FSTYPE", "--target", str(scratch))
    else:
        cpu, cores, disk = output("sysctl", "-n", "machdep.cpu.brand_string"), os.cpu_count(), ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    parts = [cpu, f"{cores} cores", f"{memory:.0f} GiB", system, disk.rpartition("\n")[2]]
    return ", ".join(filter(None, parts))


def report(rows: list[Row], runs: str, scratch: Path) -> int:
    """Print `rows` as Markdown, and return the exit status."""
    for cells in ([name.capitalize() for name in Row._fields], ["---"] * len(Row._fields), *rows):
        print("|", " | ".join(cells), "|")
    print(f"\nMedians of {runs}.\nHardware: {hardware(scratch)}.")
    return int(any(row.result == verdict(False) for row in rows))


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every benchmark has."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--binary", type=Path, default=TARGET / "release/agent-ctx", help="default: %(default)s")
    add("--rounds", type=int, default=5, help="default: %(default)s")
    add("--scratch", type=Path, metavar="DIR", help="work here (default: the temporary folder)")
    return parser


def run(
    parser: argparse.ArgumentParser, benchmark: Callable[[argparse.Namespace, Path], int]
) -> int:
    """Run `benchmark` in a scratch folder, and return the exit status."""
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not args.binary.is_file():
        parser.error(f"{args.binary} does not exist; run `cargo build --release` or pass --binary")
    try:
        with tempfile.TemporaryDirectory(prefix="agent-ctx-bench-", dir=args.scratch) as scratch:
            return benchmark(args, Path(scratch).resolve())
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
