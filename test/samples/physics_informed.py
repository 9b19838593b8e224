"""Runs the sample that SAMPLE names as a user would."""

import os
import subprocess
import unittest


class PhysicsInformed(unittest.TestCase):
    def test_lbfgs_takes_the_network_to_the_exact_solution(self) -> None:
        lines = subprocess.check_output([os.environ["SAMPLE"]], text=True).splitlines()
        errors = {line.split(":")[0]: float(line.split()[-1]) for line in lines}
        self.assertLess(errors["L-BFGS"], 2e-3)
        self.assertLess(errors["L-BFGS"], errors["Adam"] / 10)


if __name__ == "__main__":
    unittest.main()
