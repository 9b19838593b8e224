"""Prints a line of the tests that the names stand for, and a line of the targets that they need.

Usage: select_tests.py BUILD NAME...

A name stands for itself and for what it begins, up to a dot: `table` for `table.avx2`, and `cli` for all of `cli.*`.
"""

import json
import os
import sys
from pathlib import Path


def main() -> str | None:
    build = Path(sys.argv[1])
    tests = json.loads((build / "meson-info/intro-tests.json").read_text())
    targets = json.loads((build / "meson-info/intro-targets.json").read_text())
    files = {target["id"]: target["filename"] for target in targets}

    names: set[str] = set()
    needed = {"build.ninja"}  # since ninja takes no target for all of them
    for name in sys.argv[2:]:
        found = [test for test in tests if f"{test['name']}.".startswith(f"{name}.")]
        if not found:
            known = ", ".join(sorted({test["name"].partition(".")[0] for test in tests}))
            return f'There is no test "{name}". There are {known}.'
        for test in found:
            names.add(test["name"])
            needed.update(os.path.relpath(file, build) for target in test["depends"] for file in files[target])
    print(*sorted(names))
    print(*sorted(needed))
    return None


if __name__ == "__main__":
    sys.exit(main())
