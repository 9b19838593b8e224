"""Checks that each link in the Markdown leads to a file and a heading, and that the contents list every page.

Usage: links.py ROOT
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`]*`")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    """As git hosts make them. A heading that repeats is numbered."""
    names = Counter(
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in HEADING.findall(prose_of(page))
    )
    return {f"{name}-{repeat}" if repeat else name for name, count in names.items() for repeat in range(count)}


def links_of(page: Path) -> list[tuple[Path, str]]:
    found = LINK.findall(CODE.sub("", prose_of(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def faults_of(root: Path) -> Iterator[str]:
    pages = [*root.glob("*.md"), *root.glob("docs/**/*.md")]
    anchors = {page: anchors_of(page) for page in pages}
    for page in pages:
        for target, anchor in links_of(page):
            if not target.exists():
                yield f"{page}: there is no {target}"
            elif anchor and anchor not in anchors.get(target, ()):
                yield f"{page}: {target.name} has no heading #{anchor}"
    contents = list(root.glob("docs/**/README.md"))
    listed = {target for page in [root / "README.md", *contents] for target, _ in links_of(page)}
    yield from (f"{page}: no README.md lists it" for page in pages if page not in {*listed, root / "README.md"})


if __name__ == "__main__":
    sys.exit("\n".join(faults_of(Path(sys.argv[1]).resolve())) or None)
