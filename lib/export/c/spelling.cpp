#include "export/c/spelling.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"
#include "export/program.hpp"

namespace tapegrad::exporter::c {
namespace {

constexpr std::string_view keywords =
    " asm auto bool break case char const continue default do double else enum extern float for goto if inline int long"
    " main register restrict return short signed sizeof static struct switch typedef typeof union unsigned void "
    "volatile"
    " while INFINITY NAN float_t double_t signgam linux unix ";

// Each also has versions that end in f and in l.
constexpr std::string_view math_functions =
    " abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2 expm1 fabs "
    "fdim"
    " finite floor fma fmax fmin fmod fpclassify frexp gamma hypot ilogb isfinite isinf isnan isnormal j0 j1 jn ldexp"
    " lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow "
    "remainder"
    " remquo rint round scalb scalbln scalbn signbit significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn ";

bool is_among(std::string_view words, const std::string& word) { return words.find(" " + word + " ") != words.npos; }

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool is_word_character(char character) {
  const auto small = static_cast<char>(character | ' ');
  return is_digit(character) || character == '_' || (small >= 'a' && small <= 'z');
}

template <std::floating_point T>
std::string literal_of(T value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return std::same_as<T, float> ? text + "f" : text;
}

// The least has no positive to negate.
std::string literal_of(std::int64_t value) {
  return value == INT64_MIN ? "(-9223372036854775807 - 1)" : std::to_string(value);
}

template <class T>
std::vector<std::string> literals_as(const Tensor& x) {
  std::vector<std::string> literals;
  literals.reserve(static_cast<std::size_t>(x.size()));
  for (const T value : x.to_vector<T>()) literals.push_back(literal_of(value));
  return literals;
}

}  // namespace

std::string_view type_of(DType dtype) {
  if (is_floating(dtype)) return dtype == float32 ? "float" : "double";
  return dtype == int64 ? "long long" : dtype == int32 ? "int" : "unsigned char";
}

std::vector<std::string> literals_of(const Tensor& x) {
  if (!is_floating(x.dtype())) return literals_as<std::int64_t>(x);
  return x.dtype() == float32 ? literals_as<float>(x) : literals_as<double>(x);
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char character : text) {
    // A question mark could start a trigraph, and a star could end a comment.
    if (is_word_character(character) || std::string_view(" ./:-+=,()[]").find(character) != std::string_view::npos) {
      literal += character;
      continue;
    }
    literal += '\\';
    for (const int shift : {6, 3, 0})
      literal += static_cast<char>('0' + (static_cast<unsigned char>(character) >> shift & 7));
  }
  return literal + '"';
}

std::string identifier_for(const std::string& stem) {
  std::string name = stem;
  std::ranges::replace_if(name, [](char character) { return !is_word_character(character); }, '_');
  if (is_digit(name[0]) || name[0] == '_') name.insert(0, name[0] == '_' ? "model" : "model_");
  const std::string plain = name.ends_with('f') || name.ends_with('l') ? name.substr(0, name.size() - 1) : name;
  if (is_among(keywords, name) || is_among(math_functions, name) || is_among(math_functions, plain)) {
    detail::fail<ValueError>(op, "a C file's functions are named after it, and C has its own use for \"", name,
                             "\". Give the file another name.");
  }
  return name;
}

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) (text += &item == items.data() ? "" : separator) += item;
  return text;
}

std::string wrapped(const std::vector<std::string>& items) {
  constexpr std::size_t width = 116;
  std::string text;
  std::size_t column = width;
  for (const std::string& item : items) {
    if (column + item.size() > width) {
      text += "\n ";
      column = 1;
    }
    text += " " + item + ",";
    column += item.size() + 2;
  }
  return text + "\n";
}

}  // namespace tapegrad::exporter::c
