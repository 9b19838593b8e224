"""Exports PyTorch models to ONNX, and compares the command with onnxruntime's outputs and PyTorch's gradients.

Usage: python check_onnx_exports.py [--command PATH_TO_TAPEGRAD] [--keep FOLDER] [--opset N] [NAME...]

A name is one in torch_models.py, or MiniLM, which is downloaded. Without a command, it lists the ops of each export.
It needs torch, transformers, onnx, onnxscript and onnxruntime.
"""

import argparse
import functools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

# Of the largest expected magnitude, as in the reference cases.
TOLERANCES = {"float32": 1e-4, "float64": 1e-9}
# The last opset of the TorchScript exporter, and those that are tried in turn with torch.export.
NEWEST_SCRIPTED = 20
DYNAMO_OPSETS = (18, 21, 23)


def record(folder: Path, inputs: dict[str, np.ndarray], fallback: np.ndarray | None = None) -> None:
    """Writes the inputs and onnxruntime's output, or `fallback` if it has no kernel. That file is the last."""
    import onnxruntime

    for name, array in inputs.items():
        np.save(folder / f"input.{name}.npy", array)
    try:
        (output,) = onnxruntime.InferenceSession(folder / "model.onnx").run(None, inputs)
    except Exception as error:
        if fallback is None or "NOT_IMPLEMENTED" not in str(error):
            raise
        output = fallback
    if fallback is not None and not np.allclose(output, fallback, rtol=1e-3, atol=1e-4):
        raise ValueError("the export does not compute what the module does")
    np.save(folder / "output.npy", output)


def make_export(name: str, opset: int, dynamo: bool, folder: Path) -> None:
    import torch
    import torch_models

    module = torch_models.export(name, folder / "model.onnx", opset=opset, dynamo=dynamo)
    sample = torch_models.SUBJECTS[name].sample(torch_models.TRIED)
    inputs = {f"x{index}": x.requires_grad_(x.is_floating_point()) for index, x in enumerate(sample)}
    y = module(*inputs.values())
    if sources := {key: x for key, x in inputs.items() if x.requires_grad}:
        weights = torch.randn_like(y)
        np.save(folder / "weights.npy", weights.numpy())
        for key, gradient in zip(sources, torch.autograd.grad(y, list(sources.values()), weights), strict=True):
            np.save(folder / f"gradient.{key}.npy", gradient.numpy())
    record(folder, {key: x.detach().numpy() for key, x in inputs.items()}, y.detach().numpy())


def make_minilm(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "model.onnx")
    words = np.random.default_rng(0).integers(1000, 30000, (3, 12))
    mask = (np.arange(12) < np.array([[12], [7], [3]])).astype(np.int64)
    record(folder, {"input_ids": words * mask, "attention_mask": mask, "token_type_ids": np.zeros_like(words)})


def variants(names: list[str], only_opset: int | None) -> Iterator[tuple[str, Callable[[Path], None]]]:
    """A label for each file to check, and what writes it into a folder."""
    from torch_models import SUBJECTS

    if unknown := set(names) - {*SUBJECTS, "MiniLM"}:
        sys.exit(f"{', '.join(sorted(unknown))}: choose among {', '.join(SUBJECTS)}, MiniLM")
    for place, (name, subject) in enumerate(SUBJECTS.items()):
        if names and name not in names:
            continue
        if subject.oldest and not only_opset:
            newer = range(subject.oldest + 1, NEWEST_SCRIPTED + 1)
            for opset in (subject.oldest, newer[-1 - place % len(newer)]):
                yield f"{name}-torchscript-{opset}", functools.partial(make_export, name, opset, False)
        if subject.dynamo:
            opset = only_opset or DYNAMO_OPSETS[place % len(DYNAMO_OPSETS)]
            yield f"{name}-dynamo-{opset}", functools.partial(make_export, name, opset, True)
    if not names or "MiniLM" in names:
        yield "MiniLM", make_minilm


def compare(command: Path, folder: Path) -> tuple[bool, str]:
    """Whether the command agrees with what is recorded, and by how much or why not."""
    gradients = sorted(folder.glob("gradient.*.npy"))
    flags = ["--output", f"{folder}/our_output.npy", *(["--weights", f"{folder}/weights.npy"] if gradients else [])]
    for path in folder.glob("input.*.npy"):
        flags += ["--input", f"{path.name.split('.')[1]}={path}"]
    for path in gradients:
        flags += ["--gradient", f"{path.name.split('.')[1]}={folder}/our_{path.name}"]
    arguments = [command, "grad" if gradients else "run", folder / "model.onnx", *flags]
    run = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return False, f"status {run.returncode}: {run.stderr.strip()}"
    errors = {}
    for path in (folder / "output.npy", *gradients):
        actual, expected = np.load(folder / f"our_{path.name}"), np.load(path)
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return False, f"{path.stem} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        errors[path.stem] = np.abs(actual - expected).max() / np.abs(expected).max()
    report = ", ".join(f"{kind} off by {error:.1e}" for kind, error in errors.items())
    return all(error <= TOLERANCES[expected.dtype.name] for error in errors.values()), report


def ops_of(path: Path) -> list[str]:
    import onnx

    return sorted({node.op_type for node in onnx.load(path, load_external_data=False).graph.node})


def main() -> bool:
    """Whether any model failed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", type=Path, help="the tapegrad command")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the exports for the next run")
    parser.add_argument("--opset", type=int, help="the one opset to try, with torch.export")
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_args()

    failed = False
    for label, make in variants(arguments.names, arguments.opset):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)) / label
            try:
                if not (folder / "output.npy").exists():
                    folder.mkdir(parents=True, exist_ok=True)
                    make(folder)
            except Exception as error:
                failed = True
                print(
                    f"FAIL {label}: not exported: {' '.join(str(error.__cause__ or error).split())[:300]}", flush=True
                )
                continue
            if arguments.command:
                agrees, report = compare(arguments.command, folder)
                failed |= not agrees
                print(f"{'ok  ' if agrees else 'FAIL'} {label}: {report}", flush=True)
            else:
                print(f"{label}:", *ops_of(folder / "model.onnx"), flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
