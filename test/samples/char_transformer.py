"""Runs the sample that SAMPLE names, small and briefly."""

import math
import os
import random
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

SAMPLE = os.environ["SAMPLE"]


class CharTransformer(unittest.TestCase):
    def setUp(self) -> None:
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory()), "text")

    def run_sample(self, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([SAMPLE, *arguments], capture_output=True, check=False)

    def train(self, text: bytes, steps: int) -> tuple[float, bytes]:
        """The held-out loss and the generated text."""
        self.file.write_bytes(text)
        result = self.run_sample(self.file, str(steps), "16", "8")
        self.assertEqual(result.returncode, 0, result.stderr)
        report, _, generated = result.stdout.partition(b"\n")
        return float(report.split()[2]), generated[:-1]

    def test_predicts_the_tutorial_better_than_its_letter_counts(self) -> None:
        text = (Path(__file__).parents[2] / "docs/tutorial.md").read_bytes()
        held = len(text) // 10
        counts = Counter(text[:-held]) + Counter(range(256))
        from_counts = -sum(math.log(counts[byte] / counts.total()) for byte in text[-held:]) / held
        self.assertLess(self.train(text, 220)[0], from_counts - 0.2)

    def test_continues_a_pattern(self) -> None:
        loss, generated = self.train(b"tape " * 200, 100)
        self.assertLess(loss, 0.1)
        self.assertEqual(generated, b"tape " * 8)

    def test_cannot_see_the_byte_that_it_predicts(self) -> None:
        loss, _ = self.train(bytes(random.Random(0).choices(b"abcd", k=4000)), 40)
        self.assertAlmostEqual(loss, math.log(4), delta=0.05)

    def test_explains_bad_usage_and_bad_files(self) -> None:
        for arguments in ([], ["text", "many"], ["text", "1", "6"]):
            result = self.run_sample(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(b"usage:", result.stderr)
        self.file.write_text("too short")
        for path in (self.file, self.file.parent, self.file.with_name("absent")):
            result = self.run_sample(path)
            self.assertEqual(result.returncode, 1)
            self.assertIn(b"readable file of at least 650 bytes", result.stderr)


if __name__ == "__main__":
    unittest.main()
