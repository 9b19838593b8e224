sources += files(
  'optimizer.cpp',
  'sgd.cpp',
)
