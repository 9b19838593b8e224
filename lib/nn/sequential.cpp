#include "nn/layer.hpp"
#include "nn/layer_list.hpp"
#include "nn/member_visitor.hpp"

namespace tapegrad {

std::shared_ptr<detail::LayerList> detail::LayerList::copy() const {
  auto other = std::make_shared<LayerList>();
  other->layers.reserve(layers.size());
  for (const auto& layer : layers) other->layers.push_back(std::make_unique<SequentialLayer>(*layer));
  return other;
}

namespace nn {
namespace {

class CycleCheck : public detail::MemberVisitor {
 public:
  CycleCheck(const detail::LayerList& outer, detail::AnyLayer& layer) : outer_(outer) { walk(layer); }

  void on_layers(std::shared_ptr<detail::LayerList>& list) override {
    if (list.get() != &outer_) return;
    detail::fail<ValueError>("Sequential",
                             "cannot be a layer of itself, and a copy is the same list. Add its clone().");
  }

 private:
  const detail::LayerList& outer_;
};

}  // namespace

Sequential::Sequential() : list_(std::make_shared<detail::LayerList>()) {}

void Sequential::adopt(detail::AnyLayer* layer) {
  std::unique_ptr<detail::AnyLayer> owned(layer);
  const CycleCheck check(*list_, *owned);
  list_->layers.push_back(std::make_unique<detail::SequentialLayer>(std::move(owned)));
}

std::size_t Sequential::size() const { return list_->layers.size(); }

Tensor Sequential::operator()(Tensor x, Mode mode) const {
  detail::check_defined("Sequential", x);
  for (std::size_t index = 0; index < size(); ++index) {
    try {
      x = list_->layers[index]->call(std::move(x), mode);
    } catch (const Error& error) {
      detail::rethrow_within(detail::message("Sequential: layer ", index), error);
    }
  }
  return x;
}

void Sequential::members(Members& visit) {
  visit.visitor_.on_layers(list_);
  for (std::size_t index = 0; index < size(); ++index) {
    list_->layers[index]->show(std::to_string(index), visit);
    visit.visitor_.on_layer(index, *list_->layers[index]);
  }
}

}  // namespace nn
}  // namespace tapegrad
