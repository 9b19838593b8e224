#!/usr/bin/env python3
"""Times the compilation of a ten-line program and of its libtorch twin. Exits 1 unless ours is 10 times faster."""

import argparse
import os
import sys
import time

from peers import BENCH, COMPILER, ROOT, Command, libtorch_compile_flags, output

TARGET = 10


def seconds(engine: str, flags: Command) -> float:
    start = time.perf_counter()
    output([*COMPILER, *flags, "-c", str(BENCH / "compile_time" / f"{engine}.cpp"), "-o", os.devnull])
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how many times the programs take turns")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    # g++ may be a link to ccache.
    os.environ["CCACHE_DISABLE"] = "1"
    flags = {"tapegrad": [f"-I{ROOT / 'include'}"], "libtorch": libtorch_compile_flags()}
    rounds = [[seconds(*engine) for engine in flags.items()] for _ in range(options.rounds)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"tapegrad {ours:.2f} s, libtorch {theirs:.2f} s: {theirs / ours:.1f} times faster (target {TARGET})")
    return int(theirs / ours < TARGET)


if __name__ == "__main__":
    sys.exit(main())
