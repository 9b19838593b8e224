// Small codes packed into words. A group of codes is one number in their radix, and the bits of those numbers lie end
// to end, the lowest first.
#include <bit>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/bitwise.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/math/integer_types.hpp"
#include "import/onnx/op_table.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

std::int64_t groups_for(std::int64_t count, std::int64_t size) { return count / size + (count % size != 0); }

// Numbers of `count` digits in `radix`, along a last axis of int64.
class Digits {
 public:
  Digits(std::int64_t radix, std::int64_t count) : radix_(radix), powers_{1} {
    while (std::ssize(powers_) < count) powers_.push_back(powers_.back() * radix);
  }

  std::int64_t radix() const { return radix_; }
  std::int64_t count() const { return std::ssize(powers_); }
  /// The bits that a number takes.
  std::int64_t width() const {
    return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(powers_.back()) * radix_ - 1));
  }

  /// The last number may lack its highest digits.
  Tensor joined(const Tensor& digits) const {
    const std::int64_t numbers = groups_for(digits.shape()[-1], count());
    std::vector<PadWidth> widths(digits.shape().size());
    widths.back().after = numbers * count() - digits.shape()[-1];
    Shape shape = detail::with_length(digits.shape(), digits.rank() - 1, numbers);
    shape.push_back(count());
    return sum(reshape(pad(digits, widths), shape) * tensor(powers_), -1);
  }

  /// The first `length` of their digits.
  Tensor split(const Tensor& numbers, std::int64_t length) const {
    const Shape shape = detail::with_length(numbers.shape(), numbers.rank() - 1, numbers.shape()[-1] * count());
    const Tensor digits = floor_divide(expand_dims(numbers, -1), tensor(powers_)) % radix_;
    return slice(reshape(digits, shape), ellipsis(), range(0, length));
  }

 private:
  std::int64_t radix_;
  Integers powers_;
};

Digits groups_of(const Node& node) {
  const bool by_bits = node.has("bits");
  const std::int64_t bits = node.integer("bits", 1), size = node.integer("group_size", 1);
  bool is_valid = node.has("radix") != by_bits && node.has("group_size") != by_bits && bits >= 1 && bits <= 8;
  const std::int64_t radix = is_valid && by_bits ? 1 << bits : node.integer("radix", 2);
  is_valid = is_valid && radix >= 2 && radix <= 256 && size >= 1;
  for (std::int64_t room = INT64_MAX, digit = 0; is_valid && digit < size; ++digit) is_valid = (room /= radix) > 0;
  if (!is_valid) {
    fail<ValueError>(node.op, "needs either bits from 1 to 8, or a radix from 2 to 256 and a group_size whose power ",
                     "is below 2^63.");
  }
  return {radix, size};
}

ElementType checked_word(ElementType type) {
  if (type != ElementType::uint8 && type != ElementType::uint32)
    unsupported(detail::message("with words of ", name_of(type)));
  return type;
}

Kernel bind_pack(const Node& node) {
  return [groups = groups_of(node), word = checked_word(node.element_type("output_type", ElementType::uint8)),
          axis = node.integer("axis", -1)](Inputs in) {
    detail::check_integer("Pack", "the codes", in[0]);
    const Tensor codes = moveaxis(cast(in[0], int64), axis, -1);
    if (any(codes < 0 || codes >= groups.radix()).item<bool>())
      fail<ValueError>("Pack", "each code in ", in[0], " must be below ", groups.radix(), ".");
    const Tensor numbers = groups.joined(codes);
    const Tensor bits = Digits(2, groups.width()).split(numbers, numbers.shape()[-1] * groups.width());
    return moveaxis(cast(Digits(2, bits_of(word)).joined(bits), *dtype_for(word)), -1, axis);
  };
}

Kernel bind_unpack(const Node& node) {
  return [groups = groups_of(node), word = checked_word(narrow_input(node, 0).value_or(ElementType::uint8)),
          axis = node.integer("axis", -1)](Inputs in) {
    if (in[0].dtype() != dtype_for(word)) fail<DTypeError>("Unpack", in[0], " is neither uint8 nor uint32.");
    const Tensor words = moveaxis(cast(in[0], int64), axis, -1);
    const std::int64_t count = in.integer(1);
    const std::int64_t length =
        count < 0 ? 0 : detail::checked_size("Unpack", {groups_for(count, groups.count()), groups.width()});
    if (count < 0 || groups_for(length, bits_of(word)) != words.shape()[-1])
      fail<ShapeError>("Unpack", "axis ", axis, " of ", in[0], " does not hold just ", count, " codes.");
    const Tensor numbers = Digits(2, groups.width()).joined(Digits(2, bits_of(word)).split(words, length));
    return moveaxis(cast(groups.split(numbers, count), uint8), -1, axis);
  };
}

}  // namespace

Handlers packing_handlers() {
  return {
      {"Pack", [](const Node& node) { return bind_pack(node); }},
      {"Unpack", [](const Node& node) { return bind_unpack(node); }, {.narrow = Narrow::widened}},
  };
}

}  // namespace tapegrad::importer::onnx
