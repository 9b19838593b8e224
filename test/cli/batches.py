"""Long files: when rows are split, and the progress bar."""

import contextlib
import os
import pty
import subprocess
import unittest

import numpy as np
from command import MODEL, REFERENCE, CommandTest, examples, words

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

    def test_a_lag_or_a_limit_that_a_few_rows_do_not_show(self):
        x = self.save("x.csv", examples(5000, 1).astype(np.float32))
        lagged = np.concatenate([np.zeros_like(x[:7]), x[:-7]])
        for name, expected in [("lag7_concat", x - lagged), ("last100", x[-100:])]:
            with self.subTest(name):
                self.succeed("run --input x.csv --output y.npy", model=REFERENCE / "traps" / name)
                self.check("y.npy", expected, 1e-6)

    def test_differing_row_counts(self):
        line = "run --signature two --input a=x.csv --input b=b.csv --output product=y.csv"
        for rows in (5, 2048, ROWS - 1, ROWS + 1):
            self.save("b.csv", examples(rows, 3))
            self.refuse(line, 1, f"x.csv has {ROWS} rows", f"b.csv has {rows} rows")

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
