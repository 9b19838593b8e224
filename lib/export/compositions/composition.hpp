// How an op that a format lacks is spelled in simpler ops. Those are exported in their turn, so they may be any ops.
#pragma once

#include <concepts>
#include <functional>

#include "export/call.hpp"

namespace tapegrad::exporter {

/// A line in the table. `function` takes the inputs or the `Call`. It returns the outputs, or what broadcasts to them,
/// or nothing if it does not serve this call.
struct Composition {
  template <class Function>
  Composition(std::string_view op_name, Function function) : name(op_name) {
    run = [function](const Call& call) {
      if constexpr (std::invocable<Function, const Call&>) {
        return as_list(function(call));
      } else if constexpr (std::invocable<Function, Tensor>) {
        return as_list(function(call[0]));
      } else if constexpr (std::invocable<Function, Tensor, Tensor>) {
        return as_list(function(call[0], call[1]));
      } else {
        return as_list(function(call[0], call[1], call[2]));
      }
    };
  }

  static Tensors as_list(const Tensor& only);
  static Tensors as_list(Tensors list) { return list; }

  std::string_view name;
  std::function<Tensors(const Call& call)> run;
};

using Compositions = std::vector<Composition>;

Compositions array_compositions();
Compositions elementwise_compositions();
Compositions matrix_compositions();
Compositions neural_compositions();
Compositions transcendental_compositions();
Compositions window_compositions();

/// The outputs of `call` again, from simpler ops. There are none if it has no composition.
Tensors compose(const Call& call);

/// The most steps that a composition unrolls, as for the rows of a solve.
inline constexpr std::int64_t most_unrolled = 1024;

}  // namespace tapegrad::exporter
