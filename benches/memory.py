#!/usr/bin/env python3
"""Time `recall` and `audit`, weigh `mirror`, and print the figures and targets as Markdown.

The mirrors are filled by `agent-ctx mirror` from a loopback imitation of Notion. That needs the
openssl command, and Linux, since other systems ignore SSL_CERT_FILE. The commands take turns on a
warm page cache, and each time is a median.

Exit status: 0 every measured target is met, 1 one is missed, 2 could not run.
"""

import argparse
import json
import sys
from pathlib import Path

import mock_notion
from mock_notion import Database
from timing import (
    BenchmarkError,
    Command,
    Runner,
    Series,
    argument_parser,
    at_most,
    measure,
    memory_row,
    progress,
    report,
    run,
)

ACTIVITY, DECISIONS = 100_000, 1_000
AUDITED = 10_000, 100_000
RECALL_TURNS = 20  # Short runs are noisier, so they get more.
MAX_MEGABYTES = 100
MANIFEST = "extends: [org: acme, solution: billing]\nsources:\n  org:acme: {path: ../org}\n"


class Org:
    """An org with its mirror, and its places."""

    def __init__(
        self, root: Path, binary: Path, runner: Runner, decisions: int, activity: int = 0
    ) -> None:
        self.root, self.binary, self.runner = root, binary, runner
        self.size = f"{decisions:,} decisions" + (f", {activity:,} activity" if activity else "")
        roles = {"decision-log": Database(True, decisions)}
        if activity:
            roles["activity-log"] = Database(False, activity)
        bindings = "".join(f"{role}: {{database: {each.id()}}}\n" for role, each in roles.items())
        self.write(
            "org/_schema.md", f"## Pattern bindings\n\n```yaml\nbackend: notion\n{bindings}```\n"
        )
        self.write("org/solutions/billing/rules.md", "Count in cents.\n")
        self.write("plain/.agent/manifest.yaml", MANIFEST)
        self.write("cached/.agent/manifest.yaml", MANIFEST + "decisions_cache: true\n")

        progress(f"Mirroring {self.size}")
        synced = json.loads(runner.output(self.agent_ctx("mirror", "plain", "--format=json")))
        if [role["held"] for role in synced["roles"]] != [each.rows for each in roles.values()]:
            raise BenchmarkError(f"the mirror lacks rows: {synced}")

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def agent_ctx(self, verb: str, place: str, *flags: str) -> Command:
        return [self.binary, verb, self.root / place, "--state-dir", self.root / "state", *flags]

    def series(self, label: str, verb: str, place: str = "plain", *flags: str) -> Series:
        return Series(label, lambda: self.agent_ctx(verb, place, *flags))

    def recall(self, label: str, place: str) -> Series:
        self.runner.seconds(self.agent_ctx("build", place))
        # `recall` exits 0 even when it fails, and failing is quick.
        output = self.runner.output(self.agent_ctx("recall", place))
        if "Recent activity" not in output or ("changes since" in output) != (place == "cached"):
            raise BenchmarkError(f"`recall` did not do its work:\n{output}")
        return self.series(label, "recall", place)


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    if sys.platform != "linux":
        raise BenchmarkError("only on Linux can agent-ctx be made to trust the local server")
    runner, binary = Runner(scratch), args.binary.absolute()

    def org(name: str, *rows: int) -> Org:
        return Org(scratch / name, binary, runner, *(max(1, round(n * args.scale)) for n in rows))

    with mock_notion.serve(scratch) as environment:
        runner.env |= environment
        busy = org("busy", DECISIONS, ACTIVITY)
        small, large = (org(f"log-{rows}", rows) for rows in AUDITED)
        progress("Weighing full passes")
        peaks = [
            memory_row(
                each.size,
                each.series("`mirror`", "mirror", "plain", "--full"),
                MAX_MEGABYTES,
                runner,
            )
            for each in (busy, large)
        ]

    version = Series("`--version`", lambda: [binary, "--version"])
    recalls = [busy.recall("`recall`, cache", "cached"), busy.recall("`recall`, no cache", "plain")]
    few, many = (each.series("`audit`", "audit") for each in (small, large))
    measure([([version, *recalls], RECALL_TURNS), ([few, many], 1)], args.rounds, runner)

    rows = [at_most(busy.size, recall, version, 3) for recall in recalls]
    rows.append(at_most(large.size, many, few, 12, f"on {small.size}"))
    runs = f"{len(version.samples)} runs of `recall` and {len(many.samples)} of `audit`"
    return report(rows + peaks, runs, scratch)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of rows")
    return run(parser, benchmark)


if __name__ == "__main__":
    sys.exit(main())
