"""Random numbers. No two runtimes draw the same, so these check statistics, and outcomes that are certain."""

from typing import Any

import numpy as np
from onnx import TensorProto
from onnx_harness import Examples, normal

examples = Examples()
add = examples.add


def add_moments(name: str, draw: str, mean: float, deviation: float, opset: int = 17, **options: Any) -> None:
    """`draw` makes at least 40,000 numbers `drawn`, so a bound of 4% of the deviation is eight standard errors."""
    text = f"""<ir_version: 9, opset_import: ["" : {opset}]>
        g (float[2] moments, float bound) => (bool[2] close) {{
            shape = Constant<value = int64[2] {{200, 200}}>()
            quarters = ConstantOfShape<value = float[1] {{0.25}}>(shape)
            {draw}
            x = Cast<to = 1>(drawn)
            mean = ReduceMean(x)
            centred = Sub(x, mean)
            squares = Mul(centred, centred)
            variance = ReduceMean(squares)
            deviation = Sqrt(variance)
            pair = Concat<axis = 1>(mean, deviation)
            errors = Sub(pair, moments)
            sizes = Abs(errors)
            flat = Squeeze(sizes)
            close = Less(flat, bound)
        }}"""
    examples.add_text(name, text, [np.float32([mean, deviation]), np.float32(0.04 * deviation)], **options)


add_moments("RandomNormal", "drawn = RandomNormal<shape = [200, 200], mean = 1.0, scale = 3.0>()", 1, 3)
add_moments("RandomNormalLike", "drawn = RandomNormalLike<seed = 5.0, dtype = 11>(quarters)", 0, 1)
add_moments("RandomUniform", "drawn = RandomUniform<shape = [200, 200], seed = 2.0>()", 0.5, 12**-0.5)
add_moments("RandomUniformLike", "drawn = RandomUniformLike<low = -1.0, high = 5.0>(quarters)", 2, 3**0.5)
add_moments(
    "RandomUniformLike with a seed", "drawn = RandomUniformLike<seed = 1.0, dtype = 11>(quarters)", 0.5, 12**-0.5
)
# ONNX defines Bernoulli to give 1 with the given probability. The function that onnxruntime runs for it gives 0.
for name, attributes in (("Bernoulli", ""), ("Bernoulli with a seed", "<seed = 3.0, dtype = 9>")):
    add_moments(name, f"drawn = Bernoulli{attributes}(quarters)", 0.25, (0.25 * 0.75) ** 0.5, expected=[[True, True]])
add_moments(
    "Multinomial",
    """chances = Constant<value = float[1, 3] {1, 2, 5}>()
       logits = Log(chances)
       drawn = Multinomial<sample_size = 40000>(logits)""",
    1.5,
    0.5**0.5,
)
add_moments(
    "Dropout in training",
    """rate = Constant<value = float {0.2}>()
       training = Constant<value = bool {1}>()
       drawn = Dropout(quarters, rate, training)""",
    0.25,
    0.125,
)

logits = np.float32([[0, -np.inf, -np.inf], [-np.inf, -np.inf, 3]])
add("Multinomial certain", "Multinomial", [logits], sample_size=4, dtype=TensorProto.INT64)
certain = np.float64([[0, 1, 1], [1, 0, 0]])
add("Bernoulli certain", "Bernoulli", [certain], expected=[certain], gradient=False)
add("Bernoulli to int8", "Bernoulli", [certain], dtype=TensorProto.INT8, expected=[certain.astype(np.int8)])

x = normal(2, 3)
add("Dropout 6", "Dropout", [x], opset=6, is_test=1, expected=[x])
add("Dropout 7", "Dropout", [x], opset=7, outputs=2, ratio=0.3, expected=[x, np.ones_like(x)])
add("Dropout 10", "Dropout", [x], opset=10, outputs=2, expected=[x, np.ones_like(x, bool)])
add("Dropout", "Dropout", [x, np.float32(0.3), np.array(False)], outputs=2, seed=1)
add("Dropout of none", "Dropout", [x, np.float32(0), np.array(True)], outputs=2, seed=1, gradient=False)
