#!/usr/bin/env python3
"""Builds this checkout, times its workloads beside libtorch's, and holds the ratios against targets.json.

Exits 1 if a workload is short of its target.
"""

import argparse
import json
import os
import subprocess
import sys

from peers import BENCH, CACHE, COMPILER, ROOT, Command, libtorch_compile_flags, libtorch_link_flags, output

Times = dict[str, float]


def build_tapegrad() -> str:
    output([str(ROOT / "scripts" / "setup"), "build", "bench"])
    build = output([str(ROOT / "scripts" / "configure"), "bench"]).strip()
    subprocess.run(["ninja", "-C", build, "bench/time_tapegrad"], check=True, stdout=sys.stderr)
    return f"{build}/bench/time_tapegrad"


def build_libtorch() -> str:
    # A libtorch of the user's own may change between runs, so only the build against the cached one is reused.
    own = bool(os.environ.get("LIBTORCH"))
    source, binary = BENCH / "libtorch.cpp", CACHE / ("time-own-libtorch" if own else "time-libtorch")
    edited = max(file.stat().st_mtime for file in (source, BENCH / "timing.hpp"))
    if own or not binary.exists() or binary.stat().st_mtime < edited:
        CACHE.mkdir(parents=True, exist_ok=True)
        output([*COMPILER, *libtorch_compile_flags(), str(source), *libtorch_link_flags(), "-o", str(binary)])
    return str(binary)


def measure(command: Command, best: Times) -> None:
    """Runs an engine once, and keeps each workload's lowest time in `best`."""
    for line in output(command).splitlines():
        workload, time = line.split()
        best[workload] = min(float(time), best.get(workload, float("inf")))


def report(ours: Times, theirs: Times, targets: dict[str, float]) -> bool:
    short = []
    print(f"{'microseconds':20} {'tapegrad':>11} {'libtorch':>11} {'ratio':>8} {'target':>8}")
    for workload, time in ours.items():
        ratio, target = theirs[workload] / time, targets[workload]
        print(f"{workload:20} {time:11.1f} {theirs[workload]:11.1f} {ratio:8.2f} {target:8}")
        if ratio < target:
            short.append(workload)
    print("short: " + ", ".join(short) if short else "every target met")
    return not short


def main() -> int:
    cores = sorted(os.sched_getaffinity(0))
    targets = json.loads((BENCH / "targets.json").read_text())

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="by default, all that tapegrad.cpp has")
    parser.add_argument("--threads", type=int, default=1, help="threads, and cores, for each engine")
    parser.add_argument("--rounds", type=int, default=3, help="how many times the engines take turns")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(targets):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    if not 1 <= options.threads <= len(cores):
        parser.error(f"--threads must be from 1 to {len(cores)}, the number of cores")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    tapegrad, libtorch = build_tapegrad(), build_libtorch()
    os.sched_setaffinity(0, cores[: options.threads])
    ours: Times = {}
    theirs: Times = {}
    for _ in range(options.rounds):
        measure([tapegrad, str(options.threads), *options.workloads], ours)
        if absent := set(options.workloads) - set(ours):
            parser.error(f"tapegrad.cpp does not have {', '.join(sorted(absent))}")
        measure([libtorch, str(options.threads), *ours], theirs)
    return int(not report(ours, theirs, targets))


if __name__ == "__main__":
    sys.exit(main())
