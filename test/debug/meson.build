tests += {'debugging': files('debugging.cpp', 'gradient_check.cpp')}
