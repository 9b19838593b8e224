#pragma once

#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// What a `Cast` node does to a real tensor, or to one part of a complex one.
class Cast {
 public:
  explicit Cast(const Node& node);

  Tensor operator()(Tensor x) const;

 private:
  ElementType from_;
  ElementType to_;
  bool truncates_;
};

}  // namespace tapegrad::importer::tensorflow
