// Changes to a protobuf that leave it well formed, and so get past the parser to the code that trusts it.
#pragma once

#include <map>

#include "fuzz/target.hpp"
#include "fuzz/wire.hpp"

namespace tapegrad::fuzz {

class WireMutator {
 public:
  /// What it may know of a format.
  struct Hints {
    /// Whether a field is one of those in which most changes should be made.
    bool (*is_focus)(const Field& field) = nullptr;
    /// Mostly called after a change, on every message, to make it agree with itself again.
    void (*repair)(Field& message) = nullptr;
  };

  /// The seeds' fields are what it grafts into other inputs, at places like their own.
  WireMutator(const std::vector<std::string>& seeds, Hints hints);

  std::string operator()(std::string_view bytes, Random& random) const;

 private:
  struct Site;

  static void list_sites(Field& holder, std::uint32_t place, std::vector<Site>& sites);
  void change(const Site& site, const std::vector<Site>& others, Random& random) const;

  std::vector<std::string> seeds_;
  Hints hints_;
  std::map<std::uint32_t, std::vector<std::string>> texts_;  // by their place
  std::map<std::uint32_t, std::vector<Field>> grafts_;       // by their holder's place
};

/// Repeats or cuts `data` to fill a shape with elements of `width` bytes, unless they would be very many.
void fit_elements(Field& data, const std::vector<std::int64_t>& lengths, std::size_t width);

}  // namespace tapegrad::fuzz
