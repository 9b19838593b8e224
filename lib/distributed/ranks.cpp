#include "distributed/ranks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include <tapegrad/core/detail/log.hpp>
#include <tapegrad/core/runtime.hpp>

namespace tapegrad::detail {
namespace {

using distributed::PeerError;

constexpr std::chrono::seconds timeout(3);

// What to do when the process exits. It is never destroyed, because the exit handler needs it.
struct ExitState {
  pid_t process = getpid();
  std::mutex mutex;
  std::set<Ranks*> present;
  bool finalizes = false;
  bool aborts = false;
};

bool mpi_is(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

void handle_exit();

ExitState& exit_state() {
  static ExitState* const only = (std::atexit(handle_exit), new ExitState);
  return *only;
}

// A forked child inherits its parent's Worlds and connections. The other ranks would take its messages for the
// parent's.
bool is_forked_child() { return getpid() != exit_state().process; }

void check_process() {
  if (is_forked_child())
    throw ValueError("World: this process is a forked child of a rank. Only the rank can use MPI.");
}

void handle_exit() {
  if (is_forked_child()) return;
  // A World that is still alive here was cut short by a call to exit.
  for (Ranks* ranks : std::set(exit_state().present)) ranks->leave(/*failing=*/true);
  if (mpi_is(MPI_Finalized)) return;
  if (exit_state().aborts) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  if (exit_state().finalizes) MPI_Finalize();
}

std::string name_of(std::uint64_t intent) {
  constexpr std::array names{"barrier", "broadcast", "all_reduce",          "all_gather",
                             "save",    "restore",   "an optimizer's step", "an optimizer's step"};
  return names.at(intent);
}

std::string rank_name(std::ptrdiff_t rank) { return "rank " + std::to_string(rank); }

std::string first_difference(const std::string& ours, const std::string& theirs, std::ptrdiff_t other) {
  std::istringstream left(ours), right(theirs);
  std::string a, b;
  while (a == b && (left || right)) {
    std::getline(left, a);
    std::getline(right, b);
  }
  return "rank 0 has " + a + ", but " + rank_name(other) + " has " + b + ".";
}

std::string error_text(int status) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  return std::string("a call of MPI failed: ") + text.data() + '.';
}

// MPI_Comm_dup reports a failure to the original communicator's error handler, which by default aborts. That handler is
// the program's, so we replace it for this one call only, and only if no other thread can be calling MPI.
int duplicate(MPI_Comm original, MPI_Comm* copy, int thread_level) {
  if (thread_level == MPI_THREAD_MULTIPLE) return MPI_Comm_dup(original, copy);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(original, &handler);
  MPI_Comm_set_errhandler(original, MPI_ERRORS_RETURN);
  const int status = MPI_Comm_dup(original, copy);
  MPI_Comm_set_errhandler(original, handler);
  MPI_Errhandler_free(&handler);
  return status;
}

// Makes the program's own MPI_Finalize abort the job, since it would deadlock with the ranks that wait for this one.
// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, which calls `end_job`.
void abort_at_finalize() {
  int key = MPI_KEYVAL_INVALID;
  const auto end_job = [](MPI_Comm, int, void*, void*) { return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_job, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

}  // namespace

void Ranks::check(int status) const {
  if (status == MPI_SUCCESS) return;
  is_broken_ = true;
  ended_ = "the World has ended, because " + error_text(status);
  throw PeerError("World: " + error_text(status));
}

MPI_Comm Ranks::whole_job() {
  check_process();
  const std::scoped_lock lock(exit_state().mutex);
  if (mpi_is(MPI_Initialized)) return MPI_COMM_WORLD;
  int provided = 0;
  const int status = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (status != MPI_SUCCESS) throw PeerError("World: MPI cannot be started: error " + std::to_string(status) + '.');
  exit_state().finalizes = true;
  // Exit handlers run in reverse order of registration, and ours must run before any that MPI has just registered.
  std::atexit(handle_exit);
  return MPI_COMM_WORLD;
}

Ranks::Ranks(MPI_Comm communicator) {
  if (!mpi_is(MPI_Initialized))
    throw ValueError("World: MPI is not started. Call MPI_Init_thread, or give no communicator.");
  if (mpi_is(MPI_Finalized)) throw ValueError("World: the program has already called MPI_Finalize.");
  if (communicator == MPI_COMM_NULL) throw ValueError("World: the communicator is MPI_COMM_NULL.");
  check_process();
  MPI_Query_thread(&thread_level_);
  check_thread();
  int joins_two_groups = 0;
  check(MPI_Comm_test_inter(communicator, &joins_two_groups));
  if (joins_two_groups != 0) {
    throw ValueError(
        "World: the communicator is an intercommunicator. Make one group of its two with MPI_Intercomm_merge.");
  }
  check(duplicate(communicator, &communicator_, thread_level_));
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
  announcements_.resize(static_cast<std::size_t>(size_));
  try {
    roll_call(Intent::barrier);  // so that all refuse if one has too many threads
  } catch (const Error&) {
    MPI_Comm_free(&communicator_);
    throw;
  }
  const std::scoped_lock lock(exit_state().mutex);
  exit_state().present.insert(this);
}

void Ranks::check_thread() const {
  if (thread_level_ >= MPI_THREAD_SERIALIZED || mpi_is(MPI_Is_thread_main)) return;
  throw ValueError(
      "World: at MPI's thread level, only the thread that started it may call it. Use that thread, or "
      "ask MPI_Init_thread for MPI_THREAD_SERIALIZED.");
}

void Ranks::check_thread_count() {
  if (thread_level_ >= MPI_THREAD_FUNNELED || num_threads() == 1) return;
  reporting_failure([] {
    throw ValueError("World: MPI's thread level is MPI_THREAD_SINGLE, but ops run on " + std::to_string(num_threads()) +
                     " threads. Start MPI with MPI_Init_thread and MPI_THREAD_FUNNELED, or call set_num_threads(1).");
  });
}

// A failing rank needs a nonblocking collective, so that it can time out. MPI does not match blocking collectives with
// nonblocking ones, so every rank uses the nonblocking one.
bool Ranks::exchange(const Announcement& own, bool times_out) {
  check_process();
  check_thread();
  own_ = own;
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(&own_, sizeof own_, MPI_BYTE, announcements_.data(), sizeof own_, MPI_BYTE, communicator_,
                       &request));
  if (!times_out) return check(MPI_Wait(&request, MPI_STATUS_IGNORE)), true;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return done != 0;  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): the job ends with the request open
}

std::vector<std::string> Ranks::exchange_texts(const std::string& own) {
  const int length = static_cast<int>(own.size());
  std::vector<int> lengths(announcements_.size()), starts(announcements_.size());
  check(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, communicator_));
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(static_cast<std::size_t>(starts.back() + lengths.back()), ' ');
  check(MPI_Allgatherv(own.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                       communicator_));
  std::vector<std::string> texts(announcements_.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].assign(joined.data() + starts[i], std::size_t(lengths[i]));
  return texts;
}

