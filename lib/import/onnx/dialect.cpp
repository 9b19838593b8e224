#include "import/onnx/dialect.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "core/checks.hpp"
#include "core/no_destructor.hpp"
#include "import/onnx/hidden_types.hpp"
#include "import/onnx/parts.hpp"

namespace tapegrad::importer::onnx {
namespace {

constexpr std::array<std::string_view, 6> structural_ops{"Constant", "Identity", "If", "Loop", "Scan", "SequenceMap"};

const std::unordered_map<std::string_view, Handler>& table() {
#define TAPEGRAD_LIST(name) name##_handlers(),
  static const detail::NoDestructor handlers(table_of({TAPEGRAD_ONNX_FAMILIES(TAPEGRAD_LIST)}));
#undef TAPEGRAD_LIST
  return *handlers;
}

std::optional<ElementType> first_narrow_input(const Node& node) {
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    if (const auto type = narrow_input(node, input)) return type;
  }
  return std::nullopt;
}

// An input that is left out is an undefined tensor.
Kernel bind_user_handler(const OpHandler& handler, const Node& node) {
  return [handler, &node](Inputs in) -> Results {
    std::vector<Tensor> inputs(in.size());
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (in.has(i)) inputs[i] = in[i];
    }
    return handler(inputs, node);
  };
}

Kernel product_plus(Kernel product) {
  return [product = std::move(product)](Inputs in) -> Results {
    const Tensor& weights = in[1];
    const bool is_layer = in[0].rank() > 0 && weights.rank() == 2 && is_floating(weights.dtype());
    if (is_layer && in[2].rank() == 1 && in[2].size() == weights.shape()[1]) return linear(in[0], weights, in[2]);
    return std::move(product(in)[0].tensor) + in[2];
  };
}

// `atan(y / x)`, which is how PyTorch exports atan2. Taken apart, its slope where x is 0 would be 0 times infinity.
Results angle_of_quotient(Inputs in) {
  const Tensor &y = in[0], &x = in[1];
  const Tensor side = copysign(1, stop_gradient(x));
  const Tensor is_undefined = (x == 0 && y == 0) || (isinf(x) && isinf(y));
  const Tensor angle = atan2(y * side, x * side);
  return angle * where(is_undefined, NAN, ones_like(angle));
}

// ReduceLogSum keeps digits that the two ops in turn would lose. Unlike Log, it would take integers.
Kernel log_of_sum(Kernel reduce) {
  return [reduce = std::move(reduce)](Inputs in) {
    detail::check_floating("Log", in[0]);
    return reduce(in);
  };
}

class Onnx final : public Dialect {
 public:
  explicit Onnx(UserHandlers user_handlers) : user_handlers_(std::move(user_handlers)) {}

  std::optional<Behaviour> behaviour(const Node& node) const override {
    if (is_part(node)) return behaviour_of_part(node);
    if (find_handler(user_handlers_, node.op)) return Behaviour{Effect::opaque};
    const Handler* handler = find_handler(node.op);
    if (!handler) return std::nullopt;
    return Behaviour{node.has("#pure") ? Effect::none : handler->traits.effect, handler->traits.shape_only};
  }

  Kernel bind(const Node& node) const override {
    if (is_part(node)) return bind_part(node);
    if (const OpHandler* own = find_handler(user_handlers_, node.op)) return bind_user_handler(*own, node);
    check_hidden_inputs(node);
    const Handler& handler = *find_handler(node.op);
    if (handler.traits.narrow == Narrow::refused && !handler.traits.shape_only) {
      if (const auto type = first_narrow_input(node)) unsupported(detail::message("on ", name_of(*type)));
    }
    return handler.kernel_for(node);
  }

  Kernel fuse(const Node& producer, const Node& consumer) const override {
    // Before opset 7, Add and Div have a broadcasting of their own.
    const auto is_plain = [](const Node& node) {
      return node.inputs.size() == 2 && hidden_input(node, 0) == 0 && hidden_input(node, 1) == 0;
    };
    if (producer.op == "Div" && consumer.op == "Atan" && opset_of(producer) >= 7 && is_plain(producer))
      return angle_of_quotient;
    if (producer.op == "ReduceSum" && consumer.op == "Log" && hidden_input(producer, 0) == 0)
      return log_of_sum(find_handler("ReduceLogSum")->kernel_for(producer));
    if (producer.op != "MatMul" || consumer.op != "Add" || opset_of(consumer) < 7) return nullptr;
    return is_plain(producer) && is_plain(consumer) ? product_plus(bind(producer)) : nullptr;
  }

 private:
  UserHandlers user_handlers_;
};

}  // namespace

const Handler* find_handler(std::string_view op) {
  const auto found = table().find(op);
  return found == table().end() ? nullptr : &found->second;
}

const OpHandler* find_handler(const UserHandlers& handlers, const std::string& op) {
  auto found = handlers.find(op);
  if (found == handlers.end()) found = handlers.find(op.substr(op.rfind('.') + 1));
  return found == handlers.end() ? nullptr : &found->second;
}

std::shared_ptr<const Dialect> make_dialect(const UserHandlers& user_handlers) {
  for (const auto& [op, handler] : user_handlers) {
    if (!handler) detail::fail<ValueError>("load_model", "the handler for ", op, " is empty.");
    if (std::ranges::count(structural_ops, op)) {
      detail::fail<ValueError>("load_model", op, " is part of a graph's structure, and can have no handler.");
    }
  }
  return std::make_shared<Onnx>(user_handlers);
}

}  // namespace tapegrad::importer::onnx

std::vector<std::string> tapegrad::supported_onnx_ops() {
  using namespace importer::onnx;
  std::vector<std::string> names(structural_ops.begin(), structural_ops.end());
  for (const auto& [op, handler] : table()) names.emplace_back(op);
  std::ranges::sort(names);
  return names;
}
