"""Runs a compiler, unless an earlier build ran the same command. Usage: compile_once.py STORE COMPILER ARGUMENT...

This lets the archive and the subproject take their objects from the build under test, which ccache would not, since
their paths differ. It reads no source, so release.py checks that the trees are equal. Any flag that a parent project
leaks into tapegrad changes the command, which then does run.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path


def key_of(command, build):
    """What two builds share if they make the same object. Each build folder lies directly in its project's."""
    arguments = "\0".join(word for word in command if word != "-Werror")
    portable = arguments.replace("subprojects/tapegrad/", "").replace(str(build.parent), "")
    return hashlib.sha256(portable.encode()).hexdigest()


def main():
    store, *command = sys.argv[1:]
    # Only Ninja's commands to compile name a target for the dependency file.
    if "-MQ" not in command:
        os.execvp(command[0], command)
    stored = Path(store) / key_of(command, Path.cwd())
    result = Path(command[command.index("-o") + 1])
    if stored.exists():
        shutil.copyfile(stored, result)
        return 0
    status = subprocess.call(command)
    if status == 0:
        stored.hardlink_to(result)
    return status


if __name__ == "__main__":
    sys.exit(main())
