kernel_tests += {'optim': files('sgd.cpp', 'sparse_rows.cpp')}
