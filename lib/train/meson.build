essential_sources += files('progress_bar.cpp', 'progress_display.cpp')
sources += files('batches.cpp', 'record_file.cpp')
cold_sources += files(
  'checkpoint.cpp',
  'checkpoint_file.cpp',
  'divergence.cpp',
  'item_tensors.cpp',
  'restoration.cpp',
  'saved_streams.cpp',
  'tensorboard.cpp',
  'weights.cpp',
)
