essential_sources += files(
  'block.cpp',
  'checks.cpp',
  'device.cpp',
  'dtypes.cpp',
  'fail.cpp',
  'floating_exceptions.cpp',
  'log.cpp',
  'memory_errors.cpp',
  'pool.cpp',
  'process_locks.cpp',
  'readout.cpp',
  'shapes.cpp',
)
