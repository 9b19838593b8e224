# The sanitizers reserve terabytes of address space, and so cannot run under a cap on it.
if get_option('b_sanitize') == 'none'
  with_models = has_importers ? files('onnx.cpp', 'saved_models.cpp', 'tensors.cpp') : []
  tests += {'limits': files('capped.cpp', 'files.cpp') + with_models}
endif
