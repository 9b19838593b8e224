"""Reading images between their pixels."""

import numpy as np
from onnx_harness import Examples, normal, uniform

examples = Examples()

for aligned in (0, 1):
    for padding in ("zeros", "border", "reflection"):
        options = {"align_corners": aligned, "padding_mode": padding}
        for mode in ("linear", "nearest", "cubic"):
            inputs = [normal(2, 2, 3, 4), uniform(-1.7, 1.7, 2, 2, 3, 2)]
            examples.add(f"{mode} {padding} {aligned}", "GridSample", inputs, opset=20, mode=mode, **options)
        inputs = [normal(1, 2, 2, 3, 2), uniform(-1.5, 1.5, 1, 2, 1, 3, 3)]
        examples.add(f"volume {padding} {aligned}", "GridSample", inputs, opset=20, **options)
    inputs = [normal(1, 1, 3, 2), uniform(-9, 9, 1, 2, 4, 2)]
    examples.add(f"far {aligned}", "GridSample", inputs, opset=20, padding_mode="reflection", align_corners=aligned)
    examples.add(f"affine {aligned}", "AffineGrid", [normal(2, 2, 3), np.array([2, 1, 2, 3])], align_corners=aligned)
    examples.add(
        f"affine 3d {aligned}", "AffineGrid", [normal(1, 3, 4), np.array([1, 1, 2, 3, 2])], align_corners=aligned
    )
    examples.add(
        f"affine row {aligned}", "AffineGrid", [normal(1, 2, 3), np.array([1, 1, 1, 3])], align_corners=aligned
    )
for mode in ("bilinear", "bicubic"):
    examples.add(mode, "GridSample", [normal(1, 1, 3, 3), uniform(-1, 1, 1, 2, 2, 2)], opset=16, mode=mode)

regions = np.float32([[0.3, 1.1, 7.2, 5.9], [-3.7, 2.3, 4.9, 12.3], [2.1, 2.7, 2.9, 3.3]])
images = np.array([1, 0, 1])
for mode in ("avg", "max"):
    for opset, ratio in ((10, 0), (16, 0), (16, 2)):
        examples.add(
            f"regions {mode} {opset} {ratio}",
            "RoiAlign",
            [normal(2, 2, 4, 5), regions, images],
            opset=opset,
            mode=mode,
            sampling_ratio=ratio,
            output_height=2,
            output_width=3,
            spatial_scale=0.5,
        )
examples.add(
    "regions unshifted",
    "RoiAlign",
    [normal(2, 1, 4, 5), regions, images],
    coordinate_transformation_mode="output_half_pixel",
)
examples.add(
    "region of no size", "RoiAlign", [normal(1, 1, 3, 3), np.float32([[1, 1, 1, 2]]), np.array([0])], gradient=False
)
examples.add("no regions", "RoiAlign", [normal(1, 2, 3, 3), regions[:0], images[:0]], output_height=2)

examples.add("deformed", "DeformConv", [normal(1, 2, 3, 3), normal(2, 2, 2, 2), normal(1, 8, 2, 2)], opset=19)
examples.add(
    "deformed in groups",
    "DeformConv",
    [normal(2, 4, 3, 4), normal(6, 2, 2, 1), normal(2, 8, 2, 2), normal(6), uniform(0, 1, 2, 4, 2, 2)],
    opset=22,
    group=2,
    offset_group=2,
    strides=[1, 3],
    dilations=[2, 1],
    pads=[1, 0, 0, 1],
)
