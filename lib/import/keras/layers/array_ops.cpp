// Stored ops that move, join, cut and pick elements.
#include <algorithm>
#include <cctype>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/negative_indices.hpp"
#include "import/keras/layers/stored_op.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/math/rearranging.hpp"

namespace tapegrad::importer::keras {
namespace {

using In = const Operands&;

SliceIndex index_of(const Argument& key) {
  if (key.is_none()) return newaxis();
  if (key.kind == Argument::Kind::ellipsis) return ellipsis();
  if (key.kind == Argument::Kind::slice) {
    const auto bound = [&](std::size_t part) {
      return key.items.at(part).is_none() ? std::nullopt : std::optional(key.items[part].integer());
    };
    return range(bound(0), bound(1), bound(2).value_or(1));
  }
  if (key.kind != Argument::Kind::integer && !(key.is_tensor() && key.tensor().rank() == 0)) {
    unsupported("with an index that is not an integer, a slice, an ellipsis or None");
  }
  return key.integer();
}

Outputs item(In in) {
  const Argument& key = in[1];
  if (key.is_tensor() && key.tensor().dtype() == boolean) return boolean_mask(in.tensor(), key.tensor());
  std::vector<SliceIndex> indices;
  for (const Argument& part : key.is_list() ? std::span(key.items) : std::span(&key, 1))
    indices.push_back(index_of(part));
  return slice(in.tensor(), indices);
}

// A size of -1 reaches the end.
Outputs block(In in) {
  const Tensor x = in.tensor();
  const Integers starts = in[1].integers(), sizes = in[2].integers();
  if (std::ssize(starts) != x.rank() || sizes.size() != starts.size()) in[1].refuse("a place on each axis");
  std::vector<SliceIndex> indices;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t start = starts[axis], size = sizes[axis], length = x.shape()[axis];
    if (start < 0 || start > length || size < -1 || size > length - start) {
      detail::fail<ShapeError>("slice", "a block of ", Shape(sizes), " at ", Shape(starts), " is not within ", x, ".");
    }
    indices.push_back(size == -1 ? range(start, {}) : range(start, start + size));
  }
  return slice(x, indices);
}

// Keras 3 stores a length that it does not know as None.
Integers lengths_of(const Argument& shape) {
  if (!shape.is_list()) return shape.integers();
  Integers lengths;
  for (const Argument& length : shape.items) lengths.push_back(length.integer(-1));
  return lengths;
}

Outputs broadcast(In in) {
  const Tensor x = in.tensor();
  Shape shape(lengths_of(in[1]));
  for (int axis = -1; axis >= -std::min(x.rank(), detail::rank_of(shape)); --axis) {
    if (shape[axis] == -1) shape[axis] = x.shape()[axis];
  }
  return broadcast_to(x, shape);
}

// The first argument and an axis of it. With no axis, NumPy's functions flatten it.
std::pair<Tensor, std::int64_t> along_axis(In in, std::size_t place) {
  if (in[place].is_none()) return {reshape(in.tensor(), {-1}), 0};
  return {in.tensor(), in[place].integer()};
}

// A list gives sizes in TensorFlow, and places to cut in Keras 3.
Outputs pieces(In in) {
  const Tensor x = in.tensor();
  const std::int64_t axis = in[2].integer(0);
  if (in[1].is_number()) return split(x, in[1].integer(), axis);
  Integers numbers = in[1].integers();
  if (in.is_tensorflow()) return split_with_sizes(x, numbers, axis);
  numbers.push_back(INT64_MAX);
  Outputs parts;
  std::int64_t start = 0;
  for (const std::int64_t stop : numbers) parts.emplace_back(slice_along(x, axis, std::exchange(start, stop), stop));
  return parts;
}

Outputs padded(In in) {
  const Tensor x = in.tensor();
  const Integers sides = in[1].as_tensor().to_vector<std::int64_t>();
  if (sides.empty() || (sides.size() > 2 && std::ssize(sides) != 2 * x.rank())) in[1].refuse("a pair for each axis");
  std::vector<PadWidth> widths(x.rank());
  for (std::size_t axis = 0; axis < widths.size(); ++axis) {
    widths[axis] = {sides[2 * axis % sides.size()], sides[(2 * axis + 1) % sides.size()]};
  }
  std::string mode = in[2].text("constant");
  for (char& letter : mode) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (mode == "constant")
    return pad(x, widths, {.value = is_floating(x.dtype()) ? Scalar(in[3].real(0)) : Scalar(in[3].integer(0))});
  if (mode != "reflect" && mode != "symmetric") unsupported("with the mode " + mode);
  return pad(x, widths, {.mode = mode == "reflect" ? PadMode::reflect : PadMode::symmetric});
}

Tensor indices_of(In in, std::size_t place) {
  const Tensor indices = in.tensor(place);
  return is_integer(indices.dtype()) ? indices : cast(indices, int64);
}

Outputs gathered(In in) {
  const Tensor x = in.tensor(), indices = indices_of(in, 1);
  const std::int64_t batch_axes = in[3].integer(0);
  const int axis = detail::checked_axis("gather", x, in[2].integer(batch_axes));
  check_not_negative("gather", indices);
  if (batch_axes == 0) return take(x, indices, axis);
  if (batch_axes != axis || indices.rank() < axis) unsupported("with batch_dims other than the axis");
  Integers flat(indices.shape().begin() + 1, indices.shape().begin() + axis),
      lengths(indices.shape().begin() + 1, indices.shape().end());
  flat.push_back(-1);
  lengths.insert(lengths.end(), x.shape().begin() + axis + 1, x.shape().end());
  return reshape_rows(take_along_axis(x, with_trailing_axes(reshape_rows(indices, flat), x.rank()), axis), lengths);
}

// An index that is out of range gives no hit.
Tensor hits(In in) {
  const Tensor found = expand_dims(cast(in.tensor(), int64), -1) == arange(in[1].integer(), int64);
  return moveaxis(found, -1, in[2].integer(-1));
}

Outputs one_hot_vectors(In in) {
  const Tensor found = hits(in);
  if (in[4].is_none() && in[5].is_none()) return in[3].is_none() ? in.as_floating(found) : in.cast_to(found, 3);
  const Tensor like = in.tensor(in[4].is_none() ? 5 : 4);
  const auto value = [&](std::size_t place, int fallback) {
    return in[place].is_none() ? full_like(like, fallback) : cast(in.tensor(place), like.dtype());
  };
  return in.cast_to(where(found, value(4, 1), value(5, 0)), 3);
}

Outputs shape_of(In in) {
  const Shape shape = in.tensor().shape();
  return in.cast_to(tensor(Integers(shape.begin(), shape.end()), int32), 1);
}

Outputs counted_from(In in) {
  const bool has_start = !in[1].is_none();
  std::vector<Tensor> given{in.tensor(0)};
  for (const std::size_t place : {1, 2}) {
    if (!in[place].is_none()) given.push_back(in.tensor(place));
  }
  promote(given);
  const DType dtype = given[0].dtype();
  const auto number = [&](std::size_t place, int fallback) {
    return is_floating(dtype) ? Scalar(in[place].real(fallback)) : Scalar(in[place].integer(fallback));
  };
  return in.cast_to(arange(has_start ? number(0, 0) : Scalar(0), number(has_start ? 1 : 0, 0), number(2, 1), dtype), 3);
}

Outputs band(In in) {
  const std::int64_t lower = in[1].integer(), upper = in[2].integer();
  const Tensor x = lower < 0 ? in.tensor() : triu(in.tensor(), -lower);
  return upper < 0 ? x : tril(x, upper);
}

Outputs rearranged(In in, Tensor (*move)(const Tensor&, std::int64_t)) {
  const std::string format = in[2].text("NHWC");
  if (format != "NHWC" && format != "channels_last") unsupported("with data_format " + format);
  return move(with_rank(in.tensor(), 4), in[1].integer());
}

StoredOps shapes() {
  return {
      {"Reshape: x newshape; reshape: tensor shape",
       [](In in) -> Outputs { return reshaped(in.tensor(), lengths_of(in[1])); }},
      {"keras.backend.batch_flatten: x", [](In in) -> Outputs { return reshape_rows(in.tensor(), {-1}); }},
      {"Ravel: x", [](In in) -> Outputs { return reshape(in.tensor(), {-1}); }},
      {"ExpandDims expand_dims: x axis; compat.v1.expand_dims: input axis !dim",
       [](In in) -> Outputs { return expand_dims(in.tensor(), in[1].integers()); }},
      {"Squeeze squeeze: x axis; compat.v1.squeeze: input axis !squeeze_dims",
       [](In in) -> Outputs {
         return squeeze(in.tensor(), in[1].is_list() && in[1].items.empty() ? Axes::all() : in.axes(1));
       },
       false},
      {"Transpose: x axes; transpose compat.v1.transpose: a perm !conjugate",
       [](In in) -> Outputs { return transpose(in.tensor(), in.axes(1)); }},
      {"linalg.matrix_transpose: a !conjugate", [](In in) -> Outputs { return matrix_transpose(in.tensor()); }},
      {"Swapaxes: x axis1 axis2",
       [](In in) -> Outputs { return swapaxes(in.tensor(), in[1].integer(), in[2].integer()); }},
      {"Moveaxis: x source destination",
       [](In in) -> Outputs { return moveaxis(in.tensor(), in.axes(1), in.axes(2)); }},
      {"BroadcastTo broadcast_to: x shape", broadcast, false},
      {"ensure_shape: x shape", [](In in) -> Outputs { return in.tensor(); }},
      {"shape compat.v1.shape: input out_type", shape_of, false},
      {"size compat.v1.size: input out_type",
       [](In in) -> Outputs { return in.cast_to(tensor(in.tensor().size(), int32), 1); }, false},
      {"rank: input", [](In in) -> Outputs { return tensor(in.tensor().rank(), int32); }},
      {"DepthToSpace nn.depth_to_space compat.v1.nn.depth_to_space: x block_size data_format",
       [](In in) { return rearranged(in, depth_to_space); }},
      {"SpaceToDepth nn.space_to_depth compat.v1.nn.space_to_depth: x block_size data_format",
       [](In in) { return rearranged(in, space_to_depth); }},

      {"fill: dims value !layout", [](In in) -> Outputs { return broadcast_to(in.tensor(1), in[0].integers()); },
       false},
      {"zeros: shape dtype !layout",
       [](In in) -> Outputs { return in.cast_to(in.as_floating(zeros(in[0].integers(), int32)), 1); }, false},
      {"ones: shape dtype !layout",
       [](In in) -> Outputs { return in.cast_to(in.as_floating(ones(in[0].integers(), int32)), 1); }, false},
      {"range: start limit delta dtype", counted_from, false},
  };
}

StoredOps joins() {
  return {
      {"Concatenate concat: values axis", [](In in) -> Outputs { return concatenate(in.list(), in[1].integer(0)); }},
      {"Stack stack: values axis", [](In in) -> Outputs { return stack(in.list(), in[1].integer(0)); }},
      {"Hstack: xs",
       [](In in) -> Outputs {
         const std::vector<Tensor> parts = in.list();
         return concatenate(parts, parts[0].rank() == 1 ? 0 : 1);
       }},
      {"Append: x1 x2 axis",
       [](In in) -> Outputs {
         const std::vector<Tensor> pair = in.combined(0, 2);
         return in[2].is_none() ? concatenate({reshape(pair[0], {-1}), reshape(pair[1], {-1})})
                                : concatenate(pair, in[2].integer());
       }},
      {"Split: x indices_or_sections axis; split: value num_or_size_splits axis num", pieces, false},
      {"Unstack unstack: x num axis", [](In in) -> Outputs { return unstack(in.tensor(), in[2].integer(0)); }},
      {"Tile: x repeats; tile: input multiples", [](In in) -> Outputs { return tile(in.tensor(), in[1].integers()); },
       false},
      {"Repeat repeat: x repeats axis",
       [](In in) -> Outputs {
         const auto [x, axis] = along_axis(in, 2);
         const Integers counts = in[1].integers();
         return counts.size() == 1 ? repeat(x, counts[0], axis) : repeat(x, tensor(counts), axis);
       },
       false},
      {"Pad: x pad_width mode constant_values; pad compat.v1.pad: tensor paddings mode constant_values", padded},
      {"Flip reverse: x axis", [](In in) -> Outputs { return flip(in.tensor(), in.axes(1)); }},
      {"image.flip_left_right: image", [](In in) -> Outputs { return flip(in.tensor(), -2); }},
      {"image.flip_up_down: image", [](In in) -> Outputs { return flip(in.tensor(), -3); }},
      {"Roll roll: x shift axis",
       [](In in) -> Outputs {
         if (in[2].is_none()) return roll(in.tensor(), in[1].integer());
         const Integers shifts = in[1].integers();
         return shifts.size() == 1 ? roll(in.tensor(), shifts[0], in.axes(2)) : roll(in.tensor(), shifts, in.axes(2));
       },
       false},
  };
}

StoredOps picks() {
  return {
      {"GetItem: x key; __operators__.getitem: tensor slice_spec !var", item, false},
      {"Slice: inputs start_indices shape; slice: input_ begin size", block, false},
      {"Take: x indices axis",
       [](In in) -> Outputs {
         const auto [x, axis] = along_axis(in, 2);
         return take(x, indices_of(in, 1), axis);
       }},
      {"TakeAlongAxis: x indices axis",
       [](In in) -> Outputs {
         const auto [x, axis] = along_axis(in, 2);
         return take_along_axis(x, indices_of(in, 1), axis);
       },
       false},
      {"gather compat.v1.gather: params indices axis batch_dims validate_indices", gathered, false},
      {"gather_nd compat.v1.gather_nd: params indices batch_dims bad_indices_policy",
       [](In in) -> Outputs {
         if (in[2].integer(0) != 0) unsupported("with batch_dims");
         check_not_negative("gather_nd", in.tensor(1));
         return gather_nd(in.tensor(), in.tensor(1));
       },
       false},
      {"boolean_mask compat.v1.boolean_mask: tensor mask axis",
       [](In in) -> Outputs { return boolean_mask(in.tensor(), in.tensor(1), in[2].integer(0)); }, false},
      {"OneHot: x num_classes axis dtype !sparse",
       [](In in) -> Outputs { return in[3].is_none() ? in.as_floating(hits(in)) : in.cast_to(hits(in), 3); }},
      {"one_hot: indices depth axis dtype on_value off_value", one_hot_vectors},
      {"Tril: x k", [](In in) -> Outputs { return tril(in.tensor(), in[1].integer(0)); }, false},
      {"Triu: x k", [](In in) -> Outputs { return triu(in.tensor(), in[1].integer(0)); }, false},
      {"linalg.band_part: input num_lower num_upper", band, false},
      {"Diagonal: x offset axis1 axis2",
       [](In in) -> Outputs {
         return diagonal(moveaxis(in.tensor(), {in[2].integer(0), in[3].integer(1)}, {-2, -1}), in[1].integer(0));
       },
       false},
      {"linalg.diag_part: input k", [](In in) -> Outputs { return diagonal(in.tensor(), in[1].integer(0)); }, false},
      {"linalg.diag: diagonal k", [](In in) -> Outputs { return diag_embed(in.tensor(), in[1].integer(0)); }, false},
  };
}

}  // namespace

StoredOps array_ops() { return joined({shapes(), joins(), picks()}); }

}  // namespace tapegrad::importer::keras
