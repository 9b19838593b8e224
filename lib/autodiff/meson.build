sources += files(
  'backward_pass.cpp',
  'gradient_tape.cpp',
  'recording.cpp',
  'rules.cpp',
  'tape.cpp',
)
