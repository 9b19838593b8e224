// Batches of the op table's samples, for the checks of vmap on every device.
#pragma once

#include <algorithm>

#include "ops/cases.hpp"

namespace tapegrad::testing {

using ListFunction = std::function<Tensors(In)>;

struct Batch {
  Tensors inputs;
  unsigned subset;  // a bit for each input that has a first axis of examples
  std::int64_t size;

  bool is_batched(std::size_t input) const { return (subset >> input & 1U) != 0; }
  bool has_all() const { return subset + 1 == 1U << inputs.size(); }

  /// Whether the inputs and the result have room for that many more axes.
  static bool fits(const Case& c, int axes = 1) {
    const auto has_room = [&](const Tensor& x) { return x.rank() + axes <= max_rank; };
    return std::ranges::all_of(c.inputs, has_room) && has_room(c.row.call(c.inputs));
  }

  Tensors vectorized(const ListFunction& f, In given) const {
    VmapOptions options;
    for (std::size_t i = 0; i < given.size(); ++i) {
      options.in_axes.push_back(is_batched(i) ? std::optional<Axis>(0) : std::nullopt);
    }
    return vmap(f, options)(given);
  }

  Tensors looped(const ListFunction& f, In given) const {
    std::vector<Tensors> parts;
    for (std::int64_t example = 0; example < size; ++example) {
      Tensors one = given;
      for (std::size_t i = 0; i < one.size(); ++i) one[i] = is_batched(i) ? slice(one[i], example) : one[i];
      const Tensors results = f(one);
      parts.resize(results.size());
      for (std::size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
    }
    Tensors stacked;
    for (const Tensors& list : parts) stacked.push_back(stack(list));
    return stacked;
  }
};

/// Whether the shape of the result depends on the values of an input.
inline bool has_varying_shape(const Case& c) {
  const std::string& name = c.row.name;
  return name.starts_with("unique_") || name.starts_with("nonzero") || name.starts_with("boolean_mask") ||
         (name.starts_with("repeat") && c.inputs.size() > 1);
}

/// Whether each example gets other random numbers than it would alone. autodiff/vmap.cpp tests those.
inline bool is_random(const Case& c) {
  return c.row.name == "dropout" || c.row.name.find("dropout with") == 0 || c.row.name.ends_with("with dropout");
}

inline bool is_small(const Case& c) {
  return std::ranges::all_of(c.inputs, [](const Tensor& x) { return x.size() <= 200; });
}

/// Each sample with each subset of its inputs batched, unless it is large: then with all of them.
inline void for_each_batch(const std::function<void(const Case&, const Batch&)>& check) {
  constexpr std::int64_t size = 3;
  for_each_row([&](const std::string& family, const Row& row) {
    for (std::size_t sample = 0; sample < row.samples.size(); ++sample) {
      const Case c{family, row, row.name + "|" + std::to_string(sample), inputs_of(row, sample)};
      if (is_random(c)) continue;
      const unsigned all = (1U << c.inputs.size()) - 1;
      for (unsigned subset = is_small(c) ? 1 : all; subset <= all && all > 0 && Batch::fits(c); ++subset) {
        INFO("sample " << sample << ", with the subset " << subset << " batched");
        Batch batch{c.inputs, subset, size};
        for (std::size_t i = 0; i < c.inputs.size(); ++i) {
          if (!batch.is_batched(i)) continue;
          const Argument& argument = row.samples[sample][i];
          batch.inputs[i] =
              stack({c.inputs[i], draw(argument, seed_of(c.key) + i), draw(argument, ~seed_of(c.key) + i)});
        }
        if (has_varying_shape(c) && batch.is_batched(c.inputs.size() - 1)) {
          const auto call = [&](In x) { return Tensors{row.call(x)}; };
          check_error<ValueError>([&] { return batch.vectorized(call, batch.inputs); }, {"shape of the result"});
        } else {
          CHECK_NOTHROW(check(c, batch));
        }
      }
    }
  });
}

}  // namespace tapegrad::testing
