"""Runs the sample that SAMPLE names as a user would."""

import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CELLS, ZOOM = 48, 8


def true_speed(x, y):
    return (
        0.5 + 0.05 * math.exp(-((x + 5) ** 2 + (y + 3) ** 2) / 16) - 0.04 * math.exp(-((x - 6) ** 2 + (y - 4) ** 2) / 9)
    )


class WaveInversion(unittest.TestCase):
    def test_pictures_the_true_speeds_beside_those_that_it_finds(self):
        with tempfile.TemporaryDirectory() as folder:
            picture = Path(folder) / "speeds.pgm"
            subprocess.run([os.environ["SAMPLE"], picture], check=True)
            magic, size, _, pixels = picture.read_bytes().split(b"\n", 3)
        width, height = map(int, size.split())
        self.assertEqual((magic, width, height, len(pixels)), (b"P5", 2 * CELLS * ZOOM, CELLS * ZOOM, width * height))

        def speed(row, column):
            return 0.44 + 0.12 * pixels[(row * width + column) * ZOOM] / 255

        for row in range(CELLS):
            for column in range(CELLS):
                expected = true_speed(column - CELLS / 2, row - CELLS / 2)
                self.assertAlmostEqual(speed(row, column), expected, delta=0.12 / 255)
                self.assertAlmostEqual(speed(row, CELLS + column), expected, delta=0.005)  # a tenth of the anomaly


if __name__ == "__main__":
    unittest.main()
