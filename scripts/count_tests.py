"""Prints `N passed, N failed, N skipped` for Meson's testlog.json files, and exits 1 if any failed or none passed.

A Catch2 program counts once for each of its test cases, and any other program once.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

OUTCOMES = ("passed", "failed", "skipped")


def catch2_cases(output: str) -> Counter[str]:
    """The outcomes in the summary that Catch2 2 or 3 prints, or none if there is no summary."""
    if found := re.search(r"^All tests passed \(\d+ assertions? in (\d+) test cases?\)", output, re.MULTILINE):
        return Counter(passed=int(found[1]))
    if found := re.search(r"^test cases: .*", output, re.MULTILINE):
        # "N failed as expected" does not fail the run.
        line = found[0].replace("failed as expected", "passed")
        cases: Counter[str] = Counter()
        for number, outcome in re.findall(r"(\d+) (passed|failed|skipped)", line):
            cases[outcome] += int(number)
        return cases
    return Counter()


def count(log: Path) -> Counter[str]:
    if not log.exists():
        print(f"{log} is missing: the tests did not build or start, which counts as one failure.")
        return Counter(failed=1)
    runs = [json.loads(line) for line in log.read_text().splitlines()]
    cases = [catch2_cases(run["stdout"]) for run in runs]
    # A program skipped for one instruction set has as many cases as when it runs for another.
    sizes = {tuple(run["command"]): found.total() for run, found in zip(runs, cases, strict=True) if found}

    total: Counter[str] = Counter()
    for run, found in zip(runs, cases, strict=True):
        if run["result"] == "SKIP":
            found = Counter(skipped=sizes.get(tuple(run["command"]), 1))
        elif run["result"] in ("OK", "EXPECTEDFAIL"):
            found = found or Counter(passed=1)
        else:
            # A crash, a timeout or a leak fails a program without failing any of its cases.
            found["failed"] = max(found["failed"], 1)
        total += found
    return total


def main() -> int:
    total = sum((count(Path(log)) for log in sys.argv[1:]), Counter[str]())
    print(", ".join(f"{total[outcome]} {outcome}" for outcome in OUTCOMES))
    return int(total["failed"] > 0 or total["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
