"""Saves modules with parameters, buffers and literals in pytorch_exports/, as PyTorch's exporters write them.

Usage: python store_pytorch_exports.py

It needs torch, onnx and onnxscript. Beside each NAME.onnx, NAME.txt lists the initializers that stand for parameters,
which are those that differ once the module is exported again with other parameters.
"""

import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

STORED = Path(__file__).resolve().parent / "pytorch_exports"


class Layers(nn.Module):
    """It has only such buffers as TorchScript's exporter leaves a sign of."""

    def __init__(self) -> None:
        super().__init__()
        self.fused = nn.Sequential(nn.Conv1d(3, 3, 1, bias=False), nn.BatchNorm1d(3), nn.PReLU())
        self.rest = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.BatchNorm1d(3), nn.GroupNorm(1, 3))
        self.plain_norm = nn.LayerNorm(4, elementwise_affine=False)
        self.log_scale = nn.Parameter(torch.rand(()))
        self.shift = nn.Parameter(torch.rand(()))
        self.register_buffer("running_mean", torch.rand(4))
        self.register_buffer("unsaved", torch.rand(4), persistent=False)
        self.attribute = torch.rand(4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.plain_norm(self.rest(self.fused((x - self.running_mean) * self.unsaved + self.attribute)))
        return (0.5 * x + torch.tensor([1.0, 2, 3, 4])).sin() * self.log_scale.exp() + self.shift


class Buffered(Layers):
    def __init__(self) -> None:
        super().__init__()
        self.exponent = nn.Parameter(torch.rand(()))
        self.register_buffer("variance", torch.rand(4))
        self.register_buffer("projection", torch.rand(4, 4))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x / self.variance.sqrt() @ self.projection.T).abs() ** self.exponent


def exported(module: nn.Module, options: dict[str, bool]) -> onnx.ModelProto:
    """With new values for the parameters, and without the notes on nodes, which name files of this machine."""
    for parameter in module.parameters():
        parameter.data.uniform_(1, 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        torch.onnx.export(module.eval(), (torch.rand(2, 3, 4),), path, verbose=False, external_data=False, **options)
        model = onnx.load(path)
    for node in model.graph.node:
        node.ClearField("metadata_props")
    return model


def store(name: str, module: nn.Module, **options: bool) -> None:
    # The exporters store equal tensors once.
    for buffer in module.buffers():
        if buffer.is_floating_point():
            buffer.uniform_(1, 2)
    model, other = exported(module, options), exported(module, options)
    pairs = zip(model.graph.initializer, other.graph.initializer, strict=True)
    (STORED / f"{name}.txt").write_text("".join(f"{a.name}\n" for a, b in pairs if a.raw_data != b.raw_data))
    onnx.save(model, STORED / f"{name}.onnx")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    STORED.mkdir(exist_ok=True)
    store("optimized", Buffered(), dynamo=True)
    store("unoptimized", Buffered(), dynamo=True, optimize=False)
    store("initializers_as_inputs", Buffered(), dynamo=True, keep_initializers_as_inputs=True)
    store("torchscript", Layers(), dynamo=False)
