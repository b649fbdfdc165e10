"""Time one decision of `agent-ctx hook` against `--version`, and a build as its rules grow."""

import argparse
import json
import os
import sys
from pathlib import Path

from timing import Runner, Series, argument_parser, at_most, measure, report, run

TARGETS = "targets: [claude, gemini, codex, copilot, cursor, opencode, antigravity]\n"
CALLS = {
    "a shell line": ("Bash", {"command": "cd src && CI=1 cargo test --lib 2>&1 | tail -n 20"}),
    "a read": ("Read", {"path": "src/billing/invoice.rs"}),
}


def place_with(root: Path, allow: int, deny: int) -> Path:
    """One `deny` in five names a path, and the other rules name commands."""
    rules = {
        "allow": [f"Bash(make{at} all *)" for at in range(allow)],
        "deny": [f"Bash(tool{at} push *)" if at % 5 else f"Read(./s{at}/**)" for at in range(deny)],
    }
    (root / ".agent").mkdir(parents=True)
    (root / ".agent/manifest.yaml").write_text(TARGETS)
    (root / ".agent/permissions.yaml").write_text(json.dumps(rules))
    return root


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, binary = Runner(scratch), args.binary.absolute()
    usual, large = (
        place_with(scratch / "usual", 500, 100),
        place_with(scratch / "large", 5000, 1000),
    )
    small = Series("a tenth of them", lambda: [binary, "build", usual])
    big = Series("repeat `build`", lambda: [binary, "build", large])
    measure([([small, big], 2)], args.rounds, runner)
    rows = [at_most("6,000 rules", big, small, 12)]

    os.chdir(place_with(scratch / "guarded", 0, 500))
    runner.seconds([binary, "build"])
    runner.stdin = scratch / "event.json"
    for what, (tool, arguments) in CALLS.items():
        runner.stdin.write_text(json.dumps({"tool_name": tool, "tool_input": arguments}))
        hook = Series(f"`hook`, {what}", lambda: [binary, "hook", "copilot", "PreToolUse"])
        version = Series("`--version`", lambda: [binary, "--version"])
        measure([([hook, version], 40)], args.rounds, runner)
        rows.append(at_most("500 rules", hook, version, 2))
    return report(rows, f"{args.rounds} rounds", scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
