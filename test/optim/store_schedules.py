"""Stores the rates of Keras's schedules in schedules.safetensors, for schedules.cpp. It needs Keras 3."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras.optimizers import schedules
from safetensors.numpy import save_file

STEPS = 50
RATE = np.float64(0.5)  # Keras computes in the initial rate's dtype

SCHEDULES = {
    "exponential": schedules.ExponentialDecay(RATE, 7, 0.75),
    "exponential_staircase": schedules.ExponentialDecay(RATE, 7, 0.75, staircase=True),
    "inverse_time": schedules.InverseTimeDecay(RATE, 7, 0.75),
    "inverse_time_staircase": schedules.InverseTimeDecay(RATE, 7, 0.75, staircase=True),
    "piecewise": schedules.PiecewiseConstantDecay([0, 10, 11], [0.5, 0.25, 1.0, 0.125]),
    "polynomial": schedules.PolynomialDecay(RATE, 20),
    "polynomial_cycle": schedules.PolynomialDecay(RATE, 12, end_learning_rate=0.125, power=0.5, cycle=True),
    "cosine": schedules.CosineDecay(RATE, 30),
    "cosine_warmup": schedules.CosineDecay(RATE, 30, alpha=0.125, warmup_target=2.0, warmup_steps=8),
    "restarts": schedules.CosineDecayRestarts(RATE, 4),
    "restarts_even": schedules.CosineDecayRestarts(RATE, 8, t_mul=1.0, m_mul=0.75, alpha=0.125),
    "restarts_shrinking": schedules.CosineDecayRestarts(RATE, 21, t_mul=0.625),
}

PLATEAUS: dict[str, dict[str, Any]] = {
    "plateau": {"mode": "min"},
    "plateau_cooldown": {"mode": "min", "factor": 0.5, "patience": 2, "cooldown": 3, "min_lr": 0.01},
    "plateau_maximize": {"mode": "max", "factor": 0.75, "patience": 3, "min_delta": 0.05},
}


def plateau_rates(metrics: np.ndarray, options: dict[str, Any]) -> np.ndarray:
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(float(RATE)), "mse")
    callback = keras.callbacks.ReduceLROnPlateau(**options)
    callback.set_model(model)
    callback.on_train_begin()
    rates = []
    for epoch, metric in enumerate(metrics):
        callback.on_epoch_end(epoch, {"val_loss": metric})
        rates.append(float(model.optimizer.learning_rate))
    return np.array(rates)


def main() -> None:
    time = np.arange(STEPS)
    metrics = np.cos(time / 5) * (1 + time / 40) + 0.1 * np.sin(2.0 * time)
    stored = {name: np.array([float(rate(step)) for step in range(STEPS)]) for name, rate in SCHEDULES.items()}
    stored |= {name: plateau_rates(metrics, options) for name, options in PLATEAUS.items()}
    save_file(stored | {"metrics": metrics}, Path(__file__).with_name("schedules.safetensors"))


if __name__ == "__main__":
    main()
