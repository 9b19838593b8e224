"""Runs the sample that SAMPLE names as a user would."""

import os
import subprocess
import unittest


class CustomOp(unittest.TestCase):
    def test_finds_the_orbit_of_the_earth(self) -> None:
        checked, eccentricity, day = subprocess.check_output([os.environ["SAMPLE"]], text=True).splitlines()
        self.assertIn("derivatives agree", checked)
        # The Earth's orbit has an eccentricity of 0.0167, and its perihelion falls from the 2nd to the 5th of January.
        self.assertAlmostEqual(float(eccentricity.split()[-1]), 0.0167, delta=1e-4)
        self.assertTrue(2 <= float(day.split()[-1]) < 6, day)


if __name__ == "__main__":
    unittest.main()
