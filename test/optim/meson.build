kernel_tests += {'optim': files('sgd.cpp')}
