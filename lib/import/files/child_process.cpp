#include "import/files/child_process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "core/fail.hpp"

namespace tapegrad::importer {
namespace {

// In the child, the pipe is the only descriptor. It is none of the three on which a library might print.
constexpr int child_pipe = 3;
// Time on the clock, as a multiple of processor time. It ends a child that waits for a lock which nobody will release.
constexpr unsigned patience = 20;

[[noreturn]] void refuse_start(int error) {
  throw FileError(
      detail::message("the process that reads it cannot be started: ", std::generic_category().message(error), "."));
}

void lower_limit(decltype(RLIMIT_AS) resource, std::uint64_t value, std::uint64_t grace = 0) {
  rlimit limit = {};
  ::getrlimit(resource, &limit);
  limit = {std::min<rlim_t>(limit.rlim_cur, value), std::min<rlim_t>(limit.rlim_max, value + grace)};
  ::setrlimit(resource, &limit);
}

// Zero if it cannot be told.
std::uint64_t mapped_bytes() {
  std::array<char, 32> pages{};
  const int file = ::open("/proc/self/statm", O_RDONLY);
  const bool is_read = file >= 0 && ::read(file, pages.data(), pages.size() - 1) > 0;
  ::close(file);
  return is_read ? std::strtoull(pages.data(), nullptr, 10) * static_cast<std::uint64_t>(::getpagesize()) : 0;
}

void confine(const std::array<int, 2>& ends, const ChildProcess::Limits& limits) {
  // The program's handlers would take a crash here for its own.
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);

  ::close(ends[0]);
  ::dup2(ends[1], child_pipe);
  for (int descriptor = 0; descriptor < child_pipe; ++descriptor) ::close(descriptor);
  ::syscall(SYS_close_range, child_pipe + 1, ~0U, 0);

  if (const std::uint64_t mapped = mapped_bytes()) lower_limit(RLIMIT_AS, mapped + limits.memory_bytes);
  lower_limit(RLIMIT_CPU, limits.seconds, 1);
  lower_limit(RLIMIT_CORE, 0);
  if (child_opens_no_files) lower_limit(RLIMIT_NOFILE, 0);
  ::alarm(limits.seconds * patience);
}

void write_to_parent(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(child_pipe, bytes.data(), bytes.size());
    if (count <= 0) ::_exit(EXIT_FAILURE);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

ChildProcess::ChildProcess(const Limits& limits, const std::function<void(const Write&)>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) refuse_start(errno);
  ::fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  id_ = ::fork();
  if (id_ == 0) {
    // It must never return into the program, or run what that does at its exit.
    try {
      confine(ends, limits);
      work(write_to_parent);
    } catch (...) {
      ::_exit(EXIT_FAILURE);
    }
    ::_exit(EXIT_SUCCESS);
  }
  const int error = errno;
  ::close(ends[1]);
  pipe_ = ends[0];
  if (id_ > 0) return;
  ::close(pipe_);
  refuse_start(error);
}

bool ChildProcess::read(std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = ::read(pipe_, destination.data(), destination.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    destination = destination.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

// Its next write or its limits end it. No signal is sent, since the program may have reaped it, freeing its id.
std::string_view ChildProcess::wait() {
  if (id_ < 0) return "ended";
  ::close(std::exchange(pipe_, -1));
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = -1;
  if (!WIFSIGNALED(status)) return "gave up";
  if (WTERMSIG(status) == SIGXCPU || WTERMSIG(status) == SIGALRM) return "ran past its limit of time";
  return WTERMSIG(status) == SIGKILL ? "was killed" : "crashed";
}

}  // namespace tapegrad::importer
