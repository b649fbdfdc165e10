"""Time `check --all` over 200 places that share one org, against a `check` of one of them.

Also time `--version` against `true`.
"""

import argparse
import shutil
import sys
from pathlib import Path

import make_workload
from timing import (
    Row,
    Runner,
    Series,
    argument_parser,
    at_most,
    measure,
    milliseconds,
    report,
    run,
    verdict,
)

PLACES = 200


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner, root = Runner(scratch), scratch / "usual"
    make_workload.write("agent-ctx", "usual", root)
    options: list[str | Path] = ["--registry", root / "registry"]
    runner.seconds([args.binary, "build", root / "work", *options])
    for number in range(PLACES):
        shutil.copytree(root / "work", root / f"fleet/place-{number}")

    one = Series("`check`", lambda: [args.binary, "check", root / "work", *options])
    fleet = Series("`--all`", lambda: [args.binary, "check", "--all", root / "fleet", *options])
    measure([([one], 5), ([fleet], 1)], args.rounds, runner)

    each = fleet.median / PLACES
    ratio = each / one.median
    cells = milliseconds(each), f"{one.label} {milliseconds(one.median)}", f"{ratio:.2f}x"
    what = "`check --all`, for each place"
    rows = [Row(f"{PLACES} places", what, *cells, "at most 1x", verdict(ratio <= 1))]
    return report([*rows, start_up(args, runner)], f"{args.rounds} rounds", scratch)


def start_up(args: argparse.Namespace, runner: Runner) -> Row:
    version = Series("`--version`", lambda: [args.binary, "--version"])
    true = Series("`true`", lambda: ["true"])
    measure([([version, true], 40)], args.rounds, runner)
    return at_most("", version, true, 3)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
