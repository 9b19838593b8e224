sources += files(
  'batches.cpp',
  'checkpoint.cpp',
  'checkpoint_file.cpp',
  'divergence.cpp',
  'item_tensors.cpp',
  'progress_bar.cpp',
  'progress_display.cpp',
  'record_file.cpp',
  'restoration.cpp',
  'saved_streams.cpp',
  'tensorboard.cpp',
  'weights.cpp',
)
