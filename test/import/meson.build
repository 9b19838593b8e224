import_tests = files(
  'array_ops.cpp',
  'bundle.cpp',
  'float64.cpp',
  'graphs.cpp',
  'model.cpp',
  'onnx_array_ops.cpp',
  'onnx_files.cpp',
  'onnx_math.cpp',
  'onnx_model.cpp',
  'onnx_neural.cpp',
  'onnx_scatter_loop.cpp',
  'op_list.cpp',
  'snappy.cpp',
  'tensorflow1.cpp',
  'tensorflow_math.cpp',
  'tensorflow_ops.cpp',
)
tests += {
  'import': import_tests,
  'onnx_conformance': files('onnx_conformance.cpp'),
  'onnx_ops': files('onnx_ops.cpp'),
  'public_models': files('public_models.cpp'),
}
