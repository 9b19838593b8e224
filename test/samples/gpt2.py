"""Runs the sample that SAMPLE names on a tiny GPT-2 that gpt2_reference.py stored from transformers."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

SAMPLE = os.environ["SAMPLE"]
TINY = Path(__file__).parent / "tiny_gpt2"


def read_safetensors(path: Path) -> tuple[dict[str, Any], bytes]:
    contents = path.read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:end])
    header.pop("__metadata__", None)
    return header, contents[end:]


class Gpt2(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = shutil.copytree(TINY, self.folder / "model")
        header, data = read_safetensors(TINY / "expected.safetensors")
        self.write_tokens(data[slice(*header["ids"]["data_offsets"])])
        (self.expected_loss,) = struct.unpack("<f", data[slice(*header["loss"]["data_offsets"])])

    def write_tokens(self, data: bytes) -> None:
        header = f"{{'descr': '<i8', 'fortran_order': False, 'shape': ({len(data) // 8},)}}".ljust(117) + "\n"
        (self.folder / "tokens.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", 118) + header.encode() + data)

    def rename_weights(self, old: str, new: str) -> None:
        header, data = read_safetensors(self.model / "model.safetensors")
        text = json.dumps(header).replace(old, new).encode()
        (self.model / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)

    def run_sample(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([SAMPLE, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)

    def losses(self, source: str, destination: str, steps: int) -> list[float]:
        result = self.run_sample(source, "tokens.npy", destination, str(steps))
        self.assertEqual(result.returncode, 0, result.stderr)
        return [float(line.split()[-1]) for line in result.stdout.splitlines()]

    def check_refusal(self, fragment: str) -> None:
        result = self.run_sample("model", "tokens.npy", "tuned", "1")
        self.assertEqual(result.returncode, 1)
        self.assertIn(fragment, result.stderr)
        self.assertFalse((self.folder / "tuned/model.safetensors").exists())

    def check_round_trip(self) -> None:
        before, after = self.losses("model", "tuned", 40)
        self.assertAlmostEqual(before, self.expected_loss, delta=1e-4)
        self.assertLess(after, before - 0.01)
        self.assertEqual(self.losses("tuned", "tuned", 1)[0], after)
        given, written = (read_safetensors(self.folder / name / "model.safetensors")[0] for name in ("model", "tuned"))
        self.assertEqual(given.keys(), written.keys())

    def test_learns_and_writes_what_it_learned(self) -> None:
        self.check_round_trip()

    def test_takes_names_without_the_prefix(self) -> None:
        self.rename_weights("transformer.", "")
        self.check_round_trip()

    def test_explains_bad_usage(self) -> None:
        for arguments in ([], ["model", "tokens.npy", "tuned", "many"], ["model", "tokens.npy", "tuned", "0"]):
            result = self.run_sample(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn("usage:", result.stderr)

    def test_explains_bad_tokens(self) -> None:
        self.write_tokens(struct.pack("<q", 1))
        self.check_refusal("at least two integers")
        self.write_tokens(struct.pack("<2q", 1, 19))
        self.check_refusal("19 is out of range")

    def test_explains_a_bad_model(self) -> None:
        self.rename_weights("ln_f.bias", "other")
        self.check_refusal("has no transformer.ln_f.bias")
        config = self.model / "config.json"
        config.write_text(config.read_text().replace("gelu_new", "relu"))
        self.check_refusal("activation_function must be gelu_new")
        config.unlink()
        self.check_refusal("config.json is missing")


if __name__ == "__main__":
    unittest.main()
