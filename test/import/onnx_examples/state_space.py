"""Layers that hand a state on to the next call."""

from onnx_harness import Examples, normal, uniform

examples = Examples()
add = examples.add

add("convolution", "CausalConvWithState", [normal(2, 3, 4), normal(3, 1, 3)], opset=27, outputs=2, reference=True)
for length in (0, 2, 5):
    inputs = [normal(2, 3, length), normal(3, 1, 3), normal(3), normal(2, 3, 4)]
    settings = {"opset": 29, "outputs": 2, "reference": True, "dilation": 2, "activation": "silu"}
    add(f"dilated convolution of {length}", "CausalConvWithState", inputs, **settings)

for rule, decays, rates in (("linear", 0, 0), ("gated", 4, 0), ("delta", 0, 1), ("gated_delta", 2, 2)):
    gates = [uniform(-1, 0, 2, 3, decays) if decays else None, uniform(0, 1, 2, 3, rates) if rates else None]
    inputs = [normal(2, 3, 8), normal(2, 3, 4), normal(2, 3, 6), normal(2, 2, 2, 3), *gates]
    add(
        rule,
        "LinearAttention",
        inputs,
        opset=27,
        outputs=2,
        reference=True,
        q_num_heads=4,
        kv_num_heads=2,
        update_rule=rule,
    )
for length in (0, 3):
    sequences = [normal(1, length, 4), normal(1, length, 4), normal(1, length, 12)]
    inputs = [*sequences, None, uniform(-1, 0, 1, length, 4), uniform(0, 1, 1, length, 4)]
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 4}
    add(
        f"value heads over {length}", "LinearAttention", inputs, opset=29, outputs=3, reference=True, scale=0.4, **heads
    )
