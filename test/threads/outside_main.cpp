// Uses the library before main, after it, and while a thread ends. Each late use comes from an object that is older
// than the library's own statics and thread-locals, and so is destroyed after them.
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include <tapegrad/tapegrad.h>
#include <tapegrad/tapegrad.hpp>

#include "io/temporary_file.hpp"

using namespace tapegrad;

namespace {

constexpr const char* saved_model = TAPEGRAD_TEST_FOLDER "/reference/models/custom_gradient/";
constexpr const char* onnx_model = TAPEGRAD_TEST_FOLDER "/reference/onnx/lstm/";

bool is_close(const Tensor& actual, const Operand& expected) {
  return max(abs(actual - expected)).item<double>() < 1e-4;
}

bool differentiates() {
  const Tensor x = tensor({1.0, 2.0});
  return is_close(hvp([](const Tensor& at) { return at * at * at; }, x, x), 6 * x * x);
}

bool runs_large_ops() {
  const ThreadScope threads(2);
  return is_close(sum(ones({70'000})), 70'000);
}

bool overrides_and_recomputes() {
  const GradientOverride flat("square", [](const OpCall&, const Tensor& cotangent) { return std::vector{cotangent}; });
  return is_close(grad(recompute_grad([](const Tensor& x) { return square(x); }))(tensor(3.0)), 1);
}

bool draws() {
  random::seed(5);
  return is_close(random::uniform({4}), random::uniform({4}, {.generator = random::Generator(5)}));
}

// By Nadam's formulas, the first step is the rate times 1 + (1 - b) m2 / (1 - m1 m2), with m = b (1 - 0.96^t / 2).
bool trains() {
  const Variable w(tensor(0.0));
  optim::Nadam(1.0).minimize([&] { return 2 * w; }, {w});
  return is_close(w, -(1 + 0.1 * 0.48528 / (1 - 0.468 * 0.48528)));
}

bool reads_tables() {
  const testing::TemporaryFile file("1,00000000000000000000005;2,5\n");
  return is_close(io::read_csv(file.path(), {.delimiter = ';', .decimal_mark = ','}), tensor({{1.0F, 2.5F}}));
}

Tensor stored(const std::string& folder, const std::string& name) { return io::read_npy(folder + name + ".npy"); }

bool matches_stored(const Model& model, const std::string& folder) {
  std::map<std::string, Tensor> inputs;
  for (const TensorSpec& spec : model.inputs()) inputs[spec.name] = stored(folder, "input." + spec.name);
  return is_close(model.run(inputs).at("y"), stored(folder, "output.y"));
}

Model load_onnx() { return load_model(std::string(onnx_model) + "model.onnx"); }
bool loads_onnx() { return matches_stored(load_onnx(), onnx_model); }
bool loads_saved_models() { return matches_stored(load_model(std::string(saved_model) + "model"), saved_model); }

bool reports_through_c() {
  return tapegrad_value_f32(nullptr, nullptr, 0, nullptr, 0) == TAPEGRAD_ERROR_NULL && *tapegrad_last_error() != '\0';
}

bool warns() {
  std::FILE* const kept = std::tmpfile();
  const int standard_error = dup(STDERR_FILENO);
  dup2(fileno(kept), STDERR_FILENO);
  const Variable used(tensor(1.0)), unused(tensor(1.0));
  optim::SGD().minimize([&] { return 2 * used; }, {used, unused});
  dup2(standard_error, STDERR_FILENO);
  close(standard_error);
  std::array<char, 200> text{};
  const bool rewound = std::fseek(kept, 0, SEEK_SET) == 0;
  const bool warned =
      rewound && std::fgets(text.data(), text.size(), kept) && std::string_view(text.data()).starts_with("tapegrad: ");
  std::fclose(kept);
  return warned;
}

void require(bool holds, const char* what, const char* when) {
  if (holds) return;
  std::fprintf(stderr, "%s failed %s.\n", what, when);
  std::_Exit(EXIT_FAILURE);
}

void use_everything(const char* when) {
  require(differentiates(), "Differentiating", when);
  require(runs_large_ops(), "A large op", when);
  require(overrides_and_recomputes(), "Overriding a gradient", when);
  require(draws(), "Drawing", when);
  require(trains(), "Training", when);
  require(reads_tables(), "Reading a table", when);
  require(loads_onnx(), "An ONNX model", when);
  require(loads_saved_models(), "A SavedModel", when);
  require(reports_through_c(), "The C interface", when);
  require(warns(), "Logging", when);
}

/// Holds what it is given to its end, and uses the library then.
class Survivor {
 public:
  explicit Survivor(const char* when) : when_(when) {}
  Survivor(const Survivor&) = delete;
  Survivor& operator=(const Survivor&) = delete;
  ~Survivor() {
    use_everything(when_);
    for (const Tensor& x : tensors_) require(is_close(x, 2), "A kept tensor", when_);
    require(variable_ && is_close(*variable_, 2), "A kept variable", when_);
    require(model_ && matches_stored(*model_, onnx_model), "A kept model", when_);
  }

  void fill() {
    tensors_ = {full({1}, 2), full({1000}, 2), flip(full({20'000}, 2))};
    variable_.emplace(tensors_[1]);
    model_ = load_onnx();
  }

 private:
  const char* when_;
  std::vector<Tensor> tensors_;
  std::optional<Variable> variable_;
  std::optional<Model> model_;
};

Survivor of_the_program("after main");

[[maybe_unused]] const bool used_early = [] {
  unsetenv("TAPEGRAD_LOG");
  use_everything("before main");
  return true;
}();

}  // namespace

int main() {
  of_the_program.fill();
  std::thread([] {
    thread_local Survivor of_the_thread("at the end of a thread");
    of_the_thread.fill();
    use_everything("on a thread");
  }).join();

  // A thread that the program leaves running goes on while the statics are destroyed.
  std::thread([] {
    while (true) {
      require(differentiates() && overrides_and_recomputes() && trains(), "Computing", "on a detached thread");
      usleep(1000);
    }
  }).detach();
}
