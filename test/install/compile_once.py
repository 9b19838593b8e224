"""Runs a compiler, unless an earlier build ran the same command. Usage: compile_once.py STORE COMPILER ARGUMENT...

This lets the subproject take its objects from the build of the archive, which ccache would not, since their paths
differ. It reads no source, so release.py checks that the two trees are equal. Any flag that a parent project leaks into
tapegrad changes the command, which then does run.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path


def main():
    store, *command = sys.argv[1:]
    # Only Ninja's commands to compile name a target for the dependency file.
    if "-MQ" not in command:
        os.execvp(command[0], command)
    # Each build folder lies directly in its project's.
    portable = "\0".join(command).replace("subprojects/tapegrad/", "").replace(str(Path.cwd().parent), "")
    stored = Path(store) / hashlib.sha256(portable.encode()).hexdigest()
    result = Path(command[command.index("-o") + 1])
    if stored.exists():
        result.hardlink_to(stored)
        return 0
    status = subprocess.call(command)
    if status == 0:
        stored.hardlink_to(result)
    return status


if __name__ == "__main__":
    sys.exit(main())
