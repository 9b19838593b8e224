#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include <tapegrad/nn/module.hpp>

namespace tapegrad {
namespace detail {

template <class T>
concept TakesMode = std::is_invocable_r_v<Tensor, const T&, Tensor, nn::Mode>;

template <class T>
concept Layer = TakesMode<T> || std::is_invocable_r_v<Tensor, const T&, Tensor>;

/// A layer of any type.
class AnyLayer {
 public:
  virtual ~AnyLayer() = default;
  virtual Tensor call(Tensor x, nn::Mode mode) const = 0;
  virtual bool takes_mode() const = 0;
  virtual void show(std::string_view name, nn::Members& visit) = 0;
  /// The caller owns the copy.
  virtual AnyLayer* copy() const = 0;
};

template <class T>
class LayerOf final : public AnyLayer {
 public:
  explicit LayerOf(T layer) : layer_(std::move(layer)) {}  // NOLINT(performance-*): handles only copy

  Tensor call(Tensor x, nn::Mode mode) const override {
    if constexpr (TakesMode<T>) {
      return layer_(std::move(x), mode);
    } else {
      return layer_(std::move(x));
    }
  }

  bool takes_mode() const override { return TakesMode<T>; }

  void show(std::string_view name, nn::Members& visit) override {
    static_assert(HasMembers<T> || !std::derived_from<T, nn::Module<T>>,
                  "A module needs a public `void members(nn::Members& visit)`.");
    if constexpr (HasMembers<T> || HoldsVariables<T>) visit(name, layer_);
  }

  AnyLayer* copy() const override { return new LayerOf(layer_); }

 private:
  T layer_;
};

}  // namespace detail

namespace nn {

/// A handle to a list of layers, which it calls in turn. A layer is a module, a loaded model or any function of a
/// tensor, and is passed the mode if it takes one. Each is named by its index, functions included. A function cannot
/// list what it captures, so it is a `ValueError` to list, clone or save in a way that would leave such state out.
class TAPEGRAD_API Sequential : public Module<Sequential> {
 public:
  Sequential();

  template <class First, class... Others>
    requires(sizeof...(Others) > 0 || !std::derived_from<First, Sequential>) && detail::Layer<First> &&
            (detail::Layer<Others> && ...)
  explicit Sequential(First first, Others... others) : Sequential() {  // NOLINT(performance-*): handles only copy
    add(std::move(first));
    (add(std::move(others)), ...);
  }

  // There is no move, so that a handle always names a list.
  Sequential(const Sequential&) = default;
  Sequential& operator=(const Sequential&) & = default;
  ~Sequential() = default;

  /// Appends a layer, which every copy of this handle then has. No other thread may be using the list.
  template <detail::Layer Layer>
  void add(Layer layer) {  // NOLINT(performance-*): handles only copy
    adopt(new detail::LayerOf<Layer>(std::move(layer)));
  }

  /// The number of layers.
  std::size_t size() const;

  Tensor operator()(Tensor x, Mode mode = inference) const;
  void members(Members& visit);

 private:
  void adopt(detail::AnyLayer* layer);

  std::shared_ptr<detail::LayerList> list_;
};

}  // namespace nn
}  // namespace tapegrad
