#include "export/compositions/composition.hpp"

#include <algorithm>

#include "core/no_destructor.hpp"

namespace tapegrad::exporter {

Tensors Composition::as_list(const Tensor& only) { return only.defined() ? Tensors{only} : Tensors(); }

Tensors compose(const Call& call) {
  static const detail::NoDestructor<std::vector<Compositions>> families(
      std::vector{array_compositions(), elementwise_compositions(), matrix_compositions(), neural_compositions(),
                  transcendental_compositions(), window_compositions()});
  for (const Compositions& family : *families) {
    const auto found = std::ranges::find(family, call.name(), &Composition::name);
    if (found != family.end()) return found->run(call);
  }
  return {};
}

}  // namespace tapegrad::exporter
