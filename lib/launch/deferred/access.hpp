// Viewing, reading and writing part of any tensor. On the host, a few elements cost only their number, whatever the
// tensor's layout and whether or not it is deferred.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"
#include "launch/gather.hpp"

namespace tapegrad::kernel {

/// `strides_of` and `make_view`, which leave a deferred tensor deferred. A view must not repeat elements.
class Viewer {
 public:
  explicit Viewer(const Tensor& x);

  const detail::Strides& strides() const { return strides_; }
  Tensor view(const Shape& shape, const detail::Strides& strides, std::int64_t offset = 0) const;

 private:
  Tensor viewed_;
  detail::Strides strides_;
};

/// The values that `positions` name in `table`, as a tensor of `shape`.
Tensor picked(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape);

/// `table` with `values` in place of what `positions` name.
Tensor overwritten(std::string_view op, const Tensor& table, const Tensor& positions, const Tensor& values,
                   const Picking& picking);

/// `Deferred::indexable` for any tensor.
Tensor indexable(const Tensor& x);

}  // namespace tapegrad::kernel
