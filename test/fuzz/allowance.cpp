// The linker's --wrap sends the library's calls here, so the library itself knows nothing of fuzzing.
#include "fuzz/allowance.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>

#include <tapegrad/core/error.hpp>

#include "import/passes/program.hpp"

namespace tapegrad::fuzz {
namespace {

constexpr std::size_t huge_allocation = 64 << 20;
constexpr std::size_t large_allocation = 2 << 20;

struct Left {
  bool is_counted = false;
  std::int64_t bytes = 128 << 20;
  std::int64_t branches = 300;
};
constinit thread_local Left left;

bool may_allocate(std::size_t bytes) {
  if (!left.is_counted) {
    if (bytes <= huge_allocation) return true;
    std::fprintf(stderr, "A huge allocation: %zu bytes.\n", bytes);
    std::abort();
  }
  if (bytes > large_allocation) return false;
  if ((left.bytes -= static_cast<std::int64_t>(bytes)) >= 0) return true;
  left.bytes = large_allocation;  // for the error's message
  return false;
}

}  // namespace

Allowance::Allowance() { left = {.is_counted = true}; }
Allowance::~Allowance() { left = {}; }

void Allowance::begin(const detail::Invocation& invocation) {
  if (--ops_left_ < 0) throw Error("The allowance of ops is spent.");
  for (const Tensor* input : invocation.inputs) {
    if (input == nullptr || !input->defined()) continue;
    if (input->size() > elements_left_) throw Error("The allowance of elements is spent.");
    elements_left_ -= input->size();
  }
}

#define TAPEGRAD_CHOSEN_BRANCH "_ZN8tapegrad8importer13chosen_branchENS0_4Step4KindERKNS0_5ValueEm"

decltype(importer::chosen_branch) real_chosen_branch asm("__real_" TAPEGRAD_CHOSEN_BRANCH);
decltype(importer::chosen_branch) counted_chosen_branch asm("__wrap_" TAPEGRAD_CHOSEN_BRANCH);
int real_posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) asm("__real_posix_memalign");
int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) asm("__wrap_posix_memalign");
void* real_new(std::size_t bytes) asm("__real__Znwm");
void* counted_new(std::size_t bytes) asm("__wrap__Znwm");

// Every turn of a loop comes here, even one that runs no op.
std::size_t counted_chosen_branch(importer::Step::Kind kind, const importer::Value& selector, std::size_t count) {
  if (left.is_counted && --left.branches < 0) throw Error("The allowance of turns is spent.");
  return real_chosen_branch(kind, selector, count);
}

int counted_posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) {
  return may_allocate(bytes) ? real_posix_memalign(memory, alignment, bytes) : ENOMEM;
}

void* counted_new(std::size_t bytes) {
  if (!may_allocate(bytes)) throw std::bad_alloc();
  return real_new(bytes);
}

}  // namespace tapegrad::fuzz
