#pragma once

#include <optional>

#include "import/graph/graph.hpp"
#include "import/graph/kernel.hpp"

namespace tapegrad::importer {

struct Behaviour {
  Effect effect = Effect::none;
  bool shape_only = false;  // its results do not depend on the elements of its inputs
};

/// The meaning of one file format's ops.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  /// Absent if the op has no handler.
  virtual std::optional<Behaviour> behaviour(const Node& node) const = 0;

  /// The kernel of an op that has a behaviour. It may call `unsupported`.
  virtual Kernel bind(const Node& node) const = 0;

  /// One kernel for `consumer` and the `producer` of its first input, or null. It takes the inputs of the producer,
  /// and then the other inputs of the consumer.
  virtual Kernel fuse(const Node& producer, const Node& consumer) const = 0;
};

}  // namespace tapegrad::importer
