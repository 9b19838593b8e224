#include "cpu/linalg/fourier.hpp"

#include "cpu/linalg/mapped.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace tapegrad::kernel::host {
namespace {

using Complex = std::complex<double>;
using Eigen::Index;

// Eigen's transform is quadratic in each prime factor. It also crashes at length 1, where there is nothing to do.
bool suits_eigen(Index length) {
  for (const Index prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

class DirectTransform {
 public:
  explicit DirectTransform(Index length) : length_(length) { fft_.SetFlag(Eigen::FFT<double>::HalfSpectrum); }

  void forward(const double* signal, Complex* spectrum) { fft_.fwd(spectrum, signal, length_); }
  void inverse(const Complex* spectrum, double* signal) { fft_.inv(signal, spectrum, length_); }

 private:
  Index length_;
  Eigen::FFT<double> fft_;
};

// Bluestein's algorithm. Since 2jk = j^2 + k^2 - (k - j)^2, a transform of any length is a convolution with a chirp,
// which is done at a power of two.
class ChirpTransform {
 public:
  explicit ChirpTransform(Index length)
      : length_(length),
        padded_(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * length)))),
        chirp_(length),
        filter_(padded_),
        terms_(Eigen::ArrayXcd::Zero(padded_)),
        spectrum_(padded_) {
    for (Index k = 0; k < length; ++k) {
      // The angle is reduced modulo a full turn in integers. In floating point it would lose a digit for each digit of
      // the length.
      const auto half_turns = static_cast<double>(k * k % (2 * length)) / static_cast<double>(length);
      chirp_[k] = std::polar(1.0, -std::numbers::pi * half_turns);
      terms_[k] = terms_[(padded_ - k) % padded_] = std::conj(chirp_[k]);
    }
    fft_.fwd(filter_.data(), terms_.data(), padded_);
  }

  void forward(const double* signal, Complex* spectrum) {
    std::copy_n(signal, length_, terms_.data());
    transform_terms();
    std::copy_n(terms_.data(), length_ / 2 + 1, spectrum);
  }

  void inverse(const Complex* spectrum, double* signal) {
    for (Index k = 0; k < length_; ++k) terms_[k] = 2 * k <= length_ ? std::conj(spectrum[k]) : spectrum[length_ - k];
    transform_terms();
    for (Index k = 0; k < length_; ++k) signal[k] = terms_[k].real() / static_cast<double>(length_);
  }

 private:
  void transform_terms() {
    terms_.head(length_) *= chirp_;
    terms_.tail(padded_ - length_).setZero();
    fft_.fwd(spectrum_.data(), terms_.data(), padded_);
    spectrum_ *= filter_;
    fft_.inv(terms_.data(), spectrum_.data(), padded_);
    terms_.head(length_) *= chirp_;
  }

  Index length_;
  Index padded_;
  Eigen::FFT<double> fft_;
  Eigen::ArrayXcd chirp_;
  Eigen::ArrayXcd filter_;
  Eigen::ArrayXcd terms_;
  Eigen::ArrayXcd spectrum_;
};

void with_transform(Index length, const auto& use) {
  suits_eigen(length) ? use(DirectTransform(length)) : use(ChirpTransform(length));
}

bool has_imaginary_part(Index frequency, Index length) { return frequency != 0 && 2 * frequency != length; }

}  // namespace

void transform_rows(Matrix signals, Matrix real, Matrix imag) {
  if (signals.columns == 1) {
    mapped(real) = mapped(signals);
    mapped(imag).setZero();
    return;
  }
  if (signals.rows == 0) return;
  Eigen::ArrayXcd spectrum(real.columns);
  with_transform(signals.columns, [&](auto transform) {
    for (Index row = 0; row < signals.rows; ++row) {
      transform.forward(&signals(row, 0), spectrum.data());
      for (Index k = 0; k < real.columns; ++k) {
        real(row, k) = spectrum[k].real();
        imag(row, k) = has_imaginary_part(k, signals.columns) ? spectrum[k].imag() : 0;
      }
    }
  });
}

void restore_rows(Matrix real, Matrix imag, Matrix signals) {
  if (signals.columns == 1) {
    mapped(signals) = mapped(real);
    return;
  }
  if (signals.rows == 0) return;
  Eigen::ArrayXcd spectrum(real.columns);
  with_transform(signals.columns, [&](auto transform) {
    for (Index row = 0; row < signals.rows; ++row) {
      for (Index k = 0; k < real.columns; ++k) {
        spectrum[k] = {real(row, k), has_imaginary_part(k, signals.columns) ? imag(row, k) : 0};
      }
      transform.inverse(spectrum.data(), &signals(row, 0));
    }
  });
}

}  // namespace tapegrad::kernel::host
