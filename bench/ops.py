#!/usr/bin/env python3
"""Times single ops beside libtorch's, over layouts, sizes and dtypes, and lists the worst first.

Exits 1 if a case takes more than 1.2 times as long as libtorch's, or gives another result.
"""

import math
import statistics
import sys

import harness
from peers import build_with_libtorch

LIMIT = 1.2


def main() -> int:
    parser = harness.parser(__doc__, "shell patterns for part of a name such as sum_0/float32/transposed/large")
    parser.add_argument("--all", action="store_true", help="list every case, not only the worst")
    options = parser.parse_args(namespace=harness.Options())
    programs = harness.build(options, "bench/ops"), build_with_libtorch("ops.cpp", "short_timing.hpp")
    ours: harness.Results = {}
    theirs: harness.Results = {}
    for _ in range(options.rounds):
        for program, results in zip(programs, (ours, theirs), strict=True):
            harness.measure(options, [program, str(options.threads), *options.names], results)
        harness.require_cases(options, ours)

    ratios = {name: time / theirs[name][0] for name, (time, _) in ours.items()}
    slow = sum(ratio > LIMIT for ratio in ratios.values())
    listed = sorted(ratios, key=ratios.__getitem__, reverse=True)[: None if options.all else slow + 10]
    harness.print_table(
        ["Case", "tapegrad, µs", "libtorch, µs", "Time over libtorch's"],
        [[name, f"{ours[name][0]:,.2f}", f"{theirs[name][0]:,.2f}", f"{ratios[name]:.2f}"] for name in listed],
    )
    print(f"\nmedian {statistics.median(ratios.values()):.2f}, worst {max(ratios.values()):.2f} (limit {LIMIT})")
    unlike = [f"{name} differs" for name in ours if not math.isclose(ours[name][1], theirs[name][1], rel_tol=1e-5)]
    return harness.verdict([f"{slow} of {len(ratios)} cases"] * bool(slow) + unlike)


if __name__ == "__main__":
    sys.exit(main())
