"""Checks what the users' programs print, and how they were linked."""

import re
import struct
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from commands import dynamic_entries, output

sys.path.append(str(Path(__file__).resolve().parents[1] / "distributed"))
from launcher import launch

HERE = Path(__file__).resolve().parent
DATA = "/usr/share/datasets/fashion-mnist"
REFERENCE = HERE.parent / "reference"
CSV_MLP = REFERENCE / "models" / "csv_mlp"


class Near(NamedTuple):
    """A line of output that is a label and a number."""

    label: str
    value: float
    tolerance: float


def matches(line, expected):
    if isinstance(expected, Near):
        label, _, value = line.partition(" ")
        return label == expected.label and abs(float(value) - expected.value) <= expected.tolerance
    return expected is None or line == expected


def printing_faults(program, arguments, expected):
    """Each expected line is a string, a `Near`, or None for any line."""
    lines = output(program, *arguments).splitlines()
    if len(lines) != len(expected) or not all(map(matches, lines, expected)):
        yield f"{program} {arguments} printed\n  {lines}\ninstead of\n  {expected}"


def promise_faults(program):
    """A program must print what its comments promise: a statement that prints ends in `// line, line...`."""
    source = (HERE / "programs" / f"{program.name.removesuffix('_static')}.cpp").read_text()
    promised = [line for comment in re.findall(r"; +// (.*)", source) for line in comment.split(", ")]
    yield from printing_faults(program, [], promised)


def self_check_faults(program, count, *arguments):
    """A program that checks itself prints only its count. It may write files, so it runs in its own folder."""
    if (printed := output(program, *arguments, cwd=program.parent)) != f"{count} of {count} hold\n":
        yield f"{program} printed {printed!r}"


def losses(*values):
    return [Near("loss", value, 1e-4) for value in values]


def regression_faults(program):
    """The figures are TensorFlow 2.19's."""
    # At rate 0.5 the training is chaotic, so rounding decides its last loss and moves its accuracy.
    chaotic = [*losses(2.302585, 2.910007, 4.789896, 7.572254, 6.314442), None, Near("accuracy", 0.80, 0.03)]
    steady = [*losses(2.302585), *[None] * 4, Near("loss", 0.479823, 1e-3), Near("accuracy", 0.8254, 0.002)]
    yield from printing_faults(program, [DATA, "0.5"], chaotic)
    yield from printing_faults(program, [DATA, "0.1"], steady)


def distributed_faults(program):
    result = launch(0, program)
    if result.returncode != 0 or not float(result.stdout) < 0.1:
        yield f"{program} printed {result.stdout!r} and {result.stderr!r}"


def numbers(file):
    return [[float(cell) for cell in line.split(",")] for line in file.read_text().splitlines()]


def gradient_file_faults(*command):
    """The command must write the output.csv and the gradient.csv that TensorFlow computes."""
    with tempfile.TemporaryDirectory() as folder:
        output(*command, cwd=folder)
        for name in ("output.csv", "gradient.csv"):
            pairs = zip(numbers(Path(folder) / name), numbers(CSV_MLP / name), strict=True)
            if not all(abs(a - b) <= 1e-5 for pair in pairs for a, b in zip(*pair, strict=True)):
                yield f"{command[0]} wrote {name} differently from TensorFlow"


def model_faults(program):
    yield from gradient_file_faults(program, CSV_MLP / "model", CSV_MLP / "input.csv.gz", "output.csv", "gradient.csv")


def command_faults(command):
    flags = ["--input", CSV_MLP / "input.csv.gz", "--output", "output.csv", "--gradient", "gradient.csv"]
    yield from gradient_file_faults(command, "grad", CSV_MLP / "model", *flags)


def leading_floats(file, count):
    """The first elements of a float32 .npy file, whose header ends with its first newline after the length field."""
    content = file.read_bytes()
    return list(struct.unpack_from(f"<{count}f", content, content.index(b"\n", 10) + 1))


def jacobian_faults(program):
    """The program must print TensorFlow's value and Jacobian for the first row."""
    row = leading_floats(CSV_MLP / "input.layer_0.npy", 12)
    expected = leading_floats(CSV_MLP / "output.layer_3.npy", 3) + leading_floats(CSV_MLP / "jacobian.npy", 36)
    printed = output(program, CSV_MLP / "model", *row).split()
    if not all(abs(float(a) - b) <= 1e-5 for a, b in zip(printed, expected, strict=True)):
        yield f"{program} printed\n  {printed}\ninstead of\n  {expected}"


def resume_faults(program):
    """A run that stops and resumes must print what an unbroken one does, and leave the same checkpoint."""
    broken, unbroken = program.with_suffix(".broken"), program.with_suffix(".unbroken")
    early, resumed = output(program, broken, "80"), output(program, broken, "200")
    straight = output(program, unbroken, "200")
    if resumed != straight or early == straight or broken.read_bytes() != unbroken.read_bytes():
        yield f"{program} printed {early!r} at step 80 and then {resumed!r}, but {straight!r} when unbroken"
    if output(program, broken, "200"):
        yield f"{program} took more steps from a checkpoint that was at the last one"


def linkage_faults(binary, is_shared):
    needed = [name for name in dynamic_entries(binary, "NEEDED") if name.startswith("libtapegrad")]
    if bool(needed) != is_shared:
        yield f"{binary} was linked to the wrong kind of library: it needs {needed}"


def pair_faults(check, program, has_shared):
    """Checks a program that was linked the default way, and its twin that was linked to the archives."""
    for linked, is_shared in ((program, has_shared), (program.with_name(f"{program.name}_static"), False)):
        yield from linkage_faults(linked, is_shared)
        yield from check(linked)


def plugin_faults(library):
    yield from linkage_faults(library, is_shared=False)
    host = (
        "import ctypes, sys; slope = ctypes.CDLL(sys.argv[1]).slope_of_cube; slope.restype = ctypes.c_double;"
        "print(slope(ctypes.c_double(2)))"
    )
    yield from printing_faults(sys.executable, ["-c", host, library], ["12.0"])


def project_faults(builds, *, has_shared, has_mpi):
    """Checks all that the projects under projects/ make, given the build folder of each."""
    yield from pair_faults(promise_faults, builds["cpp"] / "update_order", has_shared)
    yield from plugin_faults(builds["cpp"] / "libplugin.so")
    if has_mpi:
        yield from pair_faults(distributed_faults, builds["cpp"] / "data_parallel", has_shared)
    for language in sorted(builds.keys() - {"cpp"}):
        yield from pair_faults(jacobian_faults, builds[language] / f"{language}_jacobian", has_shared)
