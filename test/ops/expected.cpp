#include "ops/expected.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "core/fail.hpp"

namespace tapegrad::testing {
namespace {

using detail::message;
using Values = std::vector<double>;

struct Stored {
  std::string type;
  Values digest;
};

std::map<std::string, Stored> read_family(const std::string& family) {
  std::map<std::string, Stored> entries;
  std::ifstream file(std::string(TAPEGRAD_EXPECTED_FOLDER) + "/" + family + ".txt");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    const std::size_t last = line.rfind('|');
    const std::size_t before = line.rfind('|', last - 1);
    Stored& entry = entries[line.substr(0, before)];
    entry.type = line.substr(before + 1, last - before - 1);
    std::istringstream numbers(line.substr(last + 1));
    for (std::string number; numbers >> number;) entry.digest.push_back(std::strtod(number.c_str(), nullptr));
  }
  return entries;
}

Values digest(const Values& values) {
  Values numbers{0};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) numbers[0] += values[i] * std::cos(static_cast<double>(i));
  }
  const std::size_t shown = std::min<std::size_t>(6, values.size());
  for (std::size_t i = 0; i < shown; ++i) {
    numbers.push_back(values[i * (values.size() - 1) / std::max<std::size_t>(shown - 1, 1)]);
  }
  return numbers;
}

double scale_of(const Values& values) {
  double scale = 1;
  for (const double value : values) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  return scale;
}

std::string compare(const Values& actual, const Values& expected, double allowed) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool same = actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    if (!same && !(std::abs(actual[i] - expected[i]) <= allowed)) {
      return message("number ", i, " is ", actual[i], ", not ", expected[i]);
    }
  }
  return {};
}

}  // namespace

std::string difference_from_stored(const std::string& family, const std::string& key, const Tensor& actual,
                                   DType precision, double tolerance) {
  static std::map<std::string, std::map<std::string, Stored>> files;
  if (!files.contains(family)) files[family] = read_family(family);
  const auto found = files[family].find(key);
  if (found == files[family].end()) return "nothing is stored for " + key + ". Run test/ops/store_expected.py.";

  std::string type = found->second.type;
  if (type.starts_with("float64")) type.replace(0, 7, to_string(precision));
  if (message(actual) != type) return message("it is ", actual, ", not ", type);
  const Values& expected = found->second.digest;
  // Errors in the weighted sum add up as a random walk does.
  const double spread = std::sqrt(std::max(1.0, static_cast<double>(actual.size()) / 16));
  return compare(digest(actual.to_vector<double>()), expected, tolerance * spread * scale_of(expected));
}

std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (message(actual) != message(expected)) return message("it is ", actual, ", not ", expected);
  const Values wanted = expected.to_vector<double>();
  return compare(actual.to_vector<double>(), wanted, tolerance * scale_of(wanted));
}

}  // namespace tapegrad::testing
