"""The layers of Keras 2, other than the recurrent ones."""

import tf_keras
from keras_layers import LayerExamples

examples = LayerExamples(tf_keras)
examples.add_feedforward()
