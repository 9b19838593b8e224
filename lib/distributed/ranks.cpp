#include "distributed/ranks.hpp"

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

namespace tapegrad::detail {
namespace {

using distributed::PeerError;

constexpr std::chrono::seconds patience(3);

// What must happen when the process exits. It is never destroyed, as that is when it is needed.
struct Farewell {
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

void say_farewell();

Farewell& farewell() {
  static Farewell* const only = (std::atexit(say_farewell), new Farewell);
  return *only;
}

void say_farewell() {
  // A World that is still there was cut short by a call of exit.
  for (Ranks* ranks : std::set(farewell().present)) ranks->leave(/*failing=*/true);
  if (mpi_is(MPI_Finalized)) return;
  if (farewell().aborts) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  if (farewell().finalizes) MPI_Finalize();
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

}  // namespace

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw PeerError(std::string("MPI: ") + text.data());
}

MPI_Comm Ranks::whole_job() {
  const std::scoped_lock lock(farewell().mutex);
  if (mpi_is(MPI_Initialized)) return MPI_COMM_WORLD;
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  farewell().finalizes = true;
  // Handlers run in the reverse of their order, and ours must come before any that MPI has just registered.
  std::atexit(say_farewell);
  return MPI_COMM_WORLD;
}

Ranks::Ranks(MPI_Comm communicator) {
  if (!mpi_is(MPI_Initialized)) throw ValueError("World: MPI is not started. Call MPI_Init, or give no communicator.");
  if (mpi_is(MPI_Finalized)) throw ValueError("World: the program has already called MPI_Finalize.");
  if (communicator == MPI_COMM_NULL) throw ValueError("World: the communicator is MPI_COMM_NULL.");
  check_mpi(MPI_Comm_dup(communicator, &communicator_));
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
  answers_.resize(static_cast<std::size_t>(size_));
  const std::scoped_lock lock(farewell().mutex);
  farewell().present.insert(this);
}

// A blocking collective would not match one that a failing rank may give up on.
bool Ranks::exchange(const Answer& own, bool impatient) {
  own_ = own;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(
      MPI_Iallgather(&own_, sizeof own_, MPI_BYTE, answers_.data(), sizeof own_, MPI_BYTE, communicator_, &request));
  if (!impatient) return check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE)), true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return done != 0;  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): the job ends with the request open
}

std::vector<std::string> Ranks::exchange_texts(const std::string& own) {
  const int length = static_cast<int>(own.size());
  std::vector<int> lengths(answers_.size()), starts(answers_.size());
  check_mpi(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, communicator_));
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(static_cast<std::size_t>(starts.back() + lengths.back()), ' ');
  check_mpi(MPI_Allgatherv(own.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                           communicator_));
  std::vector<std::string> texts(answers_.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].assign(joined.data() + starts[i], std::size_t(lengths[i]));
  return texts;
}

const Ranks::Answer* Ranks::find(Intent intent) const {
  const auto found = std::ranges::find(answers_, static_cast<std::uint64_t>(intent), &Answer::intent);
  return found == answers_.end() ? nullptr : &*found;
}

std::vector<double> Ranks::roll_call(Intent intent, const Terms& terms, double number) {
  const Answer own{static_cast<std::uint64_t>(intent), terms.hash, number};
  const auto refuse = [&](const std::string& reason) { throw SharedError(name_of(own.intent) + ": " + reason); };
  if (!ended_.empty()) refuse(ended_);
  exchange(own);
  const Answer* const first = answers_.data();
  if (const Answer* gone = find(Intent::leave)) {
    ended_ = rank_name(gone - first) + (gone->number != 0 ? " has ended on an error." : " has ended its World.");
    refuse(ended_);
  }
  if (const Answer* failed = find(Intent::fail)) {
    refuse(rank_name(failed - first) + " failed: " + exchange_texts("").at(std::size_t(failed - first)));
  }
  std::vector<double> numbers;
  numbers.reserve(answers_.size());
  for (const Answer& answer : answers_) {
    if (answer.intent != first->intent) {
      refuse("rank 0 is in " + name_of(first->intent) + ", but " + rank_name(&answer - first) + " is in " +
             name_of(answer.intent) + ". Every rank must make the same calls in the same order.");
    }
    numbers.push_back(answer.number);
  }
  const auto other = std::ranges::find_if(answers_, [&](const Answer& answer) { return answer.hash != first->hash; });
  if (other == answers_.end()) return numbers;

  std::string text;
  for (const std::string& line : terms.lines()) text += line + '\n';
  const std::vector<std::string> texts = exchange_texts(text);
  const std::ptrdiff_t place = other - answers_.begin();
  refuse("the ranks disagree: " + first_difference(texts[0], texts[std::size_t(place)], place));
  return {};
}

void Ranks::report_failure(const std::string& cause) {
  // One exception may pass through several calls, as from all_reduce through minimize.
  if (has_ended() || std::exchange(reported_, std::current_exception()) == std::current_exception()) return;
  exchange({static_cast<std::uint64_t>(Intent::fail), 0, 0});
  if (const Answer* gone = find(Intent::leave)) {
    ended_ = rank_name(gone - answers_.data()) + " has ended its World.";
  } else {
    exchange_texts(cause);
  }
}

void Ranks::abort(const std::string& cause) {
  log_error(rank_name(rank_) + " cannot finish an exchange that the others have begun: " + cause);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void Ranks::leave(bool failing) noexcept try {
  const std::unique_lock lock(farewell().mutex);
  if (farewell().present.erase(this) == 0) return;
  const bool is_heard = !std::exchange(ended_, "the World has ended.").empty();
  if (mpi_is(MPI_Finalized)) return;
  if (is_heard || exchange({static_cast<std::uint64_t>(Intent::leave), 0, failing ? 1.0 : 0.0}, failing)) {
    MPI_Comm_free(&communicator_);
    return;
  }
  // Waiting for the exit lets the program print its own error first.
  log_error(rank_name(rank_) + " is ending early, and the others do not answer. The job is aborted when it exits.");
  farewell().aborts = true;
  static_cast<void>(new std::vector<Answer>(std::move(answers_)));  // MPI may yet write there
} catch (...) {
  farewell().aborts = true;
}

}  // namespace tapegrad::detail
