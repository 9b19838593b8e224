sources += files(
  'block.cpp',
  'checks.cpp',
  'device.cpp',
  'dtypes.cpp',
  'fail.cpp',
  'log.cpp',
  'memory_errors.cpp',
  'pool.cpp',
  'readout.cpp',
  'shapes.cpp',
)
