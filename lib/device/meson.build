essential_sources += files('loop.cpp')
