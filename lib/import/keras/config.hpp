// The JSON in which Keras describes a model, as a tree with checked getters.
#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "import/graph/kernel.hpp"

namespace tapegrad::importer::keras {

/// A JSON value. A file is not trusted, so a getter that finds another type throws a `FileError` that names the key.
/// A value that is null or missing gives the getter's fallback, and is an error if there is none:
///
///     config["units"].integer()
///     config["axis"].integers({{-1}})
///
/// Keras's wrappers for tuples and shapes are already lists here. The tree is freed once the model is loaded.
class Config {
 public:
  enum class Kind : std::uint8_t { null, flag, integer, real, text, list, object };

  /// It takes Python's `NaN` and `Infinity` too.
  static Config parse(std::string_view json);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::real; }
  bool is_text() const { return kind_ == Kind::text; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_object() const { return kind_ == Kind::object; }

  /// Its key in the object that holds it, or that of the list that does.
  const std::string& key() const { return key_; }

  /// A member of an object, which then counts as read. It is null if it is missing, or if this is null.
  const Config& operator[](std::string_view key) const;
  /// Whether this is an object with that member, even a null one.
  bool has(std::string_view key) const;
  /// The members that `operator[]` has not given out.
  std::vector<const Config*> unread() const;

  /// The elements of a list, or the members of an object in the file's order. Null has none.
  const std::vector<Config>& items() const;

  /// 0 and 1 are flags too.
  bool flag(std::optional<bool> fallback = {}) const;
  /// So is a real with no fraction an integer, and an integer a real.
  std::int64_t integer(std::optional<std::int64_t> fallback = {}) const;
  double real(std::optional<double> fallback = {}) const;
  std::string text(std::optional<std::string_view> fallback = {}) const;
  /// An integer from 1 to 2^31 - 1, such as a count of units, so that a product of two cannot overflow.
  std::int64_t count(std::optional<std::int64_t> fallback = {}) const;
  /// A list of integers, in which null is -1, as in a shape. One integer is a list of one.
  Integers integers(std::optional<Integers> fallback = {}) const;
  /// The dtype in which values of a named type, or of a dtype policy, are computed.
  DType dtype(std::optional<DType> fallback = {}) const;
  /// A number, nested lists of numbers, or a stored array or tensor. The last two have their own dtype, and the others
  /// are bool, int64 or float64.
  Tensor tensor() const;

  /// This object with the members of `changes` in place of its own.
  Config with(const Config& changes) const;

  /// As JSON.
  std::string json() const;

  /// Throws the `FileError` of a getter. `expected` is such as "a pair of integers".
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  friend class ConfigParser;

  Kind kind_ = Kind::null;
  mutable bool was_read_ = false;
  std::string key_;
  std::variant<std::int64_t, double, std::string> scalar_;
  std::vector<Config> items_;
  mutable std::forward_list<Config> missing_;
};

/// The Keras that wrote a file, which decides what its layers mean.
struct Writer {
  int major = 0;
  int minor = 0;
  int patch = 0;
  /// Whether it is TensorFlow's Keras 2, and not the standalone one that ended with 2.3.
  bool is_tf_keras = false;
  /// Such as "tensorflow" or "theano". A .keras file does not say.
  std::string backend = {};
  /// Whether the file is a .keras archive, and not HDF5.
  bool is_archive = false;

  bool is_keras3() const { return major >= 3; }
  bool is_before(int other_major, int other_minor) const {
    return major < other_major || (major == other_major && minor < other_minor);
  }
};

}  // namespace tapegrad::importer::keras
