#include "import/math/blend.hpp"

#include <cmath>
#include <limits>
#include <span>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>

#include "core/fail.hpp"

namespace tapegrad::importer {

Blend::Blend(const Side& side, std::int64_t count) : side_(side), count_(count) {
  constexpr std::int64_t most_weights = std::int64_t{1} << 26;
  if (count > most_weights / side.to) {
    detail::fail<ValueError>("resize", "from ", side.from, " to ", side.to, " pixels takes ", count,
                             " weights for each, and the limit is ", most_weights, " in all.");
  }
  sources_.resize(static_cast<std::size_t>(count * side.to));
  weights_.resize(sources_.size());
}

void Blend::set(std::int64_t pixel, std::int64_t term, std::int64_t source, double weight) {
  sources_[at(pixel, term)] = side_.inside(source);
  weights_[at(pixel, term)] = weight;
}

void Blend::normalize(std::int64_t pixel) {
  double total = 0;
  for (std::int64_t term = 0; term < count_; ++term) total += weights_[at(pixel, term)];
  if (std::abs(total) < 1000 * std::numeric_limits<float>::min()) return;
  for (std::int64_t term = 0; term < count_; ++term) weights_[at(pixel, term)] /= total;
}

Tensor Blend::operator()(const Tensor& x) const {
  Shape line{side_.to};
  for (int later = side_.axis + 1; later < x.rank(); ++later) line.push_back(1);
  const auto weighted = [&](std::int64_t term) {
    const auto part = [&](const auto& table) {
      return std::span(table).subspan(at(0, term), static_cast<std::size_t>(side_.to));
    };
    return absorbing_multiply(take(x, tensor(part(sources_)), side_.axis), tensor(part(weights_), line, x.dtype()));
  };
  Tensor total = weighted(0);
  for (std::int64_t term = 1; term < count_; ++term) total += weighted(term);
  return total;
}

double keys_cubic(double distance, double slope) {
  if (distance >= 2) return 0;
  if (distance >= 1) return slope * (distance - 1) * (distance - 2) * (distance - 2);
  return (distance - 1) * ((slope + 2) * distance * distance - distance - 1);
}

}  // namespace tapegrad::importer
