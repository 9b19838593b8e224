// The distributed optimizer against one process that has all the data. Every rank runs these cases.
#include <tapegrad/distributed.hpp>
#include <tapegrad/ops/detail/sparse_rows.hpp>

#include "catch.hpp"

namespace tapegrad::testing {
namespace {

using distributed::PeerError;
using distributed::World;
using Variables = std::vector<Variable>;

Variables clones_of(const Variables& variables) {
  Variables clones;
  clones.reserve(variables.size());
  for (const Variable& variable : variables) clones.push_back(variable.clone());
  return clones;
}

void check_replicas(const World& world, const Variables& variables, const Variables& expected) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    CAPTURE(i);
    const Tensor value = variables[i];
    CHECK(sum(world.broadcast(value) != value).item<int>() == 0);
    CHECK(max(abs(value - expected[i])).item<double>() < (value.dtype() == float32 ? 1e-5 : 1e-10));
  }
}

TEST_CASE("uneven shares train as the whole batch does, through several buckets and dtypes") {
  const World world;
  random::seed(3);
  const Variables variables{Variable(random::normal({6, 400}, float64) / 3),
                            Variable(random::normal({400, 400}, float64) / 20),
                            Variable(random::normal({400, 400}, float64) / 20), Variable(ones({400}))};
  const Variables alone = clones_of(variables);
  const auto loss = [](const Variables& w, const Tensor& x) {
    return mean(square(matmul(tanh(matmul(tanh(matmul(x, w[0])), w[1])), w[2]) * cast(w[3], float64) - 1));
  };
  const distributed::Optimizer together(world, optim::Adam(1e-3));
  const optim::Adam adam(1e-3);
  // With one row, some ranks have none, and a loss of NaN.
  for (const int rows : {7, 7, 1, 5}) {
    const Tensor x = random::normal({rows, 6}, float64);
    const Tensor share = world.shard(x);
    together.minimize([&] { return loss(variables, share); }, variables,
                      {.weight = static_cast<double>(share.shape()[0])});
    adam.minimize([&] { return loss(alone, x); }, alone);
  }
  check_replicas(world, variables, alone);
}

TEST_CASE("lookups and variables that only some ranks or steps use get the mean gradient") {
  const World world;
  random::seed(4);
  Variables variables;
  variables.reserve(5);
  for (int i = 0; i < 5; ++i) variables.emplace_back(random::normal({50, 3}, float64));
  const Variables alone = clones_of(variables);
  const auto loss = [](const Variables& w, int rank, int step) {
    const Tensor rows = tensor({rank, 7, 7, step + 10});
    Tensor total = sum(square(take(w[0], rows, 0)));
    if (rank == step % 2) total = total + sum(sin(w[1])) + sum(sin(take(w[2], rows, 0)));
    if (step % 3 == 1) total = total + (rank == 0 ? sum(cos(w[3])) : sum(take(w[3], rows, 0)));
    return total;
  };
  // Momentum would move a variable that was given zeros instead of no gradient.
  const distributed::Optimizer together(world, optim::SGD(0.1, {.momentum = 0.9}));
  const optim::SGD sgd(0.1, {.momentum = 0.9});
  for (int step = 0; step < 6; ++step) {
    together.minimize([&] { return loss(variables, world.rank(), step); }, variables);
    GradientTape tape;
    Tensor total = zeros({}, float64);
    for (int rank = 0; rank < world.size(); ++rank) total = total + loss(alone, rank, step);
    sgd.apply_gradients(tape.gradient(total / world.size(), alone, {.unconnected = Unconnected::none}), alone);
  }
  check_replicas(world, variables, alone);
}

TEST_CASE("a lookup's gradient can be taken apart into rows and put together") {
  const Variable table(zeros({1000, 2}));
  GradientTape tape;
  const auto rows = detail::sparse_rows_of(tape.gradient(take(table, tensor({9, 4, 9}), 0), table));
  REQUIRE(rows.has_value());
  const detail::SparseRows found = rows.value_or(detail::SparseRows{});
  check_values(found.positions, {4, 9});
  check_values(found.values, {1, 1, 2, 2});
  CHECK(detail::sparse_rows_of(detail::from_sparse_rows(found, {1000, 2})).has_value());
  CHECK_FALSE(detail::sparse_rows_of(table).has_value());
}

