// Running what was exported: a C file compiled strictly and called as CasADi would, and an ONNX file loaded back.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "catch.hpp"

namespace tapegrad::testing {

class CompiledC {
 public:
  explicit CompiledC(const std::filesystem::path& source, const std::string& optimization = "-O2") {
    const std::string library = source.string() + ".so";
    const std::string command = "cc -std=c99 -pedantic -Wall -Wextra -Werror -shared -fPIC -Wl,--no-undefined " +
                                optimization + " '" + source.string() + "' -o '" + library + "' -lm";
    REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor, cert-env33-c)
    library_.reset(dlopen(library.c_str(), RTLD_NOW));
    REQUIRE(library_);
  }

  template <class Signature>
  Signature* symbol(const std::string& name) const {
    void* const found = dlsym(library_.get(), name.c_str());
    INFO(name);
    REQUIRE(found);
    return reinterpret_cast<Signature*>(found);
  }

  /// Each result as a float64 matrix, or none if the function fails. Missing and undefined arguments are null.
  std::vector<Tensor> call(const std::string& name, const std::vector<Tensor>& inputs) const {
    long long argument_count = 0, result_count = 0, integers = 0, doubles = 0;
    symbol<int(long long*, long long*, long long*, long long*)>(name + "_work")(&argument_count, &result_count,
                                                                                &integers, &doubles);
    std::vector<std::vector<double>> given, found;
    std::vector<const double*> arguments(static_cast<std::size_t>(argument_count));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].defined()) arguments.at(i) = given.emplace_back(inputs[i].to_vector<double>()).data();
    }
    std::vector<double*> results;
    std::vector<Shape> shapes;
    for (long long i = 0; i < result_count; ++i) {
      const long long* const pattern = symbol<const long long*(long long)>(name + "_sparsity_out")(i);
      shapes.emplace_back(pattern[1], pattern[0]);
      results.push_back(found.emplace_back(pattern[0] * pattern[1]).data());
    }
    // What a function reads before it writes would show as NaN.
    std::vector<double> work(static_cast<std::size_t>(doubles), NAN);
    if (symbol<int(const double**, double**, long long*, double*, int)>(name)(arguments.data(), results.data(), nullptr,
                                                                              work.data(), 0) != 0)
      return {};
    std::vector<Tensor> matrices;
    matrices.reserve(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) matrices.push_back(transpose(tensor(found[i], shapes[i])));
    return matrices;
  }

  /// The same, in the shapes and dtypes of `like`.
  std::vector<Tensor> call_like(const std::string& name, const std::vector<Tensor>& inputs,
                                const std::vector<Tensor>& like) const {
    std::vector<Tensor> results = call(name, inputs);
    REQUIRE(results.size() == like.size());
    for (std::size_t i = 0; i < like.size(); ++i)
      results[i] = cast(reshape(results[i], like[i].shape()), like[i].dtype());
    return results;
  }

 private:
  std::unique_ptr<void, int (*)(void*)> library_{nullptr, dlclose};
};

}  // namespace tapegrad::testing
