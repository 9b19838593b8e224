"""The start of Debian's Fashion-MNIST as a data set of its own, for short runs of the samples."""

import gzip
import struct
from pathlib import Path

SOURCE = Path("/usr/share/datasets/fashion-mnist")


def write_subset(folder: Path, train: int, test: int) -> None:
    for part, count in [("train", train), ("t10k", test)]:
        for name, header_size, example_size in [("images-idx3", 16, 28 * 28), ("labels-idx1", 8, 1)]:
            with gzip.open(SOURCE / f"{part}-{name}-ubyte.gz") as file:
                start = file.read(header_size + count * example_size)
            (folder / f"{part}-{name}-ubyte").write_bytes(start[:4] + struct.pack(">I", count) + start[8:])
