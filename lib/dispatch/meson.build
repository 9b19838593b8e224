sources += files(
  'hidden_inputs.cpp',
  'interceptor.cpp',
  'observer.cpp',
  'op.cpp',
  'operand.cpp',
  'override.cpp',
  'recorder.cpp',
  'registry.cpp',
  'strays.cpp',
  'substitute.cpp',
  'thread_context.cpp',
  'variable.cpp',
)
