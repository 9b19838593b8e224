"""Runs the sample that SAMPLE names as a user would."""

import os
import subprocess
import unittest

EXACT = -2.903724  # Pekeris, Physical Review 112 (1958)


class Helium(unittest.TestCase):
    def test_reaches_chemical_accuracy_and_stays_above_the_ground_state(self):
        words = subprocess.check_output([os.environ["SAMPLE"]], text=True).splitlines()[-1].split()
        energy, error = float(words[1]), float(words[3])
        self.assertLess(error, 5e-4)
        self.assertLess(energy, EXACT + 1.6e-3)
        self.assertGreater(energy, EXACT - 4 * error)


if __name__ == "__main__":
    unittest.main()
