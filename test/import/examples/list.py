"""Lists of tensors and optionals."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal

raw = tf.raw_ops
examples = Examples()
floats = {"element_dtype": tf.float32}


def array(x: tf.Tensor) -> list[tf.Tensor]:
    partly = tf.TensorArray(tf.float32, 3).write(1, x[0])
    grown = tf.TensorArray(tf.float32, 0, dynamic_size=True).write(2, x[1]).write(0, x[2])
    whole = tf.TensorArray(tf.float32, 3).unstack(x)
    changed = whole.write(0, x[2])
    scattered = tf.TensorArray(tf.float32, 4, element_shape=[2]).scatter([3, 0], x[:2])
    ragged = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    stacks = [each.stack() for each in (partly, grown, whole, changed, scattered)]
    return [*stacks, partly.read(2), grown.size(), whole.gather([2, 0]), ragged.read(1), ragged.concat()]


def raw_lists(x: tf.Tensor) -> list[tf.Tensor]:
    empty = raw.EmptyTensorList(element_shape=[2], max_num_elements=-1, **floats)
    pushed = raw.TensorListPushBack(input_handle=raw.TensorListPushBack(input_handle=empty, tensor=x[0]), tensor=x[1])
    popped, last = raw.TensorListPopBack(input_handle=pushed, element_shape=-1, **floats)
    unknown = raw.TensorListScatter(tensor=x, indices=[1, 0, 3], element_shape=-1)
    lists = [
        empty,
        popped,
        unknown,
        raw.TensorListScatterV2(tensor=x[:1], indices=[1], element_shape=[-1], num_elements=3),
        raw.TensorListResize(input_handle=pushed, size=3),
        raw.TensorListConcatLists(input_a=pushed, input_b=popped, **floats),
        raw.AddN(inputs=[pushed, raw.ZerosLike(x=pushed), pushed]),
    ]
    reserved = raw.TensorListReserve(element_shape=[-1, 2], num_elements=2, **floats)
    return [
        last,
        *(raw.TensorListStack(input_handle=each, element_shape=-1, **floats) for each in lists),
        *(raw.TensorListElementShape(input_handle=each, shape_type=tf.int32) for each in (unknown, reserved)),
        *raw.TensorListConcat(input_handle=pushed, element_shape=[2], **floats),
        *raw.TensorListConcatV2(input_handle=reserved, element_shape=[-1, 2], leading_dims=np.int64([1, 2]), **floats),
    ]


def complex_array(x: tf.Tensor) -> list[tf.Tensor]:
    rows = tf.TensorArray(tf.complex64, 3).unstack(tf.complex(x, x * x))
    z = tf.TensorArray(tf.complex64, 2).write(1, rows.read(2)).stack()
    return [tf.math.real(z), tf.math.imag(z)]


def optionals(x: tf.Tensor) -> list[tf.Tensor]:
    some = raw.OptionalFromValue(components=[x, x[0]])
    total = raw.AddN(inputs=[some, raw.ZerosLike(x=some), some])
    return [
        raw.OptionalHasValue(optional=some),
        raw.OptionalHasValue(optional=raw.OptionalNone()),
        *raw.OptionalGetValue(optional=total, output_types=[tf.float32] * 2, output_shapes=[[2], []]),
    ]


examples.add("tensor_array", array, normal(3, 2))
examples.add("raw_lists", raw_lists, normal(3, 2), gradient=False)
examples.add("complex_array", complex_array, normal(3, 2))
examples.add("optionals", optionals, normal(2), gradient=False)
