sources += files(
  'atomic_file.cpp',
  'byte_reader.cpp',
  'csv_cells.cpp',
  'csv_layout.cpp',
  'csv_reader.cpp',
  'csv_writer.cpp',
  'host_array.cpp',
  'idx.cpp',
  'line_reader.cpp',
  'npy_reader.cpp',
  'npy_writer.cpp',
  'print.cpp',
)
