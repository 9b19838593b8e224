"""Runs the sample that SAMPLE names as a user would."""

import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from fashion_subset import write_subset

SAMPLE = os.environ["SAMPLE"]
MODELS = Path(__file__).resolve().parents[1] / "reference" / "models"


class FineTune(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        write_subset(self.folder, train=1600, test=1000)

    def run_sample(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([SAMPLE, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def test_improves_the_model_and_keeps_its_weights(self) -> None:
        result = self.run_sample(MODELS / "fashion_cnn_keras2" / "model", "tuned.safetensors", ".")
        before, after = (float(line.split()[-1]) for line in result.stdout.splitlines())
        # What TensorFlow gets with this model on these images.
        self.assertAlmostEqual(before, 0.77, delta=0.0015)
        self.assertGreater(after, before + 0.01)

        saved = (self.folder / "tuned.safetensors").read_bytes()
        header = json.loads(saved[8 : 8 + int.from_bytes(saved[:8], "little")])
        self.assertEqual(sum(math.prod(entry["shape"]) for entry in header.values() if "shape" in entry), 4198)

    def test_explains_bad_usage_and_a_model_of_something_else(self) -> None:
        self.assertIn("usage:", self.run_sample(status=2).stderr)
        self.assertIn("28, 28, 1]", self.run_sample(MODELS / "csv_mlp" / "model", "w", ".", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
