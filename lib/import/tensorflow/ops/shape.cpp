// Ops that report shapes, change them, or make a tensor from one.
#include "import/tensorflow/ops/shape.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/sorting.hpp>

#include "import/files/stored_elements.hpp"
#include "import/math/rearranging.hpp"
#include "import/passes/float64.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/containers.hpp"
#include "launch/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

Tensor count_as(std::int64_t count, DType dtype) { return full({}, count, dtype); }

Tensor lengths_as(const Shape& shape, DType dtype) {
  if (dtype != int64 && std::ranges::any_of(shape, [](std::int64_t length) { return length > INT32_MAX; })) {
    fail<ShapeError>("Shape", shape, " does not fit in ", dtype, ".");
  }
  return tensor(shape, Shape{shape.size()}, dtype);
}

Shape common_shape(const Shape& a, const Shape& b) {
  const auto common = detail::broadcast(a, b);
  if (!common) fail<ShapeError>("BroadcastArgs", a, " and ", b, " do not broadcast.");
  return *common;
}

// The axes over which to sum the gradient of an operand of shape `own`.
Tensor broadcast_axes(const Shape& own, const Shape& other, DType dtype) {
  const int rank = detail::rank_of(common_shape(own, other));
  Shape axes;
  for (int back = rank; back > 0 && own != other; --back) {
    if (back > detail::rank_of(own) || own[-back] == 1) axes.push_back(rank - back);
  }
  return lengths_as(axes, dtype);
}

// Floating ranges are counted in the file's dtype, whose rounding decides the length.
Tensor range_of(Inputs in, DType counting) {
  const DType dtype = in[0].dtype();
  const double first = in[0].item<double>();
  const double limit = in[1].item<double>();
  const double step = in[2].item<double>();
  if (step > 0 ? first > limit : first < limit) {
    fail<ValueError>("Range", "steps of ", step, " do not lead from ", first, " to ", limit, ".");
  }
  if (!is_floating(dtype)) return arange(in.integer(0), in.integer(1), in.integer(2), dtype);
  const Tensor count = (cast(in[1], counting) - cast(in[0], counting)) / cast(in[2], counting);
  return arange(count.item<double>(), dtype) * step + first;
}

// An index out of range gives a row that is off throughout.
Tensor one_hot_along(Inputs in, std::int64_t axis) {
  const std::int64_t depth = in.integer(1);
  if (depth < 0) fail<ValueError>("OneHot", "the depth ", depth, " is negative.");
  const Tensor indices = expand_dims(cast(in[0], int64), axis);
  Shape line{depth};
  for (int later = detail::checked_axis("OneHot", indices, axis) + 1; later < indices.rank(); ++later) {
    line.push_back(1);
  }
  return where(indices == reshape(arange(depth, int64), line), stop_gradient(in[2]), stop_gradient(in[3]));
}

auto bind_bitcast(const Node& node) {
  const ElementType from = type_in_file(node, "T");
  const ElementType to = type_in_file(node, "type");
  if (from != node.element_type("T")) unsupported(detail::message("from ", name_of(from), " in a float64 model"));
  const std::size_t width = stored_size(from);
  const std::size_t new_width = stored_size(to);
  if (width == 0 || new_width == 0 || from == ElementType::float16 || from == ElementType::bfloat16) {
    unsupported(detail::message("from ", name_of(from), " to ", name_of(to)));
  }
  return [=](Inputs in) {
    const Tensor& x = in[0];
    if (x.dtype() != dtype_for(from) || is_complex(from)) {
      fail<DTypeError>("Bitcast", x, " does not hold ", name_of(from), ".");
    }
    Shape shape = x.shape();
    if (width > new_width) shape.push_back(static_cast<std::int64_t>(width / new_width));
    if (width < new_width) {
      if (x.rank() == 0 || shape[-1] != static_cast<std::int64_t>(new_width / width)) {
        fail<ShapeError>("Bitcast", "the last axis of ", x, " does not hold one ", name_of(to), ".");
      }
      shape = detail::without_axis(shape, x.rank() - 1);
    }
    return decode_elements(to, shape, [&](std::span<std::byte> bytes) { encode_elements(x, width, bytes); });
  };
}

}  // namespace

Results sum_of_reshaped(Inputs in) {
  Integers lengths = in.integers(1);
  if (lengths.size() <= max_rank) return sum(reshaped(in[0], lengths), in.axes(2));
  const auto rank = std::ssize(lengths);
  if (rank > 2 * max_rank) fail<ShapeError>("Reshape", "the rank is at most ", max_rank, ", not ", rank, ".");
  const auto product = [](auto first, auto last) {
    return std::accumulate(first, last, std::int64_t{1},
                           [](std::int64_t a, std::int64_t b) { return detail::checked_size("Reshape", Shape{a, b}); });
  };
  std::set<std::int64_t, std::greater<>> axes;
  for (const std::int64_t axis : in.integers(2)) {
    if (axis < -rank || axis >= rank) fail<ShapeError>("Sum", "there is no axis ", axis, " among ", rank, ".");
    axes.insert((axis + rank) % rank);
  }
  Tensor x = in[0];
  for (const std::int64_t axis : axes) {
    const auto at = lengths.begin() + axis;
    x = sum(reshape(x, {product(lengths.begin(), at), *at, product(at + 1, lengths.end())}), 1);
    lengths.erase(at);
  }
  return reshape(x, lengths);
}

