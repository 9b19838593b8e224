#include "limits/capped.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>

#include "catch.hpp"

namespace tapegrad::testing {
namespace {

constexpr rlim_t address_space = 1'000'000'000;
constexpr rlim_t processor_seconds = 120;
constexpr int skipped = 77;

/// An emulator may accept a cap without applying it.
bool cap(decltype(RLIMIT_AS) resource, rlim_t most) {
  rlimit limit{most, most};
  return setrlimit(resource, &limit) == 0 && getrlimit(resource, &limit) == 0 && limit.rlim_cur == most;
}

bool library_still_works() {
  const Tensor x = tensor(3.0);
  GradientTape tape;
  tape.watch(x);
  const Tensor large = random::uniform({1 << 16});
  return tape.gradient(x * x, x).item<double>() == 6 && tile(large, {1 << 9}).size() == 1 << 25;
}

std::string outcome_of(const std::function<std::string()>& action) {
  std::string outcome;
  try {
    outcome = action();
  } catch (const std::exception& error) {
    outcome = std::string(typeid(error).name()) + ": " + error.what();
  }
  return library_still_works() ? outcome : "a library that no longer works";
}

[[noreturn]] void report(int descriptor, const std::function<std::string()>& action) noexcept {
  // Catch2 would report a crash as if this process were the test.
  for (const int crash : {SIGABRT, SIGSEGV}) static_cast<void>(std::signal(crash, SIG_DFL));
  if (!cap(RLIMIT_AS, address_space) || !cap(RLIMIT_CPU, processor_seconds) || !cap(RLIMIT_CORE, 0)) _exit(skipped);
  // Each further thread would take its share of the address space, so the machine would decide the outcome.
  set_num_threads(1);
  const std::string outcome = outcome_of(action);
  _exit(write(descriptor, outcome.data(), outcome.size()) == std::ssize(outcome) ? 0 : 1);
}

/// What `action` returns or throws under the caps, or how its process ended.
std::string capped(const std::function<std::string()>& action) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) report(ends[1], action);
  close(ends[1]);
  std::string outcome;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) {
    outcome.append(piece.data(), static_cast<std::size_t>(count));
  }
  close(ends[0]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status)) return "death by signal " + std::to_string(WTERMSIG(status));
  if (WEXITSTATUS(status) == skipped) {
    std::cerr << "This system does not cap a process's memory.\n";
    std::exit(skipped);
  }
  return outcome;
}

}  // namespace

void check_capped_refusal(const std::type_info& kind, std::string_view fragment, const std::function<void()>& action) {
  const std::string outcome = capped([&] {
    action();
    return "no refusal";
  });
  INFO("expected " << kind.name() << " with \"" << fragment << "\", but got " << outcome.substr(0, 2000));
  CHECK((outcome.starts_with(kind.name()) && outcome.find(fragment) != std::string::npos));
}

void check_works(std::string_view what, const std::function<bool()>& action) {
  INFO(what);
  CHECK(capped([&] { return action() ? "true" : "false"; }) == "true");
}

std::function<void()> with_little_memory(const std::function<void()>& action) {
  return [action] {
    // Reading its address keeps the compiler from leaving the ballast out.
    const std::unique_ptr<char[]> ballast(new char[850'000'000]);
    [[maybe_unused]] const char* const volatile address = ballast.get();
    action();
  };
}

}  // namespace tapegrad::testing
