sources += files(
  'backend.cpp',
  'copy.cpp',
  'gemm.cpp',
  'loop.cpp',
  'map.cpp',
  'reduce.cpp',
  'rows.cpp',
  'sparse.cpp',
)
