tests += {'dispatch': files('custom_ops.cpp', 'variable.cpp')}
