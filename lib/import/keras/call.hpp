// What a Keras layer is given when it runs, and what it gives back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/graph/kernel.hpp"

namespace tapegrad::importer::keras {

/// A tensor with the boolean mask that Keras carries along with it, which is undefined if there is none.
struct Masked {
  Masked() = default;
  Masked(Tensor values, Tensor kept = {}) : value(std::move(values)), mask(std::move(kept)) {}

  Tensor value;
  Tensor mask;
};

/// What a layer returns: a tensor, `Masked{y, mask}`, or a braced list of either. A nested result is flattened, and a
/// dictionary is in the order of its sorted keys.
struct Outputs : detail::pool::Vector<Masked> {
  Outputs() = default;
  Outputs(Tensor only) { emplace_back(std::move(only)); }
  Outputs(Masked only) { push_back(std::move(only)); }
  Outputs(std::initializer_list<Masked> all) : detail::pool::Vector<Masked>(all) {}
  Outputs(const std::vector<Tensor>& all) : detail::pool::Vector<Masked>(all.begin(), all.end()) {}
};

/// One argument of a call, as Python had it. A getter that finds another kind throws an error that names `key`.
struct Argument {
  enum class Kind : std::uint8_t {
    none,  // None, or not given
    flag,
    integer,
    real,
    text,        // also a stored dtype
    tensor,      // another layer's output, or a stored array
    list,        // also a tuple
    dictionary,  // `items`, each with its `key`
    slice,       // `items` are the start, the stop and the step, each of which may be none or a tensor
    ellipsis,
  };

  Argument() = default;
  Argument(Masked given) : kind(Kind::tensor), masked(std::move(given)) {}
  /// None if it is undefined.
  Argument(Tensor given) : kind(given.defined() ? Kind::tensor : Kind::none), masked(std::move(given)) {}
  static Argument list_of(std::vector<Argument> elements);
  static Argument flag_of(bool value);

  bool is_none() const { return kind == Kind::none; }
  bool is_tensor() const { return kind == Kind::tensor; }
  bool is_list() const { return kind == Kind::list; }
  bool is_number() const { return kind == Kind::flag || kind == Kind::integer || kind == Kind::real; }

  /// A tensor, or the one in a list of one.
  const Tensor& tensor() const;
  /// The same, or else a number or nested lists of numbers as a tensor of `dtype`. Without one they are bool, int64 or
  /// float64. A list that holds tensors is stacked.
  Tensor as_tensor(std::optional<DType> dtype = {}) const;
  /// Every tensor in it, in order, however they are nested.
  std::vector<Masked> flattened() const;

  /// None gives the fallback. These read a tensor's elements too.
  bool flag(std::optional<bool> fallback = {}) const;
  std::int64_t integer(std::optional<std::int64_t> fallback = {}) const;
  double real(std::optional<double> fallback = {}) const;
  std::string text(std::optional<std::string_view> fallback = {}) const;
  /// One integer is a list of one.
  Integers integers(std::optional<Integers> fallback = {}) const;

  [[noreturn]] void refuse(std::string_view expected) const;

  Kind kind = Kind::none;
  /// The name of its parameter, or its key in a dictionary.
  std::string key;
  Masked masked;
  /// For a flag or an integer, both are set.
  std::int64_t whole = 0;
  double number = 0;
  std::string string;
  std::vector<Argument> items;
};

/// Names a weight that a layer has declared. One that is made by default is absent, as a missing bias is.
struct Weight {
  static constexpr std::size_t absent = ~std::size_t{0};

  explicit operator bool() const { return index != absent; }

  /// How many the model had declared before it.
  std::size_t index = absent;
};

struct CallContext;

/// One run of a layer.
class Call {
 public:
  Call(const CallContext& context, std::span<const Argument> arguments, DType dtype, bool training)
      : context_(context), arguments_(arguments), dtype_(dtype), training_(training) {}

  /// The argument for one of `Layer::parameters`, however it was passed. It is none if it was not.
  const Argument& operator[](std::string_view parameter) const;
  /// The argument for the first parameter.
  const Argument& inputs() const;
  /// The same, which must be one tensor.
  const Tensor& input() const { return inputs().tensor(); }
  /// The argument `mask` if it is a tensor or starts with one, or else the mask of the first tensor in `inputs()`.
  Tensor mask() const;

  /// Every argument that was passed, starting with `inputs()`.
  std::span<const Argument> arguments() const { return arguments_; }

  /// A weight's present value, in `dtype()` if it is floating. It is undefined if the weight is absent.
  Tensor operator[](Weight weight) const;
  /// Sets what `LayerBuilder::state` declared, for the next call.
  void assign(Weight state, const Tensor& value) const;

  /// The floating dtype in which the layer computes, which heeds `use_float64`.
  DType dtype() const { return dtype_; }
  /// Whether the model was built with `training=True` for this call, or for a call around it.
  bool training() const { return training_; }
  const CallContext& context() const { return context_; }

 private:
  const CallContext& context_;
  std::span<const Argument> arguments_;
  DType dtype_;
  bool training_;
};

}  // namespace tapegrad::importer::keras
