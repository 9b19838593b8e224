"""No result lands in a file that is being read, whatever leads there."""

import os
import pty
import resource
import shutil
import socket
import subprocess
import unittest

from command import MODEL, REFERENCE, TAPEGRAD, CommandTest

ROW, CUBES = "1,2,3\n", "1.0,8.0,27.0\n"


def limit_file_size():
    """So that a command that does read its own output soon stops."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


class Redirection(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(MODEL, self.folder / "model")
        (self.folder / "x.csv").write_text(ROW)
        (self.folder / "w.csv").write_text(ROW)

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def attempt(self, line, **settings):
        """Through a shell, where `t` is the command."""
        return subprocess.run(
            ["sh", "-c", f't() {{ "$0" "$@"; }}; {line}', TAPEGRAD],
            cwd=self.folder,
            text=True,
            check=False,
            timeout=300,
            preexec_fn=limit_file_size,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings,
        )

    def test_an_input_is_not_written(self):
        (self.folder / "soft.csv").symlink_to("x.csv")
        (self.folder / "hard.csv").hardlink_to(self.folder / "x.csv")
        for line in (
            "t run model --input - --output x.csv < x.csv",
            "t run model --input /dev/stdin --output soft.csv < x.csv",
            "t run model --input /dev/fd/3 --output x.csv 3< x.csv",
            "t run model --input x.csv >> x.csv",
            "t run model --input x.csv 1<> x.csv",
            "t run model --input soft.csv --output /dev/stdout >> hard.csv",
            "t run model --input x.csv --output /dev/fd/3 3>> x.csv",
            "t run model --input - < x.csv >> x.csv",
            "t grad model --input x.csv --weights w.csv >> w.csv",
            "t grad model --input x.csv --weights - --hessian w.csv < w.csv",
        ):
            self.refuse(line, 2, "is to be read")

    def test_the_model_is_not_written(self):
        shutil.copy(min((REFERENCE / "onnx").glob("*/model.onnx")), self.folder)
        (self.folder / "link.csv").symlink_to("model/variables/variables.index")
        for line in (
            "t run model --input x.csv >> model/saved_model.pb",
            "t run model/saved_model.pb --input x.csv --output link.csv",
            "t inspect model.onnx >> model.onnx",
        ):
            self.refuse(line, 2, "is to be read")
        for _ in range(2):
            self.succeed("t run model --input x.csv --output model/y.csv")

    def test_two_results_do_not_share_a_file(self):
        (self.folder / "later.csv").symlink_to("y.csv")
        self.refuse("t grad model --input x.csv --output y.csv --gradient later.csv", 2, "two results")
        self.refuse("t grad model --input x.csv --output w.csv >> w.csv", 2, "two results")
        self.refuse("t grad model --input x.csv --output /dev/fd/1", 2, "two results")

    def test_a_pipe_has_one_use(self):
        os.mkfifo(self.folder / "pipe")
        self.refuse("t run model --input pipe --output pipe", 2, "is to be read")
        self.refuse("t grad model --input pipe --weights pipe", 2, "cannot be read twice")

    def test_other_files_pipes_and_the_null_device_work(self):
        self.assertEqual(self.succeed("cat x.csv | t run model --input - | cat").stdout, CUBES)
        self.succeed("t grad model --input - --weights x.csv --output /dev/null < x.csv > /dev/null")
        self.succeed("t run model --input - < x.csv >> w.csv")
        self.assertEqual((self.folder / "w.csv").read_text(), ROW + CUBES)

    def test_one_terminal_or_socket_serves_both_ways(self):
        screen, terminal = pty.openpty()
        for descriptor in (screen, terminal):
            self.addCleanup(os.close, descriptor)
        os.write(screen, ROW.encode() + b"\x04" * 8)
        self.succeed("t run model --input -", stdin=terminal, stdout=terminal)
        shown = b""
        while b"27.0" not in shown:
            shown += os.read(screen, 4096)
        self.assertIn(CUBES.strip().encode(), shown)

        near, far = map(self.enterContext, socket.socketpair())
        near.sendall(ROW.encode())
        near.shutdown(socket.SHUT_WR)
        self.succeed("t run model --input -", stdin=far, stdout=far)
        self.assertEqual(near.recv(4096).decode(), CUBES)


if __name__ == "__main__":
    unittest.main()
