// Runs the example at PAGE:LINE of the docs.
#include <iostream>
#include <string_view>

// examples.py writes these. Each says whether it has an example at `place`, and runs it if so.
bool run_examples(std::string_view place);
bool run_xtensor_examples(std::string_view place);

int main(int argc, char** argv) {
  if (argc == 2 && (run_examples(argv[1]) || run_xtensor_examples(argv[1]))) return 0;
  std::cerr << "usage: test_docs PAGE:LINE, where a C++ block opens\n";
  return 2;
}
