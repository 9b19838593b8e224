tests += {'nn': files('keras_case.cpp', 'layers.cpp', 'losses.cpp', 'sequence.cpp')}
