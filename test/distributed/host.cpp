// A program that has MPI to itself first. Each rank plays the named part, and prints what it found.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>
#include <thread>

#include <tapegrad/distributed.hpp>
#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
using tg::distributed::World;

/// The call of MPI that is to fail next. It gets a count of -1, so that MPI itself raises the error.
std::string doomed;
int count_for(const char* call, int count) { return doomed == call ? (doomed.clear(), -1) : count; }

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

void attempt(const std::function<void()>& work) try {
  work();
  say("no error");
} catch (const tg::Error& error) {
  say(error.what());
}

void count(const World& world) { say("counted " + std::to_string(world.all_reduce(tg::tensor(1)).item<int>())); }

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void fork_children() {
  const World world;
  for (const std::string end : {"exit", "return", "call"}) {
    if (world.rank() != 1) break;
    const pid_t child = fork();
    if (child == 0 && end == "return") return;
    if (child == 0 && end == "call") attempt([&] { count(world); });
    if (child == 0) std::exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    say("child " + std::to_string(status));
  }
  count(world);
}

void join_two_groups() {
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - own_rank(), 0, &both);
  attempt([&] { count(World(both)); });
}

void use_threads() {
  tg::set_num_threads(1 + own_rank());
  attempt([] { count(World()); });
  tg::set_num_threads(1);
  std::thread(attempt, [] { count(World()); }).join();
  const World world;
  std::thread(attempt, [&] { count(world); }).join();
  tg::set_num_threads(1 + own_rank());
  attempt([&] { count(world); });
}

void fail_to_copy() {
  int key = MPI_KEYVAL_INVALID;
  const auto refuse = [](MPI_Comm, int, void*, void*, void*, int*) -> int { return MPI_ERR_OTHER; };
  MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr);
  attempt([] { count(World()); });
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
}

void fail_in(const std::string& call, bool here) {
  const World world;
  const tg::Variable w(tg::ones({3}));
  const tg::distributed::Optimizer adam(world, tg::optim::Adam());
  const auto step = [&] { adam.minimize([&] { return tg::sum(w); }, {w}); };
  step();  // so that the next has buckets
  if (here) doomed = call;
  attempt([&] {
    step();
    world.broadcast({w});
  });
  attempt([&] { world.barrier(); });
}

}  // namespace

// These take the place of MPI's, through its profiling interface.
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm group, MPI_Request* request) {
  return PMPI_Isend(data, count_for("send", count), type, to, tag, group, request);
}
int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm group) {
  return PMPI_Bcast(data, count_for("broadcast", count), type, root, group);
}
int MPI_Iallgather(const void* own, int count, MPI_Datatype type, void* all, int each, MPI_Datatype their_type,
                   MPI_Comm group, MPI_Request* request) {
  return PMPI_Iallgather(own, count_for("roll_call", count), type, all, each, their_type, group, request);
}

int main(int argc, char** argv) {
  const std::string part = argc > 1 ? argv[1] : "", detail = argc > 2 ? argv[2] : "";
  if (part == "fork") return fork_children(), 0;

  int provided = 0;
  const int level = detail == "single"       ? MPI_THREAD_SINGLE
                    : detail == "serialized" ? MPI_THREAD_SERIALIZED
                                             : MPI_THREAD_FUNNELED;
  MPI_Init_thread(nullptr, nullptr, level, &provided);
  if (part == "intercommunicator") join_two_groups();
  if (part == "threads") use_threads();
  if (part == "copy") fail_to_copy();
  if (part == "all_fail" || part == "one_fails") fail_in(detail, part == "all_fail" || own_rank() == 1);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  if (handler != MPI_ERRORS_ARE_FATAL) return 1;
  MPI_Finalize();
}
