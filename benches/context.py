#!/usr/bin/env python3
"""Time `context resolve` and `context validate` beside diff, and print the figures as Markdown.

Of every ten objects eight are Markdown, with nine keys of front matter and a kilobyte of text, one
is a JSON record that is redacted, and one is a decision in YAML. `resolve` prints the bundle of an
agent that may read nine in ten. `diff -r` compares the project with a copy of it.

Exit status: 0 every target is met, 1 one is missed, 2 could not run.
"""

import argparse
import json
import random
import shutil
import sys
from pathlib import Path

from timing import (
    BenchmarkError,
    Command,
    Runner,
    Series,
    argument_parser,
    at_most,
    measure,
    progress,
    report,
    run,
)

TURNS_PER_ROUND = {1_000: 8, 10_000: 2}  # Short runs are noisier, so they get more.
MANIFEST = """\
opencontext: "1.0"
id: bench
collections:
  policies: {source: context/policies/**, layer: L3}
  customers: {source: context/customers/**, layer: L5}
  decisions: {source: context/decisions/**, layer: L5}
roles:
  staff:
    include: [policies.*, decisions.*]
  support:
    inherits: [staff]
    include: [customers.*]
    redact:
      - {path: tax_id}
      - {path: "contacts[*].email", mode: mask}
agents:
  helper: {roles: [support]}
"""
PROSE = """
A customer who returns an order within thirty days gets the whole price back, to the account that
paid. Check the invoice first, then the parcel, and tell the team lead when the two disagree.
"""


def sentences(chance: random.Random, number: int) -> str:
    words = PROSE.lower().replace(",", "").replace(".", "").split()
    return "\n".join(
        " ".join(chance.choices(words, k=14)).capitalize() + "." for _ in range(number)
    )


def policy(number: int, chance: random.Random) -> str:
    first = number - number % 10 + 2
    return f"""\
---
title: Policy {number}
summary: {sentences(chance, 1)}
authority: {chance.choice(["canonical", "approved", "reference"])}
classification: {"restricted" if number % 10 == 9 else "internal"}
owner: team-{number % 7}
version: {1 + number % 3}
updated: 2026-03-{1 + number % 28:02}T09:00:00Z
tags: [refunds, area-{number % 20}]
references: [policies.area-{first // 50}.policy-{first}]
---

{sentences(chance, 14)}
"""


def customer(number: int, chance: random.Random) -> str:
    contacts = [{"name": name, "email": f"{name}@example.com"} for name in ("billing", "orders")]
    content = {"tax_id": f"{number:09}", "contacts": contacts, "notes": sentences(chance, 4)}
    record = {"title": f"Customer {number}", "owner": "sales", "content": content}
    return json.dumps(record, indent=2) + "\n"


def decision(number: int, chance: random.Random) -> str:
    return f"""\
title: Decision {number}
status: accepted
owner: engineering
decision: {sentences(chance, 1)}
rationale:
  - {sentences(chance, 1)}
  - {sentences(chance, 1)}
approved_by:
  - role: staff
    at: 2026-03-01T09:00:00Z
"""


def write_project(root: Path, objects: int) -> None:
    chance = random.Random(1)
    kinds = [("customers", customer, "json"), ("decisions", decision, "yaml")]
    kinds += [("policies", policy, "md")] * 8
    for number in range(objects):
        folder, make, ending = kinds[number % 10]
        path = root / f"context/{folder}/area-{number // 50}/{make.__name__}-{number}.{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(make(number, chance))
    (root / "opencontext.yaml").write_text(MANIFEST)


class Workload:
    """A project of one size, with the commands to time on it."""

    def __init__(self, objects: int, root: Path, binary: Path, runner: Runner) -> None:
        project, copy = root / "project", root / "copy"
        write_project(project, objects)
        shutil.copytree(project, copy)
        resolve: Command = [binary, "context", "-C", project, "resolve", "--agent", "helper"]
        validate: Command = [binary, "context", "-C", project, "validate", "--strict"]
        stats = json.loads(runner.output(resolve))["stats"]
        if (stats["included"], stats["redacted"]) != (objects * 9 // 10, objects // 10):
            raise BenchmarkError(f"the bundle is not the expected one: {stats}")

        self.size = f"{objects:,} objects"
        self.ours = [Series("`resolve`", lambda: resolve), Series("`validate`", lambda: validate)]
        self.diff = Series("`diff -r`", lambda: ["diff", "-r", project, copy])
        self.group = [*self.ours, self.diff], TURNS_PER_ROUND[objects]


def benchmark(args: argparse.Namespace, scratch: Path) -> int:
    runner = Runner(scratch)
    progress("Writing the projects")
    small, large = (
        Workload(objects, scratch / str(objects), args.binary.absolute(), runner)
        for objects in TURNS_PER_ROUND
    )
    measure([small.group, large.group], args.rounds, runner)

    rows = [at_most(small.size, ours, small.diff, 3) for ours in small.ours]
    for on_large, on_small in zip(large.ours, small.ours, strict=True):
        rows.append(at_most(large.size, on_large, on_small, 12, f"on {small.size}"))
    counts = (f"{len(each.diff.samples)} runs on {each.size}" for each in (small, large))
    return report(rows, ", ".join(counts), scratch)


if __name__ == "__main__":
    sys.exit(run(argument_parser(__doc__), benchmark))
