essential_sources += files('byte_reader.cpp', 'idx.cpp')
sources += files(
  'checksum.cpp',
  'csv/cells.cpp',
  'csv/columns.cpp',
  'csv/line_reader.cpp',
  'csv/reader.cpp',
  'csv/writer.cpp',
  'dlpack.cpp',
  'host_array.cpp',
  'npy_reader.cpp',
  'stored_type.cpp',
)
cold_sources += files(
  'atomic_file.cpp',
  'csv/header.cpp',
  'csv/layout.cpp',
  'escape.cpp',
  'npy_writer.cpp',
  'print.cpp',
  'safetensors_file.cpp',
  'safetensors_header.cpp',
)
