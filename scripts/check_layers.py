"""Checks that each layer of lib/ and include/tapegrad/ includes only what it may. Usage: check_layers.py FILE..."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = ROOT / "include" / "tapegrad"
PRIVATE = ROOT / "lib"

BACK_ENDS = ("cpu", "cuda")
CLIENTS = ("capi", "distributed", "cli")
# The headers directly under include/tapegrad, which gather every layer.
UMBRELLA = "umbrella"
ORDER = (
    ("precompiled", "core"),
    ("kernel",),
    BACK_ENDS,
    ("dispatch",),
    ("ops",),
    ("autodiff",),
    ("io", "nn", "optim"),
    ("import", "train"),
    (UMBRELLA,),
    CLIENTS,
)
LEVELS = {layer: level for level, layers in enumerate(ORDER) for layer in layers}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class Place(NamedTuple):
    layer: str
    public: bool


def place_of(file: Path) -> Place | None:
    """Where a file is in the library, or None if it is outside."""
    if file.is_relative_to(PUBLIC):
        return Place(UMBRELLA if file.parent == PUBLIC else file.relative_to(PUBLIC).parts[0], public=True)
    if file.is_relative_to(PRIVATE):
        return Place(file.relative_to(PRIVATE).parts[0], public=False)
    return None


def objection(source: Place, target: Place) -> str | None:
    """Why `source` may not include `target`, or None if it may."""
    if source.public and not target.public:
        return "a public header may not include a private one"
    if source.layer == target.layer:
        return None
    if target.layer in BACK_ENDS:
        return f"nothing outside {target.layer} may include it; go through kernel/backend.hpp"
    if LEVELS.get(target.layer, len(ORDER)) > LEVELS[source.layer]:
        return f"{source.layer} comes before {target.layer} in the order of layers"
    if not target.public and (source.layer in CLIENTS or LEVELS[target.layer] == LEVELS[source.layer]):
        return f"{source.layer} may include only the public headers of {target.layer}"
    return None


def faults(file: Path) -> Iterator[str]:
    source = place_of(file)
    if source is None:
        return
    name = os.path.relpath(file)
    if source.layer not in LEVELS:
        yield f"{name}: {source.layer} is not a layer; add it to ORDER in {Path(__file__).name}"
        return
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if not (included := INCLUDE.match(line)):
            continue
        candidates = ((folder / included[1]).resolve() for folder in (file.parent, PUBLIC.parent, PRIVATE))
        target = next((place_of(path) for path in candidates if path.is_file()), None)
        if target and (reason := objection(source, target)):
            yield f"{name}:{number}: includes {included[1]}, but {reason}"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name).resolve())]
    for fault in found:
        print(fault)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
