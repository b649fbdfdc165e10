"""Time `check` of a place with 20 pinned packages against one with 2, with no git on PATH."""

import argparse
import shutil
import sys
from pathlib import Path

from timing import Runner, Series, argument_parser, at_most, measure, report, run

SKILLS = 10
IDENTITY = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]


def place_with(count: int, scratch: Path, binary: Path, runner: Runner) -> Path:
    place = scratch / f"place-{count}"
    (place / ".agent").mkdir(parents=True)
    names = [f"p{at}" for at in range(count)]
    extends = "".join(f"  - package: {name}\n" for name in names)
    sources = "".join(f"  package:{name}: {{repo: ../{name}, ref: main}}\n" for name in names)
    (place / ".agent/manifest.yaml").write_text(f"extends:\n{extends}sources:\n{sources}")
    runner.seconds([binary, "build", place])
    return place


def publish(package: Path, runner: Runner) -> None:
    for at in range(SKILLS):
        folder = package / f"skills/{package.name}-{at}"
        folder.mkdir(parents=True)
        text = f"Step {at} of {package.name} comes after the one before it.\n" * 60
        (folder / "SKILL.md").write_text(f"---\ndescription: Does step {at}.\n---\n{text}")
        (folder / "reference.md").write_text(text)
    for words in (["init", "-b", "main"], ["add", "."], [*IDENTITY, "commit", "-m", "Start"]):
        runner.seconds(["git", "-C", package, *words])


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, binary = Runner(scratch), args.binary.absolute()
    for at in range(20):
        publish(scratch / f"p{at}", runner)
    few, many = (place_with(count, scratch, binary, runner) for count in (2, 20))
    for at in range(20):
        shutil.rmtree(scratch / f"p{at}")
    runner.env["PATH"] = ""
    small = Series("2 packages", lambda: [binary, "check", few])
    big = Series("`check`, no git", lambda: [binary, "check", many])
    measure([([small, big], 5)], args.rounds, runner)
    return report([at_most("20 packages", big, small, 10)], f"{args.rounds} rounds", scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
