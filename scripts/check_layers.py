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

# The headers directly under include/tapegrad, which gather every layer.
UMBRELLA = "umbrella"
ARCHITECTURE = ROOT / "docs" / "architecture.md"
# Only the launchers choose a back end.
BACK_END_HEADERS = ("device/backend.hpp", "device/gpu.hpp", "launch/backend.hpp")
KNOW_BACK_ENDS = ("device", "cpu", "cuda", "launch")
# These are linked apart from the library, and so can use only what it exports.
CLIENTS = ("distributed", "cli")


def read_layers() -> dict[str, list[str]]:
    """What each layer may include, from the manual's table, which lists a layer after all that it uses."""
    table = ARCHITECTURE.read_text().split("| Layer | Job | May include |")[1].split("\n\n")[0]
    layers: dict[str, list[str]] = {"precompiled": []}
    for row in table.splitlines()[2:]:
        names, _, used = (re.findall(r"`([^`]+)`", cell) for cell in row.split("|")[1:4])
        if later := [folder for folder in used if folder.split("/")[0] not in layers]:
            sys.exit(f"{ARCHITECTURE.name}: {names[0]} comes before {later[0]}, which it uses")
        layers |= {name: ["core", *used] for name in names}
    return layers | {UMBRELLA: list(layers)}


LAYERS = read_layers()
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class Place(NamedTuple):
    layer: str
    public: bool
    path: Path  # from lib/ or include/tapegrad/


def place_of(file: Path) -> Place | None:
    """Where a file is in the library, or None if it is outside."""
    for root in (PUBLIC, PRIVATE):
        if file.is_relative_to(root):
            path = file.relative_to(root)
            return Place(UMBRELLA if file.parent == PUBLIC else path.parts[0], root == PUBLIC, path)
    return None


def objection(source: Place, target: Place) -> str | None:
    """Why `source` may not include `target`, or None if it may."""
    if source.public and not target.public:
        return "a public header may not include a private one"
    if source.layer == target.layer or target.path == Path("version.h"):
        return None
    if source.layer in CLIENTS:
        return None if target.public else f"{source.layer} may include only public headers"
    if target.layer == UMBRELLA:
        return None if source.layer == "capi" else "that header gathers every layer"
    if str(target.path) in BACK_END_HEADERS and source.layer not in KNOW_BACK_ENDS:
        return "only the launchers may reach a back end"
    # A folder within a layer stands for itself and that layer's public headers.
    for folder in map(Path, LAYERS[source.layer]):
        if target.path.is_relative_to(folder) or (target.public and folder.parts[0] == target.layer):
            return None
    return f"the table in {ARCHITECTURE.name} does not let {source.layer} include it"


def faults(file: Path) -> Iterator[str]:
    source = place_of(file)
    if source is None:
        return
    name = os.path.relpath(file)
    if source.layer not in LAYERS:
        yield f"{name}: {source.layer} is not a layer; add it to the table in {ARCHITECTURE.name}"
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
