tests += {'io': files('idx.cpp', 'print.cpp'), 'xtensor': files('xtensor.cpp')}
