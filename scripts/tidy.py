"""Runs clang-tidy in parallel, once for each file, with the flags of a Meson build. Usage: tidy.py BUILD FILE..."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

# GCC's precompiled headers, and a flag that clang refuses.
FOR_GCC_ONLY = re.compile(r" -fpch-preprocess| -include(-pch)? \S+| -fno-reorder-blocks-and-partition")
ROOT = Path(__file__).resolve().parent.parent
HEADERS = {header.name: header for header in [ROOT / "lib/precompiled/standard.hpp", *ROOT.glob("test/precompiled/*")]}
FEWEST_TO_SHARE_A_HEADER = 4

# The program, and the flags that it needs.
TIDY, TIDY_FLAGS = (
    # Only one of LLVM's OpenMP libraries can be installed, and the tests need that of 19.
    ("clang-tidy-22", ["-idirafter/usr/lib/llvm-19/lib/clang/19/include"])
    if shutil.which("clang-tidy-22")
    # xtensor 0.24 depends on a rule for template template arguments that clang 19 does not follow.
    else ("clang-tidy-19", ["-fno-relaxed-template-template-args"])
)
# Warnings are the compiler's business, and clang reads GCC's warning flags differently.
EXTRA_FLAGS = ("-w", *TIDY_FLAGS)


def compile_commands(build: Path) -> dict[Path, Entry]:
    """One command for each source. Of the kernels' builds for each instruction set, that is the one for AVX2."""
    commands: dict[Path, Entry] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = (Path(entry["directory"]) / entry["file"]).resolve()
        if source not in commands or "-DTAPEGRAD_ISA=avx2" in entry["command"]:
            commands[source] = entry
    return commands


def precompile(header: Path, flags: tuple[str, ...], build: Path, result: Path) -> None:
    clang = TIDY.replace("clang-tidy", "clang++")
    job = ["-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", str(result)]
    subprocess.run([clang, *flags, *EXTRA_FLAGS, *job], cwd=build, check=True)


def for_clang(entries: list[Entry], build: Path, scratch: Path) -> list[Entry]:
    """GCC's precompiled headers mean nothing to clang, so it gets its own, which save a quarter of the time."""
    results = [entry | {"command": FOR_GCC_ONLY.sub("", entry["command"])} for entry in entries]
    sharing: dict[tuple[Path, tuple[str, ...]], list[Entry]] = defaultdict(list)
    for entry, result in zip(entries, results, strict=True):
        included = re.search(r" -include (\S+)", entry["command"])
        if included and (header := HEADERS.get(included[1])):
            command = result["command"]
            flags = shlex.split(command[command.index(" -I") : command.index(" -MD ")])
            sharing[header, tuple(flags)].append(result)
    for index, (key, group) in enumerate(sharing.items()):
        if len(group) >= FEWEST_TO_SHARE_A_HEADER:
            precompiled = scratch / f"{index}.pch"
            precompile(*key, build, precompiled)
            for result in group:
                result["command"] += f" -include-pch {shlex.quote(str(precompiled))}"
    return results


def tidy(database: str, file: Path) -> bool:
    command = [TIDY, "--quiet", "-p", database, *(f"--extra-arg={flag}" for flag in EXTRA_FLAGS), str(file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    commands = compile_commands(build)
    named = {Path(name).resolve() for name in sys.argv[2:]}
    files = {file for file in named if file in commands or file.suffix == ".hpp"}
    for file in sorted(named - files):
        print(f"not tidied, since this build does not compile it: {os.path.relpath(file)}")

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # A header takes its flags from the nearest source.
        wanted = [commands[file] for file in files] if files <= commands.keys() else list(commands.values())
        entries = for_clang(wanted, build, Path(database))
        (Path(database) / "compile_commands.json").write_text(json.dumps(entries))
        largest_first = sorted(files, key=lambda file: -file.stat().st_size)
        clean = list(pool.map(lambda file: tidy(database, file), largest_first))
    return int(not all(clean))


if __name__ == "__main__":
    sys.exit(main())
