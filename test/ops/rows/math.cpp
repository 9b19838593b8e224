#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Rows rows() {
  return {
      unary_row("exp", exp, "a.exp()"),
      unary_row("log", log, "a.log()", positive),
      unary_row("sqrt", sqrt, "a.sqrt()", positive),
      unary_row("tanh", tanh, "a.tanh()"),
  };
}

const Family family("math", rows);

}  // namespace
}  // namespace tapegrad::testing
