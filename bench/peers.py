"""Where libtorch is, and how a program that uses it is compiled."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tapegrad-peers"
COMPILER = ["g++", "-std=c++20", "-O2"]

Command = list[str]


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libtorch_prefix() -> Path:
    """The folder that LIBTORCH names, or else conda-forge's build, fetched into the cache on first use."""
    if named := os.environ.get("LIBTORCH"):
        return Path(named).resolve()
    prefix = CACHE / "libtorch"
    if not (prefix / "conda-meta" / "history").exists():
        if not shutil.which("micromamba"):
            sys.exit("libtorch is missing. Install micromamba to have it fetched, or set LIBTORCH to its folder.")
        output(["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", "libtorch=2.14*=cpu_mkl*"])
    return prefix


def libtorch_compile_flags() -> Command:
    headers = libtorch_prefix() / "include"
    return [f"-isystem{headers}", f"-isystem{headers}/torch/csrc/api/include"]


def libtorch_link_flags() -> Command:
    libraries = libtorch_prefix() / "lib"
    return [f"-L{libraries}", f"-Wl,-rpath,{libraries},--allow-shlib-undefined", "-ltorch_cpu", "-lc10"]
