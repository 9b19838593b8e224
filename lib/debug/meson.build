sources += files('check_numerics.cpp', 'profiler.cpp')
cold_sources += files(
  'gradient_check.cpp',
  'slope_comparison.cpp',
  'tape_text.cpp',
  'trace_file.cpp',
)
