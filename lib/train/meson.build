sources += files(
  'batches.cpp',
  'checkpoint.cpp',
  'checkpoint_file.cpp',
  'progress_bar.cpp',
  'progress_display.cpp',
  'record_file.cpp',
  'restoration.cpp',
  'tensorboard.cpp',
)
