"""What the tests of the command share. TAPEGRAD names the program, and make_model.py gives the formulas of MODEL."""

import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

TAPEGRAD = Path(os.environ["TAPEGRAD"]).resolve()
MODEL = Path(__file__).resolve().with_name("model")
REFERENCE = MODEL.parents[1] / "reference"
CSV_MLP = REFERENCE / "models" / "csv_mlp"


def examples(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def table(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", ndmin=2)


def words(line, model):
    """A subcommand and its flags, as the arguments of a process."""
    subcommand, *flags = line.split()
    return [TAPEGRAD, subcommand, model, *flags]


class CommandTest(unittest.TestCase):
    """Runs the command in an empty folder."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, name, array):
        if name.endswith(".npy"):
            np.save(self.folder / name, array)
        else:
            np.savetxt(self.folder / name, np.reshape(array, (len(array), -1)), "%.17g", ",")
        return np.asarray(array)

    def load(self, name):
        path = self.folder / name
        return np.load(path) if name.endswith(".npy") else np.loadtxt(path, delimiter=",", ndmin=2)

    def contents(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.folder.iterdir()}

    def attempt(self, line, model=MODEL, stdin="", **settings):
        return subprocess.run(
            words(line, model), cwd=self.folder, input=stdin, capture_output=True, text=True, check=False, **settings
        )

    def succeed(self, line, **settings):
        result = self.attempt(line, **settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def refuse(self, line, status, *fragments, **settings):
        """Checks the exit status and the message, and that nothing in the folder changes."""
        before = self.contents()
        result = self.attempt(line, **settings)
        self.assertEqual(result.returncode, status, f"{line}: {result.stderr}")
        for fragment in fragments:
            self.assertIn(fragment, result.stderr)
        self.assertEqual(self.contents(), before)

    def check(self, actual, expected, tolerance=1e-12):
        """Compares an array, or the file of that name, with what is expected."""
        actual = self.load(actual) if isinstance(actual, str) else actual
        self.assertEqual(actual.shape, np.shape(expected))
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
