"""Checks that the static library defines nothing in another library's namespace. Usage: static_symbols.py ARCHIVE

The linker keeps one copy of each inline function, and a program's copy may be of another version or configuration.
"""

import re
import subprocess
import sys

from exported_symbols import PREFIX

# The outermost scope of a mangled name, if it has one and that is not std.
SCOPE = re.compile(PREFIX.replace("N?", "N") + r"\d+(.*)")
# Ours, those that we rename, the compiler's, and those of spdlog's shared library, where a program finds our logger.
ALLOWED = ("tapegrad", "xsimd_", "__", "spdlog", "fmt")


def main():
    symbols = subprocess.check_output(["nm", "--defined-only", "--extern-only", sys.argv[1]], text=True).split()
    scoped = {symbol: scope[1] for symbol in symbols if (scope := SCOPE.match(symbol))}
    if not any(name.startswith("tapegrad") for name in scoped.values()):
        return "The library defines nothing in its own namespace."
    if shared := sorted(symbol for symbol, name in scoped.items() if not name.startswith(ALLOWED)):
        return "A program's own copy could replace:\n" + subprocess.check_output(["c++filt", *shared], text=True)
    return None


if __name__ == "__main__":
    sys.exit(main())
