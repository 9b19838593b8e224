#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Rows rows() {
  return {
      unary_row("sigmoid", sigmoid, "a.sigmoid()", {-6, 6}),
      unary_row("relu", relu, "a.relu()", {}, true),
  };
}

const Family family("activation", rows);

}  // namespace
}  // namespace tapegrad::testing
