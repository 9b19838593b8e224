// The ops that writers spell, each with the `integers` of its node. A format may lack any that has a composition.
//
//     elementwise ops, cast, reshape, broadcast_to, matmul    none
//     transpose                                               the order of the axes
//     slice                                                   a start for each axis, and then a step for each
//     unslice                                                 for each axis, how many zeros come before
//     concatenate, softmax, log_softmax, argmax, argmin       the axis
//     sum, prod, max, min                                     the axes, which are kept if the rank is
//     gather (whole slices), gather_elements                  the axis
//     ungather, overwrite (an element for each position)      the axis
//     cumsum                                                  the axis, whether exclusive, whether reverse
//     argsort                                                 the axis, whether descending
//     the three convolutions, max_pool, avg_pool              those of `Geometry`
#pragma once

#include <optional>

#include "export/call.hpp"

namespace tapegrad::exporter {

/// The windows of a convolution or a pooling, with an entry for each spatial axis.
struct Geometry {
  explicit Geometry(const Node& node);

  /// `after` is the padding that the last window needs, and is negative if that ends before the input does.
  std::vector<std::int64_t> sizes, strides, dilations, before, after;
  std::int64_t groups;
};

/// The node for `call`, but for its inputs. There is none if the call is not in the form that writers take.
std::optional<Node> as_primitive(const Call& call);

}  // namespace tapegrad::exporter
