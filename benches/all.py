"""Run every benchmark, each beside its floor and its peers, and print their tables.

The exit status is 1 if a target is missed, and 2 if a benchmark cannot run.
"""

import subprocess
import sys
from pathlib import Path

from timing import argument_parser

BENCHMARKS = [
    "compile",
    "fleet",
    "guards",
    "packages",
    "members",
    "lint",
    "memory",
    "context",
    "route",
    "limits",
]


def main() -> int:
    argument_parser(__doc__).parse_args()
    worst = 0
    for name in BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        worst = max(worst, subprocess.run([sys.executable, "-B", script, *sys.argv[1:]]).returncode)
    return worst


if __name__ == "__main__":
    sys.exit(main())
