// Every check that a row of the op table gets. TAPEGRAD_ROWS=text keeps the rows whose "family/name" contains the text.
#include <cstdlib>
#include <set>

#include "core/block.hpp"
#include "dispatch/observer.hpp"
#include "fusing.hpp"
#include "ops/cases.hpp"
#include "ops/expected.hpp"
#include "traps.hpp"

namespace tapegrad::testing {
namespace {

bool differentiable(const Case& c) { return !floating_places(c.inputs).empty() && floating(c.row.call(c.inputs)); }

Tensor random_like(const Tensor& x, std::uint64_t seed) { return cast(draw({x.shape()}, seed), x.dtype()); }
Tensor dot(const Tensor& a, const Tensor& b) { return sum(cast(a, float64) * cast(b, float64)); }

// A central difference of fourth order along one input.
Tensor differences(const Function& f, In inputs, std::size_t place, const Tensor& direction) {
  constexpr double step = 1e-6;
  const auto at = [&](double distance) {
    Tensors moved = inputs;
    moved[place] = inputs[place] + direction * distance;
    return f(moved);
  };
  return (8 * (at(step) - at(-step)) - (at(2 * step) - at(-2 * step))) / (12 * step);
}

// Checks each mode against differences, and then does the same for the derivative itself, down to `order` 1.
void check_derivatives(const Function& f, In inputs, std::uint64_t order) {
  const Tensor cotangent = random_like(f(inputs), order);
  const Tensors gradients = reverse_mode(f, inputs, cotangent);
  for (const std::size_t place : floating_places(inputs)) {
    INFO("by input " << place << ", with " << order - 1 << " more orders to check");
    const Tensor direction = random_like(inputs[place], 100 * order + place);
    const Tensor slope = differences(f, inputs, place, direction);
    CHECK(difference(dot(gradients[place], direction), dot(slope, cotangent), 1e-6) == "");
    CHECK(difference(forward_mode(f, inputs, {place}, {direction}), slope, 1e-6) == "");
  }
  if (order == 1) return;

  // The cotangent is an input too, so that rules are checked as functions of it.
  Tensors extended = inputs;
  extended.push_back(cotangent);
  check_derivatives(
      [&](In x) {
        Tensors found = reverse_mode(f, {x.begin(), x.end() - 1}, x.back());
        std::erase_if(found, [](const Tensor& gradient) { return !gradient.defined(); });
        return flat(found);
      },
      extended, order - 1);
}

void check_same_results(const Case& c, In inputs, In reference) {
  const Tensor y = c.row.call(reference);
  CHECK(difference(c.row.call(inputs), y, 1e-12) == "");
  if (!differentiable(c)) return;
  const Tensor cotangent = cotangent_of(c.row, y.shape());
  const Tensors expected = reverse_mode(c.row.call, reference, cotangent);
  const Tensors actual = reverse_mode(c.row.call, inputs, other_layouts(cotangent)[0]);
  for (const std::size_t i : floating_places(inputs)) CHECK(difference(actual[i], expected[i], 1e-11) == "");
}

struct OpsSeen : detail::Observer {
  void begin(const detail::Invocation& invocation) override { names.emplace(invocation.op); }
  void end(const detail::Invocation& /*invocation*/, std::span<const Tensor> /*results*/) noexcept override {}

  std::set<std::string> names;
};

// Follows each rule's incoming derivatives through the ops that it runs, and lists the rules that give a result which
// no such op made.
struct HiddenWork : detail::Observer {
  void begin(const detail::Invocation& invocation) override {
    if (invocation.definition) return;
    for (const Tensor* given : invocation.inputs) {
      if (given->defined()) followed.insert(detail::id_of(*given));
    }
  }
  void end(const detail::Invocation& /*invocation*/, std::span<const Tensor> /*results*/) noexcept override {}

  void inspect(const detail::Invocation& invocation, std::span<const Tensor> results) override {
    const auto is_followed = [this](const Tensor* x) { return followed.contains(detail::id_of(*x)); };
    for (const Tensor& result : results) {
      if (!result.defined()) continue;
      if (invocation.definition) {
        if (std::ranges::any_of(invocation.inputs, is_followed)) followed.insert(detail::id_of(result));
      } else if (!is_followed(&result) && any(result != 0).item<bool>()) {
        rules.emplace(invocation.op);
      }
    }
  }

  std::set<std::uint64_t> followed;
  std::set<std::string> rules;
};

// A kind of deferred tensor that no op knows, and that does nothing but write itself out.
class Wrapped final : public detail::Deferred {
 public:
  explicit Wrapped(const Tensor& x) : dense_(reshape(flat({x}), x.shape())) {}

