sources += files('byte_reader.cpp', 'host_array.cpp', 'idx.cpp', 'print.cpp')
