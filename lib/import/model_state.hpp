#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "import/entry.hpp"
#include "import/run/execution.hpp"

namespace tapegrad::importer {

/// The variables that the signatures of one model share.
class Weights {
 public:
  explicit Weights(std::vector<Variable> variables)
      : context{std::make_shared<const std::vector<Variable>>(std::move(variables))} {}

  const Context context;
  /// Held by a call that assigns variables.
  std::mutex turn;
};

}  // namespace tapegrad::importer

struct tapegrad::detail::ModelState {
  std::shared_ptr<const importer::Entry> entry;
  std::shared_ptr<importer::Weights> weights;
};
