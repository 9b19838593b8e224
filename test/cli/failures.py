"""A run that fails or is interrupted leaves the folder as it was."""

import os
import resource
import signal
import subprocess
import unittest

from command import MODEL, CommandTest, words

ROW = "1.5,2.5,3.5\n"
# More than any buffer holds, so the command has written results by the time it has taken them all.
ROWS = ROW * 200_000
RESULTS = "--output old.csv --gradient new.npy"


class Failures(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "old.csv").write_text("kept\n")

    def start(self, line, **settings):
        return self.enterContext(subprocess.Popen(words(line, MODEL), cwd=self.folder, text=True, **settings))

    def test_a_bad_row_after_many_batches(self):
        self.refuse(f"grad --input - {RESULTS}", 1, "5001", "n/a", stdin=ROW * 5000 + "1,n/a,3\n")

    def test_a_destination_that_cannot_be_written(self):
        (self.folder / "folder.npy").mkdir()
        for path in ("absent/j.npy", "folder.npy", "/dev/full"):
            self.refuse(f"grad --input - {RESULTS} --jacobian {path}", 1, path, stdin=ROW)

    def test_a_limit_on_file_size(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.refuse("run --input - --output old.csv", 1, "old.csv", stdin=ROW * 500, preexec_fn=limit)

    def test_what_is_printed_to_a_closed_stream_stays_out_of_files(self):
        self.refuse("grad --input - --output old.csv", 1, "standard output", stdin=ROW, preexec_fn=lambda: os.close(1))
        self.succeed("run --input - --output y.csv", stdin="# a comment\n1,2,3\n", preexec_fn=lambda: os.close(2))
        self.assertNotIn("comment", (self.folder / "y.csv").read_text())

    def test_signals(self):
        before = self.contents()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number):
                process = self.start(
                    f"grad --input - {RESULTS}",
                    stdin=subprocess.PIPE,
                    preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
                )
                process.stdin.write(ROWS)
                process.stdin.flush()
                process.send_signal(number)
                self.assertEqual(process.wait(60), -number)
                self.assertEqual(self.contents(), before)

    def test_an_ignored_signal_stays_ignored(self):
        process = self.start(
            "run --input - --output new.npy",
            stdin=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        )
        process.stdin.write(ROWS)
        process.send_signal(signal.SIGHUP)
        process.communicate()
        self.assertEqual((process.returncode, len(self.load("new.npy"))), (0, ROWS.count("\n")))

    def start_printing(self):
        """A command that has printed its first row, and soon waits for its reader."""
        process = self.start(
            f"grad --input x.csv {RESULTS} --jacobian -", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        process.stdout.readline()
        return process

    def test_a_pipe_that_is_closed_or_full(self):
        (self.folder / "x.csv").write_text(ROWS)
        before = self.contents()
        for end, number in [
            (lambda it: it.stdout.close(), signal.SIGPIPE),
            (lambda it: it.terminate(), signal.SIGTERM),
        ]:
            process = self.start_printing()
            end(process)
            self.assertEqual((process.wait(60), process.stderr.read()), (-number, ""))
            self.assertEqual(self.contents(), before)


if __name__ == "__main__":
    unittest.main()
