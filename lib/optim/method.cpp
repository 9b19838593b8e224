#include "optim/method.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "optim/optimizer_state.hpp"

namespace tapegrad::detail {
namespace {

struct BoundsCheck {
  bool holds;
  std::string_view requirement;
};

BoundsCheck check_bounds(double x, Bounds bounds) {
  switch (bounds) {
    case Bounds::finite:
      break;
    case Bounds::not_negative:
      return {x >= 0, "finite and not negative"};
    case Bounds::not_positive:
      return {x <= 0, "finite and not positive"};
    case Bounds::positive:
      return {x > 0, "finite and positive"};
    case Bounds::divisor:
      return {x >= std::numeric_limits<float>::min(), "finite and at least 1.2e-38"};
    case Bounds::fraction:
      return {x >= 0 && x <= 1, "from 0 to 1"};
    case Bounds::fraction_under_one:
      return {x >= 0 && x < 1, "from 0 to under 1"};
    case Bounds::positive_fraction:
      return {x > 0 && x <= 1, "over 0 and at most 1"};
  }
  return {true, "finite"};
}

}  // namespace

Formula Formula::composed(std::vector<optim::Slot> slots, std::function<Tensor(optim::Step&)> descent) {
  return {std::move(slots), kernel::UpdateRules::index_of<kernel::Descent>(), false,
          [](double /*rate*/, std::int64_t /*iterations*/) { return Constants{1}; }, std::move(descent)};
}

Selector::Selector(std::string_view op, const optim::VariableSelection& selection)
    : names_(selection.names.begin(), selection.names.end()) {
  if (names_.contains("")) {
    fail<ValueError>(op, "a name to exclude is empty, which would match every variable. Leave it out.");
  }
  for (const std::string& name : names_) name_lengths_.insert(name.size());
  for (const Variable& variable : selection.variables) ids_.insert(id_of(variable));
}

// The parts of the variable's name are looked up, as there may be as many names to match as there are variables.
bool Selector::selects(const Variable& variable) const {
  const std::string_view name = variable.name();
  for (const std::size_t length : name_lengths_) {
    for (std::size_t start = 0; start + length <= name.size(); ++start) {
      if (names_.contains(name.substr(start, length))) return true;
    }
  }
  return ids_.contains(id_of(variable));
}

void check_settings(std::string_view op, std::initializer_list<Setting> settings) {
  const MaskedExceptions masked;
  for (const auto& [name, value, bounds] : settings) {
    const auto [holds, requirement] = check_bounds(value, bounds);
    if (!holds || !std::isfinite(value)) fail<ValueError>(op, name, " must be ", requirement, ", not ", value, ".");
  }
}

double bias_correction(double beta, std::int64_t iterations) {
  return 1 - std::pow(beta, static_cast<double>(iterations) + 1);
}

}  // namespace tapegrad::detail
