#!/usr/bin/env python3
"""Times matmul over a sweep of sizes, transposes and dtypes, as a share of the processor's multiply-add peak.

Exits 1 if the median is under 75% or a case is under 50%.
"""

import statistics
import sys

import harness

MEDIAN, WORST = 0.75, 0.50


def main() -> int:
    parser = harness.parser(__doc__, "shell patterns for part of a name such as float32/64x1024x64/NT")
    options = parser.parse_args(namespace=harness.Options())
    program = harness.build(options, "bench/gemm")
    results: harness.Results = {}
    for _ in range(options.rounds):
        harness.measure(options, [program, str(options.threads), *options.names], results, best=max)
        harness.require_cases(options, results)

    # A disturbed peak would flatter its case, so the four layouts of a size, which run together, share their best.
    peaks = {name: max(results[n][1] for n in results if n[:-2] == name[:-2]) for name in results}
    shares = {name: rate / peaks[name] for name, (rate, _) in results.items()}
    dtypes, sizes, layouts = (list(dict.fromkeys(parts)) for parts in zip(*(n.split("/") for n in shares), strict=True))
    cells = {name: f"{share:.0%}" for name, share in shares.items()}
    columns = [(dtype, layout) for dtype in dtypes for layout in layouts]
    harness.print_table(
        ["M x N x K", *(f"{dtype} {layout}" if layout == layouts[0] else layout for dtype, layout in columns)],
        [[size, *(cells.get(f"{dtype}/{size}/{layout}", "") for dtype, layout in columns)] for size in sizes],
    )
    print()
    for dtype in dtypes:
        seen = [peak for name, peak in peaks.items() if name.startswith(dtype)]
        print(f"{dtype} peak: {min(seen):.1f} to {max(seen):.1f} GFLOP/s")
    median, worst = statistics.median(shares.values()), min(shares, key=shares.__getitem__)
    print(f"median {median:.1%} (target {MEDIAN:.0%}), worst {shares[worst]:.1%} at {worst} (target {WORST:.0%})")
    slow = sum(share < WORST for share in shares.values())
    return harness.verdict(["the median"] * (median < MEDIAN) + [f"{slow} of {len(shares)} cases"] * bool(slow))


if __name__ == "__main__":
    sys.exit(main())
