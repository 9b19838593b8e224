tests += {'core': files('conversions.cpp', 'factories.cpp', 'tensor.cpp')}
if has_importers
  kernel_tests += {'floating_exceptions': files('floating_exceptions.cpp')}
endif
