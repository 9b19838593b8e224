"""Runs the tools and the programs that the tests of an installation need."""

import os
import re
import shlex
import shutil
import subprocess
import sys

JOBS = str(len(os.sched_getaffinity(0)))


def output(*command, env=None, **settings):
    """What a command prints, with `env` added to its environment. If it fails, so does the test."""
    command = list(map(str, command))
    result = subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | (env or {}), **settings
    )
    if result.returncode != 0:
        sys.exit(f"{result.stdout}{result.stderr}\nexit status {result.returncode} from {shlex.join(command)}")
    return result.stdout


def compiler(variable, default):
    return shlex.split(os.environ.get(variable, default))


def is_usable(command):
    """As for Meson, a compiler that cannot give its version is absent, so FC=false leaves Fortran out."""
    return shutil.which(command[0]) and not subprocess.call([*command, "--version"], stdout=subprocess.DEVNULL)


def dynamic_entries(binary, tag):
    """The values of a tag such as NEEDED or SONAME in a program or a shared library."""
    return re.findall(rf"\({tag}\).*\[(.*)\]", output("readelf", "--dynamic", binary, env={"LC_ALL": "C"}))


def verdict(faults):
    """The argument for `sys.exit`."""
    return "\n".join(faults) or None
