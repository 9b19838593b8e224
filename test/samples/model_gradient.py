"""Runs the sample that SAMPLE names as a user would."""

import gzip
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SAMPLE = os.environ["SAMPLE"]
MODELS = Path(__file__).resolve().parents[1] / "reference" / "models"


def run_sample(*arguments):
    return subprocess.run([SAMPLE, *arguments], capture_output=True, text=True, check=False)


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d[\d.]*(?:e[-+]?\d+)?", text)]


class ModelGradient(unittest.TestCase):
    def sections(self, *arguments):
        """What is printed under each heading."""
        result = run_sample(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return dict(re.findall(r"\n\n(.*):\n(.*)", result.stdout))

    def test_prints_what_tensorflow_computes(self):
        case = MODELS / "csv_mlp"
        row = Path(self.enterContext(tempfile.TemporaryDirectory())) / "row.csv"
        row.write_bytes(gzip.decompress((case / "input.csv.gz").read_bytes()).splitlines()[0])
        result = run_sample(case / "model", row)
        for heading, file in [
            ("output layer_3", "output.csv"),
            ("gradient of sum(layer_3) by layer_0", "gradient.csv"),
        ]:
            printed = numbers(result.stdout.split(f"{heading}:\n")[1].split("]]")[0])
            for actual, expected in zip(printed, numbers((case / file).read_text().split()[0]), strict=True):
                self.assertAlmostEqual(actual, expected, delta=1e-4)

    def test_runs_any_model_on_made_up_inputs(self):
        for case in MODELS.iterdir():
            description = json.loads((case / "case.json").read_text())
            with self.subTest(case.name):
                printed = self.sections(case / "model")
                for name in description["wrt"]:
                    self.assertIn(f"gradient of sum({description['of']}) by {name}", printed)

    def test_takes_a_file_for_each_input(self):
        case = MODELS / "control_flow"
        printed = self.sections(case / "model", case / "input.steps.npy", case / "input.x.npy")
        self.assertEqual(numbers(printed["input steps"]), [5])

    def test_explains_bad_usage_and_bad_models(self):
        for arguments, status, fragment in [
            ([], 2, "usage:"),
            ([MODELS / "control_flow" / "model", "x.npy"], 2, "needs 2 input files"),
            (["absent"], 1, "absent"),
        ]:
            result = run_sample(*arguments)
            self.assertEqual(result.returncode, status)
            self.assertIn(fragment, result.stderr)


if __name__ == "__main__":
    unittest.main()
