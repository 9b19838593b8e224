// Every row of the op table, exported with its derivatives and run on other inputs. ops/table.cpp checks what they are
// compared with against PyTorch. TAPEGRAD_EXPORTS names a folder to keep the ONNX files in, for peers.py.
#include <fstream>
#include <regex>

#include "export/exported.hpp"
#include "io/temporary_folder.hpp"
#include "manual.hpp"
#include "ops/batches.hpp"
#include "ops/expected.hpp"

namespace tapegrad::testing {
namespace {

namespace fs = std::filesystem;

struct Trial {
  std::string name;
  ListFunction function;
  Tensors examples, others;
  double tolerance;
};

// The value, and the gradients and the tangent from seeds that depend on the inputs.
Tensors with_derivatives(const Function& f, In inputs) {
  Tensors results{f(inputs)}, tangents;
  const std::vector<std::size_t> places = floating_places(inputs);
  if (places.empty() || !floating(results[0])) return results;
  for (const Tensor& gradient : reverse_mode(f, inputs, cos(results[0]))) {
    if (gradient.defined()) results.push_back(gradient);
  }
  for (const std::size_t place : places) tangents.push_back(cos(inputs[place]));
  results.push_back(forward_mode(f, inputs, places, tangents));
  return results;
}

Trial trial_of(const Case& c, std::size_t sample, DType precision) {
  const std::string name =
      "row_" + std::regex_replace(c.key, std::regex("\\W"), "_") + "_" + std::to_string(seed_of(c.key) % 1000);
  Trial trial{name + "_" + std::string(to_string(precision)),
              [call = c.row.call](In x) { return with_derivatives(call, x); },
              c.inputs,
              {},
              1e-10};
  for (const Argument& argument : c.row.samples[sample])
    trial.others.push_back(draw(argument, seed_of(c.key) + trial.others.size()));
  for (Tensors* inputs : {&trial.examples, &trial.others}) {
    for (Tensor& x : *inputs) x = x.dtype() == float64 ? cast(x, precision) : x;
  }
  if (precision == float32 || c.row.call(trial.examples).dtype() == float32) trial.tolerance = 1e-4;
  return trial;
}

// Notes the ops that a refusal names, and then tries the value alone.
bool exports(const Case& c, Trial& trial, const fs::path& path, std::set<std::string>& refused) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      export_model(path, trial.function, trial.examples, {.batched = false});
      return true;
    } catch (const UnsupportedError& error) {
      std::cmatch found;
      REQUIRE(std::regex_search(error.what(), found, std::regex("cannot write (.*) as ")));
      std::istringstream list(std::regex_replace(found[1].str(), std::regex(","), ""));
      for (std::string op; list >> op;) refused.insert(op);
    } catch (const ValueError& error) {
      const bool drops = c.row.name.find("dropout") != std::string::npos;
      if (!drops && !has_varying_shape(c)) throw;
      CHECK(std::regex_search(error.what(), std::regex(drops ? "draws random numbers" : "reads the elements")));
      return false;
    }
    trial.function = [call = c.row.call](In x) { return Tensors{call(x)}; };
  }
  return false;
}

void check_same(In actual, In expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO("result " << i);
    CHECK(difference(actual[i], expected[i], tolerance) == "");
  }
}

void keep(const fs::path& path, const Trial& trial, In expected) {
  const char* const folder = std::getenv("TAPEGRAD_EXPORTS");
  if (!folder) return;
  fs::copy_file(path, fs::path(folder) / (trial.name + ".onnx"), fs::copy_options::overwrite_existing);
  const auto save = [&](const std::string& side, In arrays) {
    for (std::size_t i = 0; i < arrays.size(); ++i)
      io::write_npy(fs::path(folder) / (trial.name + side + std::to_string(i) + ".npy"), arrays[i]);
  };
  save(".input", trial.others);
  save(".output", expected);
}

void check_listed(const std::set<std::string>& refused, std::initializer_list<std::string> openings) {
  std::set<std::string> listed;
  for (const std::string& opening : openings) listed.merge(names_in_manual("export.md", opening));
  if (!std::getenv("TAPEGRAD_ROWS")) CHECK(refused == listed);
}

bool is_plain(const Case& c) {
  return is_small(c) && std::ranges::none_of(c.inputs, [](const Tensor& x) { return is_complex(x.dtype()); }) &&
         !is_complex(c.row.call(c.inputs).dtype());
}

TEST_CASE("each op is written as ONNX, or refused by a name that the manual lists") {
  const TemporaryFolder folder;
  const fs::path path = folder / "row.onnx";
  std::set<std::string> refused;
  for_each_sample([&](const Case& c) {
    for (const DType precision : {float64, float32}) {
      if (!is_plain(c)) continue;
      Trial trial = trial_of(c, std::stoul(c.key.substr(c.key.rfind('|') + 1)), precision);
      if (!exports(c, trial, path, refused)) continue;
      const Tensors expected = trial.function(trial.others);
      check_same(load_model(path).call(trial.others), expected, trial.tolerance);
      keep(path, trial, expected);
    }
  });
  check_listed(refused, {"Neither format has", "ONNX also lacks"});
}

TEST_CASE("each op is written as C, or refused by a name that the manual lists") {
  const TemporaryFolder folder;
  const bool tries_all = std::getenv("TAPEGRAD_LONG_TESTS") != nullptr;
  std::set<std::string> refused;
  std::vector<Trial> trials;
  std::ofstream all(folder / "all.c");
  for_each_row([&](const std::string& family, const Row& row) {
    for (std::size_t sample = row.samples.size(); sample-- > 0;) {
      const Case c{family, row, row.name + "|" + std::to_string(sample), inputs_of(row, sample)};
      const bool is_empty = std::ranges::count(c.inputs, 0, &Tensor::size) > 0;
      if (!is_plain(c) || (is_empty && !tries_all)) continue;
      Trial trial = trial_of(c, sample, trials.size() % 2 == 0 ? float64 : float32);
      if (exports(c, trial, folder / (trial.name + ".c").c_str(), refused)) {
        all << "#include \"" << trial.name << ".c\"\n";
        trials.push_back(std::move(trial));
      }
      if (!tries_all) break;
    }
  });
  all.close();
  const CompiledC compiled(folder / "all.c", "-O0");
  for (const Trial& trial : trials) {
    INFO(trial.name);
    const Tensors expected = trial.function(trial.others);
    check_same(compiled.call_like(trial.name, trial.others, expected), expected, trial.tolerance);
  }
  check_listed(refused, {"Neither format has"});
}

}  // namespace
}  // namespace tapegrad::testing