TEST_CASE("a loss may gather from the other ranks while buckets are under way") {
  const World world;
  random::seed(5);
  const Tensor x = random::normal({6, 400}, float64);
  const Variables variables{Variable(random::normal({400, 4}, float64) / 20),
                            Variable(random::normal({4, 40'000}, float64))};
  const Variables alone = clones_of(variables);
  const distributed::Optimizer together(world, optim::SGD(0.1));
  for (int step = 0; step < 3; ++step) {
    const auto head = [](const Tensor& hidden, const Variable& w) {
      return mean(square(matmul(softmax(hidden, 0), w)));
    };
    together.minimize([&] { return head(world.all_gather(matmul(world.shard(x), variables[0])), variables[1]); },
                      variables);
    optim::SGD(0.1).minimize([&] { return head(matmul(x, alone[0]), alone[1]); }, alone);
  }
  check_replicas(world, variables, alone);
}

TEST_CASE("unequal weights do not skew the gradient of a loss that all ranks share") {
  const World world;
  const Variable w(tensor(0.0));
  const Tensor share = world.shard(tensor({1.0, 10.0, 100.0, 1000.0, 10000.0}));
  const distributed::Optimizer sgd(world, optim::SGD(1));
  sgd.minimize([&] { return sum(world.all_gather(share * w)); }, {w},
               {.weight = world.rank() * 1.0 * world.rank() + (world.size() == 1 ? 1 : 0)});
  check_values(w, {-11111});
}

TEST_CASE("ranks that have fallen out of step are stopped") {
  const World world;
  const bool odd = world.rank() == 1;
  const Variable w(tensor(0.0)), apart(tensor(odd ? 1.0 : 0.0));
  bool fails = false;
  const auto schedule = [&](std::int64_t) { return fails ? throw ValueError("bad rate") : 1.0; };
  const distributed::Optimizer sgd(world, optim::SGD(schedule)), other(world, sgd.local());
  const auto step = [](const distributed::Optimizer& optimizer, const Variable& x) {
    return optimizer.minimize([&] { return x * 1; }, {x});
  };
  step(sgd, w);
  check_values(w, {-1});
  if (world.size() == 1) return;
  check_error<PeerError>([&] { return step(odd ? other : sgd, w); }, {"earlier steps on these variables of 0"});
  check_error<PeerError>([&] { return step(sgd, apart); }, {"Broadcast"});

  const auto stored = std::make_exception_ptr(ValueError("bad luck"));
  const auto unlucky = [&] { return odd ? (std::rethrow_exception(stored), Tensor()) : w * 1; };
  for (int time = 0; time < 2; ++time) check_error([&] { return sgd.minimize(unlucky, {w}); }, {"bad luck"});

  fails = odd;
  check_error([&] { return step(sgd, w), world.barrier(); }, {"bad rate"});
  check_error<PeerError>([&] { return step(sgd, w); }, {"count of updates is 2", "count of updates is 1"});
}

TEST_CASE("apply_gradients steps by the mean") {
  const World world;
  const Variable w(zeros({2}));
  const distributed::Optimizer sgd(world, optim::SGD(1));
  for (int step = 0; step < 2; ++step) sgd.apply_gradients({full({2}, 2 * world.rank() + 1)}, {w});
  check_values(w, {-2.0 * world.size(), -2.0 * world.size()}, 1e-6);
  check_error<ShapeError>([&] { sgd.apply_gradients({zeros({3})}, {w}); }, {"float32[3]", "float32[2]"});
  check_error<ValueError>([&] { sgd.apply_gradients({zeros({2})}, {w}, {.weight = -1}); }, {"weight"});
  check_error<PeerError>([&] { sgd.apply_gradients({zeros({2})}, {w}, {.weight = 0}); }, {"weight of 0"});
  CHECK(sgd.local().iterations() == 2);
}

TEST_CASE("ranks that disagree on their variables are told which") {
  const World world;
  const bool odd = world.rank() == 1;
  const distributed::Optimizer sgd(world, optim::SGD(1));
  const Variable first(zeros({2}));
  const auto step = [&](const Variables& variables) { return sgd.minimize([&] { return sum(first); }, variables); };
  if (world.size() > 1) {
    check_error<PeerError>(
        [&] { return step({first, Variable(zeros({odd ? 4 : 3}), {.name = "bias"})}); },
        {R"(rank 0 has variable 1 ("bias", float32[3]), but rank 1 has variable 1 ("bias", float32[4]))"});
    check_error<PeerError>([&] { return step(odd ? Variables{first, first.clone()} : Variables{first}); },
                           {"rank 0 has no more variables, but rank 1 has variable 1"});
    check_error<PeerError>([&] { return step({first, Variable(tensor(odd ? 1.0 : 0.0))}); },
                           {"variable 1", "Broadcast"});
  }
  step({first});
  check_values(first, {-1, -1}, 1e-6);
}

TEST_CASE("a step that fails on one rank, going forward or back, changes nothing on any") {
  const World world;
  const bool last = world.rank() == world.size() - 1;
  const Variables variables{Variable(zeros({300'000})), Variable(zeros({300'000}))};
  const distributed::Optimizer sgd(world, optim::SGD(1));
  const auto step = [&](const std::function<Tensor(const Tensor&)>& f) {
    return sgd.minimize(
        [&] {
          const Tensor early = sum(f(variables[0]));
          return early + sum(variables[1]);
        },
        variables);
  };
  const auto plain = [](const Tensor& x) { return x; };
  step(plain);
  check_error([&] { return step([&](const Tensor& x) { return last ? throw ValueError("bad luck") : x; }); },
              {"bad luck"});
  check_error([&] { return step([&](const Tensor& x) { return world.all_reduce(last ? x > 0 : x); }); }, {"booleans"});
  const auto faulty = custom_gradient([&](const Tensor& x) {
    return std::pair{x, [&](const Tensor& dy) { return last ? throw ValueError("bad slope") : dy; }};
  });
  check_error([&] { return step(faulty); }, {"bad slope"});
  step(plain);
  for (const Variable& variable : variables) check_values(max(abs(variable + 2)), {0}, 1e-6);
}

}  // namespace
}  // namespace tapegrad::testing
