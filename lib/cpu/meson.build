sources += files(
  'backend.cpp',
  'gemm.cpp',
  'instruction_set.cpp',
  'parallel.cpp',
  'reduce.cpp',
  'strided.cpp',
)

subdir('simd')
