sources += files(
  'check_numerics.cpp',
  'profiler.cpp',
  'trace_file.cpp',
)
cold_sources += files('gradient_check.cpp', 'slope_comparison.cpp', 'tape_text.cpp')
