tests += {'lbfgs': files('lbfgs.cpp'), 'schedules': files('schedules.cpp')}
kernel_tests += {'optim': files('sgd.cpp', 'sparse_rows.cpp')}
