#include "import/keras/layers/stored_op.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/complex.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/slice.hpp>

#include "core/no_destructor.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensorflow_op.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/math/integer_types.hpp"
#include "import/math/short_floats.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::keras {
namespace {

constexpr std::string_view op_prefix = "ops.";

struct Signature {
  const StoredOp* op;
  std::string_view parameters;
};

class Signatures {
 public:
  Signatures() {
    for (const StoredOp& op : ops_) add(op);
  }

  std::map<std::string_view, Signature> keras, tensorflow;

 private:
  void add(const StoredOp& op) {
    for (std::string_view rest = op.signatures; !rest.empty();) {
      const std::string_view group = rest.substr(0, rest.find(';'));
      rest.remove_prefix(std::min(group.size() + 2, rest.size()));
      const std::size_t colon = group.find(':');
      for (const std::string_view name : words_of(group.substr(0, colon))) {
        auto& table = std::isupper(name[0]) != 0 ? keras : tensorflow;
        if (!table.emplace(name, Signature{&op, group.substr(colon + 2)}).second) {
          throw std::logic_error(std::string(name) + " has two handlers.");
        }
      }
    }
  }

  StoredOps ops_ = joined({elementwise_ops(), array_ops(), numeric_ops()});
};

const Signatures& signatures() {
  static const detail::NoDestructor all((Signatures()));
  return *all;
}

Argument argument_of(const Config& setting) {
  Argument argument;
  if (setting.is_list()) {
    std::vector<Argument> items;
    for (const Config& item : setting.items()) items.push_back(argument_of(item));
    argument = Argument::list_of(std::move(items));
  } else if (setting.is_object()) {
    argument = setting.tensor();
  } else if (setting.is_text()) {
    argument.kind = Argument::Kind::text;
    argument.string = setting.text();
  } else if (setting.kind() == Config::Kind::flag) {
    argument = Argument::flag_of(setting.flag());
  } else if (setting.is_number()) {
    const bool is_whole = setting.kind() == Config::Kind::integer;
    argument.kind = is_whole ? Argument::Kind::integer : Argument::Kind::real;
    argument.whole = is_whole ? setting.integer() : 0;
    argument.number = setting.real();
  }
  argument.key = setting.key();
  return argument;
}

struct Parameter {
  void check(const Argument& given) const {
    if (!is_refused || given.is_none() || (given.kind == Argument::Kind::flag && !given.flag())) return;
    unsupported("with " + name);
  }

  std::string name;
  bool is_refused;
  /// Its value, if the config has it. Versions differ in what is a setting and what an argument.
  std::optional<Argument> setting = {};
};

Layer bound(const LayerBuilder& builder, const Signature& signature, bool is_tensorflow) {
  std::vector<Parameter> parameters;
  std::string passed;
  for (const std::string_view word : words_of(signature.parameters)) {
    const bool is_refused = word.starts_with('!');
    Parameter& parameter = parameters.emplace_back(Parameter{std::string(word.substr(is_refused ? 1 : 0)), is_refused});
    if (!is_tensorflow && builder.config().has(parameter.name)) {
      parameter.setting = argument_of(builder[parameter.name]);
      parameter.check(*parameter.setting);
    } else {
      passed += parameter.name + " ";
    }
  }
  const bool in_float64 = builder.uses_float64();
  const auto forward = [=, op = signature.op](const Call& call) {
    detail::pool::Vector<const Argument*> arguments;
    for (const Parameter& parameter : parameters) {
      arguments.push_back(parameter.setting ? &*parameter.setting : &call[parameter.name]);
      parameter.check(*arguments.back());
    }
    return op->run(Operands(arguments, in_float64 ? float64 : call.dtype(), in_float64, is_tensorflow));
  };
  return {.forward = forward,
          .parameters = passed + "name",
          .autocasts = false,
          .treats_rows_alike = signature.op->treats_rows_alike};
}

Layer keras_op(LayerBuilder& builder) {
  return bound(builder, signatures().keras.at(builder.class_name().substr(op_prefix.size())), false);
}

Layer tensorflow_function(LayerBuilder& builder) {
  const std::string name = builder["function"].text();
  const auto found = signatures().tensorflow.find(name);
  if (found == signatures().tensorflow.end()) unsupported("with the function tf." + name);
  return bound(builder, found->second, true);
}

std::vector<std::string> names_in(const std::map<std::string_view, Signature>& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& [name, signature] : table) names.emplace_back(name);
  return names;
}

