#include "import/kernel.hpp"

#include <tapegrad/import/model.hpp>

#include "core/fail.hpp"

namespace tapegrad::importer {
namespace {

// Bounds the memory of a list that is a broadcast view, and so takes none until it is written out.
constexpr std::int64_t longest_list = std::int64_t{1} << 27;

}  // namespace

std::vector<Tensor> Inputs::tensors(std::size_t first, std::size_t omitted) const {
  if (first + omitted > size()) refuse(first + omitted - 1, "there");
  std::vector<Tensor> list;
  list.reserve(size() - first - omitted);
  for (std::size_t index = first; index + omitted < size(); ++index) list.push_back((*this)[index]);
  return list;
}

std::int64_t Inputs::integer(std::size_t index) const {
  const Tensor& given = (*this)[index];
  if (!is_integer(given.dtype()) || given.size() != 1) refuse(index, "one integer");
  return given.item<std::int64_t>();
}

Integers Inputs::integers(std::size_t index) const {
  const Tensor& given = (*this)[index];
  if (!is_integer(given.dtype()) || given.size() > longest_list) refuse(index, "a list of integers");
  return given.to_vector<std::int64_t>();
}

void Inputs::refuse(std::size_t index, std::string_view expected) const {
  const bool shown = index < size() && arguments_[index].value->tensor.defined();
  throw ValueError(detail::message("input ", index, shown ? detail::message(", ", value(index).tensor, ",") : "",
                                   " is not ", expected, "."));
}

void unsupported(const std::string& reason) { throw UnsupportedError(reason); }

}  // namespace tapegrad::importer
