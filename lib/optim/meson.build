sources += files(
  'adagrad.cpp',
  'optimizer.cpp',
  'sgd.cpp',
  'update.cpp',
)
