"""The recurrent layers and attention."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers
from keras_case import Case

X, STATE = (3, 4, 3), (3, 2)
GAPS = np.array([[1, 0, 1, 0], [0, 0, 1, 1], [0, 0, 0, 0]], bool)
LENGTHS = np.array([4, 1, 0], np.int32)
PAIRS = np.array([[[1, 0, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 1]]], bool)
PRESENT = np.array([[1, 1, 1, 0], [1, 0, 1, 1]], bool)


def outside_cell(path: str) -> str:
    return path.rpartition(".")[2]


def from_state(layer: Any, inputs: Sequence[Any], training: bool) -> Any:
    return layer(inputs[0], mask=inputs[1], initial_state=list(inputs[2:]), training=training)


def backwards_within_lengths(layer: Any, inputs: Sequence[Any], training: bool) -> Any:
    mask = keras.ops.arange(X[1]) < inputs[1][:, None]
    output, *state = layer(inputs[0], mask=mask, training=training)
    return [keras.ops.flip(output, 1), *state]


def recurrent_cases(name: str, layer: Any, cell: Any, parts: int, **variant: bool) -> dict[str, Case]:
    whole = {"return_sequences": True, "return_state": True}
    backwards = layer(2, go_backwards=True, zero_output_for_mask=True, **whole)
    others = layer(2, activation="softsign", recurrent_activation="softplus", use_bias=False, return_sequences=True)
    states = [STATE] * parts
    return {
        name: Case(layer(2), [X], rename=outside_cell),
        f"{name} masked": Case(layer(2, **whole, **variant), [X, GAPS, *states], from_state, outside_cell),
        f"{name} reversed": Case(backwards, [X, LENGTHS], backwards_within_lengths, outside_cell),
        f"{name} activations": Case(others, [X], rename=outside_cell),
        f"{name} step": Case(cell(2), [(3, 3), *states], lambda step, x, _: step(x[0], list(x[1:]))[1]),
    }


CASES = {
    **recurrent_cases("LSTM", layers.LSTM, layers.LSTMCell, 2),
    **recurrent_cases("GRU", layers.GRU, layers.GRUCell, 1, reset_after=False),
    # Keras rounds 1 / sqrt(key_dim) to float32, which is exact for 4.
    "self attention": Case(layers.MultiHeadAttention(2, 4), [(2, 4, 5)], lambda layer, x, _: layer(x[0], x[0])),
    "causal attention": Case(
        layers.MultiHeadAttention(2, 4, use_bias=False),
        [(2, 4, 5), PRESENT],
        lambda layer, x, _: layer(x[0], x[0], value_mask=x[1], use_causal_mask=True),
    ),
    "cross attention": Case(
        layers.MultiHeadAttention(2, 4, value_dim=3, output_shape=3),
        [(2, 3, 5), (2, 4, 2), (2, 4, 6), PAIRS, PRESENT],
        lambda layer, x, _: layer(x[0], x[1], x[2], attention_mask=x[3], value_mask=x[4]),
    ),
}
