simd_sources = files(
  'copy.cpp',
  'gemm.cpp',
  'install.cpp',
  'map_activation.cpp',
  'map_arithmetic.cpp',
  'map_bitwise.cpp',
  'map_comparison.cpp',
  'map_math.cpp',
  'map_rounding.cpp',
  'map_special.cpp',
  'map_trigonometry.cpp',
  'pooling.cpp',
  'random.cpp',
  'reduce.cpp',
  'rows.cpp',
  'update.cpp',
)

# Flattened kernels take minutes each to instrument. Without flattening, builds for several instruction sets would share
# inline functions, so a sanitized or unoptimized library has the baseline alone.
sanitized = get_option('b_sanitize') != 'none'
flattened = not sanitized and always_optimize != 'nothing'
baseline_flags = flattened ? [] : ['-Dflatten=hot']
kernel_level = sanitized ? 'optimization=1' : 'optimization=3'

if host_machine.cpu_family() == 'x86_64'
  # GCC 12 warns about the undefined operands in its own AVX-512 intrinsics.
  quiet = cxx.get_supported_arguments('-Wno-uninitialized', '-Wno-maybe-uninitialized')
  extensions = {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512cd', '-mavx512dq', '-mavx512bw', '-mfma'] + quiet,
  }
  instruction_sets = {'sse2': baseline_flags}
  foreach name : flattened ? get_option('instruction_sets') : []
    instruction_sets += {name: extensions[name]}
  endforeach
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets = {'neon': baseline_flags}
else
  error('tapegrad has kernels for x86_64 and aarch64, not for ' + host_machine.cpu_family())
endif
configure_file(
  output: 'built.hpp',
  configuration: {'TAPEGRAD_HAS_AVX2': 'avx2' in instruction_sets, 'TAPEGRAD_HAS_AVX512': 'avx512' in instruction_sets},
)

xsimd = dependency('xsimd', include_type: 'system')
simd_libraries = []
foreach name, flags : instruction_sets
  simd_libraries += static_library(
    name,
    simd_sources,
    # Without traps to preserve, loops with comparisons are vectorized.
    # Renaming xsimd keeps the builds from sharing its inline functions. Flattening needs the optimizer.
    cpp_args: library_arguments + flags + ['-fno-trapping-math', '-DTAPEGRAD_ISA=' + name, '-Dxsimd=xsimd_' + name, '-DNDEBUG'],
    cpp_pch: '../../precompiled/vectors.hpp',
    override_options: library_options + (always_optimize == 'nothing' ? [] : [kernel_level]),
    dependencies: [xsimd, sleef],
    pic: true,
    kwargs: library_settings,
  )
endforeach
