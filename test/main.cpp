#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <iostream>

#include <tapegrad/core/error.hpp>
#include <tapegrad/core/runtime.hpp>

int main(int argc, char** argv) {
  try {
    tapegrad::instruction_set();
  } catch (const tapegrad::DeviceError& error) {
    std::cout << error.what() << '\n';
    return 77;  // which Meson counts as a skip
  }
  return Catch::Session().run(argc, argv);
}
