tests += {'lbfgs': files('lbfgs.cpp'), 'schedules': files('schedules.cpp')}
kernel_tests += {'optim': files('large_gradients.cpp', 'options.cpp', 'sgd.cpp', 'sparse_rows.cpp', 'trajectories.cpp')}
