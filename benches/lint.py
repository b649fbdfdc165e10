"""Time `lint` on 5,000 files with 10,000 commits, and with many globs that match nothing."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from timing import BenchmarkError, Runner, Series, argument_parser, at_most, measure, report, run

FILES = 5_000
COMMITS = 10_000
# How many files the context names. Half of them are renamed later, and lose their function.
NAMED = 100
GLOBS = 200


def path_of(number: int, folder: str = "src") -> str:
    return f"{folder}/part{number % 100}/module{number}.ts"


def source(number: int, version: int, function: str = "loadThing") -> str:
    lines = "".join(f"export const value{number}x{line} = {line};\n" for line in range(30))
    return f"export function {function}{number}() {{ return {version}; }}\n{lines}"


def put(path: str, text: str) -> str:
    return f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def commit(at: int, changes: str) -> str:
    return f"commit refs/heads/main\ncommitter A <a@example.com> {at + 1} +0000\ndata 0\n{changes}"


def history() -> str:
    """Commits for `git fast-import`. The context grows by a line in every hundredth."""
    commits = [commit(0, "".join(put(path_of(it), source(it, 0)) for it in range(FILES)))]
    context = "# Notes\n\n"
    for at in range(1, COMMITS):
        named, step = divmod(at, COMMITS // NAMED)
        if step == 1:
            context += f"- `loadThing{named}` is in `{path_of(named)}`.\n"
            changes = put("AGENTS.md", context)
        elif step == 50 and named % 2:
            renamed = put(path_of(named, "lib"), source(named, 0, "readThing"))
            changes = f"D {path_of(named)}\n{renamed}"
        else:
            other = NAMED + at % (FILES - NAMED)
            changes = put(path_of(other), source(other, at))
        commits.append(commit(at, changes))
    return "".join(commits)


def with_globs(folder: Path, files: int, globs: int) -> Path:
    for number in range(files):
        (folder / path_of(number)).parent.mkdir(parents=True, exist_ok=True)
        (folder / path_of(number)).touch()
    (folder / ".claude/rules").mkdir(parents=True)
    for number in range(globs):
        rule = f'---\npaths: ["**/gone{number}/**/*.rs"]\n---\nRule {number}.\n'
        (folder / f".claude/rules/{number}.md").write_text(rule)
    return folder


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, binary, repository = Runner(scratch), args.binary.absolute(), scratch / "history"
    runner.seconds(["git", "init", "--initial-branch=main", repository])
    git: list[str | Path] = ["git", "-C", repository]
    subprocess.run([*git, "fast-import", "--quiet"], input=history().encode(), check=True)
    runner.seconds([*git, "reset", "--hard"])
    linted = subprocess.run([binary, "lint", "--format=json", repository], capture_output=True)
    found = len(json.loads(linted.stdout)["places"][0]["diagnostics"])
    if found != NAMED:
        raise BenchmarkError(f"{NAMED} names are stale, and lint found {found}")

    small = with_globs(scratch / "small", FILES, GLOBS)
    large = with_globs(scratch / "large", 10 * FILES, 10 * GLOBS)
    second = Series("one second", lambda: ["sleep", "1"])
    stale = Series(f"`lint`, {found} stale names", lambda: [binary, "lint", repository])
    few = Series(f"{GLOBS} globs, {FILES} files", lambda: [binary, "lint", small])
    many = Series("ten times as many of both", lambda: [binary, "lint", large])
    measure([([second, stale, few, many], 1)], args.rounds, runner)
    rows = [at_most("history", stale, second, 1), at_most("globs", many, few, 12)]
    return report(rows, f"{args.rounds} rounds", scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
