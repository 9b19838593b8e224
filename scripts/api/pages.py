"""The public declarations as pages of Markdown."""

import re
from itertools import groupby

from declarations import CLASSES, Declaration, Header
from parsing import qualified_name

NOTICE = "<!-- Written by scripts/reference from the headers. Edit those, and run it again. -->\n"
TITLES = {
    "core": "Tensors, devices and errors",
    "dispatch": "Variables and the running of ops",
    "ops": "Ops",
    "autodiff": "Differentiation",
    "solvers": "Solvers and sparse matrices",
    "distributions": "Probability distributions",
    "nn": "Layers",
    "optim": "Optimizers and schedules",
    "train": "Training runs",
    "io": "Files and DLPack",
    "import": "Loaded models",
    "export": "Exporting",
    "eigen": "Eigen",
    "xtensor": "xtensor",
    "distributed": "Data-parallel training",
    "c": "The C interface",
}
INTRODUCTION = """# API reference

Every public declaration with its contract, by header. `<tapegrad/tapegrad.hpp>` includes all of them but `eigen.hpp`,
`xtensor.hpp`, `distributed.hpp`, `io/dlpack.hpp` and `tapegrad.h`. [The manual](../README.md) explains their use.

A comment covers the declarations directly under it. Names in `detail` are not for programs to use. Where one appears
in a signature it says what is accepted: `detail::Integer` is any integer type but `bool`, `detail::Arithmetic` any real
number, and `detail::Number` that or a `std::complex`. The members that a class has from a base in `detail` are listed
as its own, with `Self` for the class.
"""


def page_of(header: Header) -> str:
    return "c" if header.name.endswith(".h") else header.name.split("/")[0].removesuffix(".hpp")


def namespace_of(declaration: Declaration) -> str:
    return qualified_name(declaration.cursor).rpartition("::")[0]


def head_of(declaration: Declaration) -> str:
    """A class with a base in `detail` is shown with that base's own bases instead."""
    if declaration.kind not in CLASSES or "detail::" not in declaration.text.partition(" : ")[2]:
        return declaration.text
    bases = ", ".join(f"public {base.type.spelling}" for base in declaration.bases)
    return declaration.text.partition(" : ")[0] + (f" : {bases}" if bases else "")


def code_of(declaration: Declaration) -> list[str]:
    text, members = head_of(declaration), declaration.members
    if declaration.kind == "ENUM_CONSTANT_DECL":
        text += ","
    elif declaration.kind == "ENUM_DECL" and declaration.first_line == declaration.last_line:
        text += f" {{ {', '.join(member.text for member in members)} }};"
    elif declaration.kind == "VAR_DECL" and members:
        text = "\n".join(["inline constexpr struct {", *indented(members), f"}} {declaration.name};"])
    elif declaration.kind in CLASSES | {"ENUM_DECL"}:
        access = [" public:"] if members and re.search(r"^class ", text, re.MULTILINE) else []
        closing = f"}} {declaration.name};" if text.startswith("typedef") else "};"
        text = "\n".join([f"{text} {{", *access, *indented(members), closing]) if members else f"{text} {{}};"
    else:
        text += ";"
    note = [*declaration.note, ""] if declaration.note else []
    return [*note, *declaration.comment, *f"{text}  {declaration.remark}".rstrip().splitlines()]


def indented(members: list[Declaration]) -> list[str]:
    return [f"  {line}".rstrip() for line in listing(members)]


def listing(declarations: list[Declaration]) -> list[str]:
    lines: list[str] = []
    for previous, declaration in zip([None, *declarations], declarations, strict=False):
        if previous and previous.text == declaration.text:  # as in `int a, b;`
            continue
        if previous and not declaration.follows(previous):
            lines.append("")
        lines += code_of(declaration)
    return lines


def section(header: Header) -> str:
    parts = [f"## {header.name}", header.summary]
    for namespace, declarations in groupby(header.declarations, namespace_of):
        opening = [f"// In {namespace}:", ""] if "::" in namespace else []
        language = "c" if page_of(header) == "c" else "cpp"
        parts.append("\n".join([f"```{language}", *opening, *listing(list(declarations)), "```"]))
    return "\n\n".join(filter(None, parts)) + "\n"


def index_row(header: Header) -> str:
    names = {f"`{each.name}`": None for each in header.declarations if each.name.isidentifier()}
    anchor = re.sub(r"[^\w-]", "", header.name)
    return f"| [{header.name}]({page_of(header)}.md#{anchor}) | {', '.join(names)} |\n"


def pages_of(headers: list[Header]) -> dict[str, str]:
    """The text of each file of the reference."""
    pages, index = {}, INTRODUCTION
    for page in dict.fromkeys([*TITLES, *map(page_of, headers)]):
        title, own = TITLES.get(page, page), [header for header in headers if page_of(header) == page]
        pages[f"{page}.md"] = "\n".join([NOTICE, f"# {title}\n", *map(section, own)])
        index += f"\n## {title}\n\n| Header | Names |\n|---|---|\n{''.join(map(index_row, own))}"
    return pages | {"README.md": f"{NOTICE}\n{index}"}
