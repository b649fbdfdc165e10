"""Time `check` of 200 members beside 300,000 other files against a place with as many artifacts."""

import argparse
import sys
from pathlib import Path

from timing import Runner, Series, argument_parser, at_most, measure, report, run

MEMBERS = 200
UNRELATED = 300_000
TARGETS = "targets: [claude, gemini, codex]\n"
TEXT = "Every endpoint returns a page, never a bare list.\n" * 40


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def add_skill(layer: Path, name: str) -> None:
    write(layer / f"skills/{name}/SKILL.md", f"---\ndescription: Does {name}.\n---\n{TEXT}")


def artifacts(place: Path) -> int:
    lines = (place / ".agent/build.lock").read_text().splitlines()
    return sum("file" in line.split("\t")[:3] for line in lines)


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, binary = Runner(scratch), args.binary.absolute()
    monorepo, plain = scratch / "monorepo", scratch / "plain"
    write(monorepo / ".agent/manifest.yaml", f"{TARGETS}members: [packages/*]\n")
    write(plain / ".agent/manifest.yaml", TARGETS)
    for at in range(MEMBERS):
        member = monorepo / f"packages/p{at}"
        write(member / ".agent/rules.md", TEXT)
        add_skill(member / ".agent", "own")
        (member / "src").mkdir()
        for number in range(UNRELATED // MEMBERS):
            (member / f"src/{number}.ts").touch()
        # A member has three context files and three files of its skill, as two skills do.
        add_skill(plain / ".agent", f"a{at}")
        add_skill(plain / ".agent", f"b{at}")
    for place in (monorepo, plain):
        runner.seconds(["git", "init", place])
        runner.seconds([binary, "build", place])
    floor = Series(f"a plain place, {artifacts(plain)} artifacts", lambda: [binary, "check", plain])
    ours = Series(f"`check`, {artifacts(monorepo)} artifacts", lambda: [binary, "check", monorepo])
    measure([([floor, ours], 5)], args.rounds, runner)
    return report([at_most("200 members", ours, floor, 1)], f"{args.rounds} rounds", scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
