tests += {'core': files('factories.cpp', 'tensor.cpp')}
