"""The layers of Keras 3, other than the recurrent ones."""

import keras
from keras_layers import LayerExamples

examples = LayerExamples(keras)
examples.add_feedforward()
