// The ops of random programs. Each is kept from its kinks and poles by construction, for operands under 4 in magnitude.
#include <array>
#include <memory>
#include <utility>

#include "core/fail.hpp"
#include "properties/builder.hpp"

namespace tapegrad::testing {
namespace {

using detail::message;

struct Formula {
  const char* text;
  Tensor (*apply)(Tensors& x);
};

void apply_one_of(Builder& b, std::span<const Formula> formulas, const std::vector<Value>& operands) {
  const Formula& formula = b.dice.among(formulas);
  b.add(formula.text, operands, formula.apply);
}

Shape with_length(Shape shape, std::int64_t axis, std::int64_t length) {
  shape[axis] = length;
  return shape;
}

// Elementwise ops

void unary(Builder& b) {
  static constexpr auto formulas = std::to_array<Formula>({
      {"tanh", [](Tensors& x) { return tanh(std::move(x[0])); }},
      {"sin", [](Tensors& x) { return sin(std::move(x[0])); }},
      {"exp", [](Tensors& x) { return exp(std::move(x[0])); }},
      {"atan", [](Tensors& x) { return atan(std::move(x[0])); }},
      {"erf", [](Tensors& x) { return erf(std::move(x[0])); }},
      {"sigmoid", [](Tensors& x) { return sigmoid(std::move(x[0])); }},
      {"softplus", [](Tensors& x) { return softplus(std::move(x[0])); }},
      {"silu", [](Tensors& x) { return silu(std::move(x[0])); }},
      {"gelu", [](Tensors& x) { return gelu(std::move(x[0])); }},
      {"square", [](Tensors& x) { return square(std::move(x[0])); }},
      {"negative", [](Tensors& x) { return -std::move(x[0]); }},
      {"identity", [](Tensors& x) { return identity(x[0]); }},
      {"1 - 2 x", [](Tensors& x) { return 1 - 2 * std::move(x[0]); }},
      {"log(5 + x)", [](Tensors& x) { return log(5 + std::move(x[0])); }},
      {"sqrt(5 - x)", [](Tensors& x) { return sqrt(5 - std::move(x[0])); }},
      {"rsqrt(1 + x x)", [](Tensors& x) { return rsqrt(1 + x[0] * x[0]); }},
      {"pow(x, 3)", [](Tensors& x) { return pow(std::move(x[0]), 3); }},
      {"x += x", [](Tensors& x) { return x[0] += x[0]; }},
      {"x *= flip(x)", [](Tensors& x) { return x[0] *= flip(x[0]); }},
      {"custom_gradient sin",
       [](Tensors& x) {
         return custom_gradient([](const Tensor& at) {
           return std::pair{sin(at), [at](const Tensor& dy) { return dy * cos(at); }};
         })(x[0]);
       }},
  });
  apply_one_of(b, formulas, {b.any()});
}

void binary(Builder& b) {
  static constexpr auto formulas = std::to_array<Formula>({
      {"add", [](Tensors& x) { return std::move(x[0]) + std::move(x[1]); }},
      {"add to the second", [](Tensors& x) { return x[0] + std::move(x[1]); }},
      {"subtract", [](Tensors& x) { return std::move(x[0]) - std::move(x[1]); }},
      {"multiply", [](Tensors& x) { return std::move(x[0]) * std::move(x[1]); }},
      {"multiply lvalues", [](Tensors& x) { return x[0] * x[1]; }},
      {"a / (5 + b)", [](Tensors& x) { return std::move(x[0]) / (5 + std::move(x[1])); }},
      {"pow(2 + sin(a), b)", [](Tensors& x) { return pow(2 + sin(std::move(x[0])), std::move(x[1])); }},
      {"atan2(a, 5 + b)", [](Tensors& x) { return atan2(std::move(x[0]), 5 + std::move(x[1])); }},
      {"logaddexp", [](Tensors& x) { return logaddexp(std::move(x[0]), std::move(x[1])); }},
  });
  const Value whole = b.any();
  const Value first = b.dice.one_in(4) ? b.broadcastable_to(whole.shape) : whole;
  const Value second = b.broadcastable_to(whole.shape);
  apply_one_of(b, formulas, b.dice.one_in(2) ? std::vector{first, second} : std::vector{second, first});
}

// A third operand of 8 or -8 decides each choice, by more than the others can change.
void choice(Builder& b) {
  static constexpr auto formulas = std::to_array<Formula>({
      {"where", [](Tensors& x) { return where(x[2] > 0, std::move(x[0]), std::move(x[1])); }},
      {"maximum", [](Tensors& x) { return maximum(std::move(x[0]) + x[2], std::move(x[1])); }},
      {"minimum", [](Tensors& x) { return minimum(std::move(x[0]), std::move(x[1]) + x[2]); }},
      {"relu", [](Tensors& x) { return relu(std::move(x[0]) + x[2]) * x[1]; }},
      {"abs", [](Tensors& x) { return abs(std::move(x[0]) + x[2]) * x[1]; }},
  });
  const Value x = b.any();
  const Value other = b.broadcastable_to(x.shape);
  apply_one_of(b, formulas, {x, other, b.constant(cast(16 * b.dice.integers(x.shape, 0, 2) - 8, float64))});
}

// Views and rearrangements

void view(Builder& b) {
  const Value x = b.any();
  const std::vector order = b.dice.permutation(x.rank());
  Shape shuffled, wider{b.length()};
  for (const std::int64_t axis : order) shuffled.push_back(x.shape[axis]);
  for (const std::int64_t length : x.shape) wider.push_back(length == 1 ? b.dice.between(0, 3) : length);
  const std::int64_t place = b.dice.between(0, x.rank());
  switch (b.dice.below(6)) {
    case 0:
      b.add(message("transpose ", Shape(order)), {x}, [=](Tensors& t) { return transpose(t[0], order); });
      break;
    case 1:
      b.add("reshape", {x}, [=](Tensors& t) { return reshape(t[0], shuffled); });
      break;
    case 2:
      b.add("flatten", {x}, [](Tensors& t) { return reshape(t[0], {t[0].size()}); });
      break;
    case 3:
      b.add("broadcast_to", {x}, [=](Tensors& t) { return broadcast_to(t[0], wider); });
      break;
    case 4:
      b.add("squeeze, then expand_dims", {x}, [=](Tensors& t) {
        const Tensor squeezed = squeeze(t[0]);
        return expand_dims(squeezed, std::min<std::int64_t>(place, squeezed.rank()));
      });
      break;
    default:
      b.add("flip", {x}, [](Tensors& t) { return flip(t[0]); });
  }
}

Value slice_of(Builder& b, const Value& x) {
  std::vector<SliceIndex> indices;
  std::string text = "slice";
  for (const std::int64_t length : x.shape) {
    if (length > 0 && b.dice.one_in(4)) {
      const std::int64_t position = b.dice.between(-length, length - 1);
      indices.emplace_back(position);
      text += message(" ", position);
      continue;
    }
    const std::int64_t start = b.dice.between(0, length / 2), stop = b.dice.between((length + 1) / 2, length + 1);
    const std::int64_t step = b.dice.among(std::array{1, 1, 1, 2, -1, -2});
    const auto [from, to] = step > 0 ? std::pair(start, stop) : std::pair(stop, start);
    indices.push_back(range(from, to, step));
    text += message(" ", from, ":", to, ":", step);
  }
  return b.add(text, {x}, [indices](Tensors& t) { return slice(t[0], std::span<const SliceIndex>(indices)); });
}

// Several parts of one value make its gradient a sum of deferred pieces.
void slices(Builder& b) {
  const Value x = b.any();
  for (std::int64_t count = b.dice.between(1, 3); count > 0; --count) slice_of(b, x);
}

void rearrange(Builder& b) {
  const Value x = b.with_elements();
  const std::int64_t axis = b.dice.below(x.rank()), amount = b.dice.between(0, 3);
  std::vector<PadWidth> widths(x.rank());
  widths[axis] = {amount, b.dice.below(3)};
  const PadMode mode = b.dice.among(std::array{PadMode::constant, PadMode::edge, PadMode::symmetric});
  const auto add = [&](const char* name, Operation operation) {
    b.add(message(name, " by ", amount, " along ", axis), {x}, std::move(operation));
  };
  const std::int64_t kind = b.dice.below(x.rank() > 1 ? 5 : 3);
  if (kind == 0) add("roll", [=](Tensors& t) { return roll(t[0], amount, axis); });
  if (kind == 1) add("repeat", [=](Tensors& t) { return repeat(t[0], amount, axis); });
  if (kind == 2) add("pad", [=](Tensors& t) { return pad(t[0], widths, {.mode = mode}); });
  if (kind == 3) add("tril", [=](Tensors& t) { return tril(t[0], amount - 1); });
  if (kind == 4) add("diagonal", [=](Tensors& t) { return diagonal(t[0], amount - 1); });
}

void join(Builder& b) {
  const Value x = b.with_axes();
  const std::int64_t axis = b.dice.below(x.rank());
  const bool stacks = b.dice.one_in(3);
  std::vector parts{x};
  for (std::int64_t count = b.dice.below(3); count > 0; --count) {
    parts.push_back(b.shaped(stacks || b.dice.one_in(2) ? x.shape : with_length(x.shape, axis, b.dice.below(4))));
  }
  b.add(message(stacks ? "stack" : "concatenate", " along ", axis), parts,
        [=](Tensors& t) { return stacks ? stack(t, axis) : concatenate(t, axis); });
}

// One of the op's outputs goes unused.
void split_up(Builder& b) {
  const Value x = b.with_axes();
  const std::int64_t axis = b.dice.below(x.rank()), length = b.dice.between(0, x.shape[axis] / 2);
  b.add(message("split ", length, " off each end of ", axis, ", and multiply"), {x}, [=](Tensors& t) {
    Tensors parts = split_with_sizes(t[0], {length, -1, length}, axis);
    return std::move(parts[0]) * std::move(parts[2]);
  });
}

// Gathers and scatters, with repeated and negative indices

void gather(Builder& b) {
  const Value x = b.with_elements();
  const std::int64_t axis = b.dice.one_in(2) ? 0 : b.dice.below(x.rank()), length = x.shape[axis];
  for (std::int64_t count = b.dice.between(1, 3); count > 0; --count) {
    const bool by_element = b.dice.one_in(4);
    const std::int64_t taken = b.dice.below(5);
    const Shape list = b.dice.one_in(5) ? Shape() : Shape(taken);
    const Tensor places = b.dice.integers(by_element ? with_length(x.shape, axis, taken) : list, -length, length);
    b.add(message(by_element ? "take_along_axis " : "take along ", axis), {x},
          [=](Tensors& t) { return by_element ? take_along_axis(t[0], places, axis) : take(t[0], places, axis); });
  }
}

void scatter(Builder& b) {
  const Value x = b.with_elements();
  const std::int64_t axis = b.dice.below(x.rank()), length = x.shape[axis], count = b.dice.below(4);
  const std::int64_t kind = b.dice.below(5);
  if (kind == 4) {
    const Tensor ids = b.dice.integers({x.shape[0]}, 0, count + 1);
    b.add("segment_sum", {x}, [=](Tensors& t) { return segment_sum(t[0], ids, count + 1); });
    return;
  }
  const Shape written = with_length(x.shape, axis, count);
  const Tensor places = b.dice.integers(kind < 2 ? Shape(count) : written, -length, length);
  constexpr std::array names{"put", "index_add", "put_along_axis", "scatter_add"};
  b.add(message(names[kind], " along ", axis), {x, b.broadcastable_to(written)}, [=](Tensors& t) {
    if (kind < 2) return kind == 0 ? put(t[0], places, t[1], axis) : index_add(t[0], places, t[1], axis);
    return kind == 2 ? put_along_axis(t[0], places, t[1], axis) : scatter_add(t[0], places, t[1], axis);
  });
}

// Reductions and functions of rows

void reduce(Builder& b) {
  const Value x = b.any();
  std::vector axes = b.dice.permutation(x.rank());
  axes.resize(b.dice.between(0, x.rank()));
  const KeepDims keep(b.dice.one_in(2));
  const auto add = [&](const char* name, Operation operation) {
    b.add(message(name, " over ", Shape(axes)), {x}, std::move(operation));
  };
  const std::int64_t kind = b.dice.below(x.size > 0 ? 7 : 3);
  if (kind <= 1) add("sum", [=](Tensors& t) { return sum(t[0], axes, keep); });
  if (kind == 2) add("prod(cos(x / 4))", [=](Tensors& t) { return prod(cos(t[0] / 4), axes, keep); });
  if (kind == 3) add("mean", [=](Tensors& t) { return mean(t[0], axes, keep); });
  if (kind == 4) add("logsumexp", [=](Tensors& t) { return logsumexp(t[0], axes, keep); });
  if (kind == 5) add("var", [=](Tensors& t) { return var(t[0], axes, keep); });
  if (kind == 6) {
    const Tensor stairs = 8 * tensor(b.dice.permutation(x.size), x.shape, float64);
    add("max on stairs", [=](Tensors& t) { return max(t[0] + stairs, axes, keep) - max(stairs, axes, keep); });
  }
}

void along_axis(Builder& b) {
  const Value x = b.with_axes();
  const std::int64_t axis = b.dice.below(x.rank());
  const CumulativeOptions order{b.dice.one_in(2), b.dice.one_in(2)};
  const auto add = [&](const char* name, Operation operation) {
    b.add(message(name, " along ", axis), {x}, std::move(operation));
  };
  const std::int64_t kind = b.dice.below(5);
  if (kind == 0) add("softmax", [=](Tensors& t) { return softmax(t[0], axis); });
  if (kind == 1) add("log_softmax", [=](Tensors& t) { return log_softmax(t[0], axis); });
  if (kind == 2) add("cumsum", [=](Tensors& t) { return cumsum(t[0], axis, order); });
  if (kind == 3) add("cumprod(sin(x))", [=](Tensors& t) { return cumprod(sin(t[0]), axis, order); });
  if (kind == 4) {
    b.add(message("layer_norm along ", axis), {x, b.shaped({x.shape[axis]}), b.shaped({x.shape[axis]})},
          [=](Tensors& t) { return layer_norm(t[0], t[1], t[2], {.axes = axis, .epsilon = 0.5}); });
  }
}

// Products

void product(Builder& b) {
  const Value x = b.with_axes();
  const std::int64_t columns = b.length(), kind = b.dice.below(5);
  const auto multiply = [](Tensors& t) { return matmul(t[0], t[1]); };
  if (kind == 0) b.add("matmul", {x, b.shaped({x.shape[-1]})}, multiply);
  if (kind == 1) b.add("matmul", {x, b.shaped({x.shape[-1], columns})}, multiply);
  if (kind == 2) b.add("matmul", {b.shaped({columns, x.shape[x.rank() > 1 ? -2 : -1]}), x}, multiply);
  if (kind == 3) {
    b.add("x times its transpose", {x},
          [](Tensors& t) { return matmul(t[0], t[0].rank() > 1 ? matrix_transpose(t[0]) : t[0]); });
  }
  if (kind == 4) {
    b.add("linear", {x, b.shaped({x.shape[-1], columns}), b.shaped({columns})},
          [](Tensors& t) { return linear(t[0], t[1], t[2]); });
  }
}

// A large weight that meets few rows has its gradient held as factors.
void recurrence(Builder& b) {
  if (!b.dice.one_in(4)) return product(b);
  const Value weights = b.shaped({64, 64});
  Value state = b.shaped({b.dice.between(1, 2), 64});
  for (std::int64_t count = b.dice.between(1, 2); count > 0; --count) {
    state = b.add("sin(matmul / 32)", {state, weights}, [](Tensors& t) { return sin(matmul(t[0], t[1]) / 32); });
  }
  if (b.dice.one_in(2)) slice_of(b, weights);
}

void contraction(Builder& b) {
  const Value x = b.any();
  const Shape others = b.shape(2);
  Shape lengths = x.shape;
  for (const std::int64_t length : others) lengths.push_back(std::min<std::int64_t>(length, 3));
  const auto label = [](std::int64_t axis) { return static_cast<char>('a' + axis); };

  std::string equation;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) equation += label(axis);
  std::vector operands{x};
  for (std::int64_t count = b.dice.below(3); count > 0; --count) {
    equation += ',';
    Shape shape;
    // A label may repeat, which takes a diagonal.
    for (std::int64_t rank = b.dice.below(4), size = 1; rank > 0; --rank) {
      const std::int64_t axis = b.dice.below(std::ssize(lengths));
      if ((size *= lengths[axis]) > 200) break;
      equation += label(axis);
      shape.push_back(lengths[axis]);
    }
    operands.push_back(b.shaped(shape));
  }
  std::string output;
  for (const std::int64_t axis : b.dice.permutation(std::ssize(lengths))) {
    if (equation.find(label(axis)) != std::string::npos && !b.dice.one_in(3)) output += label(axis);
  }
  equation += "->" + output;
  b.add("einsum " + equation, operands, [equation](Tensors& t) { return einsum(equation, t); });
}

void solve_system(Builder& b) {
  const std::int64_t n = b.dice.between(1, 3);
  b.add("solve(a + 16 I, 16 b)", {b.shaped({n, n}), b.shaped({n, b.dice.between(1, 2)})},
        [n](Tensors& t) { return solve(t[0] + 16 * eye(n, n, float64), 16 * t[1]); });
}

void attend(Builder& b) {
  const std::int64_t batch = b.dice.one_in(10) ? 0 : 1, heads = b.dice.between(1, 2), features = b.dice.between(1, 3);
  const Shape queries{batch, heads, b.dice.between(1, 3), features};
  const Shape keys{batch, b.dice.between(1, heads), b.dice.between(1, 3), features};
  const bool causal = b.dice.one_in(2);
  b.add(causal ? "causal attention" : "attention", {b.shaped(queries), b.shaped(keys), b.shaped(keys)},
        [causal](Tensors& t) {
          return attention(t[0], t[1], t[2],
                           causal ? AttentionOptions{.causal = true, .first_query = 0} : AttentionOptions{});
        });
}

void slide_window(Builder& b) {
  const std::int64_t groups = b.dice.between(1, 2), in = b.dice.between(1, 2), out = groups * b.dice.between(1, 2);
  const std::int64_t stride = b.dice.between(1, 2), dilation = b.dice.between(1, 2);
  const Shape kernel{b.dice.between(1, 2), b.dice.between(1, 2), in, out};
  const Padding padding = b.dice.one_in(2) ? Padding::same : Padding::valid;
  const std::int64_t kind = b.dice.below(4);
  const Value x = b.shaped({b.dice.one_in(10) ? 0 : b.dice.between(1, 2), b.dice.between(3, 4), b.dice.between(3, 4),
                            kind == 2 ? out : groups * in});
  const std::string text = message(" by stride ", stride, ", dilation ", dilation, ", groups ", groups,
                                   padding.is_same() ? ", same" : ", valid");
  if (kind < 2) {
    b.add("conv2d" + text, {x, b.shaped(kernel)}, [=](Tensors& t) {
      return conv2d(t[0], t[1], {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
    });
  } else if (kind == 2) {
    b.add("conv2d_transpose" + text, {x, b.shaped(kernel)}, [=](Tensors& t) {
      return conv2d_transpose(t[0], t[1],
                              {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
    });
  } else {
    b.add("avg_pool2d" + text, {x},
          [=](Tensors& t) { return avg_pool2d(t[0], 2, {.stride = stride, .padding = padding}); });
  }
}

// Programs inside programs

Tensor recomputed(const std::shared_ptr<const Program>& inner, Tensors& x) {
  return recompute_grad([inner, captured = x[1]](const Tensor& argument) { return run(*inner, {argument, captured}); })(
      x[0]);
}

// Its result may be deferred, and its second derivatives are the inner program's third.
Tensor gradient_of(const std::shared_ptr<const Program>& inner, Tensors& x) {
  const Tensor argument = identity(x[0]);
  GradientTape tape;
  tape.watch(argument);
  return tape.gradient(run(*inner, {argument, x[1]}), argument, {.unconnected = Unconnected::zero});
}

Tensor tangent_of(const std::shared_ptr<const Program>& inner, Tensors& x) {
  const Tensor argument = identity(x[0]);
  const ForwardAccumulator forward(argument, cos(x[0]));
  return forward.jvp(run(*inner, {argument, x[1]}), {.unconnected = Unconnected::zero});
}

// The replay must find the substitute again, after its scope has ended.
Tensor recomputed_on_variable(const std::shared_ptr<const Program>& inner, Tensors& x) {
  const Variable variable(zeros_like(x[1]));
  const Substitute substitute({variable}, {x[1]});
  return recompute_grad([=](const Tensor& argument) { return run(*inner, {argument, variable}); })(x[0]);
}

Tensor with_own_rule(const std::shared_ptr<const Program>& inner, Tensors& x) {
  return custom_gradient([inner](const Tensor& a, const Tensor& b) {
    const auto rule = [=](const Tensor& cotangent) {
      return vjp([&](const Tensor& p, const Tensor& q) { return run(*inner, {p, q}); }, {a, b}, cotangent).derivative;
    };
    return std::pair{run(*inner, {a, b}), rule};
  })(x[0], x[1]);
}

void nest(Builder& b) {
  if (b.depth() == 2) return unary(b);
  struct Wrapper {
    const char* name;
    Tensor (*call)(const std::shared_ptr<const Program>& inner, Tensors& x);
  };
  static constexpr auto wrappers = std::to_array<Wrapper>({{"recompute_grad", recomputed},
                                                           {"recompute_grad with a Substitute", recomputed_on_variable},
                                                           {"custom_gradient", with_own_rule},
                                                           {"gradient", gradient_of},
                                                           {"jvp", tangent_of}});
  const std::vector operands{b.any(), b.any()};
  Builder builder(b, operands);
  const auto inner = std::make_shared<const Program>(builder.finish(b.dice.between(1, 3)));
  const Wrapper wrapper = b.dice.among(wrappers);
  b.add(message(wrapper.name, " {\n", to_string(*inner), "}"), operands,
        [=](Tensors& x) { return wrapper.call(inner, x); });
}

}  // namespace

std::span<const Move> moves() {
  // The ops that real programs use most are listed more than once.
  static constexpr std::array list{unary,      unary,       unary,        binary, binary,       binary,     binary,
                                   choice,     view,        view,         slices, slices,       rearrange,  join,
                                   split_up,   gather,      scatter,      reduce, reduce,       along_axis, product,
                                   recurrence, contraction, solve_system, attend, slide_window, nest,       nest};
  return list;
}

}  // namespace tapegrad::testing
