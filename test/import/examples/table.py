"""Lookup tables with integer keys."""

import numpy as np
import tensorflow as tf
import tf_keras
from harness import Examples, normal

examples = Examples()
keys = np.array([[7, -3], [5, 2**40]], np.int64)

weights = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.int64([2**40, -3, 7]), normal(3)), 9.0)
examples.add("static", lambda x, k: [x * weights.lookup(k), weights.size()], normal(2, 2), keys, variables=[weights])

vocabulary = tf_keras.layers.IntegerLookup(vocabulary=[7, 5, 11])
examples.add("integer_lookup", vocabulary, keys, variables=[vocabulary.lookup_table])
