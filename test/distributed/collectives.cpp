// Every rank runs these cases, on any number of ranks.
#include <unistd.h>

#include <tapegrad/distributed.hpp>

#include "catch.hpp"

namespace tapegrad::testing {
namespace {

using distributed::PeerError;
using distributed::World;

double triangle(int n) { return n * (n + 1) / 2.0; }

TEST_CASE("all_reduce sums tensors of any dtype, size and layout") {
  const World world;
  const int own = world.rank() + 1;
  for (const DType dtype : {float32, float64, int32, int64, uint8}) {
    check_values(world.all_reduce(full({}, own, dtype)), {triangle(world.size())});
    CHECK(world.all_reduce(zeros({0, 3}, dtype)).shape() == Shape{0, 3});
  }
  const Tensor table = transpose(reshape(arange(300'007 * 2, float64), {300'007, 2}));
  CHECK(sum(world.all_reduce(table * own) != table * triangle(world.size())).item<int>() == 0);
  check_error<DTypeError>([&] { return world.all_reduce(tensor(true)); }, {"all_reduce", "cast"});
}

TEST_CASE("all_reduce is differentiable twice and in forward mode") {
  const World world;
  const double total = triangle(world.size()), ranks = world.size();
  // The ranks' targets add up to ranks * total^3.
  const auto cube = [&](const Tensor& x) { return pow(world.all_reduce(x), 3); };
  const Tensor x = tensor(world.rank() + 1.0);
  check_values(grad(cube)(x), {ranks * 3 * total * total});
  check_values(grad(grad(cube))(x), {ranks * ranks * 6 * total});
  check_values(jvp(cube, x, tensor(1.0)).derivative, {ranks * 3 * total * total});
}

TEST_CASE("all_gather joins unequal shares, and gives each its own gradient") {
  const World world;
  const Tensor all = reshape(arange(4, float64), {2, 2});
  const auto [value, gradient] = value_and_grad(
      [&](const Tensor& x) { return square(world.all_gather(x)) * (world.rank() + 1); })(world.shard(all));
  check_values(value / (world.rank() + 1), {0, 1, 4, 9});
  check_values(gradient, (world.shard(all) * 2 * triangle(world.size())).to_vector<double>());
  check_error<ShapeError>([&] { return world.all_gather(tensor(1.0)); }, {"all_gather", "scalar"});
}

TEST_CASE("broadcast gives every rank the root's values") {
  const World world;
  const int last = world.size() - 1;
  const Variable weights(full({2}, world.rank(), float32)), flag(tensor(world.rank() == last));
  world.broadcast({weights, flag}, last);
  check_values(weights, {1.0 * last, 1.0 * last});
  check_values(flag, {1});
  check_values(world.broadcast(tensor(world.rank() + 7)), {7});
  check_error<ValueError>([&] { world.broadcast({weights}, world.size()); }, {"no rank"});
}

TEST_CASE("ranks that disagree are told how, and can go on") {
  const World world;
  const bool odd = world.rank() == 1;
  if (world.size() > 1) {
    check_error<PeerError>([&] { return world.all_reduce(zeros({odd ? 3 : 2})); },
                           {"rank 0 has float32[2], but rank 1 has float32[3]"});
    check_error<PeerError>([&] { return world.all_gather(zeros({1, odd ? 3 : 2})); }, {"rows of float32[3]"});
    check_error<PeerError>([&] { return world.broadcast(zeros({}), odd ? 1 : 0); }, {"rank 1 has the root 1"});
    check_error<PeerError>([&] { odd ? world.barrier() : void(world.all_reduce(zeros({}))); },
                           {"rank 0 is in all_reduce, but rank 1 is in barrier"});
  }
  check_values(world.all_reduce(tensor(1)), {1.0 * world.size()});
}

TEST_CASE("a checkpoint that cannot be saved fails on every rank, and a missing one is no error") {
  const World world;
  const Checkpoint checkpoint({{"w", Variable(zeros({2}))}});
  check_error([&] { world.save(checkpoint, "/dev/null/state"); }, {"/dev/null"});
  CHECK_FALSE(world.restore(checkpoint, "no such checkpoint"));
}

TEST_CASE("each rank resumes with its own random numbers") {
  const World world;
  const auto job = world.broadcast(tensor(getpid())).item<int>();
  const auto path = std::filesystem::temp_directory_path() / ("tapegrad_streams_" + std::to_string(job));
  const random::Generator masks(static_cast<std::uint64_t>(world.rank()));
  random::seed(static_cast<std::uint64_t>(world.rank()) + 100);
  const Checkpoint checkpoint({{"adam", optim::Adam()}, {"masks", masks}});
  const auto draw = [&] { return random::uniform({3}) + random::uniform({3}, {.generator = masks}); };
  world.save(checkpoint, path);
  const std::vector<double> unbroken = draw().to_vector<double>();
  REQUIRE(world.restore(checkpoint, path));
  check_values(draw(), unbroken, 0);
  if (world.rank() == 0) std::filesystem::remove(path);
}

}  // namespace
}  // namespace tapegrad::testing
