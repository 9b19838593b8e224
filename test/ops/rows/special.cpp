#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Rows rows() {
  return {
      unary_row("erf", erf, "a.erf()"),
      unary_row("erfc", erfc, "a.erfc()"),
      unary_row("lgamma", lgamma, "a.lgamma()", {0.5, 6}),
      unary_row("digamma", digamma, "digamma(a)", {0.5, 6}),
      unary_row("digamma below zero", digamma, "digamma(a)", {-2.7, -2.3}),
      {"polygamma",
       [](In x) { return polygamma(2, x[0]); },
       "torch.polygamma(2, a)",
       unary_samples({1, 6}),
       {{[] { return polygamma(-1, ones({2})); }, "not -1"},
        {[] { return polygamma(1, ones({2}, int32)); }, "int32[2]"}}},
      binary_row("xlogy", xlogy, "torch.xlogy(a, b)", {}, positive, false),
  };
}

const Family family("special", rows);

}  // namespace
}  // namespace tapegrad::testing
