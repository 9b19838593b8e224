"""Runs the sample that SAMPLE names as a user would."""

import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from fashion_subset import write_subset

SAMPLE = os.environ["SAMPLE"]


def epsilon(steps, rate, sigma=1.1, delta=1e-5):
    """From the definition of the Renyi divergence, by quadrature."""

    def moment(order):
        def term(z):
            ratio = 1 - rate + rate * math.exp((2 * z - 1) / (2 * sigma**2))
            return math.exp(order * math.log(ratio) - z * z / (2 * sigma**2))

        return sum(term(i / 20) for i in range(-400, 1000)) / 20 / (sigma * math.sqrt(2 * math.pi))

    return min((steps * math.log(moment(order)) - math.log(delta)) / (order - 1) for order in range(2, 25))


class PrivateSgd(unittest.TestCase):
    def test_learns_and_counts_the_privacy_that_it_spends(self):
        with tempfile.TemporaryDirectory() as folder:
            write_subset(Path(folder), train=12_800, test=1000)
            words = subprocess.check_output([SAMPLE, folder, "2"], text=True).splitlines()[-1].split()
        self.assertAlmostEqual(float(words[3]), epsilon(steps=100, rate=0.02), places=4)
        self.assertGreater(float(words[-1]), 0.6)

    def test_explains_bad_usage(self):
        result = subprocess.run([SAMPLE, ".", "none"], capture_output=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"usage:", result.stderr)


if __name__ == "__main__":
    unittest.main()
