#!/usr/bin/env python3
"""Time agent-ctx beside cp, diff and ruler, and print the figures and targets as Markdown.

All commands take turns in one run on a warm page cache, and each figure is a median. "The built
tree" that cp and diff get is the whole place after a build, its `.agent/` included. Every cold
build and copy goes to a new folder, and nothing is deleted until the end, since file systems are
slower to create files just after deletions. All three sizes need about 2 GB.

Exit status: 0 every measured target is met, 1 one is missed, 2 could not run.
"""

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import make_workload

TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or Path(__file__).resolve().parents[1] / "target")
TOOLS = Path(os.environ.get("AGENT_CTX_TOOLS") or TARGET / "tools")
RULER_VERSION = "0.3.44"
TURNS_PER_ROUND = {"usual": 5, "large": 2, "huge": 1}  # Short runs are noisier, so they get more.
MAX_MEGABYTES = 40
OFFLINE_WRAPPERS = (
    ["unshare", "-n"],
    ["unshare", "-rn"],
    ["sandbox-exec", "-p", "(version 1)(allow default)(deny network*)"],
)

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A command that the benchmark needs is missing or failed."""


class Runner:
    """Runs commands with an empty HOME and none of the user's settings."""

    def __init__(self, scratch: Path) -> None:
        (scratch / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "LC_ALL": "C"}
        self.log = scratch / "stderr"

    def seconds(self, command: Command) -> float:
        """The wall time of `command`, which must succeed."""
        argv = [str(word) for word in command]
        program = shutil.which(argv[0])
        if program is None:
            raise BenchmarkError(f"cannot find {argv[0]}")
        with open(os.devnull, "r+b") as null, self.log.open("wb") as log:
            streams = enumerate((null, null, log))
            actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for number, file in streams]
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, argv, self.env, file_actions=actions), 0)
            elapsed = time.perf_counter() - start
        if code := os.waitstatus_to_exitcode(status):
            raise BenchmarkError(f"exit {code}: {' '.join(argv)}\n{self.log.read_text()}")
        return elapsed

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


class Workload:
    """One size of workload, built once, with the commands to time on it."""

    def __init__(self, size: str, root: Path, binary: Path, runner: Runner) -> None:
        self.size, self.root, self.binary = size, root, binary
        make_workload.write("agent-ctx", size, root)
        place = self.unbuilt_place()
        runner.seconds(self.agent_ctx("build", place))

        built, copy = root / "built", root / "copy"
        shutil.copytree(place, built)
        shutil.copytree(built, copy)
        self.files = sum(path.is_file() for path in built.rglob("*"))

        self.cold = Series("cold `build`", lambda: self.agent_ctx("build", self.unbuilt_place()))
        self.cp = Series("`cp -r`", lambda: ["cp", "-r", built, self.new_path()])
        self.check = Series("`check`", lambda: self.agent_ctx("check", place))
        self.repeat = Series("repeat `build`", lambda: self.agent_ctx("build", place))
        self.diff = Series("`diff -r`", lambda: ["diff", "-r", built, copy])
        self.ours = [self.cold, self.check, self.repeat]
        self.all = [self.cold, self.cp, self.check, self.diff, self.repeat]

    def agent_ctx(self, verb: str, place: Path) -> Command:
        return [self.binary, verb, place, "--registry", self.root / "registry"]

    def new_path(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root)) / "work"

    def unbuilt_place(self) -> Path:
        return shutil.copytree(self.root / "work", self.new_path())


class Ruler:
    """A repeat `ruler apply` on the usual workload, cut off from the network."""

    def __init__(self, program: Path, offline: list[str], root: Path, runner: Runner) -> None:
        make_workload.write("ruler", "usual", root)
        apply: Command = [*offline, program, "apply", "--project-root", root / "work"]
        runner.seconds(apply)
        if not (root / "work/CLAUDE.md").is_file():
            raise BenchmarkError(f"{program} wrote no CLAUDE.md")
        # `ruler --version` prints "unknown".
        packages = (folder / "package.json" for folder in program.resolve().parents)
        package = next(filter(Path.is_file, packages), None)
        self.version = json.loads(package.read_bytes()).get("version") if package else "unknown"
        self.apply = Series("`ruler apply`", lambda: apply)
        self.wrapper = Series("going offline", lambda: [*offline, "true"])

    @property
    def median(self) -> float:
        return self.apply.median - self.wrapper.median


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


