kernel_tests += {
  'cpu_accuracy': files('accuracy.cpp'),
  'cpu_determinism': files('determinism.cpp'),
  'cpu_elementwise': files('elementwise.cpp', 'samples.cpp'),
  'cpu_gemm': files('gemm.cpp', 'samples.cpp'),
  'cpu_random': files('random.cpp', 'samples.cpp'),
  'cpu_reductions': files('reductions.cpp', 'samples.cpp'),
}
