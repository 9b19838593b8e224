tests += {
  'train': files(
    'batches.cpp',
    'nothing_lost.cpp',
    'progress_bar.cpp',
    'tensorboard.cpp',
  ) + (has_importers ? files('checkpoint.cpp', 'checkpoint_version1.cpp') : []),
}

write_logs = executable('write_logs', 'write_logs.cpp', dependencies: tapegrad)
test(
  'train.read_logs',
  find_program('python3'),
  args: files('read_logs.py'),
  env: {'WRITE_LOGS': write_logs.full_path()},
  depends: write_logs,
  timeout: 600,
)
