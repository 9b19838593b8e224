// Every row of the op table under vmap, against a loop over the examples, which table.cpp checks against PyTorch.
#include <set>

#include "dispatch/observer.hpp"
#include "manual.hpp"
#include "ops/batches.hpp"
#include "ops/expected.hpp"
#include "ops/registry.hpp"

namespace tapegrad::testing {
namespace {

void check_same(In actual, In expected, double tolerance = 1e-10) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO("result " << i);
    CHECK(difference(actual[i], expected[i], tolerance) == "");
  }
}

Tensors defined(Tensors list) {
  std::erase_if(list, [](const Tensor& x) { return !x.defined(); });
  return list;
}

Tensor like(const Tensor& x, std::uint64_t seed) { return cast(draw({x.shape()}, seed), x.dtype()); }

// Its gradients and its tangent, from derivatives that depend on the result and the inputs, and so on the example.
Tensors derivatives_of(const Function& f, In inputs) {
  const std::vector<std::size_t> places = floating_places(inputs);
  Tensors tangents;
  for (const std::size_t i : places) tangents.push_back(cos(inputs[i]));
  Tensors found = defined(reverse_mode(f, inputs, cos(f(inputs))));
  found.push_back(forward_mode(f, inputs, places, tangents));
  return found;
}

bool differentiable(const Case& c) { return !floating_places(c.inputs).empty() && floating(c.row.call(c.inputs)); }

// A loop begins by unstacking the batch.
struct OpCount : detail::Observer {
  void begin(const detail::Invocation& invocation) override {
    if (invocation.definition && depth++ == 0 && invocation.op == "unstack") ++unstacks;
  }
  void end(const detail::Invocation& invocation, std::span<const Tensor> /*results*/) noexcept override {
    if (invocation.definition) --depth;
  }
  int depth = 0, unstacks = 0;
};

TEST_CASE("batched equals looped for each subset of the inputs, with either mode inside or outside") {
  for_each_batch([](const Case& c, const Batch& batch) {
    const auto value = [&](In x) { return Tensors{c.row.call(x)}; };
    check_same(batch.vectorized(value, batch.inputs), batch.looped(value, batch.inputs));
    if (!differentiable(c)) return;

    INFO("inside");
    const auto inside = [&](In x) { return derivatives_of(c.row.call, x); };
    check_same(batch.vectorized(inside, batch.inputs), batch.looped(inside, batch.inputs));

    INFO("then outside");
    check_same(derivatives_of([&](In x) { return batch.vectorized(value, x)[0]; }, batch.inputs),
               derivatives_of([&](In x) { return batch.looped(value, x)[0]; }, batch.inputs));
  });
}

TEST_CASE("batched cotangents and tangents give what each gives alone") {
  for_each_sample([](const Case& c) {
    if (!differentiable(c) || is_random(c)) return;
    const std::vector<std::size_t> places = floating_places(c.inputs);
    Tensors seeds{c.row.call(c.inputs)};
    for (const std::size_t i : places) seeds.push_back(c.inputs[i]);
    for (Tensor& seed : seeds) seed = stack({like(seed, 1), like(seed, 2)});
    const auto both_modes = [&](In given) {
      Tensors found = defined(reverse_mode(c.row.call, c.inputs, given[0]));
      found.push_back(forward_mode(c.row.call, c.inputs, places, {given.begin() + 1, given.end()}));
      return found;
    };
    const Batch batch{seeds, ~0U, 2};
    if (batch.fits(c)) check_same(batch.vectorized(both_modes, seeds), batch.looped(both_modes, seeds));
  });
}

