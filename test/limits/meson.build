# The sanitizers reserve terabytes of address space, and so cannot run under a cap on it.
if get_option('b_sanitize') == 'none'
  tests += {'limits': files('capped.cpp', 'files.cpp', 'onnx.cpp', 'saved_models.cpp', 'tensors.cpp')}
endif
