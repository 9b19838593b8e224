// What the stored examples of TensorFlow's mathematical ops cannot show: refusals, and higher derivatives.
#include <cmath>
#include <filesystem>
#include <map>

#include <tapegrad/import/model.hpp>

#include "catch.hpp"

namespace tapegrad::testing {
namespace {

Model example(const std::string& family, const std::string& name) {
  return load_model(std::filesystem::path(TAPEGRAD_TEST_FOLDER) / "import" / "stored" / family).signature(name);
}

Tensor output(const Model& model, const std::vector<Tensor>& inputs, const std::string& name = "y0") {
  std::map<std::string, Tensor> named;
  for (const Tensor& input : inputs) named.emplace('x' + std::to_string(named.size()), input);
  return model.run(named).at(name);
}

TEST_CASE("segment ids that fall or pass the count are refused") {
  const Model sorted = example("segment", "sorted");
  check_error([&] { return output(sorted, {ones({5, 2}), tensor({0, 2, 1, 2, 2})}); }, {"must not fall"});
  check_error([&] { return output(sorted, {ones({5, 2}), tensor({-1, 0, 1, 2, 2})}); }, {"out of range"});
  const Model unsorted = example("segment", "unsorted");
  check_error([&] { return output(unsorted, {ones({1, 2, 2}), tensor({{3, -1}}, int64)}); }, {"out of range"});
  CHECK_THROWS_AS(output(unsorted, {ones({1, 3, 2}), tensor({{0, -1}}, int64)}), Error);
  check_error(
      [&] { return output(example("segment", "sparse"), {ones({3, 2}), tensor({0, -1, 0, 0, 0}), zeros({5}, int32)}); },
      {"must not be negative"});
}

TEST_CASE("values that belong in no bin are refused") {
  check_error([&] { return output(example("segment", "bincount"), {full({2, 3}, -1, int32), ones({2, 3})}); },
              {"must not be negative"});
  check_error([&] { return output(example("segment", "histogram"), {full({6}, NAN), zeros({2, 4}, int32)}); }, {"NaN"});
}

TEST_CASE("a loaded integer division by zero is an error") {
  CHECK_THROWS_AS(output(example("arithmetic", "integer_division"), {ones({7}, int32), zeros({7}, int32)}), Error);
}

TEST_CASE("rejection sampling ends for parameters that make no distribution") {
  const Tensor parameters = tensor({double{NAN}, -1.0, 0.0, HUGE_VAL});
  CHECK(all(isnan(output(example("random", "gamma"), {parameters, tensor({1, 2})}))).item<bool>());
  const Tensor counts = output(example("random", "poisson"), {cast(parameters, float32), tensor({1, 2})});
  CHECK(all(slice(counts, all(), range(0, 3)) == 0).item<bool>());
}

TEST_CASE("loaded Bessel functions satisfy their differential equation") {
  const Tensor x = tensor({-9.0, -3.0, 0.0, 0.2, 1.4, 1.6, 6.5, 29.0});
  const Model model = example("special", "bessel_j");
  for (const int order : {0, 1}) {
    GradientTape outer;
    outer.watch(x);
    GradientTape inner;
    inner.watch(x);
    const Tensor y = output(model, {x}, 'y' + std::to_string(order));
    const Tensor slope = inner.gradient(sum(y), x);
    const Tensor curvature = outer.gradient(sum(slope), x);
    CHECK(max(abs(x * x * curvature + x * slope + (x * x - order * order) * y)).item<double>() < 1e-12);
  }
}

TEST_CASE("loaded special functions have second derivatives in both modes") {
  const auto check = [](const std::string& name, const Tensor& x, int outputs) {
    INFO(name);
    const Model model = example("special", name);
    for (int index = 0; index < outputs; ++index) {
      check_gradients([&](const Tensor& at) { return output(model, {at}, 'y' + std::to_string(index)); }, {x});
    }
  };
  check("erfinv", linspace(-0.8, 0.9, 6, float64), 1);
  check("ndtri", linspace(-4, -0.3, 6, float64), 1);
  check("bessel_i", linspace(-3, 4.5, 8, float64), 4);
  check("bessel_k", linspace(0.4, 5, 7, float64), 4);
  check("bessel_y", linspace(0.4, 5, 7, float64), 2);
  check("integrals", linspace(-3, 4, 8, float64), 3);
  check("positive_integrals", linspace(0.4, 5, 7, float64), 2);
}

}  // namespace
}  // namespace tapegrad::testing
