tests += {'properties': files('agreement.cpp', 'builder.cpp', 'moves.cpp', 'program.cpp', 'right_or_loud.cpp')}
