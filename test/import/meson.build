import_tests = files(
  'graphs.cpp',
  'model.cpp',
  'op_list.cpp',
  'snappy.cpp',
  'tensorflow_math.cpp',
  'tensorflow_ops.cpp',
)
tests += {'import': import_tests, 'public_models': files('public_models.cpp')}
