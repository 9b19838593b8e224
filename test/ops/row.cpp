#include "ops/row.hpp"

#include <cmath>
#include <random>
#include <utility>

namespace tapegrad::testing {
namespace {

std::vector<const Family*>& known_families() {
  static std::vector<const Family*> list;
  return list;
}

}  // namespace

Family::Family(std::string family_name, Rows (*make_rows)()) : name(std::move(family_name)), rows(make_rows) {
  known_families().push_back(this);
}

const std::vector<const Family*>& families() { return known_families(); }

std::vector<Sample> shapes(const std::vector<Shape>& list, Domain domain) {
  std::vector<Sample> samples;
  samples.reserve(list.size());
  for (const Shape& shape : list) samples.push_back({{shape, domain}});
  return samples;
}

std::vector<Sample> unary_samples(Domain domain) { return shapes({{}, {2, 0}, {3}, {5, 7}, {3, 9, 11}}, domain); }

std::vector<Sample> binary_samples(Domain first, Domain second) {
  const std::vector<std::pair<Shape, Shape>> pairs{{{}, {}},         {{5, 7}, {5, 7}},      {{3}, {}},
                                                   {{}, {2, 3}},     {{4, 0}, {4, 1}},      {{13, 11}, {11}},
                                                   {{3, 1}, {1, 4}}, {{2, 1, 9}, {2, 8, 1}}};
  std::vector<Sample> samples;
  samples.reserve(pairs.size());
  for (const auto& [a, b] : pairs) samples.push_back({{a, first}, {b, second}});
  return samples;
}

std::vector<Sample> operator+(std::vector<Sample> a, const std::vector<Sample>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Row unary_row(const std::string& name, std::function<Tensor(Tensor)> function, std::string torch, Domain domain,
              bool takes_integers) {
  Row row{name, [=](In x) { return function(x[0]); }, std::move(torch), unary_samples(domain)};
  if (takes_integers) {
    for (const DType dtype : {int32, int64}) row.samples.push_back({integers({70}, -9, 10, dtype)});
  } else {
    row.refusals.push_back({[function = std::move(function)] { return function(ones({2}, int32)); }, "int32[2]"});
  }
  return row;
}

Row binary_row(const std::string& name, Tensor (*function)(const Operand&, const Operand&), std::string torch,
               Domain first, Domain second, bool takes_integers) {
  Row row{name,
          [=](In x) { return function(x[0], x[1]); },
          std::move(torch),
          binary_samples(first, second),
          {{[=] { return function(ones({2, 3}), ones({4})); }, "float32[2, 3] and float32[4]"},
           {[=] { return function(ones({2}), ones({2}, float64)); }, "cast"}}};
  if (takes_integers) {
    row.samples.push_back({integers({70}, -9, 10, int32), integers({70}, 1, 5, int32)});
    row.samples.push_back({integers({3, 4}, -9, 10), integers({4}, -5, 0)});
    row.samples.push_back({integers({9}, 0, 256, uint8), integers({}, 1, 256, uint8)});
    row.refusals.push_back({[=] { return function(ones({2}, int32), 0.5); }, "0.5"});
  } else {
    row.refusals.push_back({[=] { return function(ones({2}, int32), ones({2}, int32)); }, "int32[2]"});
  }
  return row;
}

Tensor flat(const std::vector<Tensor>& results) {
  std::vector<Tensor> parts;
  parts.reserve(results.size());
  for (const Tensor& result : results) parts.push_back(cast(reshape(result, {result.size()}), results[0].dtype()));
  return concatenate(parts);
}

Tensor draw(const Argument& argument, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  std::int64_t size = 1;
  for (const std::int64_t length : argument.shape) size *= length;
  std::vector<double> values(static_cast<std::size_t>(size));
  const auto [low, high] = argument.domain;
  for (double& value : values) {
    value = low + (high - low) * std::ldexp(static_cast<double>(bits() >> 11U), -53);
    value = is_floating(argument.dtype) ? static_cast<float>(value) : std::floor(value);
  }
  return tensor(values, argument.shape, argument.dtype);
}

std::uint64_t seed_of(const std::string& text) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
  return hash;
}

std::vector<Tensor> inputs_of(const Row& row, std::size_t sample) {
  std::vector<Tensor> inputs;
  for (const Argument& argument : row.samples[sample]) {
    inputs.push_back(draw(argument, seed_of(row.name) + 16 * sample + inputs.size()));
  }
  return inputs;
}

Tensor cotangent_of(const Row& row, const Shape& shape) { return draw({shape}, ~seed_of(row.name)); }

}  // namespace tapegrad::testing
