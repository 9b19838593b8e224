#include "import/onnx/ops/short_list.hpp"

#include "core/checks.hpp"
#include "core/readout.hpp"
#include "ops/lookup.hpp"

namespace tapegrad::importer::onnx {

Shape short_list(Inputs in, std::size_t index) {
  const Tensor& given = in[index];
  if (!is_integer(given.dtype()) || given.size() > max_rank) return in.shape(index);  // which says what is wrong
  detail::report_readout(given);
  const Tensor host = detail::integers_on_host("list", given);
  const std::span list = detail::integers_of(host);
  return {list.begin(), list.end()};
}

Shape named_axes(std::string_view op, const Tensor& x, const Shape& list, std::size_t count) {
  Shape axes = list;
  while (list.empty() && axes.size() < count) axes.push_back(detail::rank_of(axes));
  detail::checked_axes(op, x, as_axes(axes));
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i] = detail::checked_axis(op, x, axes[i]);
  return axes;
}

}  // namespace tapegrad::importer::onnx
