#!/usr/bin/env python3
"""Times two training processes on the same cores, each with a thread for every core, against half as many each."""

import sys
from concurrent.futures import ThreadPoolExecutor

import harness
from peers import Command

WORKLOADS = ("unrolled_lstm", "wide_mlp", "cnn", "transformer")
SECONDS = 1
TARGET = 0.7


def slower_of_two(options: harness.Options, command: Command, name: str) -> float:
    """The steps a second of the slower of two processes that run `command` at once."""
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(harness.measure, options, command, {}) for _ in range(2)]
    return 1e6 / max(run.result()[name][0] for run in runs)


def main() -> int:
    parser = harness.parser(__doc__, "the workloads to run (default: all)")
    parser.set_defaults(threads=2)
    options = parser.parse_args(namespace=harness.Options())
    if options.threads < 2:
        parser.error("two processes need at least two cores.")
    names = harness.chosen(parser, options, WORKLOADS)
    program = harness.build(options, "bench/time_tapegrad")

    rows, failures = [], []
    for name in names:
        speeds = {options.threads // 2: 0.0, options.threads: 0.0}
        for _ in range(options.rounds):
            for threads in speeds:
                command = [program, str(threads), "--seconds", str(SECONDS), name]
                speeds[threads] += slower_of_two(options, command, name) / options.rounds
        fitting, crowded = speeds.values()
        rows.append([name, f"{fitting:.1f}", f"{crowded:.1f}", f"{crowded / fitting:.0%}"])
        if crowded < TARGET * fitting:
            failures.append(name)
    harness.print_table(["Workload", "Steps a second with half the threads", "With all", "Share"], rows)
    return harness.verdict(failures)


if __name__ == "__main__":
    sys.exit(main())