Handlers shape_handlers() {
  return {
      {"Shape ShapeN",
       [](const Node& node) {
         return [dtype = node.dtype("out_type", int32)](Inputs in) {
           Results shapes;
           for (std::size_t i = 0; i < in.size(); ++i) shapes.push_back(lengths_as(shape_of(in.value(i)), dtype));
           return shapes;
         };
       },
       {.shape_only = true}},
      {"Size",
       [](const Node& node) {
         return [dtype = node.dtype("out_type", int32)](Inputs in) {
           return count_as(detail::size_of(shape_of(in.value(0))), dtype);
         };
       },
       {.shape_only = true}},
      {"Rank", [](Inputs in) { return count_as(detail::rank_of(shape_of(in.value(0))), int32); }, {.shape_only = true}},
      {"EnsureShape",
       [](const Node& node) {
         return [expected = node.shape("shape")](Inputs in) {
           const Shape shape = shape_of(in.value(0));
           const auto fits = [](std::int64_t length, std::int64_t wanted) { return wanted < 0 || length == wanted; };
           if (expected && !std::ranges::equal(shape, *expected, fits)) {
             fail<ShapeError>("EnsureShape", "the shape ", shape, " is not ", Shape(*expected), ".");
           }
           return in.take_value(0);
         };
       },
       {.partwise = true}},
      {"BroadcastArgs", [](Inputs in) { return lengths_as(common_shape(in.shape(0), in.shape(1)), in[0].dtype()); }},
      {"BroadcastGradientArgs",
       [](Inputs in) -> Results {
         const Shape a = in.shape(0);
         const Shape b = in.shape(1);
         return {broadcast_axes(a, b, in[0].dtype()), broadcast_axes(b, a, in[0].dtype())};
       },
       {.outputs = "r0 r1"}},
      {"ConcatOffset",
       [](Inputs in) {
         const std::int64_t axis = in.integer(0);
         Results offsets;
         Shape offset(Integers(in.shape(1).size()));
         for (std::size_t i = 1; i < in.size(); ++i) {
           offsets.push_back(lengths_as(offset, in[i].dtype()));
           offset[axis] += in.shape(i)[axis];
         }
         return offsets;
       }},
      {"InvertPermutation",
       [](Inputs in) {
         const Tensor inverse = argsort(in[0]);
         if (in[0].rank() != 1 ||
             !all(cast(take(in[0], inverse, 0), int64) == arange(inverse.size(), int64)).item<bool>()) {
           fail<ValueError>("InvertPermutation", in[0], " is not a permutation.");
         }
         return cast(inverse, in[0].dtype());
       }},

      {"Reshape",
       [](Inputs in) -> Value {
         const Shape shape = in.shape(1);
         if (in.value(0).object) return moved_object(in.value(0), [&](const Tensor& x) { return reshape(x, shape); });
         return reshaped(in.take(0), shape);
       },
       {.partwise = true}},
      {"ExpandDims", [](Inputs in) { return expand_dims(in[0], in.integer(1)); }, {.partwise = true}},
      {"Squeeze",
       [](const Node& node) {
         const Integers named = node.integers("squeeze_dims");
         return [axes = named.empty() ? Axes::all() : Axes(named)](Inputs in) { return squeeze(in[0], axes); };
       },
       {.partwise = true}},
      {"Transpose", [](Inputs in) { return transpose(in[0], in.axes(1)); }, {.partwise = true}},
      {"ConjugateTranspose", [](Inputs in) { return transpose(in[0], in.axes(1)); }},
      {"BroadcastTo", [](Inputs in) { return broadcast_to(in[0], in.shape(1)); }, {.partwise = true}},
      {"DeepCopy", [](Inputs in) { return in.take(0); }, {.partwise = true}},
      {"Bitcast", [](const Node& node) { return bind_bitcast(node); }},

      {"Fill", [](Inputs in) { return broadcast_to(detail::with_shape(in[1], {}), in.shape(0)); }, {.partwise = true}},
      {"Empty",
       [](const Node& node) {
         return [dtype = node.dtype("dtype")](Inputs in) {
           return kernel::repeated("Empty", in.shape(0), 0, dtype, default_device());
         };
       }},
      {"ZerosLike", [](Inputs in) { return zeroed(in.value(0)); }, {.partwise = true, .shape_only = true}},
      {"OnesLike",
       [](Inputs in) -> Value {
         const Value& x = in.value(0);
         if (x.object) return zeroed(x);
         return kernel::repeated("OnesLike", x.tensor.shape(), 1, x.tensor.dtype(), x.tensor.device());
       },
       {.shape_only = true}},
      {"Range",
       [](const Node& node) {
         const bool is_short = dtype_for(type_in_file(node, "Tidx", ElementType::int32)) == float32;
         return [is_short](Inputs in) { return range_of(in, is_short ? float32 : in[0].dtype()); };
       }},
      {"LinSpace",
       [](Inputs in) { return linspace(in[0].item<double>(), in[1].item<double>(), in.integer(2), in[0].dtype()); }},
      {"OneHot",
       [](const Node& node) {
         return [axis = node.integer("axis", -1)](Inputs in) { return one_hot_along(in, axis); };
       },
       {.partwise = true}},
  };
}

}  // namespace tapegrad::importer::tensorflow
