"""Long files: when rows are split, the memory that takes, and the progress bar."""

import contextlib
import os
import pty
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from command import CSV_MLP, MODEL, CommandTest, examples, words

# More than two batches of the default size.
ROWS = 2500


class Batches(CommandTest):
    def setUp(self):
        super().setUp()
        self.x = self.save("x.csv", examples(ROWS, 3))

    def test_csv_and_npy_inputs_are_split_together(self):
        b = self.save("b.npy", np.cos(self.x))
        inputs = "--input a=x.csv --input b=b.npy"
        self.succeed(f"grad --signature two {inputs} --of product --output largest=y.csv --gradient a=g.npy")
        self.check("y.csv", self.x.argmax(1)[:, None])
        self.check("g.npy", b)

    def test_rows_stay_together_if_that_matters(self):
        x = self.x
        self.save("factor.npy", 2.0)
        for flags, expected in [
            ("mixing --input x.csv", x * x.sum(0)),
            ("total --input x.csv", np.sum(x**3)),
            ("stateful --input x.csv", 2 * x**2),
            ("scaled --input x=x.csv --input factor=factor.npy", 2 * x),
        ]:
            for size in ("", "--batch-size 1", "--batch-size 100"):
                with self.subTest(flags=flags, size=size):
                    notes = self.succeed(f"run --signature {flags} --output y.npy {size}").stderr
                    self.assertEqual("--batch-size is ignored" in notes, bool(size), notes)
                    self.check("y.npy", expected, 1e-10)

    def test_differing_row_counts(self):
        line = "run --signature two --input a=x.csv --input b=b.csv --output product=y.csv"
        for rows in (5, 2048, ROWS - 1, ROWS + 1):
            self.save("b.csv", examples(rows, 3))
            self.refuse(line, 1, f"x.csv has {ROWS} rows", f"b.csv has {rows} rows")

    def peak_memory(self, thousands_of_rows):
        """In KiB. It is read while the command waits for the end of its input, since getrusage counts our own too."""
        line = "grad --input - --output y.csv --gradient g.npy"
        rows = "".join(f"{row % 7}.5" + ",0.25" * 11 + "\n" for row in range(1000)).encode()
        # The sanitizer would hold on to freed memory.
        options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        settings = {"cwd": self.folder, "stdin": subprocess.PIPE, "env": os.environ | {"ASAN_OPTIONS": options}}
        with subprocess.Popen(words(line, CSV_MLP / "model"), **settings) as process:
            for _ in range(thousands_of_rows):
                process.stdin.write(rows)
            process.stdin.flush()
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        self.assertEqual(process.returncode, 0)
        self.assertEqual(self.load("g.npy").shape, (1000 * thousands_of_rows, 12))
        return int(peak[1])

    def test_memory_does_not_grow_with_the_rows(self):
        # Keeping the extra rows, or their gradients, would take 5,600 KiB.
        self.assertLess(self.peak_memory(160) - self.peak_memory(40), 2000)

    def on_terminal(self, line, *streams):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        settings = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | dict.fromkeys(streams, terminal)
        shown = b""
        with subprocess.Popen(words(line, MODEL), cwd=self.folder, **settings):
            os.close(terminal)
            with contextlib.suppress(OSError):  # how a terminal says that it has been closed
                while part := os.read(screen, 4096):
                    shown += part
        return shown.decode()

    def test_a_bar_is_drawn_on_a_terminal_only(self):
        line = "run --input x.csv --output y.npy"
        finished = rf"\[=+\] 100% {ROWS} rows in \d+:\d\d, [\d.]+/s"
        self.assertRegex(self.on_terminal(line, "stderr"), rf"(?s)\[ +\] +0%.*\r.*{finished}\s*$")
        self.assertEqual(self.on_terminal(line, "stdout"), "")
        self.assertEqual(self.succeed(line).stderr, "")

    def test_the_bar_keeps_out_of_results_and_errors(self):
        self.assertIn("100%", self.on_terminal("run --input x.csv", "stderr"))
        self.assertNotIn("%", self.on_terminal("run --input x.csv", "stdout", "stderr"))
        self.assertIn("\r\x1b[Ktapegrad: ", self.on_terminal("run --signature fixed --input x.csv", "stderr"))


if __name__ == "__main__":
    unittest.main()
