"""`tapegrad export`, with its files loaded back. ../export/peers.py runs them in ONNX Runtime and CasADi."""

import json
import unittest

import numpy as np
from command import REFERENCE, CommandTest

MLP = REFERENCE / "models" / "mlp_float64" / "model"
BRANCHING = {"control_flow", "control_flow_second_signature"}


def stored(case, kind, name):
    return case / f"{kind}.{name.replace('/', '_').replace(':', '_')}.npy"


def flag(name, path):
    return str(path) if name == "only" else f"{name}={path}"


class Export(CommandTest):
    def check_close(self, name, expected, facts):
        self.assertEqual(self.load(name).shape, expected.shape)
        allowed = facts["atol"] + facts["rtol"] * np.abs(expected.astype(float)).max()
        np.testing.assert_allclose(self.load(name), expected, rtol=0, atol=allowed)

    def test_each_reference_model_gives_its_frameworks_outputs(self):
        for path in sorted(REFERENCE.rglob("case.json")):
            case, facts = path.parent, json.loads(path.read_text())
            inputs = "".join(f" --input {flag(name, stored(case, 'input', name))}" for name in facts["inputs"])
            line = (
                "export --to net.onnx" + inputs + (f" --signature {facts['signature']}" if facts["signature"] else "")
            )
            with self.subTest(case.name):
                if case.name in BRANCHING:
                    self.refuse(line, 1, "reads the elements", model=min(case.glob("model*")))
                    continue
                self.succeed(line, model=min(case.glob("model*")))
                outputs = "".join(f" --output {flag(name, f'{i}.npy')}" for i, name in enumerate(facts["outputs"]))
                self.succeed("run" + inputs + outputs, model="net.onnx")
                for i, name in enumerate(facts["outputs"]):
                    self.check_close(f"{i}.npy", np.load(stored(case, "output", name)), facts)

    def test_derivatives_are_those_of_grad_for_any_batch(self):
        for path in sorted(REFERENCE.rglob("hessian.npy")):
            case, facts = path.parent, json.loads(path.with_name("case.json").read_text())
            model, x = min(case.glob("model*")), next(case.glob("input.*"))
            with self.subTest(case.name):
                self.assertEqual(
                    self.succeed("export --to net.onnx --with gradient,jacobian --with hessian", model=model).stderr, ""
                )
                self.succeed(
                    f"run --input {x} --output gradient=g.npy --output jacobian=j.npy --output hessian=h.npy",
                    model="net.onnx",
                )
                self.succeed(f"grad --input {x} --hessian hessian.npy", model=model)
                jacobian = np.load(case / "jacobian.npy")
                self.check_close("j.npy", jacobian, facts)
                self.check_close("g.npy", jacobian.sum(1), facts)
                self.check_close("h.npy", self.load("hessian.npy"), facts)

    def test_a_batch_can_be_fixed(self):
        self.succeed("export --to net.onnx --batched false", model=MLP)
        self.assertNotIn("?", self.succeed("inspect", model="net.onnx").stdout)

    def test_bad_usage_changes_nothing(self):
        self.succeed("export --to net.onnx", model=MLP)
        self.refuse("export", 2, "--to", model=MLP)
        self.refuse("export --to net.txt", 2, ".onnx or .c", model=MLP)
        self.refuse("export --to net.c --with laplacian", 2, "laplacian", model=MLP)
        self.refuse(
            "export --to net.c --with jacobian --of nothing", 2, '"nothing" is not among the outputs', model=MLP
        )
        self.refuse("export --to net.c --of layer_3", 2, "--with", model=MLP)
        self.refuse("export --to net.onnx", 2, "would replace it", model="net.onnx")
        self.refuse("export --to missing/net.c", 1, "missing/net.c", model=MLP)
        self.refuse("export --to net.c", 1, "Give an example", model=REFERENCE / "onnx" / "lstm" / "model.onnx")


if __name__ == "__main__":
    unittest.main()
