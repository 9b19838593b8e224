#include "ops/families.hpp"

namespace tapegrad::detail {

OpList builtin_ops() {
  OpList all;
  for (const OpList& family : {
           activation_ops(),
           arithmetic_ops(),
           comparison_ops(),
           conversion_ops(),
           joining_ops(),
           math_ops(),
           matmul_ops(),
           reduction_ops(),
           slice_ops(),
           softmax_ops(),
           view_ops(),
       }) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

}  // namespace tapegrad::detail
