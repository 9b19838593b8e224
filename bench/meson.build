# compare.py builds libtorch.cpp, and compile_time.py builds compile_time/.
executable('time_tapegrad', 'tapegrad.cpp', dependencies: tapegrad)
executable('kernels', 'kernels.cpp', dependencies: [tapegrad, dependency('benchmark', include_type: 'system')])
executable('gemm', 'gemm.cpp', dependencies: tapegrad, cpp_args: '-ffp-contract=fast')
executable('ten_lines', 'compile_time/tapegrad.cpp', dependencies: tapegrad)
executable('loaded_model', 'loaded_model.cpp', dependencies: tapegrad)