// Booleans, then integers, and then the rest.
int kind_of(DType dtype) { return dtype == boolean ? 0 : is_integer(dtype) ? 1 : 2; }

}  // namespace

const Argument& Operands::operator[](std::size_t place) const {
  static const detail::NoDestructor none((Argument()));
  return place < arguments_.size() ? *arguments_[place] : *none;
}

Tensor Operands::tensor_of(const Argument& argument) const {
  if (argument.is_tensor()) return argument.tensor();
  Tensor x = argument.as_tensor();
  if (!argument.flattened().empty() || x.dtype() == boolean) return x;
  return cast(x, is_integer(x.dtype()) ? int32 : floating_);
}

Tensor Operands::as_floating(const Tensor& x) const {
  return detail::has_derivatives(x.dtype()) ? x : cast(x, floating_);
}

std::vector<Tensor> Operands::in_one_dtype(const std::vector<const Argument*>& arguments) const {
  std::vector<Tensor> strong;
  for (const Argument* argument : arguments) {
    // tf.keras loses the second operand of `x == y` when it saves a model.
    if (argument->is_none()) unsupported("with an operand that the file does not hold");
    if (argument->is_tensor()) strong.push_back(argument->tensor());
  }
  promote(strong);
  std::vector<Tensor> operands;
  for (const Argument* argument : arguments) {
    if (argument->is_tensor() || strong.empty()) {
      operands.push_back(tensor_of(*argument));
      continue;
    }
    const Tensor numbers = argument->as_tensor();
    const DType dtype = strong[0].dtype();
    operands.push_back(kind_of(numbers.dtype()) <= kind_of(dtype) ? cast(numbers, dtype) : tensor_of(*argument));
  }
  promote(operands);
  return operands;
}

std::vector<Tensor> Operands::combined(std::size_t first, std::size_t count) const {
  std::vector<const Argument*> arguments(count);
  for (std::size_t index = 0; index < count; ++index) arguments[index] = &(*this)[first + index];
  return in_one_dtype(arguments);
}

std::vector<Tensor> Operands::list(std::size_t place) const {
  const Argument& given = (*this)[place];
  if (!given.is_list()) return {tensor_of(given)};
  if (given.items.empty()) given.refuse("a list of tensors");
  std::vector<const Argument*> arguments;
  arguments.reserve(given.items.size());
  for (const Argument& item : given.items) arguments.push_back(&item);
  return in_one_dtype(arguments);
}

Axes Operands::axes(std::size_t place) const {
  return (*this)[place].is_none() ? Axes::all() : Axes((*this)[place].integers());
}

Tensor Operands::cast_to(const Tensor& x, std::size_t place) const {
  if ((*this)[place].is_none()) return x;
  const ElementType type = element_type_named((*this)[place].text());
  const DType dtype = *dtype_for(type);
  if (is_complex(type)) return cast(x, detail::complex_dtype(in_float64_ ? float64 : dtype));
  const Tensor real_part = tapegrad::is_complex(x.dtype()) ? real(x) : x;
  if (in_float64_ && is_floating(dtype)) return cast(real_part, float64);
  const Tensor y = converted(real_part, own_type(real_part.dtype()), type);
  return is_half(type) ? rounded_to(type, y) : y;
}

StoredOps joined(std::initializer_list<StoredOps> families) {
  StoredOps all;
  for (const StoredOps& family : families) all.insert(all.end(), family.begin(), family.end());
  return all;
}

const LayerHandler* find_keras_op(std::string_view class_name) {
  static constexpr LayerHandler handler{op_prefix, keras_op};
  const bool is_known =
      class_name.starts_with(op_prefix) && signatures().keras.contains(class_name.substr(op_prefix.size()));
  return is_known ? &handler : nullptr;
}

std::vector<std::string> supported_keras_ops() { return names_in(signatures().keras); }
std::vector<std::string> supported_tensorflow_functions() { return names_in(signatures().tensorflow); }

LayerHandlers stored_op_layers() {
  return {{"TFOpLambda SlicingOpLambda", tensorflow_function}, {"TensorFlowOpLayer", tensorflow_op_layer}};
}

}  // namespace tapegrad::importer::keras
