# The scripts build what needs libtorch: libtorch.cpp, a second program from ops.cpp, and compile_time/libtorch.cpp.
executable('time_tapegrad', 'tapegrad.cpp', dependencies: tapegrad)
executable('ops', 'ops.cpp', dependencies: tapegrad)
executable('research', 'research.cpp', dependencies: tapegrad)
executable('gemm', 'gemm.cpp', dependencies: tapegrad, cpp_args: '-ffp-contract=fast')
executable('ten_lines', 'compile_time/tapegrad.cpp', dependencies: tapegrad)
if has_importers
  executable('loaded_model', 'loaded_model.cpp', dependencies: tapegrad)
  executable('c_interface', 'c_interface.cpp', dependencies: tapegrad)
endif
if mpi.found()
  executable('data_parallel', 'data_parallel.cpp', dependencies: tapegrad_mpi)
endif