def installed_ruler() -> Path:
    prefix = TOOLS.absolute() / f"ruler-{RULER_VERSION}"
    program = prefix / "node_modules/.bin/ruler"
    if not program.exists():
        progress(f"Installing ruler {RULER_VERSION} in {prefix}")
        flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
        package = f"@intellectronica/ruler@{RULER_VERSION}"
        install: Command = ["npm", "install", "--prefix", prefix, *flags, package]
        subprocess.run(install, stdout=sys.stderr, check=True)
    return program


def set_up_ruler(program: Path | None, root: Path, runner: Runner) -> Ruler | str:
    """Ruler, or the reason why it cannot be measured."""
    offline = next((each for each in OFFLINE_WRAPPERS if runner.succeeds([*each, "true"])), None)
    if offline is None:
        return "cannot keep ruler offline"
    if program is None and not shutil.which("npm"):
        return "needs npm or `--ruler`"
    return Ruler((program or installed_ruler()).absolute(), offline, root, runner)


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


def ruler_row(repeat: Series, ruler: Ruler | str) -> Row:
    start, target = ("usual", repeat.label, milliseconds(repeat.median)), "at least 50x faster"
    if isinstance(ruler, str):
        return Row(*start, "`ruler apply`", "", target, f"not measured: {ruler}")
    ratio = ruler.median / repeat.median
    against = f"`ruler apply` {milliseconds(ruler.median)} (version {ruler.version})"
    return Row(*start, against, f"{ratio:.1f}x faster", target, verdict(ratio >= 50))


def memory_row(size: str, series: Series, runner: Runner) -> Row:
    start, target = (size, f"{series.label}, peak RSS"), f"under {MAX_MEGABYTES} MB"
    if not shutil.which("time"):
        return Row(*start, "", "", "", target, "not measured: needs the `time` program")
    peak = max(runner.megabytes(series.prepare()) for _ in range(3))
    return Row(*start, f"{peak:.1f} MB", "", "", target, verdict(peak < MAX_MEGABYTES))


def results(workloads: dict[str, Workload], ruler: Ruler | str, runner: Runner) -> Iterator[Row]:
    for size, workload in workloads.items():
        yield at_most(size, workload.cold, workload.cp, 1)
        yield at_most(size, workload.check, workload.diff, 0.5)
        yield at_most(size, workload.repeat, workload.diff, 0.5)
        if size == "usual":
            yield ruler_row(workload.repeat, ruler)
        elif size == "large":
            yield from (memory_row(size, series, runner) for series in workload.ours)
        elif "large" in workloads:
            for huge, large in zip(workload.ours, workloads["large"].ours, strict=True):
                yield at_most(size, huge, large, 12, "on large")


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


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner = Runner(scratch)
    progress("Writing the workloads")
    workloads = {
        size: Workload(size, scratch / size, args.binary.absolute(), runner)
        for size in TURNS_PER_ROUND
        if size in args.sizes
    }
    groups = [(workload.all, TURNS_PER_ROUND[size]) for size, workload in workloads.items()]
    ruler: Ruler | str = "left out"
    if "usual" in workloads and not args.no_ruler:
        ruler = set_up_ruler(args.ruler, scratch / "ruler", runner)
    if isinstance(ruler, Ruler):
        groups.append(([ruler.apply, ruler.wrapper], 1))
    measure(groups, args.rounds, runner)

    rows = list(results(workloads, ruler, runner))
    for cells in ([name.capitalize() for name in Row._fields], ["---"] * len(Row._fields), *rows):
        print("|", " | ".join(cells), "|")
    counts = (
        f"{len(workload.cold.samples)} runs on {size} ({workload.files:,} files built)"
        for size, workload in workloads.items()
    )
    print(f"\nMedians of {', '.join(counts)}.\nHardware: {hardware(scratch)}.")
    return int(any(row.result == verdict(False) for row in rows))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, sizes = parser.add_argument, list(TURNS_PER_ROUND)
    add("--binary", type=Path, default=TARGET / "release/agent-ctx", help="default: %(default)s")
    add("--sizes", nargs="+", choices=sizes, default=sizes, help="default: all")
    add("--rounds", type=int, default=5, help="default: %(default)s")
    add("--ruler", type=Path, help=f"its executable (default: install {RULER_VERSION} with npm)")
    add("--no-ruler", action="store_true", help="leave out the comparison with ruler")
    add("--scratch", type=Path, metavar="DIR", help="work here (default: the temporary folder)")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not args.binary.is_file():
        parser.error(f"{args.binary} does not exist; run `cargo build --release` or pass --binary")
    try:
        with tempfile.TemporaryDirectory(prefix="agent-ctx-bench-", dir=args.scratch) as scratch:
            return benchmark(args, Path(scratch).resolve())
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"compile.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
