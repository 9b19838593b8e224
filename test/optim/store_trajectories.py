"""Stores the 20 steps that Keras takes in each case of trajectories.cpp. Needs tensorflow, keras and safetensors."""

import importlib
from pathlib import Path
from typing import Any
from unittest import mock

keras: Any = importlib.import_module("keras")
np: Any = importlib.import_module("numpy")
safetensors: Any = importlib.import_module("safetensors.numpy")
tf: Any = importlib.import_module("tensorflow")

SHAPES = {"wide": (2, 3), "tall_Embedding": (3, 2), "bias": (2,), "cube": (2, 2, 2)}
STEPS = 20
BETAS = {"beta_1": 0.7, "beta_2": 0.8}
MOMENTS = {**BETAS, "epsilon": 0.01}
PENALTIES = {
    "initial_accumulator_value": 0.3,
    "l1_regularization_strength": 0.8,
    "l2_regularization_strength": 0.2,
    "l2_shrinkage_regularization_strength": 0.1,
    "beta": 0.4,
}
MUON = {
    "momentum": 0.8,
    "nesterov": False,
    "ns_steps": 3,
    "muon_a": 2.0,
    "muon_b": -1.5,
    "muon_c": 0.5,
    "rms_rate": None,
    "exclude_layers": ["wide"],
    "exclude_embeddings": False,
    "adam_beta_1": 0.7,
    "adam_beta_2": 0.8,
    "epsilon": 0.01,
    "adam_weight_decay": 0.2,
    "adam_lr_ratio": 0.5,
    "weight_decay": 0.1,
}
KINDS = "SGD Adam AdamW Adamax Nadam Adagrad Adadelta RMSprop Adafactor Lamb Lion Ftrl Muon"
SCHEDULE = keras.optimizers.schedules.InverseTimeDecay(np.float64(0.5), 1, 1.0)
# A case's name starts with its optimizer's. One that has settings has a rate of 0.1 unless it says otherwise.
CASES: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS.split()} | {
    "SGD momentum": {"momentum": 0.9},
    "SGD nesterov": {"momentum": 0.9, "nesterov": True},
    "Adam amsgrad": {**MOMENTS, "amsgrad": True},
    "AdamW exclusions": {"weight_decay": 0.3},
    "Adamax settings": MOMENTS,
    "Nadam settings": MOMENTS,
    "Adagrad settings": {"initial_accumulator_value": 0.5, "epsilon": 0.01, "weight_decay": 0.3},
    "Adadelta settings": {"rho": 0.7, "epsilon": 0.01},
    "RMSprop centered": {"rho": 0.7, "epsilon": 0.01, "centered": True},
    "RMSprop momentum": {"momentum": 0.5},
    "RMSprop both": {"momentum": 0.5, "centered": True},
    "Adafactor settings": {
        "learning_rate": 0.3,
        "beta_2_decay": -0.5,
        "epsilon_1": 0.01,
        "epsilon_2": 0.5,
        "clip_threshold": 0.9,
        "weight_decay": 0.3,
    },
    "Lamb settings": {**MOMENTS, "weight_decay": 0.3, "clipvalue": 0.6},
    "Lion settings": BETAS,
    "Ftrl penalties": PENALTIES,
    "Ftrl power": {"learning_rate_power": -0.3},
    "Muon settings": MUON,
    "SGD clipvalue": {"clipvalue": 0.6},
    "SGD clipnorm": {"clipnorm": 1.7},
    "SGD global_clipnorm": {"global_clipnorm": 3.6},
    "Adam accumulation": {"learning_rate": SCHEDULE, "weight_decay": 0.3, "gradient_accumulation_steps": 3},
    "Adam averages": {"use_ema": True},
    "SGD overwriting": {"use_ema": True, "ema_momentum": 0.7, "ema_overwrite_frequency": 4},
    "Lamb everything": {
        "weight_decay": 0.3,
        "global_clipnorm": 1.5,
        "gradient_accumulation_steps": 2,
        "use_ema": True,
        "ema_momentum": 0.7,
        "ema_overwrite_frequency": 3,
    },
}


def wave(place: int, shape: tuple[int, ...], step: int, dtype: str) -> Any:
    return np.sin(1.7 * np.arange(np.prod(shape)) ** 2 + 2.3 * step + place + 0.5).reshape(shape).astype(dtype)


def trajectory(case: str, dtype: str) -> Any:
    """A row for each step, with the elements of the variables and then of any averages."""
    keras.config.set_floatx(dtype)
    settings = CASES[case]
    optimizer = getattr(keras.optimizers, case.split()[0])(**({"learning_rate": 0.1, **settings} if settings else {}))
    variables = [
        keras.Variable(wave(place, shape, -1, dtype), dtype=dtype, name=name)
        for place, (name, shape) in enumerate(SHAPES.items())
    ]
    if case.endswith("exclusions"):
        optimizer.exclude_from_weight_decay(var_list=[variables[0]], var_names=["ia"])
    rows = []
    for step in range(STEPS):
        gradients = [0.5 * v.numpy() + wave(place, tuple(v.shape), step, dtype) for place, v in enumerate(variables)]
        optimizer.apply([keras.ops.convert_to_tensor(gradient) for gradient in gradients], variables)
        averages = optimizer._model_variables_moving_average if optimizer.use_ema else []
        rows.append(np.concatenate([v.numpy().ravel() for v in [*variables, *averages]]))
    return np.stack(rows)


def exact_cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """tf.cast takes a Python number by way of float32, which would round the settings of a float64 run."""
    return tf.dtypes.cast(np.float64(x) if isinstance(x, float) else x, dtype, name)


def main() -> None:
    stored = {f"{case} float32": trajectory(case, "float32") for case in CASES}
    with mock.patch.object(tf, "cast", exact_cast):
        stored |= {f"{case} float64": trajectory(case, "float64") for case in CASES}
    path = Path(__file__).with_name("trajectories.safetensors")
    safetensors.save_file(stored, path, metadata={"keras": keras.__version__})


if __name__ == "__main__":
    main()
