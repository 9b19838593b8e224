tests += {'few_elements': files('few_elements.cpp')}
