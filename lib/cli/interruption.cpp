#include "cli/interruption.hpp"

#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

namespace tapegrad::cli {
namespace {

struct Shared {
  std::recursive_mutex mutex;
  std::function<void()> clean_up;
};

// It is never destroyed, since a signal may come while the process exits.
Shared& shared() {
  static auto* const state = new Shared;
  return *state;
}

void set_mask(int how, int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(how, &one, nullptr);
}

// As under nohup, or in a script's background job.
bool is_ignored(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void end_on_one_of(const sigset_t& signals) {
  int signal = 0;
  if (sigwait(&signals, &signal) != 0) return;
  const auto for_good = postpone_signals();
  if (shared().clean_up) shared().clean_up();
  set_mask(SIG_UNBLOCK, signal);
  std::raise(signal);
  // A container's first process is not ended by a signal that it has no handler for.
  std::_Exit(128 + signal);
}

}  // namespace

void watch_signals() {
  std::signal(SIGXFSZ, SIG_IGN);
  set_mask(SIG_BLOCK, SIGPIPE);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (!is_ignored(signal)) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(end_on_one_of, signals).detach();
}

// The write left the signal pending.
void end_if_pipe_closed() { set_mask(SIG_UNBLOCK, SIGPIPE); }

std::unique_lock<std::recursive_mutex> postpone_signals() { return std::unique_lock(shared().mutex); }

void set_clean_up(std::function<void()> clean_up) {
  const auto postponed = postpone_signals();
  shared().clean_up = std::move(clean_up);
}

}  // namespace tapegrad::cli
