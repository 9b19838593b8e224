// A `Config` from JSON and back.
#include <array>
#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "import/keras/config.hpp"
#include "import/keras/limits.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;
using Json = nlohmann::json;

struct NonFinite {
  std::string_view word;
  double value;
};
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array<NonFinite, 3> non_finite{
    {{"NaN", std::numeric_limits<double>::quiet_NaN()}, {"Infinity", infinity}, {"-Infinity", -infinity}}};

// JSON has no such numbers, so each becomes a string of a null character and its word.
std::string with_non_finite_quoted(std::string_view json) {
  std::string quoted;
  quoted.reserve(json.size());
  bool is_in_string = false;
  while (!json.empty()) {
    std::size_t length = is_in_string && json[0] == '\\' ? std::min<std::size_t>(2, json.size()) : 1;
    is_in_string = is_in_string != (json[0] == '"');
    const auto* number = is_in_string ? non_finite.end() : std::ranges::find_if(non_finite, [&](const NonFinite& each) {
      return json.starts_with(each.word);
    });
    if (number == non_finite.end()) {
      quoted += json.substr(0, length);
    } else {
      quoted += message("\"\\u0000", number->word, "\"");
      length = number->word.size();
    }
    json.remove_prefix(length);
  }
  return quoted;
}

std::string quoted(const std::string& text) { return Json(text).dump(); }

}  // namespace

// It has the members that nlohmann's event parser calls.
class ConfigParser {
 public:
  Config take() { return std::move(result_); }

  bool null() { return add(Config::Kind::null, {}); }
  bool boolean(bool value) { return add(Config::Kind::flag, std::int64_t{value}); }
  bool number_integer(std::int64_t value) { return add(Config::Kind::integer, value); }
  bool number_unsigned(std::uint64_t value) {
    if (std::in_range<std::int64_t>(value)) return number_integer(static_cast<std::int64_t>(value));
    return add(Config::Kind::real, static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) { return add(Config::Kind::real, value); }
  bool string(std::string& text) {
    for (const auto& [word, value] : non_finite) {
      if (text.starts_with('\0') && std::string_view(text).substr(1) == word) return add(Config::Kind::real, value);
    }
    return add(Config::Kind::text, std::move(text));
  }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }

  bool key(std::string& name) {
    key_ = std::move(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Config::Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Config::Kind::list); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool end_object() {
    unwrap(*open_.back());
    return end_array();
  }

  [[noreturn]] static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& error) {
    constexpr std::size_t longest = 200;
    const std::string_view text = error.what();
    throw FileError(message("its config is not JSON: ", text.substr(text.find(' ') + 1, longest), "."));
  }

 private:
  Config& next(Config::Kind kind) {
    if (++count_ > limits::config_values) {
      throw FileError(message("its config has more than the limit of ", limits::config_values, " values."));
    }
    constexpr std::size_t longest_inherited_key = 40;
    Config& added = open_.empty() ? result_ : open_.back()->items_.emplace_back();
    added.kind_ = kind;
    if (open_.empty()) key_ = "config";
    const bool is_element = !open_.empty() && open_.back()->is_list();
    added.key_ = is_element ? open_.back()->key_.substr(0, longest_inherited_key) : std::exchange(key_, {});
    return added;
  }

  bool add(Config::Kind kind, decltype(Config::scalar_) value) {
    next(kind).scalar_ = std::move(value);
    return true;
  }

  bool open(Config::Kind kind) {
    if (open_.size() == limits::config_depth) {
      throw FileError(message("its config is nested past the limit of ", limits::config_depth, " levels."));
    }
    open_.push_back(&next(kind));
    return true;
  }

  // Keras has written a tuple's elements under "items", under "config", and under "value" in that.
  static void unwrap(Config& object) {
    if (object.items_.size() != 2 || object.items_[0].key_ != "class_name" || !object.items_[0].is_text()) return;
    const std::string& name = std::get<std::string>(object.items_[0].scalar_);
    if (name != "__tuple__" && name != "TensorShape") return;
    Config* elements = &object.items_[1];
    if (elements->is_object() && elements->items_.size() == 1) elements = elements->items_.data();
    Config list = std::move(*elements);
    list.key_ = std::move(object.key_);
    object = std::move(list);
  }

  Config result_;
  std::vector<Config*> open_;
  std::string key_;
  std::size_t count_ = 0;
};

Config Config::parse(std::string_view json) {
  if (json.size() > limits::config_bytes) {
    throw FileError(message("its config has ", json.size(), " bytes, but the limit is ", limits::config_bytes, "."));
  }
  ConfigParser parser;
  Json::sax_parse(with_non_finite_quoted(json), &parser);
  return parser.take();
}

std::string Config::json() const {
  if (is_null()) return "null";
  if (kind_ == Kind::flag) return flag() ? "true" : "false";
  if (kind_ == Kind::integer) return std::to_string(integer());
  if (kind_ == Kind::real && std::isfinite(real())) return Json(real()).dump();
  if (kind_ == Kind::real) return std::isnan(real()) ? "NaN" : real() > 0 ? "Infinity" : "-Infinity";
  if (is_text()) return quoted(text());
  std::string all = is_list() ? "[" : "{";
  for (const Config& item : items_) {
    all += message(&item == items_.data() ? "" : ", ", is_list() ? "" : quoted(item.key_) + ": ", item.json());
  }
  return all + (is_list() ? "]" : "}");
}

}  // namespace tapegrad::importer::keras