const Ranks::Announcement* Ranks::find(Intent intent) const {
  const auto found = std::ranges::find(announcements_, static_cast<std::uint64_t>(intent), &Announcement::intent);
  return found == announcements_.end() ? nullptr : &*found;
}

std::vector<double> Ranks::roll_call(Intent intent, const CollectiveSignature& signature, double number) {
  const Announcement own{static_cast<std::uint64_t>(intent), signature.hash, number};
  const auto refuse = [&](const std::string& reason) { throw SharedError(name_of(own.intent) + ": " + reason); };
  if (!ended_.empty()) refuse(ended_);
  check_thread_count();
  exchange(own);
  const Announcement* const first = announcements_.data();
  if (const Announcement* gone = find(Intent::leave)) {
    ended_ = rank_name(gone - first) + (gone->number != 0 ? " has ended on an error." : " has ended its World.");
    refuse(ended_);
  }
  if (const Announcement* failed = find(Intent::fail)) {
    refuse(rank_name(failed - first) + " failed: " + exchange_texts("").at(std::size_t(failed - first)));
  }
  std::vector<double> numbers;
  numbers.reserve(announcements_.size());
  for (const Announcement& announced : announcements_) {
    if (announced.intent != first->intent) {
      refuse("rank 0 is in " + name_of(first->intent) + ", but " + rank_name(&announced - first) + " is in " +
             name_of(announced.intent) + ". Every rank must make the same calls in the same order.");
    }
    numbers.push_back(announced.number);
  }
  const auto other = std::ranges::find_if(announcements_,
                                          [&](const Announcement& announced) { return announced.hash != first->hash; });
  if (other == announcements_.end()) return numbers;

  std::string text;
  for (const std::string& line : signature.lines()) text += line + '\n';
  const std::vector<std::string> texts = exchange_texts(text);
  const std::ptrdiff_t place = other - announcements_.begin();
  refuse("the ranks disagree: " + first_difference(texts[0], texts[std::size_t(place)], place));
  return {};
}

void Ranks::report_failure(const std::string& cause) {
  // One exception may pass through several calls, as from all_reduce through minimize.
  if (has_ended() || std::exchange(reported_, std::current_exception()) == std::current_exception()) return;
  exchange({static_cast<std::uint64_t>(Intent::fail), 0, 0});
  if (const Announcement* gone = find(Intent::leave)) {
    ended_ = rank_name(gone - announcements_.data()) + " has ended its World.";
  } else {
    exchange_texts(cause);
  }
}

void Ranks::abort(const std::string& cause) {
  if (is_broken_) return;
  log_error(rank_name(rank_) + " cannot finish an exchange that the others have begun: " + cause);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

bool Ranks::announce_leaving(bool failing) try {
  return exchange({static_cast<std::uint64_t>(Intent::leave), 0, failing ? 1.0 : 0.0}, failing);
} catch (const PeerError&) {
  return false;
}

void Ranks::leave(bool failing) noexcept try {
  if (is_forked_child()) return;
  const std::unique_lock lock(exit_state().mutex);
  if (exit_state().present.erase(this) == 0) return;
  const bool is_heard = !std::exchange(ended_, "the World has ended.").empty() && !is_broken_;
  failing = failing || is_broken_;
  if (mpi_is(MPI_Finalized)) return;
  if (is_heard || announce_leaving(failing)) {
    MPI_Comm_free(&communicator_);
    return;
  }
  // Waiting for the exit lets the program print its own error first.
  log_error(rank_name(rank_) + " is ending early, and the others do not answer. The job is aborted when it exits.");
  exit_state().aborts = true;
  if (is_broken_) abort_at_finalize();
  static_cast<void>(new std::vector<Announcement>(std::move(announcements_)));  // leaked, as MPI may still write there
} catch (...) {
  exit_state().aborts = true;
}

}  // namespace tapegrad::detail
