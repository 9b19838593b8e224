"""Holds the GPT-2 sample to PyTorch. It needs torch and transformers.

gpt2_reference.py store         rewrites tiny_gpt2/, which the default test reads
gpt2_reference.py check BUILD   downloads distilbert/distilgpt2 (350 MB) and checks the programs in BUILD on it
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

TEXT = "A tape records each operation as it runs, and then plays them backwards to find the gradient of the result."


def exact_loss(model: GPT2LMHeadModel, ids: torch.Tensor) -> torch.Tensor:
    """In float64, since PyTorch's float32 gradients of distilgpt2 are themselves off by more than the tolerance."""
    logits = model.double().eval()(ids).logits
    return torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten())


def store_gradients(model: GPT2LMHeadModel, ids: torch.Tensor, path: Path) -> None:
    loss = exact_loss(model, ids)
    loss.backward()
    gradients = {name: weight.grad.float().contiguous() for name, weight in model.named_parameters()}
    save_file({"ids": ids, "loss": loss.detach().float(), **gradients}, path)


def store() -> None:
    folder = Path(__file__).parent / "tiny_gpt2"
    torch.manual_seed(0)
    sizes = {"vocab_size": 19, "n_positions": 8, "n_embd": 12, "n_layer": 2, "n_head": 3}
    model = GPT2LMHeadModel(GPT2Config(**sizes, layer_norm_epsilon=0.01, bos_token_id=0, eos_token_id=0))
    # The usual zeros and ones would hide a bias or a scale that is mixed up.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    store_gradients(model, torch.randint(19, (2, 8)), folder / "expected.safetensors")


def check(build: Path) -> None:
    files = ["config.json", "model.safetensors", "tokenizer*.json", "vocab.json", "merges.txt"]
    source = snapshot_download("distilbert/distilgpt2", allow_patterns=files)
    ids = torch.tensor([AutoTokenizer.from_pretrained(source).encode(TEXT)])
    print(ids.numel(), "tokens", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        expected, tokens, tuned = (Path(scratch, name) for name in ("expected.safetensors", "tokens.npy", "tuned"))
        store_gradients(GPT2LMHeadModel.from_pretrained(source), ids, expected)
        subprocess.run([build / "test/samples/gpt2_gradients", source, expected, "1e-3"], check=True)

        np.save(tokens, ids[0].numpy())
        printed = subprocess.check_output([build / "samples/gpt2", source, tokens, tuned, "3"], text=True)
        before, after = (float(line.split()[-1]) for line in printed.splitlines())
        reloaded = exact_loss(GPT2LMHeadModel.from_pretrained(tuned), ids).item()
    print(f"3 steps take the loss from {before} to {after}; PyTorch finds {reloaded:.6} with the written weights")
    if not (after < before and abs(reloaded - after) <= 1e-3):
        sys.exit("The loss did not fall, or the written model is not the one that was trained.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["store"]:
            store()
        case ["check", build]:
            check(Path(build).resolve())
        case _:
            sys.exit(__doc__)
