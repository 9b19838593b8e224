"""Attention, rotary embeddings and cache updates."""

import numpy as np
from onnx_harness import Examples, integers, normal

examples = Examples()


def attend(name: str, inputs: list, opset: int = 23, **settings: object) -> None:
    examples.add(name, "Attention", inputs, opset=opset, **settings)


def heads(queries: int = 3, keys: int = 4, key_heads: int = 2) -> list:
    return [normal(2, 4, queries, 2), normal(2, key_heads, keys, 2), normal(2, key_heads, keys, 3)]


# The second query sees nothing.
visible = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 1, 0]], bool)
bias = np.where(visible, normal(3, 4), -np.inf).astype(np.float32)
past = [normal(2, 2, 2, 2), normal(2, 2, 2, 3)]

# With a cap the op is composed of others, and without one it is fused.
for form, cap in (("fused", {}), ("capped", {"softcap": 1.5})):
    attend(f"{form}", heads(key_heads=4), **cap)
    attend(f"{form} causal", heads(), is_causal=1, scale=0.3, **cap)
    attend(f"{form} causal lone query", heads(queries=1), is_causal=1, **cap)
    attend(f"{form} causal with more queries", heads(queries=4, keys=2), is_causal=1, **cap)
    attend(f"{form} boolean mask", [*heads(), visible], **cap)
    attend(f"{form} floating mask", [*heads(), bias], **cap)
    # The mask hides the one key that the first query could see.
    attend(f"{form} causal with a mask", [*heads(), np.roll(bias, 1, 0)], is_causal=1, **cap)
    attend(f"{form} cached", [*heads(keys=3), None, *past], outputs=3, is_causal=1, **cap)
    packed = [normal(2, 3, 8), normal(2, 2, 4), normal(2, 2, 6), normal(2, 1, 3, 4), *past]
    attend(f"{form} packed heads", packed, outputs=3, q_num_heads=4, kv_num_heads=2, **cap)
    padded = [*heads(), None, None, None, np.int64([2, 4])]
    attend(f"{form} padded", padded, 24, is_causal=1, **cap)
    attend(f"{form} short mask", [*heads(), visible[:, :3]], 24, reference=True, **cap)
    attend(f"{form} window", heads(), 25, left_window_size=1, right_window_size=1, reference=True, **cap)
    attend(f"{form} padded window", padded, 25, left_window_size=1, is_causal=1, reference=True, **cap)
    cached = [*heads(keys=3), None, *past]
    attend(f"{form} cached window", cached, 25, outputs=3, left_window_size=2, is_causal=1, reference=True, **cap)
for stage in range(4):
    # onnxruntime hides a key with the lowest float, and ONNX's reference caps the scores before their first stage.
    settings = {"softcap": 2.0, "qk_matmul_output_mode": stage, "reference": stage > 1}
    attend(f"scores at stage {stage}", [*heads(keys=2), bias, *past], outputs=4, **settings)
attend("softmax in float64", heads(), softmax_precision=11, reference=True)

for name, settings in (("halves", {}), ("interleaved", {"interleaved": 1})):
    tables = [normal(5, 3), normal(5, 3), integers(0, 5, 2, 3)]
    examples.add(f"rotary {name}", "RotaryEmbedding", [normal(2, 2, 3, 6), *tables], opset=23, **settings)
    part = [normal(2, 3, 12), normal(2, 3, 2), normal(2, 3, 2)]
    examples.add(
        f"rotary {name} in part", "RotaryEmbedding", part, opset=23, num_heads=2, rotary_embedding_dim=4, **settings
    )
# PyTorch gives the angles of one sequence for the whole batch, which onnxruntime does not take.
shared = [normal(2, 2, 3, 4), normal(1, 3, 2), normal(1, 3, 2)]
examples.add("rotary with shared angles", "RotaryEmbedding", shared, opset=23, reference=True)

cache = [normal(2, 2, 4, 2), normal(2, 2, 2, 2)]
examples.add("cache from the start", "TensorScatter", cache, opset=24)
examples.add("cache", "TensorScatter", [*cache, np.int64([2, 1])], opset=24)
examples.add("circular cache", "TensorScatter", [*cache, np.int64([3, 6])], opset=24, mode="circular")
examples.add("cache along axis 1", "TensorScatter", [normal(2, 3), normal(2, 1), np.int64([2, 0])], opset=24, axis=1)
