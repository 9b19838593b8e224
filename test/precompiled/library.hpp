// What every row of the test table includes, compiled once.
#include <tapegrad/tapegrad.hpp>
