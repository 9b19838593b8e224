"""Runs the sample that SAMPLE names as a user would."""

import gzip
import os
import pty
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

SAMPLE = os.environ["SAMPLE"]


def idx(shape, values):
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape) + bytes(values)


class SoftmaxRegression(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_data(self, separator="-", suffix="", count=250):
        """Images whose only lit pixel is their label, which a linear classifier gets all right."""
        labels = [example % 10 for example in range(count)]
        images = idx([count, 2, 5], [255 * (pixel == label) for label in labels for pixel in range(10)])
        pack = gzip.compress if suffix else bytes
        for part in ("train", "t10k"):
            (self.folder / f"{part}-images{separator}idx3-ubyte{suffix}").write_bytes(pack(images))
            (self.folder / f"{part}-labels{separator}idx1-ubyte{suffix}").write_bytes(pack(idx([count], labels)))

    def run_sample(self, *arguments):
        return subprocess.run([SAMPLE, *arguments], cwd=self.folder, capture_output=True, check=False)

    def check_refusal(self, arguments, status, fragment):
        result = self.run_sample(*arguments)
        self.assertEqual(result.returncode, status)
        self.assertIn(fragment, result.stderr)

    def test_learns_fashion_mnist_with_plain_output(self):
        result = self.run_sample()
        self.assertEqual(result.returncode, 0, result.stderr)
        # TensorFlow reaches 0.8254 after a third as many steps.
        self.assertGreater(float(result.stdout.split()[-1]), 0.82)
        self.assertNotIn(b"\r", result.stdout + result.stderr)
        self.assertNotIn(b"\x1b", result.stdout + result.stderr)

    def test_reads_every_spelling_from_a_relative_path(self):
        for separator, suffix in [("-", ""), (".", ""), ("-", ".gz"), (".", ".gz")]:
            with self.subTest(separator=separator, suffix=suffix):
                for file in self.folder.iterdir():
                    file.unlink()
                self.write_data(separator, suffix)
                self.assertIn(b"test accuracy 1\n", self.run_sample(".").stdout)

    def test_redraws_its_bar_on_a_terminal(self):
        self.write_data()
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        subprocess.run([SAMPLE, self.folder], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        shown = os.read(screen, 4096)
        self.assertRegex(shown, rb"(?s)^\r\x1b\[Kepoch 1/5 \[ +\]   0%.*\r\x1b\[Kepoch 1/5 \[=+\] 100% 3 steps.*loss")

    def test_explains_bad_usage(self):
        self.check_refusal(["absent"], 2, b"absent is not a folder.\nusage:")
        self.check_refusal([".", "."], 2, b"too many arguments.\nusage:")

    def test_explains_bad_data(self):
        self.check_refusal(["."], 1, b"found neither train-images-idx3-ubyte")
        self.write_data()
        (self.folder / "t10k-labels-idx1-ubyte").write_bytes(idx([3], [0, 1, 2]))
        self.check_refusal(["."], 1, b"a label for each")


if __name__ == "__main__":
    unittest.main()
