#include "ops/einsum_equation.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/fail.hpp"

namespace tapegrad::detail {
namespace {

// A letter's label is its place here. The axes of an ellipsis take the labels after these, aligned at the right.
constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int letter_count = letters.size();
static_assert(letter_count + max_rank <= label_count);

// What the equation says of one operand, or of the output.
struct Subscript {
  std::size_t start = 0;
  std::vector<std::size_t> places = {};  // of each letter, and of the ellipsis
  bool has_ellipsis = false;

  int named_axes() const { return static_cast<int>(places.size()) - (has_ellipsis ? 1 : 0); }
};

// The axis that gives a label its length.
struct Use {
  std::size_t operand;
  std::size_t axis;
};

class Reader {
 public:
  Reader(std::string_view equation, std::span<const Tensor> operands) : equation_(equation), operands_(operands) {}

  LabelledOperands read() {
    parse();
    if (inputs_.size() != operands_.size()) {
      fail<ValueError>("einsum", "\"", equation_, "\" is for ", inputs_.size(),
                       inputs_.size() == 1 ? " operand" : " operands", ", not ", operands_.size(),
                       ". Give each operand its labels, with commas between.");
    }
    LabelledOperands result;
    for (std::size_t i = 0; i < operands_.size(); ++i) result.terms.push_back({operands_[i], label_operand(i)});
    result.output = output_ ? explicit_output(*output_) : implicit_output();
    if (result.output.size() > max_rank) {
      fail<ShapeError>("einsum", "the rank is at most ", max_rank, ", but \"", equation_, "\" gives ",
                       result.output.size(), " axes.");
    }
    return result;
  }

 private:
  template <class Kind>
  [[noreturn]] void refuse(std::size_t place, const auto&... pieces) const {
    fail<Kind>("einsum", "at index ", place, " of \"", equation_, "\", ", pieces...);
  }

  void parse() {
    Subscript* current = &inputs_.emplace_back();
    for (std::size_t place = 0; place < equation_.size(); ++place) {
      const std::string_view rest = equation_.substr(place);
      if (letters.find(rest[0]) != std::string_view::npos) {
        current->places.push_back(place);
      } else if (rest.starts_with("...")) {
        if (current->has_ellipsis) refuse<ValueError>(place, "there is a second \"...\" for one tensor.");
        current->has_ellipsis = true;
        current->places.push_back(place);
        place += 2;
      } else if (rest.starts_with(',') || rest.starts_with("->")) {
        if (output_) refuse<ValueError>(place, "there is a second output. Only one may follow \"->\".");
        current =
            rest[0] == ',' ? &inputs_.emplace_back(Subscript{place + 1}) : &output_.emplace(Subscript{++place + 1});
      } else if (rest[0] != ' ') {
        const bool printable = rest[0] > ' ' && rest[0] <= '~';
        refuse<ValueError>(place, printable ? message("'", rest.substr(0, 1), "'") : "a byte",
                           " is not a letter from a to z or A to Z, a comma, \"...\" or \"->\".");
      }
    }
  }

  // The labels that the letter or the ellipsis at `place` stands for.
  Labels labels_at(std::size_t place, int ellipsis_axes) const {
    return equation_[place] == '.' ? ellipsis_labels(ellipsis_axes)
                                   : Labels{static_cast<int>(letters.find(equation_[place]))};
  }

  static Labels ellipsis_labels(int axes) {
    Labels labels;
    for (int from_end = axes; from_end-- > 0;) labels.push_back(letter_count + from_end);
    return labels;
  }

  std::string name_at(std::size_t place) const {
    return equation_[place] == '.' ? "an axis of \"...\"" : message("'", equation_.substr(place, 1), "'");
  }

  Labels label_operand(std::size_t operand) {
    const Subscript& subscript = inputs_[operand];
    const Tensor& x = operands_[operand];
    const int unnamed = x.rank() - subscript.named_axes();
    if (unnamed < 0 || (unnamed > 0 && !subscript.has_ellipsis)) {
      refuse<ShapeError>(subscript.start, "operand ", operand, " has ", subscript.named_axes(),
                         subscript.named_axes() == 1 ? " label" : " labels", ", but it is ", x,
                         ". Give each axis one, or let \"...\" stand for some.");
    }
    ellipsis_axes_ = std::max(ellipsis_axes_, unnamed);
    Labels labels;
    for (const std::size_t place : subscript.places) {
      for (const int label : labels_at(place, unnamed)) {
        const auto earlier = std::ranges::find(labels, label) - labels.begin();
        if (x.shape()[earlier] != x.shape()[labels.size()]) {
          refuse<ShapeError>(place, name_at(place), " repeats, for a diagonal, but axes ", earlier, " and ",
                             labels.size(), " of operand ", operand, ", ", x, ", differ in length.");
        }
        note_use(place, label, {operand, labels.size()});
        labels.push_back(label);
      }
    }
    return labels;
  }

  std::int64_t length_of(Use use) const { return operands_[use.operand].shape()[use.axis]; }

  void note_use(std::size_t place, int label, Use use) {
    ++counts_[static_cast<std::size_t>(label)];
    if (length_of(use) == 1) return;
    std::optional<Use>& known = uses_[static_cast<std::size_t>(label)];
    if (known && length_of(*known) != length_of(use)) {
      refuse<ShapeError>(place, name_at(place), " has length ", length_of(use), " in operand ", use.operand, ", ",
                         operands_[use.operand], ", but ", length_of(*known), " in operand ", known->operand, ", ",
                         operands_[known->operand], ". They must be equal, or one must be 1.");
    }
    known = use;
  }

  Labels explicit_output(const Subscript& subscript) const {
    if (ellipsis_axes_ > 0 && !subscript.has_ellipsis) {
      refuse<ValueError>(subscript.start, "the output lacks the \"...\" that stands for axes of the operands. Add it, ",
                         "and sum the result if they should go.");
    }
    Labels labels;
    for (const std::size_t place : subscript.places) {
      for (const int label : labels_at(place, ellipsis_axes_)) {
        if (counts_[static_cast<std::size_t>(label)] == 0) {
          refuse<ValueError>(place, "the output has ", name_at(place), ", which no operand has.");
        }
        if (std::ranges::count(labels, label) > 0) {
          refuse<ValueError>(place, "the output has ", name_at(place), " twice. Use diag_embed to make a diagonal.");
        }
        labels.push_back(label);
      }
    }
    return labels;
  }

  Labels implicit_output() const {
    Labels labels = ellipsis_labels(ellipsis_axes_);
    for (int label = 0; label < letter_count; ++label) {
      if (counts_[static_cast<std::size_t>(label)] == 1) labels.push_back(label);
    }
    return labels;
  }

  std::string_view equation_;
  std::span<const Tensor> operands_;
  std::vector<Subscript> inputs_;
  std::optional<Subscript> output_;
  int ellipsis_axes_ = 0;
  std::array<int, label_count> counts_{};
  std::array<std::optional<Use>, label_count> uses_{};
};

}  // namespace

LabelledOperands read_equation(std::string_view equation, std::span<const Tensor> operands) {
  return Reader(equation, operands).read();
}

}  // namespace tapegrad::detail
