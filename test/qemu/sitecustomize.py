"""Starts AArch64 programs through the command in TAPEGRAD_EMULATOR, in any Python that has this folder on its path.

Meson wraps only the program that it starts itself, and many tests are scripts that start ours.
"""

import os
import subprocess
from pathlib import Path

ELF = b"\x7fELF"
AARCH64 = (183).to_bytes(2, "little")


def is_foreign(program):
    try:
        with program.open("rb") as file:
            header = file.read(20)
    except OSError:
        return False
    return header.startswith(ELF) and header[18:] == AARCH64


class Popen(subprocess.Popen):
    def __init__(self, args, *more, **settings):
        words = [args] if isinstance(args, str | os.PathLike) else list(args)
        if is_foreign(Path(settings.get("cwd") or ".", words[0])):
            args = [*EMULATOR, *words]
        super().__init__(args, *more, **settings)


EMULATOR = os.environ["TAPEGRAD_EMULATOR"].split()
subprocess.Popen = Popen
