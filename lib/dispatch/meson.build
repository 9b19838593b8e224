sources += files(
  'observer.cpp',
  'op.cpp',
  'operand.cpp',
  'override.cpp',
  'recorder.cpp',
  'registry.cpp',
  'variable.cpp',
)
