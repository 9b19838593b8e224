#include "nn/keras_case.hpp"

#include <map>

namespace tapegrad::testing {
namespace {

using Named = std::map<std::string, Tensor>;

// The tensors whose names start with `folder`, by the rest of their names.
Named under(const Named& tensors, const std::string& folder) {
  Named found;
  for (const auto& [name, value] : tensors) {
    if (name.starts_with(folder + "/")) found.emplace(name.substr(folder.size() + 1), value);
  }
  return found;
}

Tensors list_in(DType dtype, const Named& numbered) {
  Tensors list;
  for (std::size_t index = 0; index < numbered.size(); ++index) {
    const Tensor& x = numbered.at(std::to_string(index));
    list.push_back(is_floating(x.dtype()) ? cast(x, dtype) : x);
  }
  return list;
}

const Named& stored(const std::string& family) {
  static std::map<std::string, Named> files;
  Named& file = files[family];
  if (file.empty()) file = io::read_safetensors(TAPEGRAD_TEST_FOLDER "/nn/expected/" + family + ".safetensors");
  return file;
}

Named results_of(const Subject& subject, const Named& given, DType dtype, nn::Mode mode) {
  const Named weights = under(given, "weight");
  REQUIRE(subject.variables.size() == weights.size());
  for (const auto& [path, variable] : subject.variables) {
    INFO(path);
    REQUIRE(weights.contains(path));
    variable.assign(cast(weights.at(path), dtype));
  }

  const Tensors inputs = list_in(dtype, under(given, "input")), cotangents = list_in(dtype, under(given, "cotangent"));
  GradientTape tape({.persistent = true});
  for (const Tensor& x : inputs) {
    if (is_floating(x.dtype())) tape.watch(x);
  }
  const Tensors outputs = subject.outputs(inputs, mode);
  REQUIRE(outputs.size() == cotangents.size());

  Named results;
  Tensor total = zeros({}, dtype);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    REQUIRE(outputs[index].shape() == cotangents[index].shape());
    results["output/" + std::to_string(index)] = outputs[index];
    total = total + sum(outputs[index] * cotangents[index]);
  }
  const GradientOptions or_zeros{.unconnected = Unconnected::zero};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!is_floating(inputs[index].dtype())) continue;
    results["gradient/input/" + std::to_string(index)] = tape.gradient(total, inputs[index], or_zeros);
  }
  for (const auto& [path, variable] : subject.variables) {
    if (variable.trainable()) {
      results["gradient/" + path] = tape.gradient(total, variable, or_zeros);
    } else {
      results["after/" + path] = variable;
    }
  }
  return results;
}

}  // namespace

void check_like_keras(const std::string& family, const std::string& name, const std::function<Subject(DType)>& make,
                      double tolerance) {
  INFO(family << ": " << name);
  const Named given = under(stored(family), name);
  REQUIRE(!given.empty());
  for (const DType dtype : {float32, float64}) {
    for (const nn::Mode mode : {nn::inference, nn::training}) {
      INFO(dtype << (mode == nn::training ? " in training" : " in inference"));
      Named expected = mode == nn::training ? under(given, "training") : Named();
      expected.merge(under(given, "inference"));
      const Named results = results_of(make(dtype), given, dtype, mode);
      CHECK(results.size() == expected.size());
      for (const auto& [key, wanted] : expected) {
        INFO(key);
        REQUIRE(results.contains(key));
        const Tensor& result = results.at(key);
        CHECK(result.dtype() == dtype);
        CHECK(result.shape() == wanted.shape());
        check_values(result, wanted.to_vector<double>(), dtype == float32 ? 2e-5 : tolerance);
      }
    }
  }
}

}  // namespace tapegrad::testing
