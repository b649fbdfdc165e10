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
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import make_workload
from timing import (
    BenchmarkError,
    Command,
    Row,
    Runner,
    Series,
    argument_parser,
    at_most,
    from_npm,
    measure,
    memory_row,
    milliseconds,
    progress,
    report,
    run,
    verdict,
)

RULER_VERSION = "0.3.44"
TURNS_PER_ROUND = {"usual": 5, "large": 2, "huge": 1}  # Short runs are noisier, so they get more.
MAX_MEGABYTES = 40
BUDGET = 12_000
OFFLINE_WRAPPERS = (
    ["unshare", "-n"],
    ["unshare", "-rn"],
    ["sandbox-exec", "-p", "(version 1)(allow default)(deny network*)"],
)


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
        self.peer: AiRules | None = None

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


class AiRules:
    """Block's ai-rules on one workload. It only links skills, and has no subagents or hooks."""

    def __init__(self, program: Path, size: str, root: Path, runner: Runner) -> None:
        make_workload.write("ai-rules", size, root)

        def command(verb: str) -> Command:
            os.chdir(root / "work")  # It has no option for its folder.
            return [program, verb]

        runner.seconds(command("generate"))
        self.generate = Series("`ai-rules generate`", lambda: command("generate"))
        self.status = Series("`ai-rules status`", lambda: command("status"))


def set_up_ruler(program: Path | None, root: Path, runner: Runner) -> Ruler | str:
    """Ruler, or the reason why it cannot be measured."""
    offline = next((each for each in OFFLINE_WRAPPERS if runner.succeeds([*each, "true"])), None)
    if offline is None:
        return "cannot keep ruler offline"
    if program is None and not shutil.which("npm"):
        return "needs npm or `--ruler`"
    program = program or from_npm("@intellectronica/ruler", RULER_VERSION)
    return Ruler(program.absolute(), offline, root, runner)


def ruler_row(repeat: Series, ruler: Ruler | str) -> Row:
    start, target = ("usual", repeat.label, milliseconds(repeat.median)), "at least 50x faster"
    if isinstance(ruler, str):
        return Row(*start, "`ruler apply`", "", target, f"not measured: {ruler}")
    ratio = ruler.median / repeat.median
    against = f"`ruler apply` {milliseconds(ruler.median)} (version {ruler.version})"
    return Row(*start, against, f"{ratio:.1f}x faster", target, verdict(ratio >= 50))


def budget_row(workload: Workload, runner: Runner) -> Row:
    """The size of the context file once the budget has moved what is over to the store."""
    place = workload.unbuilt_place()
    with (place / ".agent/manifest.yaml").open("a") as manifest:
        manifest.write(f"budget: {{bytes: {BUDGET}, overflow: store}}\n")
    runner.seconds(workload.agent_ctx("build", place))
    held, whole = ((each / "CLAUDE.md").stat().st_size for each in (place, workload.root / "built"))
    cells = f"{held:,} bytes", f"no budget {whole:,} bytes", f"{held / whole:.2f}x"
    target = f"at most {BUDGET:,} bytes"
    return Row(workload.size, "context file on a budget", *cells, target, verdict(held <= BUDGET))


def results(workloads: dict[str, Workload], ruler: Ruler | str, runner: Runner) -> Iterator[Row]:
    for size, workload in workloads.items():
        yield at_most(size, workload.cold, workload.cp, 1)
        yield at_most(size, workload.check, workload.diff, 0.5)
        yield at_most(size, workload.repeat, workload.diff, 0.5)
        if workload.peer:
            yield at_most(size, workload.repeat, workload.peer.generate, 1)
            yield at_most(size, workload.check, workload.peer.status, 1.3)
        if size == "usual":
            yield ruler_row(workload.repeat, ruler)
            yield budget_row(workload, runner)
        elif size == "large":
            yield from (memory_row(size, each, MAX_MEGABYTES, runner) for each in workload.ours)
        elif "large" in workloads:
            for huge, large in zip(workload.ours, workloads["large"].ours, strict=True):
                yield at_most(size, huge, large, 12, "on large")


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner = Runner(scratch)
    progress("Writing the workloads")
    workloads = {
        size: Workload(size, scratch / size, args.binary.absolute(), runner)
        for size in TURNS_PER_ROUND
        if size in args.sizes
    }
    peer = args.ai_rules and args.ai_rules.absolute()
    for size, workload in workloads.items():
        if peer and size != "huge":
            workload.peer = AiRules(peer, size, scratch / f"ai-rules-{size}", runner)
            workload.all += [workload.peer.generate, workload.peer.status]
    groups = [(workload.all, TURNS_PER_ROUND[size]) for size, workload in workloads.items()]
    ruler: Ruler | str = "left out"
    if "usual" in workloads and not args.no_ruler:
        ruler = set_up_ruler(args.ruler, scratch / "ruler", runner)
    if isinstance(ruler, Ruler):
        groups.append(([ruler.apply, ruler.wrapper], 1))
    measure(groups, args.rounds, runner)

    rows = list(results(workloads, ruler, runner))
    counts = (
        f"{len(workload.cold.samples)} runs on {size} ({workload.files:,} files built)"
        for size, workload in workloads.items()
    )
    return report(rows, ", ".join(counts), scratch)


def main() -> int:
    parser = argument_parser(__doc__)
    add, sizes = parser.add_argument, list(TURNS_PER_ROUND)
    add("--sizes", nargs="+", choices=sizes, default=sizes, help="default: all")
    add("--ruler", type=Path, help=f"its executable (default: install {RULER_VERSION} with npm)")
    add("--ai-rules", type=Path, help="the binary of Block's ai-rules, to compare with it too")
    add("--no-ruler", action="store_true", help="leave out the comparison with ruler")
    return run(parser, benchmark)


if __name__ == "__main__":
    sys.exit(main())
