"""Runs the reference check on the models in the folders that TAPEGRAD_PUBLIC_MODELS names, between colons."""

import os
import subprocess
import sys
from pathlib import Path

from command import REFERENCE, TAPEGRAD

SKIPPED = 77


def main():
    folders = [Path(name) for name in os.environ.get("TAPEGRAD_PUBLIC_MODELS", "").split(":") if name]
    if not folders:
        print("TAPEGRAD_PUBLIC_MODELS is not set.")
        return SKIPPED
    for folder in folders:
        if not any(folder.glob("*/case.json")):
            return f"There are no cases in {folder}."
    return subprocess.call([sys.executable, REFERENCE / "check.py", "--command", TAPEGRAD, *folders])


if __name__ == "__main__":
    sys.exit(main())
