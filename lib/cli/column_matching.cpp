#include "cli/column_matching.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/input_file.hpp"

namespace tapegrad::cli {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view separators = "_.,-:/[]() ";

bool has(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

/// What follows `name` in a column such as x, x2, x_2, x[2] or x_left. But xy does not continue x, nor x12 x1.
std::optional<std::string_view> suffix_after(std::string_view name, std::string_view column) {
  if (name.empty() || !column.starts_with(name)) return {};
  const std::string_view suffix = column.substr(name.size());
  if (suffix.empty() || has(separators, suffix[0]) || (has(digits, suffix[0]) && !has(digits, name.back())))
    return suffix;
  return {};
}

/// Numbers of any length, each after its count of digits so that 9 comes before 10.
using Index = std::vector<std::pair<std::size_t, std::string>>;

/// "x1" for "x1 (m)" or "x1 [1/s]", but x[1] stays.
std::string_view without_unit(std::string_view column) {
  const std::size_t start = column.find_first_of("([", column.find_last_of(")]", column.size() - 2) + 1);
  const bool is_unit = start != std::string_view::npos && has(")]", column.back()) &&
                       column.find_first_not_of("0123456789,()[] ", start) != std::string_view::npos;
  return is_unit ? column.substr(0, start) : column;
}

/// A column that has an input's name in any case, and then perhaps numbers, as x_1_2 has.
struct Element {
  std::string column;
  Index index = {};
  /// Whether words other than a unit follow, as in x1_error.
  bool has_words = false;
};

Element element_of(const TensorSpec& spec, const std::string& column) {
  Element element{column};
  if (column == spec.name || column == spec.tensor_name) return element;
  for (std::string_view rest = without_unit(std::string_view(column).substr(spec.name.size())); !rest.empty();) {
    const std::size_t length = std::min(rest.find_first_not_of(digits), rest.size());
    if (length > 0) element.index.emplace_back(length, rest.substr(0, length));
    element.has_words = length == 0 && !has(separators, rest.front());
    if (element.has_words) break;
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return element;
}

/// How much of the column's name is that of `spec`, or 0. A match of the case settles a tie, as between t and T.
std::size_t likeness(const TensorSpec& spec, const std::string& column) {
  if (column == spec.name || column == spec.tensor_name) return 2 * column.size() + 1;
  if (!suffix_after(lowered(spec.name), lowered(column))) return 0;
  return 2 * spec.name.size() + (column.starts_with(spec.name) ? 1 : 0);
}

/// For each column, the input whose name it resembles most, or null.
std::vector<const TensorSpec*> owners_of(const std::vector<std::string>& header, const ColumnMatching& matching) {
  std::vector<const TensorSpec*> owners(header.size());
  for (std::size_t i = 0; i < header.size(); ++i) {
    std::size_t best = likeness(matching.own, header[i]);
    if (best > 0) owners[i] = &matching.own;
    for (const TensorSpec& rival : matching.rivals) {
      const std::size_t score = likeness(rival, header[i]);
      if (score > best) owners[i] = &rival;
      best = std::max(best, score);
    }
  }
  return owners;
}

}  // namespace

std::vector<std::string> ColumnMatching::operator()(const std::vector<std::string>& header) const {
  const std::vector<const TensorSpec*> owners = owners_of(header, *this);
  const std::string by_hand = text("--use-columns ", own.name, "=COLUMN,...");
  const std::optional<std::int64_t> needed = columns_for(own.shape);
  const bool are_all_owned = std::ranges::count(owners, nullptr) == 0;

  // x1, x10, x2 may have been sorted by mistake, or be the order in which the model was trained.
  const auto check_order = [&](std::vector<Element> elements) {
    std::erase_if(elements, [](const Element& element) { return element.has_words && element.index.empty(); });
    const auto stray = std::ranges::is_sorted_until(elements, {}, &Element::index);
    if (stray == elements.end()) return;
    fail<ValueError>(file, " has the column \"", stray->column, "\" after \"", stray[-1].column,
                     "\". Give the order that ", own.name, " needs with ", by_hand);
  };

  std::vector<Element> owned;
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (owners[i] == &own) owned.push_back(element_of(own, header[i]));
  }
  std::vector<Element> named = owned;
  std::erase_if(named, [](const Element& element) { return element.has_words; });
  // Beside other columns, T may well be another thing than the input t.
  if (named.size() < header.size() && (needed != std::ssize(named) || (own.name.size() == 1 && !are_all_owned))) {
    std::erase_if(named, [&](const Element& element) {
      return !element.column.starts_with(own.name) && element.column != own.tensor_name;
    });
  }
  if (needed == 1 && std::ranges::count(named, own.name, &Element::column) == 1) return {own.name};
  if (needed == std::ssize(named) || named.size() == header.size()) {
    check_order(named);
    std::vector<std::string> columns(named.size() == header.size() ? 0 : named.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = named[i].column;
    return columns;
  }
  if (is_shared) {
    std::string inputs = own.name;
    for (const TensorSpec& rival : rivals) inputs += ", " + rival.name;
    fail<UsageError>("there are several inputs (", inputs, "), and no header in ", file, " names the columns of ",
                     own.name, ". Give each a file with --input NAME=FILE, or its columns with ", by_hand);
  }

  // One column x among x, y and z is a coincidence if the input x needs three.
  for (const TensorSpec& rival : rivals) {
    const std::int64_t count = std::ranges::count(owners, &rival);
    if (count == 0 || (!are_all_owned && count < columns_for(rival.shape).value_or(1))) continue;
    const std::string& column = header[static_cast<std::size_t>(std::ranges::find(owners, &rival) - owners.begin())];
    fail<ValueError>(file, " is given for ", own.name, ", but its column \"", column, "\" is named for the input ",
                     rival.name, ". Give each input its own file, or name the columns to read with ", by_hand);
  }
  check_order(std::move(owned));
  return {};
}

}  // namespace tapegrad::cli
