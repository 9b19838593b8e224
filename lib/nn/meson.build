sources += files(
  'anchor.cpp',
  'attention.cpp',
  'convolution.cpp',
  'dense.cpp',
  'dropout.cpp',
  'embedding.cpp',
  'initializers.cpp',
  'layer.cpp',
  'module.cpp',
  'normalization.cpp',
  'pooling.cpp',
  'recurrent.cpp',
  'roster.cpp',
  'sequential.cpp',
  'sequential_layer.cpp',
)
cold_sources += files('cloning.cpp', 'summary.cpp')
