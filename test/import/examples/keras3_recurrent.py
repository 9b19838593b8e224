"""The recurrent layers of Keras 3."""

import keras
from keras_layers import LayerExamples

examples = LayerExamples(keras)
examples.add_recurrent()
