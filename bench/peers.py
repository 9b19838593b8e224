"""Where libtorch and JAX are, and how a program that uses libtorch is compiled."""

import hashlib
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


def environment(name: str, variable: str, *packages: str) -> Path:
    """The folder that `variable` names, or else conda-forge's packages, fetched into the cache on first use."""
    if named := os.environ.get(variable):
        return Path(named).resolve()
    prefix = CACHE / name
    if not (prefix / "conda-meta" / "history").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"{name} is missing. Install micromamba to have it fetched, or set {variable} to its folder.")
        output(["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", *packages])
    return prefix


def jax_python() -> str:
    return str(environment("jax", "JAX_ENVIRONMENT", "python=3.12", "jax=0.10", "jaxlib=*=cpu*") / "bin" / "python")


def libtorch_prefix() -> Path:
    return environment("libtorch", "LIBTORCH", "libtorch=2.14*=cpu_mkl*")


def libtorch_compile_flags() -> Command:
    headers = libtorch_prefix() / "include"
    return [f"-isystem{headers}", f"-isystem{headers}/torch/csrc/api/include"]


def libtorch_link_flags() -> Command:
    libraries = libtorch_prefix() / "lib"
    return [f"-L{libraries}", f"-Wl,-rpath,{libraries},--allow-shlib-undefined", "-ltorch_cpu", "-lc10"]


def build_with_libtorch(source: str, *headers: str) -> str:
    """The program of a file in bench/. It is slow to compile, so it is cached by all that it is made from."""
    before, after = [*COMPILER, "-DLIBTORCH", *libtorch_compile_flags()], libtorch_link_flags()
    installed = (libtorch_prefix() / "lib" / "libtorch_cpu.so").stat().st_mtime
    recipe = repr([before, after, installed, *((BENCH / name).read_bytes() for name in (source, *headers))])
    program = CACHE / f"{Path(source).stem}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if not program.exists():
        print(f"compiling {source} against libtorch", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_suffix(f".{os.getpid()}")
        output([*before, str(BENCH / source), *after, "-o", str(unfinished)])
        unfinished.rename(program)
    return str(program)
