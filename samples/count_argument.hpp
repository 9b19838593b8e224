// Numbers from a sample's command line.
#pragma once

#include <charconv>
#include <cstring>

/// Argument `index` as a whole number: `fallback` if there is no such argument, and -1 if it is something else.
inline int count_argument(int argc, char** argv, int index, int fallback) {
  if (index >= argc) return fallback;
  const char* end = argv[index] + std::strlen(argv[index]);
  int count = -1;
  return std::from_chars(argv[index], end, count).ptr == end ? count : -1;
}
