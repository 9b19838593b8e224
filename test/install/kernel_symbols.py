"""Checks that an instruction set's kernels share no function with other code. Usage: kernel_symbols.py ARCHIVE NAME

The linker keeps one copy of each inline function. If that were the AVX copy, older processors would crash in it.
"""

import subprocess
import sys

# nm's letters for global, weak and indirect functions.
CODE = {"T", "W", "i"}
# Clang's landing pad for noexcept functions, which only makes two calls.
HARMLESS = {"__clang_call_terminate"}


def main():
    archive, name = sys.argv[1:]
    listing = subprocess.check_output(["nm", "--demangle", "--defined-only", "--extern-only", archive], text=True)
    rows = (line.split(maxsplit=2) for line in listing.splitlines())
    functions = {row[2] for row in rows if len(row) == 3 and row[1] in CODE}
    # A template from elsewhere is this build's own once one of its arguments is.
    own = {function for function in functions if f"cpu::{name}::" in function or f"xsimd_{name}::" in function}
    if not own:
        return f"{archive} defines nothing in cpu::{name}."
    if shared := functions - own - HARMLESS:
        return f"Compiled for {name}, but outside its namespaces:\n" + "\n".join(sorted(shared))
    return None


if __name__ == "__main__":
    sys.exit(main())
