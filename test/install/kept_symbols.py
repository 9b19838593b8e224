"""Checks that a library without importers links every C++ program. Usage: kept_symbols.py WHOLE WITHOUT_IMPORTERS"""

import subprocess
import sys

from exported_symbols import OURS, scopes


def interface(library):
    """The exported functions, but for those in `detail`, some of which only the command calls."""
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    functions = (line.split()[2] for line in listing.splitlines() if line.split()[1] == "T")
    return {name for name in functions if (ours := OURS.match(name)) and "detail" not in scopes(ours[1])}


def main():
    whole, reduced = map(interface, sys.argv[1:])
    if not whole:
        return "The library exports none of its interface."
    if missing := sorted(whole - reduced):
        return "lib/import/left_out.cpp must define:\n" + subprocess.check_output(["c++filt", *missing], text=True)
    return None


if __name__ == "__main__":
    sys.exit(main())