  const Tensor& dense() const override { return dense_; }
  bool is_written_out() const override { return false; }

 private:
  Tensor dense_;
};

TEST_CASE("values and gradients are PyTorch's, in both precisions") {
  for_each_sample([](const Case& c) {
    for (const DType precision : {float64, float32}) {
      if (precision == float32 && floating_places(c.inputs).empty()) continue;
      INFO("in " << precision);
      Tensors inputs = c.inputs;
      for (Tensor& x : inputs) x = floating(x) ? cast(x, precision) : x;
      const Tensor y = c.row.call(inputs);
      const double tolerance = precision == float64 && y.dtype() != float32 ? 1e-10 : 2e-5;
      CHECK(difference_from_stored(c.family, c.key + "|value", y, precision, tolerance) == "");
      if (!differentiable(c)) continue;
      const Tensors gradients = reverse_mode(c.row.call, inputs, cotangent_of(c.row, y.shape()));
      for (const std::size_t i : floating_places(inputs)) {
        INFO("the gradient by input " << i);
        CHECK(difference_from_stored(c.family, c.key + "|" + std::to_string(i), gradients[i], precision, tolerance) ==
              "");
      }
    }
  });
}

TEST_CASE("derivatives to the third order match differences") {
  for_each_sample([](const Case& c) {
    if (c.row.matches_differences && differentiable(c)) check_derivatives(c.row.call, c.inputs, 3);
  });
}

TEST_CASE("a gradient is the same whichever other inputs are tracked, and whether or not its rule is fused") {
  for_each_sample([](const Case& c) {
    if (!differentiable(c)) return;
    const Tensor cotangent = cotangent_of(c.row, c.row.call(c.inputs).shape());
    const Tensors expected = reverse_mode(c.row.call, c.inputs, cotangent);
    const std::vector<std::size_t> places = floating_places(c.inputs);
    for (unsigned subset = 1; subset < 1U << places.size(); ++subset) {
      std::vector<std::size_t> tracked;
      for (std::size_t i = 0; i < places.size(); ++i) {
        if ((subset >> i & 1U) != 0) tracked.push_back(places[i]);
      }
      const Tensors fused = reverse_mode(c.row.call, c.inputs, cotangent, tracked);
      const GradientTape listener;
      const Tensors composite = reverse_mode(c.row.call, c.inputs, cotangent, tracked);
      for (const std::size_t i : tracked) {
        CHECK(difference(fused[i], expected[i], 1e-12) == "");
        CHECK(difference(composite[i], expected[i], 1e-11) == "");
      }
    }
  });
}

TEST_CASE("forward mode is the transpose of reverse mode, in both precisions and nested either way") {
  for_each_sample([](const Case& c) {
    if (!differentiable(c)) return;
    const std::vector<std::size_t> places = floating_places(c.inputs);
    for (const DType precision : {float64, float32}) {
      INFO("in " << precision);
      Tensors inputs = c.inputs, tangents;
      for (const std::size_t i : places) {
        inputs[i] = cast(inputs[i], precision);
        tangents.push_back(random_like(inputs[i], i));
      }
      const Tensor y = c.row.call(inputs);
      const Tensor cotangent = cotangent_of(c.row, y.shape());
      const auto by_reverse = [&](In x) {
        const Tensors gradients = reverse_mode(c.row.call, x, cotangent);
        Tensor total = tensor(0.0);
        for (std::size_t i = 0; i < places.size(); ++i) total += dot(gradients[places[i]], tangents[i]);
        return total;
      };
      const auto by_forward = [&](In x) { return dot(forward_mode(c.row.call, x, places, tangents), cotangent); };
      CHECK(difference(by_forward(inputs), by_reverse(inputs), y.dtype() == float64 ? 1e-10 : 1e-3) == "");
      if (precision != float64 || y.dtype() != float64) continue;

      const Tensor curvature = forward_mode(by_reverse, inputs, places, tangents);
      CHECK(difference(forward_mode(by_forward, inputs, places, tangents), curvature, 1e-9) == "");
      const Tensors expected = reverse_mode(by_reverse, inputs, tensor(1.0));
      const Tensors actual = reverse_mode(by_forward, inputs, tensor(1.0));
      for (const std::size_t i : places) CHECK(difference(actual[i], expected[i], 1e-9) == "");
    }
  });
}

TEST_CASE("fusion changes no bit of a value, or of a derivative of the first or second order") {
  for_each_sample([](const Case& c) {
    for (const DType precision : {float64, float32}) {
      INFO("in " << precision);
      CHECK(effect_of_fusion([&] {
              // The inputs are themselves deferred.
              Tensors inputs = c.inputs, tangents;
              for (Tensor& x : inputs) x = floating(x) ? -cast(-x, precision) : x;
              const Tensor y = c.row.call(inputs);
              const std::vector<std::size_t> places = floating_places(inputs);
              if (places.empty() || !floating(y)) return Tensors{y};
              for (const std::size_t i : places) tangents.push_back(random_like(inputs[i], i));
              const Tensor cotangent = cotangent_of(c.row, y.shape());
              const auto slope = [&](In x) {
                return dot(reverse_mode(c.row.call, x, cotangent)[places[0]], tangents[0]);
              };
              Tensors results = reverse_mode(slope, inputs, tensor(1.0));
              results.insert(results.end(), {y, slope(inputs), forward_mode(c.row.call, inputs, places, tangents)});
              return results;
            }) == "");
    }
  });
}

TEST_CASE("one tensor passed twice gets the sum of both gradients") {
  for_each_sample([](const Case& c) {
    if (c.inputs.size() < 2 || !floating(c.inputs[0]) || !floating(c.inputs[1]) || !differentiable(c)) return;
    if (c.inputs[0].shape() != c.inputs[1].shape()) return;
    // The second argument's domain is the narrower, where they differ.
    Tensors twice = c.inputs;
    twice[0] = twice[1];
    Tensors apart = twice;
    apart[0] = identity(twice[1]);
    const Tensor cotangent = cotangent_of(c.row, c.row.call(twice).shape());
    const Tensors each = reverse_mode(c.row.call, apart, cotangent);
    CHECK(difference(reverse_mode(c.row.call, twice, cotangent)[0], each[0] + each[1], 1e-11) == "");
  });
}

TEST_CASE("strided and broadcast inputs give what contiguous ones give") {
  for_each_sample([](const Case& c) {
    for (std::size_t layout = 0; layout < 3; ++layout) {
      INFO("layout " << layout);
      Tensors strided;
      for (const Tensor& x : c.inputs) strided.push_back(other_layouts(x)[(layout + strided.size()) % 3]);
      check_same_results(c, strided, c.inputs);
    }
    for (const std::size_t place : floating_places(c.inputs)) {
      const Tensor& x = c.inputs[place];
      if (x.rank() == 0 || x.size() == 0 || !c.row.takes_repeated_rows) continue;
      INFO("with input " << place << " broadcast along its first axis");
      Tensors broadcast = c.inputs;
      broadcast[place] = broadcast_to(slice(x, 0), x.shape());
      Tensors written_out = c.inputs;
      written_out[place] = broadcast[place] * 1;
      check_same_results(c, broadcast, written_out);
    }
  });
}

TEST_CASE("deferred inputs of any kind give what ordinary ones give") {
  for_each_sample([](const Case& c) {
    Tensors deferred;
    for (const Tensor& x : c.inputs) {
      deferred.push_back(detail::defer(std::make_shared<Wrapped>(x), x.shape(), x.dtype(), x.device()));
    }
    check_same_results(c, deferred, c.inputs);
  });
}

TEST_CASE("the default dtype changes no bit of a value or a gradient") {
  for_each_sample([](const Case& c) {
    Tensors narrow = c.inputs;
    for (const std::size_t i : floating_places(narrow)) narrow[i] = cast(narrow[i], float32);
    const auto under = [&](DType dtype) {
      const DTypeScope scope(dtype);
      const Tensor y = c.row.call(narrow);
      Tensors results = differentiable(c) ? reverse_mode(c.row.call, narrow, ones_like(y)) : Tensors();
      std::erase_if(results, [](const Tensor& gradient) { return !gradient.defined(); });
      results.push_back(y);
      return results;
    };
    CHECK(difference_in_bits(under(float64), under(float32)) == "");
  });
}

TEST_CASE("a reverse rule does all its work in ops, even where it is fused") {
  for_each_sample([](const Case& c) {
    if (!differentiable(c)) return;
    const Tensor cotangent = cotangent_of(c.row, c.row.call(c.inputs).shape());
    HiddenWork hidden;
    reverse_mode(c.row.call, c.inputs, cotangent);
    CHECK(hidden.rules == std::set<std::string>{});
  });
}

TEST_CASE("a result has an identity of its own, and leaves its inputs as they were") {
  for_each_sample([](const Case& c) {
    Tensors before;
    for (const Tensor& x : c.inputs) before.push_back(tensor(x.to_vector<double>(), x.shape(), x.dtype()));
    const Tensor y = c.row.call(c.inputs);
    if (differentiable(c)) {
      reverse_mode(c.row.call, c.inputs, cotangent_of(c.row, y.shape()));
      GradientTape tape({.persistent = true});
      tape.watch(y);
      for (const std::size_t i : floating_places(c.inputs)) {
        CHECK(!tape.gradient(c.inputs[i], y, {.unconnected = Unconnected::none}).defined());
      }
    }
    for (std::size_t i = 0; i < before.size(); ++i) CHECK(difference(c.inputs[i], before[i], 0) == "");
  });
}

TEST_CASE("no op or derivative raises a floating-point exception, whatever its elements") {
  for_each_sample([](const Case& c) {
    const std::vector<std::size_t> places = floating_places(c.inputs);
    const bool has_derivatives = differentiable(c);
    const auto run = [&](In inputs) {
      try {
        const Tensor y = c.row.call(inputs);
        if (!has_derivatives) return;
        Tensors tangents;
        for (const std::size_t i : places) tangents.push_back(inputs[i]);
        reverse_mode(c.row.call, inputs, y);
        const GradientTape listener;
        forward_mode([&](In x) { return reverse_mode(c.row.call, x, y)[places[0]]; }, inputs, places, tangents);
      } catch (const ValueError&) {  // such as a singular matrix
        return;
      }
    };
    for (const DType precision : {float64, float32}) {
      const double huge = precision == float64 ? 1e300 : 1e38;
      for (const double odd : {1.0, 0.0, -huge, 1 / huge, HUGE_VAL, std::nan("")}) {
        INFO("in " << precision << ", with the positive elements times " << odd);
        Tensors inputs = c.inputs;
        for (const std::size_t i : places)
          inputs[i] = cast(where(inputs[i] > 0, inputs[i] * odd, inputs[i]), precision);
        check_raises_nothing([&] { run(inputs); });
      }
    }
  });
}

TEST_CASE("bad inputs are refused in the op's name") {
  for_each_row([](const std::string& /*family*/, const Row& row) {
    const std::string op = row.name.substr(0, row.name.find(' '));
    for (const Refusal& refusal : row.refusals) check_error(refusal.call, {op + ": ", refusal.message});
    const Tensors inputs = inputs_of(row, 0);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Tensors broken = inputs;
      broken[i] = {};
      if (row.samples[0][i].is_optional) {
        CHECK(row.call(broken).shape() == row.call(inputs).shape());
      } else {
        check_error<ValueError>([&] { return row.call(broken); }, {"undefined"});
      }
    }
  });
}

TEST_CASE("an op gives its real result for complex numbers with no imaginary part, or refuses them") {
  for_each_sample([](const Case& c) {
    std::vector<Tensor> inputs = c.inputs;
    for (const std::size_t place : floating_places(inputs)) inputs[place] = cast(inputs[place], complex128);
    Tensor found;
    try {
      found = c.row.call(inputs);
    } catch (const DTypeError&) {
      return;
    }
    const Tensor expected = cast(c.row.call(c.inputs), complex128);
    found = cast(found, complex128);
    REQUIRE(found.shape() == expected.shape());
    CHECK(all(found == expected || abs(found - expected) <= 1e-9 * (1 + abs(expected)) ||
              (isnan(found) && isnan(expected)))
              .item<bool>());
  });
}

TEST_CASE("every registered op has a row that runs it, and every op that a row runs is registered") {
  const std::vector<std::string> registered = registered_ops();
  // No public function runs these, so none can be overridden. The rows that differentiate through them check them.
  const std::set<std::string> of_rules_only{"chain_multiply", "gate",           "inclusive_gate", "max_pool_backward",
                                            "tanh_backward",  "tanh_curvature", "unless_infinite"};
  std::set<std::string> without_row(registered.begin(), registered.end());
  for_each_sample([&](const Case& c) {
    OpsSeen seen;
    const Tensor y = c.row.call(c.inputs);
    if (differentiable(c)) {
      const GradientTape listener;
      const Tensor cotangent = cotangent_of(c.row, y.shape());
      reverse_mode(c.row.call, c.inputs, cotangent);
      for (const std::size_t place : floating_places(c.inputs)) {
        forward_mode(c.row.call, c.inputs, {place}, {c.inputs[place]});
      }
    }
    for (const std::string& op : seen.names) {
      INFO(op);
      CHECK((of_rules_only.contains(op) || std::binary_search(registered.begin(), registered.end(), op)));
      const bool named = op == c.row.name.substr(0, c.row.name.find(' '));
      if (named || std::ranges::count(c.row.covers, op) > 0) without_row.erase(op);
    }
  });
  if (!std::getenv("TAPEGRAD_ROWS")) CHECK(without_row == std::set<std::string>{});
}

}  // namespace
}  // namespace tapegrad::testing
