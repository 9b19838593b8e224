// Chooses the kernels for this processor, once.
#include <array>
#include <cstdlib>
#include <string>

#include <tapegrad/core/runtime.hpp>

#include "core/fail.hpp"
#include "core/log.hpp"
#include "cpu/backend.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/simd/built.hpp"

namespace tapegrad {
namespace cpu {

// One for each build of simd/.
// clang-format off
namespace sse2 { void install(KernelTable& table); }
namespace avx2 { void install(KernelTable& table); }
namespace avx512 { void install(KernelTable& table); }
namespace neon { void install(KernelTable& table); }
// clang-format on

namespace {

struct InstructionSet {
  std::string_view name;
  bool supported;
  void (*install)(KernelTable&);
};

// The best comes first.
auto instruction_sets() {
#ifdef __x86_64__
  __builtin_cpu_init();
  [[maybe_unused]] const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  [[maybe_unused]] const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                                           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return std::array{
#ifdef TAPEGRAD_HAS_AVX512
      InstructionSet{"avx512", has_avx2 && has_avx512, avx512::install},
#endif
#ifdef TAPEGRAD_HAS_AVX2
      InstructionSet{"avx2", has_avx2, avx2::install},
#endif
#ifdef TAPEGRAD_HAS_SSE2
      InstructionSet{"sse2", true, sse2::install},
#endif
  };
#else
  return std::array{InstructionSet{"neon", true, neon::install}};
#endif
}

InstructionSet choose() {
  const char* variable = std::getenv("TAPEGRAD_ISA");
  const std::string_view wanted = variable ? variable : "";
  std::string supported;
  for (const InstructionSet& set : instruction_sets()) {
    if (!set.supported) continue;
    if (wanted.empty() || wanted == set.name) return set;
    supported += detail::message(supported.empty() ? "" : ", ", set.name);
  }
  if (supported.empty()) {
    detail::fail<DeviceError>("instruction_set", "this build has kernels only for ", instruction_sets().back().name,
                              ", which this processor lacks. Build it here, or without -Dinstruction_sets=native.");
  }
  detail::fail<DeviceError>("TAPEGRAD_ISA", "this processor cannot run \"", wanted,
                            "\", or this build lacks it. Unset it, or use one of ", supported, ".");
}

struct Chosen {
  Chosen() {
    instruction_sets().back().install(table);  // the baseline, which alone has the kernels for integers
    set.install(table);
    if (std::getenv("TAPEGRAD_LOG")) detail::log_debug(detail::message("using ", set.name, " kernels"));
  }

  InstructionSet set = choose();
  KernelTable table{};
};

const Chosen& chosen() {
  static const Chosen once;
  return once;
}

}  // namespace

const KernelTable& kernels() { return chosen().table; }

}  // namespace cpu

const kernel::FlatKernels& cpu::flat_kernels() { return cpu::kernels().map; }

std::string_view instruction_set() { return cpu::chosen().set.name; }

}  // namespace tapegrad
