"""Fourier transforms, windows and filters."""

import numpy as np
from harness import Array
from onnx import TensorProto
from onnx_harness import Examples, normal

examples = Examples()
add = examples.add


def parts(z: Array) -> Array:
    return np.stack([z.real, z.imag], -1).astype(np.float32)


for kind, count in (("real", 1), ("complex", 2)):
    add(f"DFT {kind}", "DFT", [normal(1, 5, 2, count)], opset=17)
    add(f"DFT {kind} by attribute", "DFT", [normal(1, 2, 4, count)], opset=17, axis=2)
    add(f"DFT {kind} 20", "DFT", [normal(1, 2, 3, count)], reference=True)
    add(f"DFT {kind} by input", "DFT", [normal(1, 4, 2, count), None, np.int64(-3)])
    add(f"DFT {kind} inverse", "DFT", [normal(2, 5, count), None, np.int64(1)], inverse=1)
    add(f"DFT {kind} padded", "DFT", [normal(1, 5, count), np.int64(8)], opset=17)
    add(f"DFT {kind} cut", "DFT", [normal(1, 5, count), np.int64(4)], opset=17)
    add(f"DFT {kind} of one sample", "DFT", [normal(2, 1, count)], opset=17, reference=True)
for length in (5, 6):
    add(f"DFT one-sided {length}", "DFT", [normal(2, length, 1)], opset=17, onesided=1)
    x = normal(2, length, 1)
    spectrum = parts(np.fft.rfft(x[..., 0]))
    given = np.int64(length) if length % 2 else None
    add(f"DFT back from one side {length}", "DFT", [spectrum, given], onesided=1, inverse=1, expected=[x])

add("STFT by length", "STFT", [normal(2, 11, 1), np.int64(3), None, np.int64(4)])
add("STFT by window", "STFT", [normal(1, 11, 1), np.int64(2), normal(5)])
add("STFT two-sided", "STFT", [normal(1, 9, 1), np.int64(4), normal(4), np.int64(4)], onesided=0)
x, window = normal(1, 6, 2), normal(4)
frames = np.lib.stride_tricks.sliding_window_view(x[..., 0] + 1j * x[..., 1], 4, axis=1)[:, ::2]
add("STFT complex", "STFT", [x, np.int64(2), window], onesided=0, expected=[parts(np.fft.fft(frames * window))])

for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
    add(op, op, [np.int32(6)])
    add(f"{op} symmetric", op, [np.int64(7)], periodic=0)
add(
    "HannWindow float64",
    "HannWindow",
    [np.int64(5)],
    periodic=0,
    output_datatype=TensorProto.DOUBLE,
    expected=[np.hanning(5)],
)

for name, sizes, edges in (("narrow", (8, 16, 8192), (0, 4096)), ("wide", (4, 63, 16000), (300, 7000))):
    add(f"MelWeightMatrix {name}", "MelWeightMatrix", [*map(np.int64, sizes), *map(np.float32, edges)], gradient=False)

add("HammingWindow in opset 29", "HammingWindow", [np.int64(6)], opset=29, reference=True)
add("HammingWindow with coefficients", "HammingWindow", [np.int64(6)], opset=29, alpha=0.6, beta=0.3, reference=True)
