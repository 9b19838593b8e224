tests += {
  'nn': files(
    'initializers.cpp',
    'keras_case.cpp',
    'layers.cpp',
    'losses.cpp',
    'modules.cpp',
    'sequence.cpp',
    'unlisted_state.cpp',
  ),
}
