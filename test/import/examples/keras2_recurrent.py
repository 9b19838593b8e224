"""The recurrent layers of Keras 2."""

import tf_keras
from keras_layers import LayerExamples

examples = LayerExamples(tf_keras)
examples.add_recurrent()
