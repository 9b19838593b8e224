sources += files(
  'interceptor.cpp',
  'observer.cpp',
  'op.cpp',
  'operand.cpp',
  'override.cpp',
  'recorder.cpp',
  'registry.cpp',
  'substitute.cpp',
  'variable.cpp',
)
