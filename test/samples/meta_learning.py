"""Runs the sample that SAMPLE names as a user would."""

import os
import re
import subprocess
import unittest

SAMPLE = os.environ["SAMPLE"]


class MetaLearning(unittest.TestCase):
    def test_adapting_beats_not_adapting_and_plain_training(self) -> None:
        output = subprocess.check_output([SAMPLE, "500"], text=True)
        rows = re.findall(r"(.+): error (\S+) before adapting, (\S+) after", output)
        before = {name: float(error) for name, error, _ in rows}
        after = {name: float(error) for name, _, error in rows}
        self.assertLess(after["meta-learning"], 0.75 * before["meta-learning"])
        self.assertLess(after["meta-learning"], 0.75 * after["plain training"])

    def test_explains_bad_usage(self) -> None:
        for arguments in (["many"], ["0"], ["5x"], ["5", "5"]):
            result = subprocess.run([SAMPLE, *arguments], capture_output=True, check=False)
            self.assertEqual(result.returncode, 2)
            self.assertIn(b"usage:", result.stderr)


if __name__ == "__main__":
    unittest.main()