TEST_CASE("second derivatives are those of the loop, with a tape on each side of two nested vmaps") {
  for_each_batch([](const Case& c, const Batch& batch) {
    if (!differentiable(c) || !batch.has_all() || !is_small(c)) return;
    const auto gradients = [&](In x) {
      return Tensors{flat(defined(reverse_mode(c.row.call, x, cos(c.row.call(x)))))};
    };
    Tensors doubled;
    for (const Tensor& x : batch.inputs) doubled.push_back(stack({x, flip(x, 0)}));
    const Batch outer{doubled, ~0U, 2};
    const auto second = [&](auto run) {
      const Function nested = [&](In x) {
        return (outer.*run)([&](In y) { return (batch.*run)(gradients, y); }, x)[0];
      };
      return defined(reverse_mode(nested, doubled, like(nested(doubled), 1)));
    };
    if (outer.fits(c, 2)) check_same(second(&Batch::vectorized), second(&Batch::looped), 1e-9);
  });
}

TEST_CASE("the Laplacian is the sum of the second derivatives along each element") {
  for_each_sample([](const Case& c) {
    if (!differentiable(c) || !c.row.matches_differences || !is_small(c)) return;
    const std::vector<std::size_t> places = floating_places(c.inputs);
    // Three directions move all the inputs, so that mixed derivatives count.
    const Function f = [&](In x) {
      Tensors inputs = c.inputs;
      for (const std::size_t i : places) {
        const Tensor directions = draw({{inputs[i].size(), 3}}, i);
        inputs[i] = inputs[i] + reshape(matmul(directions, x[0] + square(x[0])), inputs[i].shape());
      }
      return c.row.call(inputs);
    };
    const Tensor origin = zeros({3}, float64);
    Tensor expected = zeros_like(f({origin}));
    for (const Tensor& unit : unstack(eye(3, float64))) {
      expected += forward_mode([&](In x) { return forward_mode(f, x, {0}, {unit}); }, {origin}, {0}, {unit});
    }
    const Tensor actual = laplacian([&](const Tensor& x) { return f({x}); })(origin);
    CHECK(difference(actual, expected, actual.dtype() == float64 ? 1e-9 : 1e-5) == "");
  });
}

TEST_CASE("an empty batch gives empty results, and derivatives of zero") {
  for_each_sample([](const Case& c) {
    if (has_varying_shape(c)) return;
    Tensors none;
    for (const Tensor& x : c.inputs) none.push_back(slice(expand_dims(x, 0), range(0, 0)));
    const Batch batch{none, ~0U, 0};
    if (!batch.fits(c)) return;
    const Function f = [&](In x) { return vmap(c.row.call)(x); };
    const Tensor y = f(none);
    CHECK(y.shape() == slice(expand_dims(c.row.call(c.inputs), 0), range(0, 0)).shape());
    if (!differentiable(c)) return;
    const Tensors gradients = reverse_mode(f, none, y);
    for (const std::size_t i : floating_places(none)) CHECK(gradients[i].shape() == none[i].shape());
  });
}

TEST_CASE("only the ops that the manual lists are looped over") {
  std::set<std::string> looped;
  for_each_batch([&](const Case& c, const Batch& batch) {
    const auto all = [&](In x) { return differentiable(c) ? derivatives_of(c.row.call, x) : Tensors{c.row.call(x)}; };
    if (!is_small(c)) return;
    const auto count_unstacks = [](const auto& action) {
      OpCount count;
      action();
      return count.unstacks;
    };
    if (count_unstacks([&] { batch.vectorized(all, batch.inputs); }) > count_unstacks([&] { all(c.inputs); })) {
      looped.insert(c.row.name.substr(0, c.row.name.find(' ')));
    }
  });
  // A shape that varies is refused before any loop.
  for (const std::string& name : registered_ops()) {
    const detail::OpDefinition& op = *detail::find_op(name);
    if (!op.batch && !op.elementwise && name != "unique_all") looped.insert(name);
  }
  if (!std::getenv("TAPEGRAD_ROWS")) CHECK(looped == names_in_manual("vmap.md", "The ops that are looped over are"));
}

}  // namespace
}  // namespace tapegrad::testing
