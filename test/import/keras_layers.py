"""Examples of the numeric layers, for either Keras 2 or Keras 3."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform

Layer = Callable[..., Any]

ACTIVATIONS = "elu exponential gelu hard_sigmoid mish relu selu sigmoid softmax softplus softsign swish tanh"
NEWER_ACTIVATIONS = """celu glu hard_shrink hard_silu hard_tanh leaky_relu log_sigmoid log_softmax relu6 soft_shrink
    sparse_plus sparse_sigmoid sparsemax squareplus tanh_shrink"""


def padded(*shape: int) -> np.ndarray:
    """Sequences, of which the first ends in a step of zeros."""
    steps = normal(*shape)
    steps[0, -1] = 0
    return steps


def slope(layers: Sequence[Layer]) -> Layer:
    """The gradient of the sum of what `layers` give in turn."""

    def gradient(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = functools.reduce(lambda y, layer: layer(y), layers, x)
        return tape.gradient(y, x)

    return gradient


class LayerExamples(Examples):
    """Each `add_` method adds one kind of layers."""

    def __init__(self, keras: Any) -> None:
        super().__init__()
        self.keras = keras
        self.layers = keras.layers
        self.is_keras3 = keras.__name__ == "keras"
        keras.utils.set_random_seed(0)

    def each(self, name: str, layers: Sequence[Layer], *inputs: Any, free_axes: int = 1, **options: Any) -> None:
        """Adds an example that applies each of `layers`, with random weights, to the inputs."""

        def call(*given: tf.Tensor) -> list[Any]:
            return [layer(*given) for layer in layers]

        def remember(create: Callable[..., tf.Variable], **settings: Any) -> tf.Variable:
            variables.append(create(**settings))
            return variables[-1]

        variables: list[tf.Variable] = []
        with tf.variable_creator_scope(remember):
            call(*map(tf.convert_to_tensor, inputs))
        for variable in variables:
            if variable.dtype.is_floating:
                is_positive = "variance" in variable.name
                variable.assign(uniform(0.5 if is_positive else -0.9, 0.9, *variable.shape, dtype=np.float32))
        self.add(name, call, *inputs, free_axes=free_axes, **options)

    def add_core(self) -> None:
        layers = self.layers
        self.each("dense", [layers.Dense(2, "relu"), layers.Dense(1, use_bias=False)], normal(2, 3))
        self.each("dense_on_sequences", [layers.Dense(2), layers.TimeDistributed(layers.Dense(1))], normal(2, 2, 3))
        einsums = [
            layers.EinsumDense("abc,cde->abde", (None, 2, 1), bias_axes="de"),
            layers.EinsumDense("...x,xy->...y", 2, activation="tanh"),
        ]
        self.each("einsum_dense", einsums, normal(2, 2, 3))
        self.each("embedding", [layers.Embedding(5, 2)], integers(0, 5, 2, 3), free_axes=2)
        self.each("embedding_of_floats", [layers.Embedding(5, 2)], integers(0, 5, 2, 3, dtype=np.float32))
        self.each("masking", [layers.Masking(), layers.Identity(), layers.Lambda(tf.square)], padded(2, 2, 2))
        if self.is_keras3:
            tied = layers.ReversibleEmbedding(4, 2, logit_soft_cap=2.0)
            self.each("reversible_embedding", [lambda ids: tied(tied(ids), reverse=True)], integers(0, 4, 2, 2))
            self.each("low_rank_dense", [layers.Dense(2, lora_rank=1), layers.TernaryDense(2)], normal(2, 3))

    def add_activations(self) -> None:
        layers, activations = self.layers, self.keras.activations
        names = ACTIVATIONS.split() + (NEWER_ACTIVATIONS.split() if self.is_keras3 else [])
        self.each("activations", [layers.Activation(name) for name in names], normal(2, 4) * 2)
        settable = [
            layers.ELU(0.5),
            layers.LeakyReLU(0.1),
            layers.PReLU(shared_axes=[1]),
            layers.ReLU(6.0),
            layers.ReLU(1.5, 0.1, 0.5),
            layers.Softmax(1),
            layers.Softmax((1, 2)),
            lambda x: activations.gelu(x, approximate=True),
            (lambda x: activations.threshold(x, 0.5, -1.0)) if self.is_keras3 else layers.ThresholdedReLU(0.5),
        ]
        self.each("activation_layers", settable, normal(2, 2, 2) * 2)
        softmax = layers.Softmax()
        self.each("masked_softmax", [lambda x: softmax(x, mask=x > -0.5)], np.float32([[1, -1, 0], [-2, 0.5, 2]]))

    def add_convolutions(self) -> None:
        layers = self.layers
        for rank, shape in [(1, (2, 5, 2)), (2, (1, 4, 3, 2)), (3, (1, 3, 3, 3, 2))]:
            plain, transposed = getattr(layers, f"Conv{rank}D"), getattr(layers, f"Conv{rank}DTranspose")
            variants = [plain(2, 2, activation="tanh"), plain(1, 2, 2, "same"), plain(1, 2, dilation_rate=2)]
            self.each(f"conv{rank}d", variants, normal(*shape))
            self.each(f"grouped_conv{rank}d", [plain(2, 2, groups=2, use_bias=False)], normal(*shape))
            variants = [transposed(1, 2), transposed(1, 3, 2, "same"), transposed(1, 1, 2, output_padding=1)]
            self.each(f"conv{rank}d_transpose", variants, normal(1, *[2] * rank, 2))
            if rank < 3:
                depthwise, separable = (getattr(layers, f"{kind}Conv{rank}D") for kind in ("Depthwise", "Separable"))
                variants = [
                    depthwise(2, 2, "same", depth_multiplier=2),
                    depthwise(2, dilation_rate=2),
                    separable(1, 2, depth_multiplier=2),
                    separable(1, 2, padding="same", dilation_rate=2),
                ]
                self.each(f"depthwise_conv{rank}d", variants, normal(*shape))
            if self.is_keras3:
                variants = [plain(1, 2, data_format="channels_first")]
                self.each(f"channels_first_conv{rank}d", variants, normal(1, *[2] * rank, 3))
        self.each("causal_conv", [layers.Conv1D(1, 2, 1, "causal", dilation_rate=2)], normal(2, 5, 2), free_axes=2)
        any_size = [layers.Conv2D(1, 2, padding="same", dilation_rate=2), layers.Conv2DTranspose(1, 2, 2)]
        self.each("conv_of_any_size", any_size, normal(1, 3, 2, 2), free_axes=3)
        if not self.is_keras3:
            self.each("dilated_transpose", [layers.Conv2DTranspose(1, 2, dilation_rate=2)], normal(1, 2, 2, 2))
            local = [layers.LocallyConnected1D(1, 2, implementation=way) for way in (1, 2, 3)]
            self.each("locally_connected1d", local, normal(2, 3, 2))
            self.each("locally_connected2d", [layers.LocallyConnected2D(1, 2)], normal(1, 3, 2, 1))

    def add_pooling(self) -> None:
        for rank, shape in [(1, (2, 5, 2)), (2, (1, 3, 4, 2)), (3, (1, 3, 2, 3, 2))]:
            variants = []
            for kind in (f"MaxPooling{rank}D", f"AveragePooling{rank}D"):
                local, whole = getattr(self.layers, kind), getattr(self.layers, f"Global{kind}")
                variants += [local(2), local(3, 2, "same"), whole(), whole("channels_first", keepdims=True)]
                if self.is_keras3:
                    variants.append(local(2, data_format="channels_first"))
                    self.each(f"adaptive_{kind}", [getattr(self.layers, f"Adaptive{kind}")(2)], normal(*shape))
            self.each(f"pooling{rank}d", variants, normal(*shape))
        masking, average = self.layers.Masking(), self.layers.GlobalAveragePooling1D()
        self.each("masked_average", [lambda x: average(masking(x))], padded(2, 3, 2))

    def add_normalization(self) -> None:
        layers = self.layers
        for shape in [(2, 4), (1, 2, 1, 4)]:
            variants = [
                layers.BatchNormalization(),
                layers.BatchNormalization(center=False, scale=False),
                layers.LayerNormalization(),
                layers.LayerNormalization(list(range(1, len(shape))), epsilon=1e-6),
                layers.GroupNormalization(2),
                layers.UnitNormalization(),
                *([layers.RMSNormalization(), layers.SpectralNormalization(layers.Dense(2))] if self.is_keras3 else []),
            ]
            self.each(f"normalization_of_rank_{len(shape)}", variants, normal(*shape))
        self.each("inner_axis", [layers.BatchNormalization(1), layers.LayerNormalization(1)], normal(2, 3, 2))
        batch = layers.BatchNormalization(momentum=0.5)
        in_turn = [lambda x: batch(x, training=True), batch]
        self.each("batch_statistics", in_turn, normal(2, 2, 1, 2), calls=2, gradient=False)

    def add_merging(self) -> None:
        layers = self.layers
        kinds = [layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum]
        merges = [kind() for kind in kinds] + [layers.Concatenate(1), layers.Dot(2), layers.Dot((1, 2), normalize=True)]
        calls = [lambda a, b, merge=merge: merge([a, b]) for merge in merges]
        self.each("merging", calls, normal(2, 2, 2), normal(2, 2, 2))
        add = layers.Add()
        self.each("merging_across_ranks", [lambda a, b: add([a, b])], normal(2, 3, 2), normal(2, 2))

    def add_reshaping(self) -> None:
        layers = self.layers
        variants = [layers.Flatten(), layers.Flatten("channels_first"), layers.Reshape((-1, 2)), layers.Permute((2, 1))]
        self.each("reshaping", variants, normal(2, 2, 3))
        self.each("repeat_vector", [layers.RepeatVector(2)], normal(2, 2))
        for rank in (1, 2, 3):
            sides = (1, 0) if rank == 1 else [(1, 0)] * rank
            settings = {"Cropping": sides, "ZeroPadding": sides, "UpSampling": 2 if rank == 1 else (2, 1, 2)[:rank]}
            variants = [getattr(layers, f"{kind}{rank}D")(setting) for kind, setting in settings.items()]
            self.each(f"borders{rank}d", variants, normal(1, *[2] * rank, 1))
        methods = ["bilinear", "bicubic", "lanczos3", "lanczos5"]
        self.each("upsampling", [layers.UpSampling2D(interpolation=name) for name in methods], normal(1, 2, 2, 1))

    def add_attention(self) -> None:
        layers = self.layers
        heads, plain = layers.MultiHeadAttention(2, 2, 1), layers.MultiHeadAttention(1, 2, use_bias=False)
        scaled, joined = layers.Attention(use_scale=True), layers.Attention(score_mode="concat")
        additive, masking = layers.AdditiveAttention(), layers.Masking()
        variants = [heads, lambda query, value: plain(query, value, return_attention_scores=True)]
        self.each("multi_head", variants, normal(2, 2, 2), normal(2, 3, 2), free_axes=2)
        masked = [lambda x: heads(x, x, use_causal_mask=True), lambda x: heads(masking(x), masking(x))]
        self.each("masked_multi_head", masked, padded(2, 3, 2))
        spatial = layers.MultiHeadAttention(1, 2, attention_axes=(1, 2))
        self.each("spatial_multi_head", [lambda x: spatial(x, x)], normal(1, 2, 2, 2))
        variants = [
            lambda query, value: scaled([query, value], use_causal_mask=True),
            lambda query, value: joined([query, value]),
            lambda query, value: additive([query, masking(value)]),
        ]
        self.each("attention", variants, normal(2, 3, 2), padded(2, 3, 2))
        if self.is_keras3:
            self.each("grouped_query", [layers.GroupQueryAttention(2, 4, 2)], normal(2, 2, 2), normal(2, 3, 2))

    def add_preprocessing(self) -> None:
        layers = self.layers
        variants = [
            layers.Rescaling(0.5, -1),
            layers.Normalization(mean=[1, 2], variance=[2, 3]),
            layers.Normalization(mean=1, variance=2, axis=None, invert=True),
            layers.CenterCrop(2, 1),
            layers.CenterCrop(4, 2),
            layers.Resizing(2, 4),
            layers.Resizing(2, 2, "nearest", crop_to_aspect_ratio=True),
            layers.Resizing(2, 2, "bicubic"),
        ]
        self.each("scaling", variants, normal(1, 3, 3, 2))
        bins = [layers.Discretization([-1.0, 0.0, 1.0], output_mode=mode) for mode in ("int", "multi_hot", "count")]
        self.each("discretization", bins, normal(2, 3), gradient=False)
        encodings = [layers.CategoryEncoding(4, mode) for mode in ("multi_hot", "count")]
        self.each("category_encoding", encodings, integers(0, 4, 2, 3))
        self.each("one_hot_encoding", [layers.CategoryEncoding(4, "one_hot")], integers(0, 4, 3))
        if not self.is_keras3:
            return
        variants = [layers.Resizing(4, 4, pad_to_aspect_ratio=True), layers.Resizing(2, 2, antialias=True)]
        self.each("resizing", variants, normal(1, 3, 2, 1))
        self.each("contrast", [layers.AutoContrast(), layers.Solarization(0.1, 0.5)], uniform(0, 255, 1, 2, 2, 3))
        equalizing = [
            layers.Equalization(bins=4),
            layers.ContrastLimitedAdaptiveHistogramEqualization(tile_grid_size=(2, 2)),
        ]
        self.each("equalization", equalizing, uniform(0, 255, 1, 4, 4, 1), gradient=False)
        mel = layers.MelSpectrogram(8, 4, sampling_rate=16, num_mel_bins=2, min_freq=1)
        self.each("mel_spectrogram", [mel], normal(1, 16))
        spectrograms = [layers.STFTSpectrogram(mode, 4, 2, 4) for mode in ("log", "psd", "stft")]
        self.each("stft_spectrogram", spectrograms, normal(1, 8, 1))

    def add_noise(self) -> None:
        """These layers do nothing, or crop at the centre, outside training."""
        layers = self.layers
        kinds = """Dropout AlphaDropout GaussianDropout GaussianNoise SpatialDropout2D ActivityRegularization
            RandomBrightness RandomContrast RandomRotation RandomZoom"""
        newer = """RandomColorDegeneration RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale
            RandomHue RandomInvert RandomSaturation RandomSharpness RandomShear RandomPerspective"""
        variants = [getattr(layers, kind)(0.25) for kind in kinds.split() + (newer.split() if self.is_keras3 else [])]
        variants += [layers.RandomFlip(), layers.RandomTranslation(0.1, 0.1), layers.RandomCrop(2, 1)]
        if self.is_keras3:
            variants += [layers.AugMix(), layers.CutMix(), layers.MixUp(), layers.RandAugment()]
            variants += [layers.RandomColorJitter(hue_factor=0.1), layers.RandomPosterization(4)]
        else:
            variants += [layers.RandomHeight(0.1), layers.RandomWidth(0.1)]

        def in_inference(x: tf.Tensor) -> tf.Tensor:
            for layer in variants:
                x = layer(x, training=False)
            return x

        self.each("noise", [in_inference], uniform(0, 1, 1, 2, 3, 3))

    def add_recurrent(self) -> None:
        layers = self.layers
        masking = layers.Masking()

        def masked(layer: Layer) -> Layer:
            return lambda x: layer(masking(x))

        self.each("simple_rnn", [layers.SimpleRNN(2, go_backwards=True)], normal(2, 3, 2), free_axes=2)
        self.each("lstm", [layers.LSTM(2, return_sequences=True, return_state=True)], normal(2, 3, 2), free_axes=2)
        self.each("masked_gru", [masked(layers.GRU(2, return_sequences=True))], padded(2, 3, 2))
        self.each("unrolled", [masked(layers.GRU(2, reset_after=False, unroll=True))], padded(2, 2, 2))
        both_ways = layers.Bidirectional(layers.LSTM(1, "softsign", return_sequences=True))
        self.each("bidirectional", [masked(both_ways)], padded(2, 3, 2))
        started = layers.SimpleRNN(2)
        self.each("initial_state", [lambda x, state: started(x, initial_state=[state])], normal(2, 3, 2), normal(2, 2))
        self.each("stacked_cells", [layers.RNN([layers.GRUCell(2), layers.LSTMCell(1)])], normal(2, 3, 2))
        self.each("stateful", [layers.LSTM(2, "relu", stateful=True)], normal(2, 2, 2), free_axes=0, calls=2)
        self.each("tape_on_rnn", [slope([layers.SimpleRNN(2)])], normal(2, 3, 2), gradient=False)
        for rank in (1, 2, 3):
            convolving = getattr(layers, f"ConvLSTM{rank}D")(1, 2, padding="same", return_sequences=rank == 2)
            self.each(f"conv_lstm{rank}d", [convolving], normal(1, 2, *[2] * rank, 1))

    def add_precisions(self) -> None:
        layers = self.layers
        self.each("mixed_float16", [layers.Dense(2, "tanh", dtype="mixed_float16")], normal(2, 3))
        double = [layers.Dense(2, "gelu", dtype="float64"), layers.LayerNormalization(dtype="float64")]
        self.each("float64", double, normal(2, 3, dtype=np.float64))
        if self.is_keras3:
            for mode in ("int8", "int4"):
                dense = layers.Dense(2)
                dense.build((None, 3))
                dense.quantize(mode)
                self.each(f"quantized_to_{mode}", [dense], normal(2, 3))

    def add_tapes(self) -> None:
        """Layers under a tape that is saved with them, as for a saliency map."""
        layers = self.layers
        heads = layers.MultiHeadAttention(1, 2)
        convolutional = [
            layers.SeparableConv2D(2, 2, padding="same"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(2, 1),
            layers.UpSampling2D(),
            layers.Conv2D(1, 2, activation="swish"),
            layers.AveragePooling2D(2),
        ]
        # Keras 2 upsamples with an op that has no second derivative in TensorFlow.
        self.each("tape_on_convolutions", [slope(convolutional)], normal(1, 3, 3, 1), gradient=self.is_keras3)
        attending = [lambda x: heads(x, x), layers.LayerNormalization(), layers.Dense(1, "gelu")]
        self.each("tape_on_attention", [slope(attending)], normal(1, 2, 3))

    def add_feedforward(self) -> None:
        self.add_core()
        self.add_activations()
        self.add_convolutions()
        self.add_pooling()
        self.add_normalization()
        self.add_merging()
        self.add_reshaping()
        self.add_attention()
        self.add_preprocessing()
        self.add_noise()
        self.add_precisions()
        self.add_tapes()
