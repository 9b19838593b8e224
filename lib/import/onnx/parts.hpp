// The small steps from which initializers and control flow are made. Such a node keeps the name and the op of the one
// that it is a part of, for messages, and says in an attribute which part it is.
#pragma once

#include <cstdint>

#include "import/graph/dialect.hpp"
#include "import/onnx/draft.hpp"

namespace tapegrad::importer::onnx {

enum class Part : std::uint8_t {
  read,             // (handle): the variable's value
  truth,            // (condition): its one element, as a scalar
  goes_on,          // (trips or absent, count, [condition]): whether a loop has another round
  increment,        // (count)
  to_front,         // (x): with `axis` first, and `reversed`
  common_length,    // (x...): the length of `axis`, in which they must agree
  row,              // (x, count)
  head,             // (x, length): its first rows
  padded,           // (x, length): with rows of zeros after its own
  append,           // (sequence, x)
  stacked,          // (sequence, what to give if it is empty): along `axis`, and `reversed`
  sequence_length,  // (sequence, sequence or tensor...): in which the sequences must agree
  element,          // (sequence or tensor, count): a tensor stands for each of its elements
};

/// Adds a part of `site` to `draft`.
Wire add_part(Draft& draft, const Node& site, Part part, const Wires& inputs, std::int64_t axis = 0,
              bool reversed = false);

inline bool is_part(const Node& node) { return node.has("#part"); }
Behaviour behaviour_of_part(const Node& node);
Kernel bind_part(const Node& node);

}  // namespace tapegrad::importer::onnx
