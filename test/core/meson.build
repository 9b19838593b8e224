tests += {'core': files('conversions.cpp', 'factories.cpp', 'tensor.cpp')}
