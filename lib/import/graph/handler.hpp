// A line in a dialect's table of ops.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/graph/graph.hpp"
#include "import/graph/kernel.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer {

template <class Traits>
struct BasicHandler {
  /// `function` captures nothing. It takes the `Inputs` and returns the results, or, if the op has attributes, takes
  /// the `Node` and returns such a function.
  template <class Function>
  BasicHandler(std::string_view op_names, Function /*function*/, Traits op_traits = {})
      : names(op_names), traits(op_traits) {
    if constexpr (std::invocable<Function, Inputs>) {
      run = [](Inputs in) -> Results { return Function{}(in); };
    } else {
      bind = [](const Node& node) -> Kernel { return Function{}(node); };
    }
  }

  Kernel kernel_for(const Node& node) const { return run ? run : bind(node); }

  /// The ops that it handles, between spaces.
  std::string_view names;
  Traits traits;
  Results (*run)(Inputs) = nullptr;
  Kernel (*bind)(const Node&) = nullptr;
};

/// The handlers of several families, by the name of the op.
template <class Handler>
std::unordered_map<std::string_view, Handler> table_of(std::initializer_list<std::vector<Handler>> families) {
  std::unordered_map<std::string_view, Handler> table;
  for (const std::vector<Handler>& family : families) {
    for (const Handler& handler : family) {
      for (const std::string_view op : words_of(handler.names)) {
        if (!table.emplace(op, handler).second) throw std::logic_error(std::string(op) + " has two handlers.");
      }
    }
  }
  return table;
}

}  // namespace tapegrad::importer
