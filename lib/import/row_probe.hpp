// Finding out by trial whether a model treats the rows of a batch one by one.
#pragma once

#include <cstdint>
#include <vector>

#include "import/execution.hpp"

namespace tapegrad::importer {

/// Notes how each value of one call depends on the rows.
class RowProbe {
 public:
  /// Runs the kernel of `step`, and sets the origin of its results.
  Results run(const Step& step, const Inputs& inputs);

  /// Whether no step told `rows` of this call from `other_rows` of another, except by the size of its results. A sum
  /// over rows fails this whatever the data, and so does a decision that rests on their count.
  bool scales_like(const RowProbe& other, std::int64_t rows, std::int64_t other_rows) const;

 private:
  struct Sighting {
    const Step* step;
    std::int64_t size;
    Origin origin;
    bool is_index;                     // integers that came from shapes
    bool varies;                       // and are not all equal
    std::vector<std::int64_t> counts;  // the small integer inputs that came from shapes
  };

  std::vector<Sighting> sightings_;
};

/// Whether `program`, which neither writes nor draws, gives the same on a few rows at a time as on all of them.
bool has_independent_rows(const Program& program, const std::vector<Tensor>& sample, const Context& context);

}  // namespace tapegrad::importer
