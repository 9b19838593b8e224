"""Fourier transforms, and the signal processing that is built on them."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from harness import Examples, normal, uniform

examples = Examples()
signal = tf.signal


def parts(*values: tf.Tensor) -> list[tf.Tensor]:
    return [part(z) for z in values for part in (tf.math.real, tf.math.imag)]


def both_ways(forward: Callable[..., tf.Tensor], inverse: Callable[..., tf.Tensor]) -> Callable[..., list[tf.Tensor]]:
    return lambda x, y: parts(forward(tf.complex(x, y)), inverse(tf.complex(x, y)))


examples.add("fft", both_ways(signal.fft, signal.ifft), normal(2, 5, dtype=np.float64), normal(5, dtype=np.float64))
examples.add("fft2d", both_ways(signal.fft2d, signal.ifft2d), normal(2, 1, 4), normal(2, 1, 4), free_shape=True)
examples.add("fft3d", both_ways(signal.fft3d, signal.ifft3d), normal(2, 3, 2), normal(2, 3, 2))
examples.add("rfft", lambda x: parts(signal.rfft(x), signal.rfft(x, [8])), normal(2, 5))
examples.add("rfft2d", lambda x: parts(signal.rfft2d(x), signal.rfft2d(x, [4, 5])), normal(3, 4, dtype=np.float64))
examples.add(
    "irfft",
    lambda x, y: [
        signal.irfft(tf.complex(x, y)),
        signal.irfft(tf.complex(x, y), [7]),
        signal.irfft2d(tf.complex(x, y)),
        signal.irfft2d(tf.complex(x, y), [3, 5]),
    ],
    normal(3, 3),
    normal(3, 3),
)
examples.add(
    "cropped and three-dimensional",
    lambda x, y: [
        *parts(signal.rfft(x, [2]), signal.rfft3d(x), signal.rfft3d(x, [2, 2, 1])),
        signal.irfft(tf.complex(x, y), [3]),
        signal.irfft3d(tf.complex(x, y)),
        signal.irfft3d(tf.complex(x, y), [1, 2, 3]),
    ],
    normal(2, 3, 3),
    normal(2, 3, 3),
    gradient=False,
)
examples.add(
    "no signals",
    lambda x: [*parts(signal.rfft(x), signal.fft(tf.complex(x, x))), signal.irfft(tf.complex(x, x))],
    normal(0, 4),
    gradient=False,
)


def masked(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    spectrum = signal.stft(x, 6, 3, 8, pad_end=True)
    phase = tf.exp(1j * tf.cast(tf.math.angle(spectrum), tf.complex64))
    restored = tf.cast(mask * tf.abs(spectrum), tf.complex64) * phase
    return signal.inverse_stft(restored, 6, 3, 8, signal.inverse_stft_window_fn(3))


def cepstrum(x: tf.Tensor) -> tf.Tensor:
    mel = tf.abs(signal.stft(x, 8, 4)) @ signal.linear_to_mel_weight_matrix(3, 5, 8000, 100, 3800)
    return signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-3))


def spectral_gradient(x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        spectrum = signal.rfft2d(x)
        loss = tf.reduce_sum(tf.abs(spectrum)) + tf.reduce_sum(signal.irfft2d(spectrum * spectrum) * x)
    return tape.gradient(loss, x)


examples.add("masked spectrogram", masked, normal(1, 11), uniform(0, 1, 5))
examples.add("mfccs", cepstrum, normal(12))
examples.add("dct", lambda x: [signal.dct(x, 1), signal.idct(x, norm="ortho"), signal.dct(x, 4)], normal(4))
examples.add("shift", lambda x: parts(signal.fftshift(signal.fft(tf.cast(x, tf.complex64)))), normal(5))
examples.add("tape through a spectrum", spectral_gradient, normal(2, 4))
