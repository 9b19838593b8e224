"""A long CSV goes through a model in memory that does not grow with its rows."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from command import REFERENCE, CommandTest, words


class Memory(CommandTest):
    def peak(self, model, width, rows, flags):
        """In KiB. It is read while the command waits for the end of its input, since getrusage counts our own too."""
        line = f"grad --input - --output y.csv --gradient g.npy {flags}"
        end = ",cat\n" if "--skip-columns" in flags else "\n"
        hundred = "".join(f"{row % 7}.5" + ",0.25" * (width - 1) + end for row in range(100)).encode()
        # The sanitizer would hold on to freed memory, and to the frames of calls that have returned.
        options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:detect_stack_use_after_return=0"
        settings = {"cwd": self.folder, "stdin": subprocess.PIPE, "env": os.environ | {"ASAN_OPTIONS": options}}
        with subprocess.Popen(words(line, REFERENCE / "models" / model / "model"), **settings) as process:
            for _ in range(rows // 100):
                process.stdin.write(hundred)
            process.stdin.flush()
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        self.assertEqual(process.returncode, 0)
        gradient = self.load("g.npy")
        self.assertEqual((len(gradient), gradient[0].size), (rows, width))
        return int(peak[1])

    def check_flat(self, model, width, rows, flags=""):
        """Compares `rows` with four times as many. To keep the extra ones, or their gradients, takes over 5,000 KiB."""
        self.assertGreater(3 * rows * width * 4, 5000 * 1024)
        self.assertLess(self.peak(model, width, 4 * rows, flags) - self.peak(model, width, rows, flags), 2000)

    def test_a_perceptron(self):
        self.check_flat("csv_mlp", 12, 40_000)

    def test_chosen_columns(self):
        self.check_flat("csv_mlp", 12, 40_000, "--skip-columns 13")

    def test_a_convolutional_network(self):
        self.check_flat("fashion_cnn_keras3", 784, 800)

    def test_an_lstm(self):
        self.check_flat("lstm_keras2", 28, 16_000)


if __name__ == "__main__":
    unittest.main()
