"""Usage: scripts/reference [--check|--headers|--record]"""

import sys

from declarations import Header, public_headers, without_contract
from pages import pages_of
from parsing import ROOT, header_names, parse_headers
from record import write_record

FOLDER = ROOT / "docs" / "reference"


def write(headers: list[Header]) -> None:
    FOLDER.mkdir(exist_ok=True)
    for page in FOLDER.glob("*.md"):
        page.unlink()
    for name, text in pages_of(headers).items():
        (FOLDER / name).write_text(text, encoding="utf-8")


def check(headers: list[Header]) -> None:
    bare = (declaration for header in headers for declaration in without_contract(header.declarations))
    faults = [f"include/tapegrad/{each.header}:{each.first_line}: {each.name} has no contract" for each in bare]
    wanted, found = pages_of(headers), {page.name: page.read_text(encoding="utf-8") for page in FOLDER.glob("*.md")}
    stale = sorted(name for name in wanted | found if wanted.get(name) != found.get(name))
    faults += [f"docs/reference/{name} is stale. Run scripts/reference." for name in stale]
    if faults:
        sys.exit("\n".join(dict.fromkeys(faults)))


def main() -> None:
    match sys.argv[1:]:
        case []:
            write(public_headers())
        case ["--check"]:
            check(public_headers())
        case ["--headers"]:
            for name in header_names():
                parse_headers([name])
        case ["--record"]:
            write_record(public_headers())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
