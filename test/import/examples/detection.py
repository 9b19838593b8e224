"""Non-maximum suppression."""

import numpy as np
import tensorflow as tf
from harness import Examples, uniform

examples = Examples()
image, raw = tf.image, tf.raw_ops


def some_boxes(*shape: int) -> np.ndarray:
    return np.concatenate([uniform(-0.1, 0.4, *shape, 2), uniform(0.6, 1.1, *shape, 2)], -1)


def suppressed(boxes: tf.Tensor, scores: tf.Tensor) -> list[object]:
    given = {"boxes": boxes, "scores": scores, "max_output_size": 6}
    return [
        raw.NonMaxSuppression(**given),
        raw.NonMaxSuppressionV2(**given, iou_threshold=0.3),
        image.non_max_suppression(boxes, scores, 2, 0.7, 0.2),
        *raw.NonMaxSuppressionV4(**given, iou_threshold=0.4, score_threshold=0.3, pad_to_max_output_size=True),
        *image.non_max_suppression_with_scores(boxes, scores, 6, 0.5, 0.1, 0.3),
        *image.non_max_suppression_with_scores(boxes, scores, 6),
    ]


flipped_or_flat = np.float32([[1, 1, 0, 0], [0.5, 0.5, 0.5, 1]])
boxes = np.concatenate([some_boxes(8), flipped_or_flat])
examples.add("boxes", suppressed, boxes, uniform(0, 1, 10), gradient=False)
examples.add("ties", suppressed, boxes, np.ones(10, np.float32), gradient=False)
examples.add("none", suppressed, boxes[:0], uniform(0, 1, 0), gradient=False)
examples.add(
    "chosen boxes", lambda x, scores: tf.gather(x, image.non_max_suppression(x, scores, 3)), boxes, uniform(0, 1, 10)
)
examples.add(
    "overlaps",
    lambda overlaps, scores: image.non_max_suppression_overlaps(overlaps, scores, 4, 0.6),
    uniform(0, 1, 6, 6),
    uniform(0, 1, 6),
)
examples.add(
    "by class",
    lambda x, scores: [
        *image.combined_non_max_suppression(x, scores, 2, 3),
        *image.combined_non_max_suppression(x[:, :, :1], scores, 3, 9, 0.4, 0.3, pad_per_class=True, clip_boxes=False),
    ],
    some_boxes(2, 5, 2),
    uniform(0, 1, 2, 5, 2),
    gradient=False,
)
