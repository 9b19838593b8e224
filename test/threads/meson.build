tests += {
  'threads': files(
    'contexts.cpp',
    'kernels.cpp',
    'memory.cpp',
    'models.cpp',
    'sharing.cpp',
    'tapes.cpp',
    'variables.cpp',
    'versions.cpp',
  ),
}

outside_main = executable(
  'outside_main',
  'outside_main.cpp',
  dependencies: tapegrad_internals,
  cpp_args: test_settings['cpp_args'],
  override_options: ['optimization=0'],
)
test('outside_main', outside_main, timeout: 600)
