// The kernels of the primitives that are more than an expression.
#pragma once

#include <functional>

#include "export/c/kernel.hpp"
#include "export/primitives.hpp"

namespace tapegrad::exporter::c {

/// Adds the lines that compute the element at which a kernel's loops stand, and gives its name.
using Element = std::function<std::string()>;

void fill(Kernel& kernel, const Array& result);
void copy(Kernel& kernel, const Array& source);

/// `kernel` already has the cursors that `element` reads, which move through `shape`.
void reduce(Kernel& kernel, const Node& node, const Shape& shape, const Element& element);

void multiply_matrices(Kernel& kernel, const Array& result, const Array& a, const Array& b);
void cumulate(Kernel& kernel, const Node& node, const Array& x);

/// A position that is out of range makes each of these fail. A scatter changes a result that is already filled.
void gather(Kernel& kernel, const Node& node, const Array& result, const Array& table, const Array& positions);
void scatter(Kernel& kernel, const Node& node, const Array& result, const Array& positions, const Array& values);

/// Any of the three passes, on contiguous arrays. It adds to the result.
void convolve(Kernel& kernel, const Node& node, const Array& result, const Array& first, const Array& second);

}  // namespace tapegrad::exporter::c
