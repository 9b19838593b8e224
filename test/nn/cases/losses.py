"""Each loss as a layer without weights, whose inputs are the prediction and the target."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import layers, losses
from keras_case import Case

REAL = (3, 4)
SHARES = list(np.random.default_rng(0).dirichlet(np.ones(4), (2, 3)))
MASKS = list(np.random.default_rng(1).uniform(size=(2, 2, 3, 2)))
SMOOTH = {"from_logits": True, "label_smoothing": 0.2}


def case(loss: Callable[..., Any], inputs: list[Any], **options: Any) -> Case:
    return Case(layers.Identity(), inputs, lambda _, x, __: loss(x[1], x[0], **options))


CASES = {
    "softmax": case(losses.categorical_crossentropy, [REAL, SHARES[0]], **SMOOTH),
    "sparse": case(losses.sparse_categorical_crossentropy, [REAL, np.array([3, 0, 1])], **SMOOTH),
    "sigmoid": case(losses.binary_crossentropy, [REAL, SHARES[0]], **SMOOTH),
    "softmax focal": case(losses.categorical_focal_crossentropy, [REAL, SHARES[0]], **SMOOTH),
    "sigmoid focal": case(losses.binary_focal_crossentropy, [REAL, SHARES[0]], **SMOOTH),
    "balanced focal": case(
        losses.binary_focal_crossentropy, [REAL, SHARES[0]], apply_class_balancing=True, from_logits=True
    ),
    "mean_squared_error": case(losses.mean_squared_error, [REAL, REAL]),
    "mean_absolute_error": case(losses.mean_absolute_error, [REAL, REAL]),
    "mean_absolute_percentage_error": case(losses.mean_absolute_percentage_error, [REAL, REAL]),
    "mean_squared_logarithmic_error": case(losses.mean_squared_logarithmic_error, [REAL, REAL]),
    "huber": case(losses.huber, [REAL, REAL]),
    "log_cosh": case(losses.log_cosh, [REAL, REAL]),
    "poisson": case(losses.poisson, SHARES),
    "kl_divergence": case(losses.kl_divergence, SHARES),
    "negative_cosine_similarity": case(losses.cosine_similarity, [REAL, REAL]),
    "hinge": case(losses.hinge, [REAL, REAL]),
    "squared_hinge": case(losses.squared_hinge, [REAL, REAL]),
    "categorical_hinge": case(losses.categorical_hinge, [REAL, np.eye(3, 4)]),
    "dice": case(losses.dice, MASKS, axis=(1, 2)),
    "tversky": case(losses.tversky, MASKS, alpha=0.3, beta=0.7, axis=(1, 2)),
}
