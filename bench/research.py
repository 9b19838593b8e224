#!/usr/bin/env python3
"""Builds this checkout, times the research workloads beside JAX's, and holds the ratios against research_targets.json.

Exits 1 if a workload is short of its target, or if its checksum is not JAX's.
"""

import json
import math
import sys

import harness
from harness import three_digits
from peers import BENCH, jax_python

TARGETS: dict[str, float] = json.loads((BENCH / "research_targets.json").read_text())


def main() -> int:
    parser = harness.parser(__doc__, "the workloads to time, by default all")
    options = parser.parse_args(namespace=harness.Options())
    workloads = harness.chosen(parser, options, list(TARGETS))

    program = harness.build(options, "bench/research")
    ours: harness.Results = {}
    theirs: harness.Results = {}
    for _ in range(options.rounds):
        harness.measure(options, [program, str(options.threads), *workloads], ours)
        harness.measure(options, [jax_python(), "-B", str(BENCH / "research_jax.py"), *workloads], theirs)

    rows, failures = [], []
    for name in workloads:
        (time, checksum), (their_time, their_checksum) = ours[name], theirs[name]
        ratio = their_time / time
        rows.append([f"`{name}`", three_digits(time), three_digits(their_time), f"{ratio:.2f}", str(TARGETS[name])])
        if not math.isclose(checksum, their_checksum, rel_tol=1e-5):
            failures.append(f"{name}, whose checksum is {checksum} and not {their_checksum}")
        elif ratio < TARGETS[name]:
            failures.append(name)
    harness.print_table(["Workload", "tapegrad, µs", "JAX, µs", "Ratio", "Target"], rows)
    return harness.verdict(failures)


if __name__ == "__main__":
    sys.exit(main())
